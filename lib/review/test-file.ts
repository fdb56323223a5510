// A *.test.yaml: each test is a change, and what subscriptions must get for it.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { rowfan } from '../base/advice.ts';
import { UsageError } from '../base/errors.ts';
import { type ConfigFile, readConfigFile } from '../config/file.ts';
import { validate } from '../config/issues.ts';
import { isTestFile } from '../config/load.ts';
import { chooseFrom, nearest, type Path, type Problem, problemsError } from '../config/problems.ts';
import type { Config, StreamConfig } from '../config/types.ts';
import { isMapping, valueAt } from '../config/yaml.ts';
import { splitName, unquoteName } from '../match/glob.ts';
import type { Change } from '../model/change.ts';
import { sliceMembers, toJson } from '../model/json.ts';
import { type Image, imageJson, rowOf } from '../model/row.ts';
import { qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { listOf, mapOf, section, text, word } from '../options/fields.ts';
import { changeOf } from '../route/sample.ts';
import { asEventValue, blankValue } from '../values/written.ts';
import { findTable } from './known-tables.ts';
import type { KnownSource } from './tables-file.ts';

export interface Expected {
  /** The fields that the event must have, as JSON text. */
  fields: Map<string, string>;
  /** Columns that it must not have. */
  without: string[];
}

export interface Test {
  name: string;
  line: number;
  stream: StreamConfig;
  change: Change;
  /** By subscription. */
  expected: Map<string, Expected[]>;
}

const anyMap = mapOf(z.string(), z.unknown());
const changeSchema = section({
  op: word('insert', 'update', 'delete', 'read', 'truncate'),
  database: text.optional(),
  table: text,
  stream: text.optional(),
  source: text.optional(),
  before: anyMap.optional(),
  after: anyMap.optional(),
});
const NO_EVENTS = 'Give a list of events, or [] for none.';
const fileSchema = section({
  env: mapOf(z.string(), z.string()).optional(),
  tests: z
    .array(
      section({
        name: text,
        change: changeSchema,
        expect: mapOf(z.string(), z.array(anyMap, NO_EVENTS)).refine(
          ({ size }) => size > 0,
          'Name a subscription, with the events that it must get, or [] for none.',
        ),
      }),
    )
    .min(1, 'Add a test.'),
});

/** Beside the config and below it, but not in packages, hidden folders, or the folder of another config. */
export function findTestFiles(folder: string, isTop = true): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !/^(\.|node_modules$)/.test(name));
  if (!isTop && entries.some(({ name }) => /^rowfan\.ya?ml$/.test(name))) return [];
  const paths = entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? findTestFiles(path, false) : isTestFile(path) ? [path] : [];
  });
  return paths.sort();
}

const JSON_LITERAL = /^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

/** Numbers keep their digits, which a parsed value would not. */
function jsonAt(file: ConfigFile, path: Path): string {
  const value = valueAt(file.value, path) ?? null;
  if (Array.isArray(value)) return `[${value.map((_, index) => jsonAt(file, [...path, index])).join()}]`;
  if (isMapping(value)) return imageJson(new Map(Object.keys(value).map((key) => [key, jsonAt(file, [...path, key])])));
  return value !== null && file.isBare(path) && JSON_LITERAL.test(value) ? value : toJson(value);
}

function nameIn(database: string | undefined, table: string): TableName | undefined {
  const parts = database === undefined ? splitName(table).map(unquoteName) : [database, table];
  return parts.length === 2 ? { database: parts[0]!, name: parts[1]! } : undefined;
}

/** `rest` has the columns that the file leaves out. */
function imageAt(file: ConfigFile, path: Path, table: TableDefinition, rest?: Image | null): Image {
  const image: Image = new Map(rest ?? table.columns.map((column) => [column.name, blankValue(column)]));
  for (const [name, json] of sliceMembers(jsonAt(file, path))) {
    const column = table.columns.find((each) => each.name.toLowerCase() === name.toLowerCase());
    try {
      if (!column)
        throw new UsageError(`${qualifiedName(table)} has no such column. ${chooseFrom(name, [...image.keys()])}`);
      if (json === 'null' && !column.nullable) throw new UsageError('The column is NOT NULL. Give a value.');
      image.set(column.name, json === 'null' ? json : asEventValue(column, json));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      file.report([...path, name], error.message);
    }
  }
  return image;
}

