// The statements that are alike in both databases.
import type { Cell } from './cells.ts';
import type { Dialect, Session, SqlColumn } from './dialect.ts';

const MOST_STATEMENT_LENGTH = 1024 * 1024;
/** With more, MySQL's optimizer runs out of memory for ranges, and scans the table. */
const MOST_KEYS = 1000;
export const PAGE_ROWS = 20_000;

/** A table, or the rows of one origin in it. */
export interface Scope {
  table: string;
  /** A condition in SQL. */
  only: string;
}

export const ALL = '1 = 1';

const namesOf = (dialect: Dialect, columns: SqlColumn[]): string[] => columns.map(({ name }) => dialect.quote(name));

function* lists<Item>(items: Iterable<Item>, spell: (item: Item) => string, most = Infinity): Iterable<string> {
  let [parts, length]: [string[], number] = [[], 0];
  for (const item of items) {
    const part = spell(item);
    if (parts.length >= most || (parts.length > 0 && length + part.length > MOST_STATEMENT_LENGTH)) {
      yield parts.join();
      [parts, length] = [[], 0];
    }
    parts.push(part);
    length += part.length;
  }
  if (parts.length > 0) yield parts.join();
}

function tuple(spellers: ((cell: string) => string)[], cells: Cell[]): string {
  let text = '';
  for (let at = 0; at < spellers.length; at++) {
    const cell = cells[at] ?? null;
    text += (at === 0 ? '(' : ',') + (cell === null ? 'NULL' : spellers[at]!(cell));
  }
  return text;
}

/** `fixed` are further columns, with the text that every row has in each. `ending` follows the rows. */
export async function insertRows(
  { dialect, query }: Session,
  table: string,
  columns: SqlColumn[],
  rows: Iterable<Cell[]>,
  { fixed = [], ending = '' }: { fixed?: [name: string, text: Cell][]; ending?: string } = {},
): Promise<void> {
  const names = [...namesOf(dialect, columns), ...fixed.map(([name]) => dialect.quote(name))];
  const literals = columns.map(({ shape }) => dialect.literal(shape));
  const tail = `${fixed.map(([, text]) => `,${text === null ? 'NULL' : dialect.text(text)}`).join('')})`;
  for (const values of lists(rows, (cells) => tuple(literals, cells) + tail))
    await query(`INSERT INTO ${dialect.table(table)} (${names.join()}) VALUES ${values} ${ending}`);
}

/** Conditions that between them take the rows with these values. */
export function* among(dialect: Dialect, columns: SqlColumn[], keys: Iterable<Cell[]>): Iterable<string> {
  const comparands = columns.map(({ shape }) => dialect.comparand(shape));
  const left = columns.map((column) => dialect.compared(column)).join();
  for (const values of lists(keys, (cells) => `${tuple(comparands, cells)})`, MOST_KEYS))
    yield `(${left}) IN (${values})`;
}

export const equalTo = (dialect: Dialect, columns: SqlColumn[], cells: Cell[]): string =>
  columns
    .map((column, at) => {
      const cell = cells[at] ?? null;
      if (cell === null) return `${dialect.quote(column.name)} IS NULL`;
      return `${dialect.compared(column)} = ${dialect.comparand(column.shape)(cell)}`;
    })
    .join(' AND ');

export const assignments = (dialect: Dialect, values: [SqlColumn, Cell][]): string =>
  values
    .map(
      ([{ name, shape }, cell]) => `${dialect.quote(name)} = ${cell === null ? 'NULL' : dialect.literal(shape)(cell)}`,
    )
    .join();

/** `rest` is a further condition, and whatever follows that. */
export async function selectRows(
  { dialect, query }: Session,
  { table, only }: Scope,
  columns: SqlColumn[],
  rest: string,
): Promise<Cell[][]> {
  // Under its own name, a value would take the column's place in ORDER BY.
  const list = columns.map((column, at) => `${dialect.selected(column)} AS _rowfan_${at}`).join();
  const readers = columns.map(({ shape }) => dialect.reader(shape));
  const rows = await query(`SELECT ${list} FROM ${dialect.table(table)} WHERE ${only} AND ${rest}`);
  return rows.map((row) => row.map((text, at) => (text === null ? null : readers[at]!(text))));
}

export async function countRows({ dialect, query }: Session, { table, only }: Scope, condition = ALL): Promise<number> {
  return Number((await query(`SELECT COUNT(*) FROM ${dialect.table(table)} WHERE ${only} AND ${condition}`))[0]![0]);
}

export async function deleteRows(
  session: Session,
  { table, only }: Scope,
  columns: SqlColumn[],
  keys: Iterable<Cell[]>,
) {
  for (const condition of among(session.dialect, columns, keys))
    await session.query(`DELETE FROM ${session.dialect.table(table)} WHERE ${only} AND ${condition}`);
}

/** MySQL uses no index for `(a, b) > (1, 2)`. */
function beyond(dialect: Dialect, key: SqlColumn[], cells: Cell[], sign: '<' | '>', last: string): string {
  const [name, value] = [dialect.quote(key[0]!.name), dialect.comparand(key[0]!.shape)(cells[0]!)];
  if (key.length === 1) return `${name} ${last} ${value}`;
  const rest = beyond(dialect, key.slice(1), cells.slice(1), sign, last);
  return `${name} ${sign}= ${value} AND (${name} ${sign} ${value} OR ${rest})`;
}

/** The keys above `after`, up to and with `last`. */
export const rangeOf = (
  dialect: Dialect,
  key: SqlColumn[],
  after: Cell[] | undefined,
  last: Cell[] | undefined,
): string =>
  `${after ? beyond(dialect, key, after, '>', '>') : ALL} AND ${last ? beyond(dialect, key, last, '<', '<=') : ALL}`;

/** The condition for the next rows in the order of `key`, and their last key unless they are the last. No key, one page. */
export async function pageAfter(
  session: Session,
  scope: Scope,
  key: SqlColumn[],
  after: Cell[] | undefined,
): Promise<{ condition: string; last: Cell[] | undefined }> {
  if (key.length === 0) return { condition: ALL, last: undefined };
  const { dialect } = session;
  const order = `ORDER BY ${namesOf(dialect, key).join()} LIMIT 1 OFFSET ${PAGE_ROWS - 1}`;
  const [last] = await selectRows(session, scope, key, `${rangeOf(dialect, key, after, undefined)} ${order}`);
  return { condition: rangeOf(dialect, key, after, last), last };
}
