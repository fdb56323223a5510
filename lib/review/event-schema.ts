// The JSON Schema of one subscription's events. typescript.ts prints the types from it, so the two cannot differ.
import type { SubscriptionConfig } from '../config/types.ts';
import type { ShownColumn, ShownTable } from '../model/shown.ts';
import { rulesOf, whyWithheld } from '../rules/treatments.ts';
import { REDACTED, viewOf } from '../rules/view.ts';
import { limitsOf } from '../targets/registry.ts';
import { kindOf, type ValueKind } from '../values/written.ts';
import type { KnownSource } from './tables-file.ts';

/** As much of JSON Schema as is used. */
export interface Schema {
  description?: string;
  $ref?: string;
  type?: 'string' | 'number' | 'integer' | 'boolean' | 'null' | 'array' | 'object';
  enum?: (string | boolean)[];
  pattern?: string;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | false;
  anyOf?: Schema[];
  allOf?: Schema[];
}

export interface EventSchema extends Schema {
  $schema: string;
  definitions: Record<string, Schema>;
}

type Fields = Record<string, Schema>;

const TEXT: Schema = { type: 'string' };
const NULL: Schema = { type: 'null' };
const ref = (name: string): Schema => ({ $ref: `#/definitions/${name}` });
const oneOf = (...values: (string | boolean)[]): Schema => ({ enum: [...new Set(values)] });
const listOf = (items: Schema): Schema => ({ type: 'array', items });
const anyOf = (...all: Schema[]): Schema => (all.length === 1 ? all[0]! : { anyOf: all });
const matching = (pattern: RegExp): Schema => ({ type: 'string', pattern: pattern.source });

/** It may have other fields, since a later release may add some. */
const object = (required: Fields, optional: Fields = {}): Schema => ({
  type: 'object',
  properties: { ...required, ...optional },
  required: Object.keys(required),
});
const event = (...parts: Schema[]): Schema => ({ allOf: [ref('Envelope'), ...parts] });

const JSON_VALUE = ref('Json');
const ANY_ROW: Schema = { type: 'object', additionalProperties: JSON_VALUE };
const ROW_OPS = ['insert', 'update', 'delete', 'read'];
const COPY = { copy: object({ group: { type: 'integer' }, of: { type: 'integer' } }) };

const VALUES: Record<Exclude<ValueKind, 'enum' | 'set'>, Schema> = {
  integer: { type: 'integer' },
  long: matching(/^-?\d+$/),
  decimal: matching(/^-?\d+(\.\d+)?$/),
  float: { type: 'number' },
  date: matching(/^\d{4}-\d\d-\d\d$/),
  time: matching(/^-?\d{2,3}:\d\d:\d\d(\.\d+)?$/),
  datetime: matching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?$/),
  timestamp: matching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/),
  text: TEXT,
  bytes: TEXT,
  json: JSON_VALUE,
  vector: listOf({ type: 'number' }),
  geometry: object({ srid: { type: 'integer' }, wkb: TEXT }),
};

function valueOf(column: ShownColumn): Schema {
  const { labels, treated } = column;
  if (treated === 'redact') return oneOf(JSON.parse(REDACTED) as string);
  if (treated === 'hash') return matching(/^[0-9a-f]{64}$/);
  const kind = kindOf(column);
  // Outside strict mode the server stores "" in place of a label that an ENUM lacks.
  if (kind === 'enum') return labels ? oneOf(...labels, '') : TEXT;
  return kind === 'set' ? listOf(labels ? oneOf(...labels) : TEXT) : VALUES[kind];
}

function columnSchema(column: ShownColumn): Schema {
  const { type, treated, nullable } = column;
  const value = valueOf(column);
  const notes = { hash: 'A hash', redact: 'Redacted', print: 'JSON, as text' };
  const description = treated ? notes[treated] : type.toUpperCase() + (kindOf(column) === 'bytes' ? ', in base64' : '');
  return { description, ...(nullable && value !== JSON_VALUE ? anyOf(value, NULL) : value) };
}

function rowSchema(columns: ShownColumn[], isPartial: boolean): Schema {
  const fields = Object.fromEntries(columns.map((column) => [column.name, columnSchema(column)]));
  return { ...(isPartial ? object({}, fields) : object(fields)), additionalProperties: false };
}

/** Tables that look alike to the subscriber, and whose names differ only in numbers. */
interface Family {
  tables: ShownTable[];
  row: Schema;
  key: Schema;
}

function familiesOf(subscription: SubscriptionConfig, taken: KnownSource[]): Family[] {
  const isPartial = taken.some(({ partialRows }) => partialRows);
  const families = new Map<string, Family>();
  for (const { stream, tables } of taken) {
    const rules = rulesOf(subscription, stream);
    for (const real of tables.filter((table) => !whyWithheld(rules, table))) {
      const { table } = viewOf(rules, real);
      const row = rowSchema(table.columns, isPartial);
      const keyColumns = table.columns.filter(({ name }) => table.key.includes(name));
      const key = keyColumns.length === 0 ? NULL : anyOf(rowSchema(keyColumns, false), ...(isPartial ? [NULL] : []));
      const looks = JSON.stringify([table.name.replace(/\d+/g, ''), row, key]);
      if (!families.has(looks)) families.set(looks, { tables: [], row, key });
      families.get(looks)!.tables.push(table);
    }
  }
  return [...families.values()];
}

