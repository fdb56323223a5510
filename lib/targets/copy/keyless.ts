// A table without a key is a bag of rows, in which equal rows are counted.
import type { Differences } from '../../model/copy.ts';
import { newImage, type Row } from '../../model/row.ts';
import { type Cell, rowText } from './cells.ts';
import { type Batch, type Rows, writeRows } from './rows.ts';
import { ALL, countRows, equalTo, selectRows } from './sql.ts';

/** A copy with this many more rows than its source is not looked through. */
const MOST_SURPLUS = 100_000;

/** To `=`, 0 and -0 are the same. They print differently where the database keeps the sign. */
const identicalTo = ({ session: { dialect }, columns }: Rows, cells: Cell[]): string =>
  columns
    .map((column, at) => {
      const [name, cell = null] = [dialect.quote(column.name), cells[at]];
      const isZero = ['float', 'double'].includes(column.shape.kind) && (cell === '0' || cell === '-0');
      return isZero
        ? `CONCAT(${name}) = CONCAT(${dialect.literal(column.shape)(cell)})`
        : equalTo(dialect, [column], [cell]);
    })
    .join(' AND ');

/** How many times each row is to be added, or taken away. Rows with the same `textOf` count as one. */
function bagOf(rows: Rows, textOf: (cells: Cell[]) => string = JSON.stringify) {
  const counts = new Map<string, { cells: Cell[]; count: number }>();
  function add(cells: Cell[], count: number): void {
    const text = textOf(cells);
    counts.set(text, { cells, count: count + (counts.get(text)?.count ?? 0) });
  }
  const each = (sign: number) =>
    [...counts.values()].flatMap(({ cells, count }) => Array.from({ length: Math.max(0, sign * count) }, () => cells));

  async function write(): Promise<void> {
    const { dialect, query } = rows.session;
    for (const cells of each(-1))
      await query(dialect.deleteOne(rows.table.name, `${rows.scope.only} AND ${identicalTo(rows, cells)}`));
    await writeRows(rows, each(1), false);
  }
  return { add, each, write };
}

const deleteAll = ({ session: { dialect, query }, scope }: Rows) =>
  query(`DELETE FROM ${dialect.table(scope.table)} WHERE ${scope.only}`);

export function keylessBatch(rows: Rows): Batch<Row> {
  // MariaDB logs each change of a sequence as an insert of its one row.
  const isSequence = rows.columns[0]!.name === 'next_not_cached_value' && rows.columns.length === 8;
  let bag = bagOf(rows);
  return {
    add(row) {
      if (isSequence) bag = bagOf(rows);
      if (row.before) bag.add(rows.cellsOf(row.before) as Cell[], -1);
      if (row.after) bag.add(rows.cellsOf(newImage(row)!) as Cell[], 1);
    },
    async flush() {
      if (isSequence) await deleteAll(rows);
      await bag.write();
    },
  };
}

/** Holds the copy's rows against all of the source's, and with `mends` makes them equal. */
export async function compareWhole(rows: Rows, wanted: Cell[][], mends: boolean): Promise<Differences> {
  const { session, scope, columns } = rows;
  const total = await countRows(session, scope);
  const held = await selectRows(session, scope, columns, `${ALL} LIMIT ${wanted.length + MOST_SURPLUS}`);
  const shapes = columns.map(({ shape }) => shape);
  const bag = bagOf(rows, (cells) => rowText(shapes, cells));
  for (const cells of wanted) bag.add(cells, 1);
  for (const cells of held) bag.add(cells, -1);
  const missing = bag.each(1).length;
  const extra = total - wanted.length + missing;
  // Each row that is taken away costs a scan.
  if (mends && extra * total > MOST_SURPLUS ** 2 / 1000) {
    await deleteAll(rows);
    await writeRows(rows, wanted, false);
  } else if (mends) await bag.write();
  return { missing, extra, different: 0 };
}
