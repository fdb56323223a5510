// Undoes the mapping of docs/copies.md, and spells a value so that two are equal only if every digit and byte is.
import { createHash } from 'node:crypto';
import { GEOMETRY } from '../support/oracle.ts';
import { exactNumber, parseExact } from '../support/oracle-json.ts';

const BYTES = /binary$|blob$/;
const TEXT = /char$|text$/;
const NUMBER = /int$|^(bit|year|decimal)$/;
const DATED = /^(date|datetime|timestamp)$/;
const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];

const single = (text: string) => Math.fround(Number(text));
const numberText = (value: number) => (Object.is(value, -0) ? '-0' : String(value));
const withoutZeros = (text: string) => text.replace(/(\.\d*?)0*$/, '$1').replace(/\.$/, '');

function seconds(time: string): string {
  const [, sign, hours, minutes, whole, fraction = ''] = /^(-?)(\d+):(\d\d):(\d\d)(\.\d+)?$/.exec(time)!;
  return `${sign}${Number(hours) * 3600 + Number(minutes) * 60 + Number(whole)}${fraction}`;
}

/** Of a value as MySQL prints it. A wider column may add zeros to a fraction, so they do not count. */
export function spell(bytes: Buffer, type: string): string {
  if (BYTES.test(type) || GEOMETRY.test(type) || type === 'vector') return bytes.toString('hex');
  const text = bytes.toString('utf8');
  if (NUMBER.test(type)) return exactNumber(text)['#'];
  if (DATED.test(type)) return withoutZeros(text);
  if (type === 'float') return numberText(single(text));
  // Servers differ on the shortest digits of some.
  if (type === 'double') return numberText(Number(text));
  if (type === 'time') return exactNumber(seconds(text))['#'];
  // MySQL 5.7 leaves some control characters raw.
  if (type === 'json')
    return JSON.stringify(parseExact(text.replace(/\p{Cc}/gu, (raw) => JSON.stringify(raw).slice(1, -1))));
  return text;
}

const vectorOf = (list: string) => Buffer.from(Float32Array.from(list.match(/[^[\]{},]+/g) ?? [], single).buffer);

/** A column that is text in the copy and not in the source has the value as an event spells it. */
function fromText(text: string, type: string): string {
  if (BYTES.test(type)) return spell(Buffer.from(text, 'base64'), type);
  if (type === 'vector') return spell(vectorOf(text), type);
  if (!GEOMETRY.test(type))
    return spell(Buffer.from(DATED.test(type) ? text.replace('T', ' ').replace('Z', '') : text), type);
  const { srid, wkb } = JSON.parse(text) as { srid: number; wkb: string };
  return spell(Buffer.concat([Buffer.from(Uint32Array.of(srid).buffer), Buffer.from(wkb, 'base64')]), type);
}

export function fromMysql(bytes: Buffer, held: string, type: string): string {
  if (type === 'time' && held === 'decimal') {
    const [, sign, whole, fraction] = /^(-?)(\d+)(\.\d+)$/.exec(bytes.toString())!;
    const [hours, minutes, rest] = [Math.floor(+whole / 10_000), Math.floor(+whole / 100) % 100, +whole % 100];
    return exactNumber(`${sign}${hours * 3600 + minutes * 60 + rest}${fraction}`)['#'];
  }
  return TEXT.test(held) ? fromText(bytes.toString('utf8'), type) : spell(bytes, type);
}

const HAS_SRID = 0x2000_0000;

/** To MySQL's own form: the SRID, and then WKB. */
function fromEwkb(ewkb: Buffer): Buffer {
  if (ewkb.length === 0) return ewkb;
  const kind = ewkb.readUInt32LE(1);
  if (!(kind & HAS_SRID)) return Buffer.concat([Buffer.alloc(4), ewkb]);
  const head = Buffer.from(ewkb.subarray(0, 5));
  head.writeUInt32LE(kind ^ HAS_SRID, 1);
  return Buffer.concat([ewkb.subarray(5, 9), head, ewkb.subarray(9)]);
}

export function fromPostgres(printed: Buffer, held: string, type: string): string {
  const text = printed.toString('utf8');
  switch (held) {
    case 'bytea': {
      const bytes = Buffer.from(text.slice(2), 'hex');
      return spell(GEOMETRY.test(type) ? fromEwkb(bytes) : bytes, type);
    }
    case '_float4':
      return spell(vectorOf(text), type);
    case 'interval':
      return exactNumber(text)['#'];
    case 'date':
      return text === '-infinity' ? '0000-00-00' : text;
    case 'timestamp':
    case 'timestamptz':
      return text === '-infinity' ? '0000-00-00 00:00:00' : text.replace(/\+00$/, '');
    case 'text': {
      const plain = text.replace(/\uffff(.)|\u2400/gsu, (_, escaped?: string) => escaped ?? '\0');
      return fromText(plain, type);
    }
    default:
      return spell(printed, type);
  }
}

export function postgresName(name: string, isColumn = false): string {
  if (Buffer.byteLength(name) <= 63 && !(isColumn && SYSTEM_COLUMNS.includes(name))) return name;
  const start = Array.from(name);
  while (Buffer.byteLength(start.join('')) > 54) start.pop();
  return `${start.join('')}_${createHash('sha256').update(name).digest('hex').slice(0, 8)}`;
}
