// From a value as rowfan's events have it to the string that canal gives for it.
import type { Column } from '../../model/table.ts';
import { javaNumber } from '../java-number.ts';

export interface ValueSettings {
  /** Takes and gives `YYYY-MM-DD HH:MM:SS`. */
  fromUtc(time: string): string;
  /** Route has turned each JSON column's value into a string. */
  jsonAsText: boolean;
}

/** `json` is the value's JSON text, and is not `null`. */
export function canalValue(column: Column, json: string, settings: ValueSettings): string {
  if (column.type === 'json') return canalJson(settings.jsonAsText ? (JSON.parse(json) as string) : json);
  if (json.startsWith('{')) return spatialBytes(JSON.parse(json) as { srid: number; wkb: string });
  if (column.type === 'vector') return vectorBytes(JSON.parse(json) as number[]);
  if (column.type === 'set') return setBits(column.labels ?? [], JSON.parse(json) as string[]);

  const text = json.startsWith('"') ? (JSON.parse(json) as string) : json;
  switch (column.type) {
    case 'float':
    case 'double':
      return javaNumber(Number(text));
    case 'year':
      return text.padStart(4, '0');
    case 'enum':
      return String((column.labels ?? []).indexOf(text) + 1);
    case 'datetime':
      return text.replace('T', ' ');
    case 'timestamp': {
      const whole = text.slice(0, 19).replace('T', ' ');
      return (whole.startsWith('0000') ? whole : settings.fromUtc(whole)) + text.slice(19, -1);
    }
    case 'binary':
    case 'varbinary':
    case 'tinyblob':
    case 'blob':
    case 'mediumblob':
    case 'longblob':
      return Buffer.from(text, 'base64').toString('latin1');
    default:
      return text;
  }
}

const setBits = (labels: string[], members: string[]): string =>
  String(members.reduce((bits, member) => bits | (1n << BigInt(labels.indexOf(member))), 0n));

function spatialBytes({ srid, wkb }: { srid: number; wkb: string }): string {
  const prefix = Buffer.alloc(4);
  prefix.writeUInt32LE(srid);
  return prefix.toString('latin1') + Buffer.from(wkb, 'base64').toString('latin1');
}

function vectorBytes(numbers: number[]): string {
  const bytes = Buffer.alloc(4 * numbers.length);
  for (const [index, number] of numbers.entries()) bytes.writeFloatLE(number, 4 * index);
  return bytes.toString('latin1');
}

/** An escape, a quote, a separator and any space after it, a character that canal escapes, or a number. */
const JSON_PIECE = /\\u[\da-fA-F]{4}|\\.|"|[,:] ?|[\x7f-\xa0]|-?\d[\d.eE+-]*/g;
const SHORT_ESCAPES = '"\\\n\r\t';

/** It works on the text, since parsing would round long numbers and reorder keys that look like integers. */
function canalJson(json: string): string {
  let inString = false;
  return json.replace(JSON_PIECE, (piece) => {
    if (piece === '"') inString = !inString;
    else if (piece.startsWith('\\')) return escaped(JSON.parse(`"${piece}"`) as string);
    else if (piece >= '\x7f') return escaped(piece);
    else if (!inString) return /^[,:]/.test(piece) ? `${piece[0]} ` : jsonNumber(piece);
    return piece;
  });
}

function escaped(character: string): string {
  if (SHORT_ESCAPES.includes(character)) return JSON.stringify(character).slice(1, -1);
  const code = character.charCodeAt(0);
  return code < 0x20 || (code >= 0x7f && code <= 0xa0) ? `\\u${code.toString(16).padStart(4, '0')}` : character;
}

/** The text does not tell a double from a decimal. It counts as a double if a double prints as just these digits. */
function jsonNumber(text: string): string {
  if (!/[.eE]/.test(text)) return text;
  const value = Number(text);
  const digitsOf = (number: string) => number.replace(/e.*|\D/gi, '').replace(/^0+/, '');
  const isDouble = /e/i.test(text) || digitsOf(text) === digitsOf(String(value)) || text === `${value}.0`;
  return isDouble ? javaNumber(value) : text;
}

/** `zone` is an IANA name or an offset such as +08:00, which Intl takes only from Node 22. */
export function zoneConverter(zone: string): ValueSettings['fromUtc'] {
  if (zone === 'UTC') return (time) => time;
  const names = /^[+-]/.test(zone)
    ? undefined
    : new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName: 'longOffset' });
  // Intl is slow, and the rows of a batch mostly share a few seconds.
  const known = new Map<string, string>();
  return (time) => {
    let local = known.get(time);
    if (local !== undefined) return local;
    const instant = Date.parse(`${time.replace(' ', 'T')}Z`);
    const offset = names?.format(instant) ?? zone;
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(offset) ?? [];
    const shift = (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
    local = new Date(instant + shift).toISOString().slice(0, 19).replace('T', ' ');
    if (known.size >= 1000) known.clear();
    known.set(time, local);
    return local;
  };
}
