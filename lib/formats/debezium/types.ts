// Each column's type in Kafka Connect, and its value there. docs/formats.md lists where they differ from Debezium's.
import { bare, compactJson, eventJson, toJson } from '../../model/json.ts';
import type { ShownColumn } from '../../model/shown.ts';
import { daysOf, microsecondsOf, microsecondsOfTime, unscaled } from '../../values/instants.ts';
import { javaNumber } from '../java-number.ts';

export interface TypeOptions {
  decimals: 'precise' | 'string' | 'double';
  times: 'adaptive' | 'connect' | 'isostring';
}

export interface Schema {
  type: string;
  optional?: boolean;
  name?: string;
  version?: number;
  doc?: string;
  parameters?: Record<string, string>;
  fields?: Schema[];
  items?: Schema;
  field?: string;
}

export interface ConnectType {
  schema: Schema;
  /** From JSON text to JSON text. It is not given SQL's NULL. */
  value(this: void, json: string): string;
}

const same = (json: string) => json;
const plain = (type: string, value = same): ConnectType => ({ schema: { type }, value });

const named = (type: string, name: string, value: ConnectType['value'], more?: Partial<Schema>): ConnectType => ({
  schema: { type, name: name.startsWith('org.') ? name : `io.debezium.${name}`, version: 1, ...more },
  value,
});

/** In the fewest bytes that keep the sign, the highest first. */
function twosComplement(value: bigint): Buffer {
  const size = ((value < 0n ? ~value : value).toString(2).length >> 3) + 1;
  return Buffer.from(
    BigInt.asUintN(8 * size, value)
      .toString(16)
      .padStart(2 * size, '0'),
    'hex',
  );
}

export const preciseDecimal = (precision: number, scale: number): ConnectType =>
  named(
    'bytes',
    'org.apache.kafka.connect.data.Decimal',
    (json) => `"${twosComplement(unscaled(bare(json))).toString('base64')}"`,
    {
      parameters: { scale: String(scale), 'connect.decimal.precision': String(precision) },
    },
  );

function bits(length: number): ConnectType {
  function value(json: string): string {
    const bytes = Buffer.alloc(8);
    bytes.writeBigUInt64LE(BigInt(bare(json)));
    return `"${bytes.toString('base64', 0, (length + 7) >> 3)}"`;
  }
  return named('bytes', 'data.Bits', value, { parameters: { length: String(length) } });
}

function spatial(isPoint: boolean): ConnectType {
  function value(json: string): string {
    const { srid, wkb } = JSON.parse(json) as { srid: number; wkb: string };
    const axis = (at: number) => javaNumber(Buffer.from(wkb, 'base64').readDoubleLE(at));
    return `{${isPoint ? `"x":${axis(5)},"y":${axis(13)},` : ''}"wkb":"${wkb}","srid":${srid || null}}`;
  }
  const axes = isPoint ? ['x', 'y'].map((field) => ({ type: 'double', optional: false, field })) : [];
  const fields = [
    ...axes,
    { type: 'bytes', optional: isPoint, field: 'wkb' },
    { type: 'int32', optional: true, field: 'srid' },
  ];
  return named('struct', `data.geometry.${isPoint ? 'Point' : 'Geometry'}`, value, {
    fields,
    doc: isPoint ? 'Geometry (POINT)' : 'Geometry',
  });
}

const CONNECT = 'org.apache.kafka.connect.data';
const floored = (microseconds: bigint) => (microseconds - (microseconds < 0n ? 999n : 0n)) / 1000n;

/** As Java's ISO formats print it. */
const withoutIdleZeros = (text: string) => text.replace(/\.0*$|(?<=\.\d*[1-9])0+$/, '');

function timeType({ times }: TypeOptions): ConnectType {
  if (times === 'isostring') return named('string', 'time.IsoTime', (json) => `"${withoutIdleZeros(bare(json))}Z"`);
  const value = (unit: number) => (json: string) => String(Math.trunc(microsecondsOfTime(bare(json)) / unit));
  return times === 'connect'
    ? named('int32', `${CONNECT}.Time`, value(1000))
    : named('int64', 'time.MicroTime', value(1));
}

function dateType({ type, scale = 0, nullable }: ShownColumn, { times }: TypeOptions): ConnectType {
  const epoch = type === 'date' ? '1970-01-01' : `1970-01-01T00:00:00${type === 'timestamp' ? 'Z' : ''}`;
  const of = (convert: (text: string) => string | number | bigint) => (json: string) => {
    const isReal = daysOf(bare(json)) !== undefined;
    return !isReal && nullable ? 'null' : String(convert(isReal ? bare(json) : epoch));
  };
  if (type === 'timestamp') return named('string', 'time.ZonedTimestamp', of(toJson));
  if (times === 'isostring') {
    const text = of((each) => `"${withoutIdleZeros(each)}Z"`);
    return named('string', type === 'date' ? 'time.IsoDate' : 'time.IsoTimestamp', text);
  }
  const family = times === 'connect' ? CONNECT : 'time';
  if (type === 'date')
    return named(
      'int32',
      `${family}.Date`,
      of((text) => daysOf(text)!),
    );
  if (scale > 3 && times === 'adaptive')
    return named(
      'int64',
      'time.MicroTimestamp',
      of((text) => microsecondsOf(text)!),
    );
  return named(
    'int64',
    `${family}.Timestamp`,
    of((text) => floored(microsecondsOf(text)!)),
  );
}

export function connectTypeOf(column: ShownColumn, options: TypeOptions): ConnectType {
  const { type, unsigned, length = 0, scale = 0, labels = [] } = column;
  const inJava = (json: string) => javaNumber(Number(bare(json)));
  const allowed = { parameters: { allowed: labels.join() } };
  switch (type) {
    case 'tinyint':
      return column.boolean ? plain('boolean', (json) => String(json !== '0')) : plain('int16');
    case 'smallint':
      return plain(unsigned ? 'int32' : 'int16');
    case 'mediumint':
      return plain('int32');
    case 'int':
      return plain(unsigned ? 'int64' : 'int32');
    case 'bigint':
      return plain('int64', bare);
    case 'decimal':
      if (options.decimals === 'precise') return preciseDecimal(length, scale);
      return options.decimals === 'string' ? plain('string') : plain('double', inJava);
    case 'float':
    case 'double':
      return plain(type, inJava);
    case 'bit':
      return length === 1 ? plain('boolean', (json) => String(json !== '0')) : bits(length);
    case 'year':
      return named('int32', 'time.Year', same);
    case 'time':
      return timeType(options);
    case 'date':
    case 'datetime':
    case 'timestamp':
      return dateType(column, options);
    case 'enum':
      return named('string', 'data.Enum', same, allowed);
    case 'set':
      return named('string', 'data.EnumSet', (json) => toJson((JSON.parse(json) as string[]).join()), allowed);
    case 'json':
      return named('string', 'data.Json', (json) =>
        toJson(column.treated === 'print' ? compactJson(JSON.parse(json) as string) : eventJson(json)),
      );
    case 'vector':
      return named('array', 'data.FloatVector', same, { items: { type: 'float', optional: false } });
    default:
      if (/^(geom|multi|point|line|poly)/.test(type)) return spatial(type === 'point');
      return plain(/binary|blob/.test(type) ? 'bytes' : 'string');
  }
}
