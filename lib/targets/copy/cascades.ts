// A foreign key's action, which names its rows by their values.
import type { Image } from '../../model/row.ts';
import { foldText } from '../../model/same-value.ts';
import { type Catalog, type Draft, ownPlace, Unready } from './catalog.ts';
import type { Cell } from './cells.ts';
import type { SqlColumn } from './dialect.ts';
import { rearrange } from './reshape.ts';
import { type Batch, noteSeen, type Rows } from './rows.ts';
import { among, assignments, deleteRows, equalTo, PAGE_ROWS, selectRows } from './sql.ts';
import { awaitsReading, requireStale } from './stale.ts';

export interface Cascade {
  match: Image;
  set: Image | null;
}

type Values = [SqlColumn, Cell][];

function valuesIn(rows: Rows, image: Image): Values {
  return rows.cellsOf(image).flatMap((cell, at): Values => (cell === undefined ? [] : [[rows.columns[at]!, cell]]));
}

function addLookup(draft: Draft, { origin }: Rows, ids: number[]): void {
  const { table } = ownPlace(draft, origin)!;
  rearrange(draft, table, { ...table, lookups: [...table.lookups, ids] });
}

/** The source matches by its collation, and the copy byte by byte. This says whether that may have left a row out. */
async function hasOtherSpelling({ session, scope }: Rows, column: SqlColumn, texts: Set<string>): Promise<boolean> {
  const { dialect, query } = session;
  const folded = new Set([...texts].map(foldText));
  const condition = `${scope.only} AND NOT (${dialect.foldsOtherwise(column, [...folded])})`;
  const found = await query(
    `SELECT DISTINCT ${dialect.quote(column.name)} FROM ${dialect.table(scope.table)} WHERE ${condition} LIMIT ${PAGE_ROWS}`,
  );
  const spellings = found.map(([text]) => dialect.reader(column.shape)(text!));
  return found.length === PAGE_ROWS || spellings.some((text) => !texts.has(text) && folded.has(foldText(text)));
}

export function cascadeBatch(catalog: Catalog, rows: Rows): Batch<Cascade> {
  const { session, scope, table, origin } = rows;
  const { dialect, query } = session;
  /** Deletes that follow each other through one foreign key are one run. */
  const runs: { columns: SqlColumn[]; matches: Cell[][]; set: Values | null }[] = [];

  function add({ match, set }: Cascade): void {
    const [old, values] = [valuesIn(rows, match), set && valuesIn(rows, set)];
    if (old.length < match.size || (set && values!.length < set.size))
      return requireStale(catalog, origin, 'A foreign key named a column that the copy lacks.');
    const columns = old.map(([column]) => column);
    const ids = columns.map(({ id }) => id);
    if (!table.lookups.some((lookup) => lookup.join() === ids.join()))
      throw new Unready((draft) => addLookup(draft, rows, ids));
    const last = runs.at(-1);
    const isSameRun = last && !last.set && !set && last.columns.map(({ id }) => id).join() === ids.join();
    if (!isSameRun) runs.push({ columns, matches: [], set: values });
    runs.at(-1)!.matches.push(old.map(([, cell]) => cell));
  }

  async function update(columns: SqlColumn[], match: Cell[], set: Values): Promise<void> {
    const movesRows = rows.key.some((column) => set.some(([other]) => other === column));
    const condition = equalTo(dialect, columns, match);
    if (movesRows) {
      const assigned = (key: Cell[]) =>
        key.map((cell, at) => set.find(([column]) => column === rows.key[at])?.[1] ?? cell);
      const keys = (await selectRows(session, scope, rows.key, condition)).map(assigned);
      await noteSeen(rows, keys);
      // A row that the source no longer has may be in the way.
      for (const taken of among(dialect, rows.key, keys))
        await query(`DELETE FROM ${dialect.table(table.name)} WHERE ${scope.only} AND ${taken} AND NOT (${condition})`);
    }
    await query(
      `UPDATE ${dialect.table(table.name)} SET ${assignments(dialect, set)} WHERE ${scope.only} AND ${condition}`,
    );
  }

  async function flush(): Promise<void> {
    const texts = new Map<SqlColumn, Set<string>>();
    for (const { columns, matches, set } of runs) {
      if (set) await update(columns, matches[0]!, set);
      else await deleteRows(session, scope, columns, matches);
      for (const [at, column] of columns.entries()) {
        if (column.shape.kind !== 'text' && column.shape.kind !== 'mixed') continue;
        const all = texts.get(column) ?? new Set<string>();
        for (const cells of matches) texts.set(column, all.add(cells[at]!));
      }
    }
    for (const [column, all] of awaitsReading(catalog, origin) ? [] : texts) {
      if (await hasOtherSpelling(rows, column, all))
        requireStale(catalog, origin, 'A foreign key may have matched text that is spelt otherwise.');
    }
  }
  return { add, flush };
}
