// A value as a person or a transform writes it, spelt as an event has it for the column's type.
import { UsageError } from '../base/errors.ts';
import { plainValue, sliceElements, sliceMembers, toJson } from '../model/json.ts';
import type { ShownColumn } from '../model/shown.ts';
import type { Column } from '../model/table.ts';

/** What an event has for a column. */
export type ValueKind =
  | 'integer'
  | 'long'
  | 'decimal'
  | 'float'
  | 'date'
  | 'time'
  | 'datetime'
  | 'timestamp'
  | 'text'
  | 'bytes'
  | 'enum'
  | 'set'
  | 'json'
  | 'vector'
  | 'geometry';

export function kindOf({ type, length = 1, treated }: ShownColumn): ValueKind {
  if (treated || /char|text|uuid|inet/.test(type)) return 'text';
  if (/binary|blob/.test(type)) return 'bytes';
  if (/geom|point|linestring|polygon/.test(type)) return 'geometry';
  if (type === 'bigint' || (type === 'bit' && length > 32)) return 'long';
  if (/int|bit|year/.test(type)) return 'integer';
  return type === 'double' ? 'float' : (type as ValueKind);
}

const fraction = (digits = '', scale = 0) =>
  /[1-9]/.test(digits.slice(scale)) ? undefined : scale > 0 ? `.${digits.padEnd(scale, '0').slice(0, scale)}` : '';

/** The server finds a label whatever its case. */
const labelOf = ({ labels }: Column, text: string) =>
  !labels || labels.includes(text) ? text : labels.find((label) => label.toLowerCase() === text.toLowerCase());

function integerIn(text: string): string | undefined {
  if (text === 'true' || text === 'false') return text === 'true' ? '1' : '0';
  return /^-?\d+$/.test(text) ? String(BigInt(text)) : undefined;
}

function withFraction(pattern: RegExp, text: string, { scale }: Column, ending = ''): string | undefined {
  const [, whole, digits] = pattern.exec(text) ?? [];
  const part = fraction(digits, scale);
  return whole === undefined || part === undefined ? undefined : toJson(whole.replace(' ', 'T') + part + ending);
}

const atMidnight = (text: string) => (text.length === 10 ? `${text} 00:00:00` : text);
const quoted = (text: string | undefined) => (text === undefined ? undefined : toJson(text));

/** For each kind, an example and the value as JSON text. `text` is a string's content, or else the same as `json`. */
const KINDS: Record<ValueKind, [string, (text: string, column: Column, json: string) => string | undefined]> = {
  integer: ['42', integerIn],
  long: ['"42"', (text) => quoted(integerIn(text))],
  decimal: ['"10", within its scale', (text, column) => withFraction(/^(-?\d+)(?:\.(\d*))?$/, text, column)],
  float: ['0.5', (text) => (/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text) ? text : undefined)],
  date: ['"2026-03-01"', (text) => quoted(/^\d{4}-\d\d-\d\d$/.exec(text)?.[0])],
  time: ['"10:00:00"', (text, column) => withFraction(/^(-?\d{2,3}:\d\d:\d\d)(?:\.(\d+))?$/, text, column)],
  datetime: [
    '"2026-03-01T10:00:00"',
    (text, column) => withFraction(/^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d+))?$/, atMidnight(text), column),
  ],
  timestamp: [
    '"2026-03-01T10:00:00Z", in UTC',
    (text, column) =>
      withFraction(/^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d+))?Z?$/, atMidnight(text), column, 'Z'),
  ],
  text: ['"tea"', (text, _, json) => (/^[[{]/.test(json) ? undefined : toJson(text))],
  bytes: ['"AP8A", in base64', (text) => quoted(text.length % 4 === 0 && !/[^\w+/=]/.test(text) ? text : undefined)],
  enum: ['one of its labels', (text, column) => quoted(text === '' ? text : labelOf(column, text))],
  set: [
    'a list of its labels',
    (text, column, json) => {
      const written = json[0] === '[' ? sliceElements(json).map(plainValue) : text.split(',').filter(Boolean);
      const members = written.map((each) => labelOf(column, each));
      if (members.includes(undefined)) return undefined;
      return toJson(column.labels?.filter((label) => members.includes(label)) ?? members);
    },
  ],
  json: ['', (_text, _column, json) => json],
  vector: ['[0.5, 2]', (_text, _column, json) => (/^\[[\d.,eE+-]*\]$/.test(json) ? json : undefined)],
  geometry: [
    '{"srid":0,"wkb":"AQEA…"}',
    (_text, _column, json) => {
      const members = sliceMembers(json);
      return /^\d+$/.test(members.get('srid') ?? '') && members.get('wkb')?.[0] === '"' ? json : undefined;
    },
  ],
};

/** `json` is compact JSON text, and not `null`. The error does not repeat it, since it may be a row's value. */
export function asEventValue(column: ShownColumn, json: string): string {
  const [example, spell] = KINDS[kindOf(column)];
  const spelt = spell(plainValue(json), column, json);
  if (spelt !== undefined) return spelt;
  const labels = column.labels ? ` (${column.labels.join(', ')})` : '';
  throw new UsageError(
    `The column ${column.name} is ${column.type.toUpperCase()}, and the value does not fit it. Give ${/^\w/.test(example) && labels ? '' : 'one such as '}${example}${labels}.`,
  );
}

/** What MySQL gives a column that a statement leaves out, if it has no default. */
export function blankValue(column: Column): string {
  if (column.nullable) return 'null';
  const blanks: Partial<Record<ValueKind, string>> = {
    date: '"0000-00-00"',
    time: '"00:00:00"',
    datetime: '"0000-00-00"',
    timestamp: '"0000-00-00"',
    text: '""',
    bytes: '""',
    enum: toJson(column.labels?.[0] ?? ''),
    set: '[]',
    json: '{}',
    vector: '[]',
    geometry: '{"srid":0,"wkb":""}',
  };
  return asEventValue(column, blanks[kindOf(column)] ?? '0');
}
