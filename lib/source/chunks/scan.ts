// The statements that read a table in the order of its key.
import { createHash } from 'node:crypto';
import type { TableDefinition } from '../../model/table.ts';
import { quoteName } from '../../sql/quote.ts';
import type { ServerView } from '../schema/catalog.ts';
import { inQuotes, type Selected, selectedAs } from './columns.ts';
import { beyond, equal, equalsJson, type KeyPart } from './key-sql.ts';
import { type RowWriter, rowWriter } from './row-writer.ts';
import type { SelectedRow } from './select.ts';
import type { FoundTable } from './tables.ts';
import { sqlName } from './unreadable.ts';
import { canWalk, planWalk, type Walk } from './walk.ts';

/** The next rows after a key, or the first. Those that show that the scan has reached `until` are marked. */
export interface Stretch {
  /** Keys are SQL literals, as `literalsOf` gives them. */
  after?: string[] | undefined;
  until?: string[] | undefined;
  limit: number;
}

export interface Scan {
  table: TableDefinition;
  /** Changes with whatever decides the order of the keys. */
  order: string;
  /** `within` narrows the stretch to the rows that meet it. */
  next(stretch: Stretch, within?: string): string;
  /** The row with the last key. */
  last: string;
  /** Takes the place of `next` and `last` for a key that SELECT cannot seek in. */
  walk?: Walk;
  /** The key's first part, if it is a whole number that rises. Stretches can then be told in advance. */
  counter?: string;
  /** The rows with these keys, each as an event's JSON gives it. Those that meet the condition are marked. */
  only(keys: Map<string, string>[]): string[];
  isMarked(row: SelectedRow): boolean;
  literalsOf(row: SelectedRow): string[];
  write: RowWriter;
}

type Catalog = Pick<ServerView, 'query'>;

/** A statement must fit in max_allowed_packet, which may be 4 MB. */
const KEYS_PER_STATEMENT = 200;
const ONE = 0x31;

/** The index of the table's key. */
async function readIndex(server: Catalog, from: string, key: string[]) {
  const indexes = new Map<string, { name: string; descending: boolean; prefix: number; isTree: boolean }[]>();
  for (const row of await server.query(`SHOW INDEX FROM ${from}`)) {
    const [, nonUnique, index, , name, direction, , prefix, , , type] = row;
    const part = { name: name!, descending: direction === 'D', prefix: Number(prefix), isTree: type === 'BTREE' };
    if (nonUnique === '0') indexes.set(index!, [...(indexes.get(index!) ?? []), part]);
  }
  const [name, parts] = [...indexes].find(([, each]) => each.every((part, i) => part.name === key[i])) ?? [];
  return { name, parts };
}

async function readColumns(server: Catalog, from: string) {
  const rows = await server.query(`SHOW FULL COLUMNS FROM ${from}`);
  const digitsOf = (type: string) => /^(?:float|double)\(\d+,(\d+)\)/.exec(type)?.slice(1) ?? [];
  return {
    collations: new Map(rows.map(([name, , collation]) => [name!, collation ?? undefined])),
    decimals: new Map(rows.flatMap(([name, type]) => digitsOf(type!).map((digits) => [name!, Number(digits)]))),
    visible: rows.filter(([, , , , , , extra]) => !/invisible/i.test(extra ?? '')).map(([name]) => name!),
  };
}

