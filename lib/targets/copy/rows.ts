// Writes one origin's changes in bulk. Of all that happens to a key, only the outcome is written.
import type { Image, Row } from '../../model/row.ts';
import { type Draft, ownPlace, Unready } from './catalog.ts';
import { type Cell, cellMaker } from './cells.ts';
import type { Session, SqlColumn } from './dialect.ts';
import { rearrange } from './reshape.ts';
import { loosened } from './shapes.ts';
import { among, deleteRows, insertRows, type Scope, selectRows } from './sql.ts';
import { columnsOf, isMerged, layoutOf, ORIGIN, originText, type Place, primaryOf, scopeOf } from './tables.ts';

/** A row in the order of its layout. What a partial image lacks is undefined. */
export type Cells = (Cell | undefined)[];

/** An origin's rows, in one transaction. */
export interface Rows extends Place {
  session: Session;
  scope: Scope;
  columns: SqlColumn[];
  key: SqlColumn[];
  cellsOf(image: Image): Cells;
  /** Reads no other column. */
  keyIn(image: Image): Cells;
  keyOf(cells: Cells): Cell[];
}

function loosen(draft: Draft, { origin }: Place, id: number): void {
  const { table } = ownPlace(draft, origin)!;
  const columns = table.columns.map((column) =>
    column.id === id ? { ...column, shape: loosened(column.shape) } : column,
  );
  rearrange(draft, table, { ...table, columns });
}

export function rowsOf(session: Session, place: Place): Rows {
  const { fields, key } = layoutOf(place);
  const columns = columnsOf(
    place.table,
    fields.map(({ id }) => id),
  );
  const readers = fields.map(({ name, shape }, at) => {
    const column = columns[at]!;
    const [make, isRefused] = [cellMaker(shape, column.shape), session.dialect.refuser(column.shape)];
    return (image: Image): Cell | undefined => {
      const json = image.get(name);
      if (json === undefined || json === 'null') return json && null;
      const cell = make(json);
      if (isRefused?.(cell)) throw new Unready((draft) => loosen(draft, place, column.id));
      return cell;
    };
  });
  const keyAt = key.map((id) => fields.findIndex((field) => field.id === id));
  return {
    ...place,
    session,
    scope: scopeOf(session.dialect, place.table, originText(place.origin)),
    columns,
    key: keyAt.map((at) => columns[at]!),
    cellsOf: (image) => readers.map((read) => read(image)),
    keyIn: (image) => keyAt.map((at) => readers[at]!(image)),
    keyOf: (cells) => keyAt.map((at) => cells[at] ?? null),
  };
}

export const keyText = (key: Cells): string => (key.length === 1 ? key[0]! : JSON.stringify(key));

/** With `replaces`, each takes the place of a row that has its key. */
export async function writeRows(rows: Rows, written: Cell[][], replaces: boolean): Promise<void> {
  const { session, table, origin, columns, key } = rows;
  const primary = primaryOf(table);
  if (replaces && primary.length === 0)
    await deleteRows(
      session,
      rows.scope,
      key,
      written.map((cells) => rows.keyOf(cells)),
    );
  const others = table.columns.filter((column) => column.id !== ORIGIN.id && !columns.includes(column));
  const fixed = others.map(({ name }): [string, Cell] => [name, null]);
  if (isMerged(table)) fixed.push([ORIGIN.name, originText(origin)]);
  const names = (isRequired: boolean) =>
    table.columns.filter((column) => !!column.isRequired === isRequired).map(({ name }) => name);
  const ending = replaces && primary.length > 0 ? session.dialect.onConflict(names(true), names(false)) : '';
  await insertRows(session, table.name, columns, written, { fixed, ending });
}

/** By `keyText`. A key has several only in a damaged table that has no primary key. */
export async function findRows(rows: Rows, keys: Cell[][]): Promise<Map<string, Cell[][]>> {
  const found = new Map<string, Cell[][]>();
  for (const condition of among(rows.session.dialect, rows.key, keys)) {
    for (const cells of await selectRows(rows.session, rows.scope, rows.columns, condition)) {
      const text = keyText(rows.keyOf(cells));
      found.set(text, [...(found.get(text) ?? []), cells]);
    }
  }
  return found;
}

/** So that a sweep leaves them. */
export async function noteSeen({ session, origin }: Rows, keys: Cell[][]): Promise<void> {
  const seen = origin.pass?.seen;
  if (!seen) return;
  const key = seen.columns.slice(0, -1);
  const ending =
    primaryOf(seen).length > 0
      ? session.dialect.onConflict(
          key.map(({ name }) => name),
          [],
        )
      : '';
  await insertRows(session, seen.name, key, keys, { ending });
}

/** `cells` is null for a row that is gone. A partial row is completed from the copy's row with the key `base`. */
interface Outcome {
  key: Cell[];
  cells: Cells | null;
  base?: Cell[] | undefined;
}

/** Takes changes, and writes them all at `flush`. */
export interface Batch<Item> {
  add(item: Item): void;
  flush(): Promise<void>;
}

const overlaid = (below: Cells, above: Cells) => above.map((cell, at) => (cell === undefined ? below[at] : cell));

export function keyedBatch(rows: Rows): Batch<Row> {
  const outcomes = new Map<string, Outcome>();

  function add({ before, after }: Row): void {
    const old = before && (rows.keyIn(before) as Cell[]);
    let outcome: Omit<Outcome, 'key'> = { cells: after && rows.cellsOf(after) };
    if (before && outcome.cells?.includes(undefined)) {
      const cells = overlaid(rows.cellsOf(before), outcome.cells);
      const earlier = outcomes.get(keyText(old!));
      if (!cells.includes(undefined)) outcome = { cells };
      else if (!earlier) outcome = { cells, base: old! };
      else outcome = { cells: earlier.cells && overlaid(earlier.cells, cells), base: earlier.base };
    }
    if (old) outcomes.set(keyText(old), { key: old, cells: null });
    if (!outcome.cells) return;
    const key = rows.keyOf(outcome.cells);
    // An insert can lack part of its key, and then only reading the table again can tell.
    if (!key.includes(null)) outcomes.set(keyText(key), { key, ...outcome });
  }

  async function flush(): Promise<void> {
    const all = [...outcomes.values()];
    const bases = await findRows(
      rows,
      all.flatMap(({ base, cells }) => (base && cells ? [base] : [])),
    );
    for (const outcome of all) {
      if (!outcome.base || !outcome.cells) continue;
      // Where the copy has yet to get the row, a backfill brings it whole.
      const base = bases.get(keyText(outcome.base))?.[0];
      outcome.cells = base ? overlaid(base, outcome.cells) : null;
    }
    const kept = all.filter(({ cells }) => cells);
    await deleteRows(
      rows.session,
      rows.scope,
      rows.key,
      all.filter(({ cells }) => !cells).map(({ key }) => key),
    );
    await writeRows(
      rows,
      kept.map(({ cells }) => cells as Cell[]),
      true,
    );
    await noteSeen(
      rows,
      kept.map(({ key }) => key),
    );
  }
  return { add, flush };
}
