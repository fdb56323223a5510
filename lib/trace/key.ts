// Whether a change concerns the row that an operator has named, by values as a person types them.
import { findColumn } from '../match/where.ts';
import type { Change } from '../model/change.ts';
import { bare, eventJson } from '../model/json.ts';
import { type Image, newImage, readBody, readRow } from '../model/row.ts';
import { type Column, qualifiedName, type TableDefinition } from '../model/table.ts';
import { cascadeIn } from '../rules/events.ts';
import { collationOf, stockCollation } from '../values/collation.ts';

export type Key = Record<string, string>;
type Test = (json: string) => boolean;

const TRUTHS = new Map([
  ['true', '1'],
  ['false', '0'],
]);

/** Without the zeros and the sign that change no value. */
function plainNumber(text: string): string {
  const [, sign, whole = '', fraction = ''] = /^([+-]?)(\d*)(?:\.(\d*))?$/.exec(text) ?? [];
  if (whole + fraction === '') return TRUTHS.get(text.toLowerCase()) ?? text;
  return `${sign === '-' ? sign : ''}${whole.replace(/^0+/, '')}.${fraction.replace(/0+$/, '')}`;
}

const plainTime = (text: string) =>
  text
    .replace('T', ' ')
    .replace(/Z$/, '')
    .replace(/(?:\.0*|(\.\d*[1-9])0*)$/, '$1');

/** Bytes may be typed as an event has them, in hex, as a UUID or as text. */
function bytesTest(typed: string): Test {
  const hex = typed.replace(/^0x|-/gi, '');
  const spellings = [Buffer.from(typed), ...(/^([\da-f]{2})+$/i.test(hex) ? [Buffer.from(hex, 'hex')] : [])];
  const accepted = new Set([typed, ...spellings.map((bytes) => bytes.toString('base64'))]);
  return (json) => accepted.has(bare(json));
}

function valueTest({ type, charset = 'utf8mb4', collation }: Column, typed: string): Test {
  const by = (plain: (text: string) => unknown): Test => {
    const wanted = plain(typed.trim());
    return (json) => plain(bare(json)) === wanted;
  };
  if (/^(\w*(?<!po)int|decimal|bit|year)$/.test(type)) return by((text) => plainNumber(TRUTHS.get(text) ?? text));
  if (type === 'float' || type === 'double') return by(Number);
  if (/date|time/.test(type)) return by(plainTime);
  if (/binary|blob/.test(type)) return bytesTest(typed);
  if (!/char|text|enum|uuid|inet/.test(type)) return (json) => json === typed || bare(json) === typed;
  const { key, compare } = collationOf(collation ?? stockCollation(charset));
  const wanted = key(typed);
  return (json) => json[0] === '"' && compare(key(JSON.parse(json) as string), wanted) === 0;
}

function testOf(column: Column, typed: string): Test {
  const test = valueTest(column, typed);
  return (json) => (eventJson(json) === 'null' ? typed === 'NULL' : test(json));
}

/** By its name, or else by one that it had. */
export const keyColumn = (table: TableDefinition, name: string): Column | undefined =>
  findColumn(table, name) ??
  table.columns.find(({ formerNames, copiedNames }) =>
    formerNames?.some((each) => each.toLowerCase() === name.toLowerCase() && !copiedNames?.includes(each)),
  );

/** Gives the function that is asked about one source's changes, in order. Undefined means that a row image cannot tell. */
export function rowMatcher(
  key: Key,
  hidden: (table: TableDefinition) => Set<string>,
): (change: Change) => boolean | undefined {
  const testsByTable = new WeakMap<TableDefinition, Map<string, Test> | null>();
  /** By table: the row as it was last seen, where the key names only one. */
  const lastSeen = new Map<string, Image>();

  function testsFor(table: TableDefinition): Map<string, Test> | null {
    if (!testsByTable.has(table)) {
      const columns = Object.entries(key).map(([name, typed]) => ({ column: keyColumn(table, name), typed }));
      const tests = columns.flatMap(({ column, typed }) =>
        column ? [[column.name, testOf(column, typed)] as const] : [],
      );
      testsByTable.set(table, tests.length === columns.length ? new Map(tests) : null);
    }
    return testsByTable.get(table)!;
  }

  function fits(tests: Map<string, Test>, image: Image | null): boolean | undefined {
    if (!image || [...tests].some(([name, test]) => image.has(name) && !test(image.get(name)!))) return false;
    return [...tests.keys()].every((name) => image.has(name)) || undefined;
  }

  function mayCascade(change: Change, table: TableDefinition): boolean {
    const { match, set } = cascadeIn(readBody(change));
    const [tests, row] = [testsFor(table), lastSeen.get(qualifiedName(table))];
    if (!match || !tests) return true;
    if (fits(tests, match) === false) return !!set && fits(tests, new Map([...match, ...set])) !== false;
    // Only whole numbers have one spelling.
    const differs = (json: string, own = json) => own !== json && /^"?\d+"? ("?\d+"?|null)$/.test(`${json} ${own}`);
    // To show only the cascades that fit a hidden column would tell its value.
    return ![...match].some(([name, json]) => differs(json, row?.get(name)) && !hidden(table).has(name));
  }

  return (change) => {
    const { op, table } = change;
    if (!table) return true;
    if (op !== 'insert' && op !== 'update' && op !== 'delete') {
      const touches = op === 'cascade' ? mayCascade(change, table) : op !== 'ddl' || readBody(change).has('rows');
      if (touches) lastSeen.delete(qualifiedName(table));
      return touches;
    }
    const tests = testsFor(table);
    if (!tests) return false;
    const row = readRow(change);
    const after = newImage(row);
    const [was, is] = [fits(tests, row.before), fits(tests, after)];
    const isOneRow = table.key.length > 0 && table.key.every((name) => tests.has(name));
    if (is && isOneRow) lastSeen.set(qualifiedName(table), after!);
    else if (was !== false) lastSeen.delete(qualifiedName(table));
    return was || is || (was === false && is === false ? false : undefined);
  };
}