/** Without a key, `next` gives the whole table. `condition` is SQL, in brackets. */
export async function planScan(
  server: Catalog,
  { definition: table, kind }: FoundTable,
  condition?: string,
): Promise<Scan> {
  const from = sqlName(table);
  const { name: index, parts } = await readIndex(server, from, table.key);
  const { collations, decimals, visible } = await readColumns(server, from);
  const key = table.key.map((name, i): KeyPart => {
    const at = table.columns.findIndex((column) => column.name === name);
    const [sql, collation] = [`${from}.${quoteName(name)}`, collations.get(name)];
    return { column: table.columns[at]!, index: at, sql, collation, descending: parts?.[i]?.descending ?? false };
  });
  const prefixes = key.map((_, i) => parts?.[i]?.prefix ?? 0);
  // Under a condition another index may well be the way to the few rows that meet it.
  const isByIndex = index !== undefined && condition === undefined;
  const toWalk = isByIndex && !kind && parts![0]!.isTree && { from, index, key, prefixes, visible };
  const walked = toWalk && (await canWalk(server, toWalk)) ? toWalk : undefined;

  const selected: Pick<Selected, 'expression' | 'literal'>[] = table.columns.map(selectedAs);
  const added = (part: KeyPart, sql: string, literal: Selected['literal']) => ({
    ...part,
    sql,
    index: selected.push({ expression: sql, literal }) - 1,
  });
  // An index with a prefix gives no order, and the server's sort does not always agree with its ">". In hex they do.
  const isSorted = !parts || prefixes.some((prefix) => prefix > 0);
  const scanned = key.map((part, i): KeyPart => {
    const indexed = prefixes[i] ? `LEFT(${part.sql}, ${prefixes[i]})` : part.sql;
    if (walked) return prefixes[i] ? added(part, indexed, selected[part.index]!.literal) : part;
    const isText = part.column.charset && !part.column.labels;
    return isSorted && (prefixes[i] || isText) ? added(part, `HEX(${indexed})`, inQuotes) : part;
  });
  // Left to itself, the server may prefer an index that covers the table, and sort it for every chunk.
  const hint = isByIndex ? ` FORCE INDEX (${quoteName(index)})` : '';
  // The binlog has the past versions of rows too.
  const period = kind === 'versioned' ? ' FOR SYSTEM_TIME ALL' : '';
  const expressions = selected.map(({ expression }) => expression).join(', ');
  const select = (mark: string) => `SELECT ${expressions}, (${mark}) IS TRUE FROM ${from}${period}${hint}`;
  const orderBy = (backwards: boolean) =>
    scanned.map(({ sql, descending }) => `${sql}${descending === backwards ? '' : ' DESC'}`).join(', ');
  const same = (literals: string[]) => literals.map((literal, i) => equal(scanned[i]!, literal, decimals));
  // Spelt out, since a comparison of rows, (a, b) > (1, 2), is not looked up in the index.
  const past = (literals: string[]) =>
    literals
      .map((last, i) => [...same(literals.slice(0, i)), beyond(scanned[i]!, last, decimals)].join(' AND '))
      .join(' OR ');
  const [first] = key;

  return {
    table,
    order: createHash('sha256')
      .update(JSON.stringify(scanned.map(({ index: _index, ...part }) => part)) + period)
      .digest('hex')
      .slice(0, 16),
    next({ after, limit, until }, within) {
      if (kind === 'sequence' || key.length === 0) return select('TRUE');
      const where = [after && `(${past(after)})`, within, condition].filter(Boolean).join(' AND ');
      return `${select(until ? past(until) : 'FALSE')}${where && ` WHERE ${where}`} ORDER BY ${orderBy(false)} LIMIT ${limit}`;
    },
    last: `${select('FALSE')} ORDER BY ${orderBy(true)} LIMIT 1`,
    ...(walked && {
      walk: planWalk(walked, (until, orElse) => select(until ? `${same(until).join(' AND ')} OR ${orElse}` : 'FALSE')),
    }),
    ...(isByIndex && !isSorted && first?.column.type.endsWith('int') && !first.descending && { counter: first.sql }),
    only(keys) {
      const rows = keys.map((each) =>
        key.map((part) => equalsJson(part, each.get(part.column.name)!, decimals)).join(' AND '),
      );
      const statements: string[] = [];
      while (rows.length > 0)
        statements.push(`${select(condition ?? 'TRUE')} WHERE ${rows.splice(0, KEYS_PER_STATEMENT).join(' OR ')}`);
      return statements;
    },
    isMarked: ({ bytes, bounds }) => bytes[bounds[2 * selected.length]!] === ONE,
    literalsOf: ({ bytes, bounds }) =>
      scanned.map(({ index: at }) => selected[at]!.literal(bytes.subarray(bounds[2 * at], bounds[2 * at + 1]))),
    write: rowWriter(table, key),
  };
}