/** `order_items_7` gives OrderItems. */
function typeName({ name }: ShownTable, isTaken: (name: string) => boolean): string {
  const words = name.replace(/[_-]*\d+$/, '').match(/[A-Za-z\d]+/g) ?? [];
  const plain = words.map((word) => word[0]!.toUpperCase() + word.slice(1)).join('');
  const stem = /^[A-Z]/.test(plain) ? plain : `Table${plain}`;
  let free = stem;
  for (let number = 2; isTaken(free); number++) free = `${stem}${number}`;
  return free;
}

function rowEventSchema(subscription: SubscriptionConfig, { tables, key }: Family, row: Schema): Schema {
  const { ops, concurrency, partitionBy, statements } = subscription;
  // An update that moves a row to another group arrives as a delete and an insert.
  const moves = ops.includes('update') && concurrency > 1 && partitionBy !== 'table';
  const forms = [
    object({ op: moves || ops.includes('insert') ? oneOf('insert', 'read') : oneOf('read'), before: NULL, after: row }),
    ops.includes('update') && object({ op: oneOf('update'), before: row, after: row, changed: listOf(TEXT) }),
    (moves || ops.includes('delete')) && object({ op: oneOf('delete'), before: row, after: NULL }),
  ];
  const names = {
    database: oneOf(...tables.map(({ database }) => database)),
    table: oneOf(...tables.map(({ name }) => name)),
  };
  const optional = { ...(tables.some(({ origin }) => origin) && { origin: TEXT }), ...(statements && { sql: TEXT }) };
  return event(object({ ...names, key }, optional), anyOf(...forms.filter((form) => form !== false)));
}

function noticeSchema({ ops }: SubscriptionConfig): Schema {
  const named = { database: TEXT, table: TEXT };
  const unnamed = { database: NULL, table: NULL };
  const ofTable = { origin: TEXT, ...COPY };
  const forms = [
    ops.includes('truncate') && object({ op: oneOf('truncate'), ...named }, ofTable),
    (ops.includes('delete') || ops.includes('update')) &&
      object({ op: oneOf('cascade'), ...named, match: ANY_ROW, set: anyOf(ANY_ROW, NULL) }, ofTable),
    ops.includes('ddl') && object({ op: oneOf('ddl'), ...named }, { ...ofTable, sql: TEXT }),
    ...ops.map((op) => (op === 'begin' || op === 'commit') && object({ op: oneOf(op), ...unnamed })),
    object(
      { op: oneOf('done'), ...unnamed },
      { tables: listOf(TEXT), sources: listOf(TEXT), partial: oneOf(true), ...COPY },
    ),
    object({ op: oneOf('gap'), ...named, reason: TEXT }, { origin: TEXT, sql: TEXT }),
    object({ op: oneOf('gap'), ...unnamed, reason: TEXT }, { sql: TEXT }),
  ];
  return event(anyOf(...forms.filter((form) => form !== false)));
}

const TRANSFORMED = event(
  object(
    {
      op: oneOf(...ROW_OPS),
      database: TEXT,
      table: TEXT,
      key: JSON_VALUE,
      before: anyOf(ANY_ROW, NULL),
      after: anyOf(ANY_ROW, NULL),
    },
    { origin: TEXT, changed: listOf(TEXT), type: TEXT, topic: TEXT, data: JSON_VALUE },
  ),
);

/** `taken` has the tables that the subscription takes. */
export function eventSchema(subscription: SubscriptionConfig, taken: KnownSource[]): EventSchema {
  const { name, transform, deliver } = subscription;
  const definitions: Fields = {
    Json: anyOf(TEXT, { type: 'number' }, { type: 'boolean' }, NULL, listOf(JSON_VALUE), ANY_ROW),
    Envelope: object(
      { id: TEXT, source: TEXT, time: TEXT, sequence: TEXT, tx: TEXT, position: TEXT },
      { late: oneOf(true), job: TEXT },
    ),
  };
  const isTaken = (stem: string) => stem === 'Row' || stem === 'Transformed' || `${stem}Event` in definitions;
  const rowEvents = familiesOf(subscription, taken).map((family) => {
    const stem = typeName(family.tables[0]!, isTaken);
    definitions[`${stem}Row`] = family.row;
    definitions[`${stem}Event`] = rowEventSchema(subscription, family, ref(`${stem}Row`));
    return ref(`${stem}Event`);
  });
  const define = (type: string, description: string, schema: Schema) =>
    (definitions[type] = { description, ...schema });
  define('RowEvent', transform ? 'What the transform is given.' : 'The events with a row.', { anyOf: rowEvents });
  define('Notice', 'The events without a row.', noticeSchema(subscription));
  if (transform) define('TransformedEvent', 'What the transform returns, as far as rowfan can tell.', TRANSFORMED);
  define('Event', 'What the consumer applies.', anyOf(ref(transform ? 'TransformedEvent' : 'RowEvent'), ref('Notice')));
  const hasPointers = limitsOf(deliver).takes === 'messages';
  if (hasPointers) {
    const pointer = event(object({ op: TEXT, blob: TEXT }, { key: JSON_VALUE }));
    define('Pointer', "Stands for an event that is too large. rowfan/consumer's handlers fetch the whole.", pointer);
  }
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    description: `An event of the subscription ${name}.`,
    anyOf: [ref('Event'), ...(hasPointers ? [ref('Pointer')] : [])],
    definitions,
  };
}
