// Turns an event, as `rowfan tail` prints it or as someone types it, back into the change that route would see.
import { UsageError } from '../base/errors.ts';
import { type Change, hasRow, OPS, type Op, type Transaction, withBody } from '../model/change.ts';
import { readIdentity } from '../model/ids.ts';
import { compactJson, sliceMembers } from '../model/json.ts';
import { type Image, imageJson, type Row, rowBody, rowOf } from '../model/row.ts';
import { type Column, qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { asEventValue } from '../values/written.ts';

export interface Sample {
  op: Op;
  table: TableName | undefined;
  source: string | undefined;
  row: Row;
  /** The event's members as JSON text, so that no digit is lost. */
  members: Map<string, string>;
}

const EXAMPLE = '{"op":"insert","database":"shop","table":"orders","after":{"id":1}}';
const SAMPLE_OPS = OPS.filter((op) => op !== 'begin' && op !== 'commit');

function textOf(members: Map<string, string>, name: string): string | undefined {
  const json = members.get(name);
  return json?.[0] === '"' ? (JSON.parse(json) as string) : undefined;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function parseSample(text: string, place: string): Sample {
  const wrong = (problem: string) => new UsageError(`${place} ${problem}. Give an event such as ${EXAMPLE}`);
  if (!text.startsWith('{') || !isJson(text)) throw wrong('is not a JSON object');
  const members = sliceMembers(compactJson(text));
  const op = SAMPLE_OPS.find((each) => each === textOf(members, 'op'));
  if (!op) throw wrong(`needs an "op" that is one of ${SAMPLE_OPS.join(', ')}`);
  const [database, name] = [textOf(members, 'database'), textOf(members, 'table')];
  const table = database !== undefined && name !== undefined ? { database, name } : undefined;
  if (!table && op !== 'gap' && op !== 'done') throw wrong('needs "database" and "table"');

  function image(member: string, isNeeded: boolean): Image | null {
    const json = members.get(member);
    if (json?.[0] === '{') return isNeeded || member === 'key' ? sliceMembers(json) : null;
    if (isNeeded) throw wrong(`needs "${member}", an object`);
    return null;
  }
  const before = image('before', op === 'update' || op === 'delete');
  const after = image('after', hasRow(op) && op !== 'delete');
  return { op, table, source: textOf(members, 'source'), row: rowOf(image('key', false), before, after), members };
}

/** One event in any layout, or one event a line. */
export function parseSamples(input: string): Sample[] {
  const text = input.trim();
  if (isJson(text) || !text.includes('\n')) return [parseSample(text, 'The sample')];
  return text.split('\n').flatMap((line, i) => (line.trim() ? parseSample(line.trim(), `Line ${i + 1}`) : []));
}

const GUESSES: [RegExp, Column['type']][] = [
  [/^"?-?\d+(\.\d+)?"?$/, 'decimal'],
  [/^-?\d/, 'double'],
  [/^"\d{4}-\d\d-\d\d"$/, 'date'],
  [/^"\d{4}-\d\d-\d\dT[\d:.]+Z"$/, 'timestamp'],
  [/^"\d{4}-\d\d-\d\dT[\d:.]+"$/, 'datetime'],
  [/^"-?\d{2,3}:\d\d:[\d.]+"$/, 'time'],
  [/^[[{tf]/, 'json'],
];

/** For when no source can tell: the types that the values look like. */
export function guessTable({ row }: Sample, name: TableName): TableDefinition {
  const values = new Map<string, string>();
  for (const [column, json] of [...(row.before ?? []), ...(row.after ?? [])]) {
    if (json !== 'null' || !values.has(column)) values.set(column, json);
  }
  const columns = Array.from(values, ([column, json]) => {
    const type = GUESSES.find(([pattern]) => pattern.test(json))?.[1] ?? 'varchar';
    return { name: column, type, nullable: true };
  });
  return { ...name, columns, key: [...(row.key?.keys() ?? [])] };
}

/** With its values as the reader would spell them, so that 42 is "42" in a BIGINT. One that does not fit stays as it is. */
export function speltFor({ columns }: TableDefinition, sample: Sample): Sample {
  function spelt([name, json]: [string, string]): [string, string] {
    const column = columns.find((each) => each.name === name);
    try {
      return [name, column && json !== 'null' ? asEventValue(column, json) : json];
    } catch {
      return [name, json];
    }
  }
  const [before = null, after = null] = [sample.row.before, sample.row.after].map(
    (image) => image && new Map([...image].map(spelt)),
  );
  return { ...sample, row: rowOf(null, before, after) };
}

function keyOf({ before, after }: Row, table: TableDefinition): Image | null {
  const known = new Map([...(before ?? []), ...(after ?? [])]);
  const unknown = [...known.keys()].find((name) => !table.columns.some((column) => column.name === name));
  if (unknown !== undefined) {
    throw new UsageError(
      `The sample has the column ${unknown}, and ${qualifiedName(table)} does not. Correct the sample.`,
    );
  }
  const isWhole = table.key.length > 0 && table.key.every((name) => known.has(name));
  return isWhole ? new Map(table.key.map((name) => [name, known.get(name)!])) : null;
}

/** What the sample leaves out of the envelope is made up. */
export function changeOf({ op, row, members }: Sample, table: TableDefinition | undefined, source: string): Change {
  const text = (name: string, form = /^/) => [textOf(members, name)].find((value) => value && form.test(value));
  const { id, sequence, serial, ordinal } = readIdentity(text('id'), text('sequence'));
  const position = text('position') ?? 'binlog.000001:4';
  const time = text('time', /^\d{4}-\d\d-\d\dT[\d:.]+Z$/) ?? '2026-01-01T00:00:00.000000Z';
  const tx = text('tx') ?? position;
  const transaction: Transaction = { source, id, sequence, time, tx, position };
  const head = { op, transaction, table, ordinal, serial, half: '' as const, statement: undefined };
  if (table && hasRow(op)) {
    return withBody({ ...head, statement: text('sql') }, rowBody({ ...row, key: keyOf(row, table) }));
  }
  const body = new Map([...members].filter(([name]) => ['sql', 'reason', 'match', 'set'].includes(name)));
  if (op === 'gap' && !body.has('reason')) body.set('reason', '""');
  return withBody(head, body.size > 0 ? `,${imageJson(body).slice(1, -1)}` : '');
}