function readChange(file: ConfigFile, path: Path, fields: z.output<typeof changeSchema>, known: KnownSource[]) {
  const { op, stream, source } = fields;
  function wrong(key: string, message: string): undefined {
    file.report([...path, key], message);
  }
  const name = nameIn(fields.database, fields.table);
  if (!name) return wrong('table', 'Give database.table, such as shop.orders.');
  const sources = known.filter(
    (each) => each.stream === (stream ?? each.stream) && each.source === (source ?? each.source),
  );
  if (sources.length === 0) {
    const all = known.map((each) => `${each.source} of ${each.stream}`).join(', ');
    return wrong(source === undefined ? 'stream' : 'source', `There is no such source. There are: ${all}.`);
  }
  const holders = sources.filter(({ tables }) => findTable(tables, name));
  if (new Set(holders.map((each) => each.stream)).size > 1)
    return wrong('table', 'Several streams have it. Add "stream".');
  if (!holders[0]) {
    const guess = nearest(
      qualifiedName(name),
      sources.flatMap(({ tables }) => tables.map(qualifiedName)),
    );
    const fix = guess ? `Did you mean "${guess}"?` : `Give its real name, or run ${String(rowfan.pullSchema())}.`;
    return wrong('table', `No source has the table ${qualifiedName(name)}. ${fix}`);
  }
  const table = findTable(holders[0].tables, name)!;
  const needs = { before: op === 'update' || op === 'delete', after: op !== 'delete' && op !== 'truncate' };
  for (const key of ['before', 'after'] as const) {
    if (needs[key] && !fields[key]) return wrong('op', `It needs "${key}", with the row's columns. Add it.`);
    if (!needs[key] && fields[key]?.size) return wrong(key, `There is none in ${op} events. Remove it.`);
  }
  const before = needs.before ? imageAt(file, [...path, 'before'], table) : null;
  const after = needs.after ? imageAt(file, [...path, 'after'], table, before) : null;
  const sample = { op, table, source, row: rowOf(null, before, after), members: new Map<string, string>() };
  return { stream: holders[0].stream, change: changeOf(sample, table, holders[0].source) };
}

function readExpected(file: ConfigFile, path: Path, real: string[]): Expected {
  const fields = sliceMembers(jsonAt(file, path));
  const [table, without] = ['table', 'without'].map((key) => valueAt(file.value, [...path, key]));
  const name = typeof table === 'string' && !fields.has('database') && nameIn(undefined, table);
  if (name) fields.set('database', toJson(name.database)).set('table', toJson(name.name));
  fields.delete('without');
  const columns = listOf(text).safeParse(without === undefined ? [] : without).data;
  if (!columns) file.report([...path, 'without'], 'Give a list of columns.');
  // A name that nothing has would always pass.
  for (const column of columns ?? []) {
    const meant = nearest(column.split('.').at(-1)!, real);
    if (column.toLowerCase() !== meant?.toLowerCase() && !real.includes(column) && (meant ?? column.includes('.')))
      file.report(
        [...path, 'without'],
        `There is no column "${column}". Give a name alone${meant ? `, such as "${meant}"` : ''}.`,
      );
  }
  return { fields, without: columns ?? [] };
}

/** One UsageError lists every problem in the file. */
export function readTestFile(name: string, config: Config, known: KnownSource[]) {
  const problems: Problem[] = [];
  const file = readConfigFile(name, process.env, problems, '"tests:"');
  const fields = file && validate(file, fileSchema);
  if (!file || !fields) throw problemsError(problems, name);
  const names = config.subscriptions.map((each) => each.name);
  const tests = fields.tests.flatMap((test, index): Test | [] => {
    const path = ['tests', index];
    const read = readChange(file, [...path, 'change'], test.change, known);
    const columns = read?.change.table?.columns.map((column) => column.name) ?? [];
    const expected = new Map<string, Expected[]>();
    for (const [subscription, events] of test.expect) {
      const at = [...path, 'expect', subscription];
      if (!names.includes(subscription))
        file.report(at, `There is no such subscription. ${chooseFrom(subscription, names)}`);
      expected.set(
        subscription,
        events.map((_, number) => readExpected(file, [...at, number], columns)),
      );
    }
    const stream = config.streams.find((each) => each.name === read?.stream);
    return read && stream ? { name: test.name, line: file.lineOf(path), stream, change: read.change, expected } : [];
  });
  if (problems.length > 0) throw problemsError(problems, name);
  return { env: Object.fromEntries(fields.env ?? []), tests };
}
