// Changes a copy's table for one of its origins, and marks as stale whatever rows that leaves in doubt.
import { isDeepStrictEqual } from 'node:util';
import { RowfanError } from '../../base/errors.ts';
import type { OriginName } from '../../model/copy.ts';
import type { ShownTable } from '../../model/shown.ts';
import { qualifiedName } from '../../model/table.ts';
import { type Arranged, arrange } from './arrange.ts';
import { type Draft, ownPlace } from './catalog.ts';
import { type Cell, cellMaker } from './cells.ts';
import { claimTable, objectionTo } from './claim.ts';
import type { SqlColumn } from './dialect.ts';
import { hasColumnsOf, mapColumns } from './layouts.ts';
import { shapeOf } from './shapes.ts';
import { clearStale, markStale, staleOf } from './stale.ts';
import { alterTable, createTable, deleteOrigin, dropTable, endPass, updateOrigin } from './steps.ts';
import {
  type CopyTable,
  columnsOf,
  isMerged,
  keyOf,
  layoutOf,
  ORIGIN,
  originId,
  originText,
  type Place,
} from './tables.ts';

const keyShapes = (place: Place) => keyOf(place).map(({ id, shape }) => ({ id, shape }));

/** Takes the arranged table into the draft, and empties the origins whose rows would have no key in it. */
function settle(draft: Draft, before: CopyTable, { table, remade }: Arranged, rekeyed?: OriginName): void {
  const earlier = new Map(before.origins.map((origin) => [originId(origin), origin]));
  const emptied = new Set(remade.values());
  for (const origin of table.origins) {
    const old = earlier.get(originId(origin));
    if (!old) continue;
    const { fields, key, isMisplaced } = layoutOf({ table, origin });
    if (isMisplaced && !before.layouts[old.layout]!.isMisplaced)
      markStale(draft, origin, "Another shard has given a column's name to another column.");
    if (fields.some(({ id }) => emptied.has(id))) markStale(draft, origin, 'A column has another kind of type.');
    if (key.some((id) => emptied.has(id)) || (rekeyed && originId(rekeyed) === originId(origin)))
      deleteOrigin(draft, before, origin);
    if (origin.pass && !isDeepStrictEqual(keyShapes({ table: before, origin: old }), keyShapes({ table, origin }))) {
      endPass(draft, origin);
      markStale(draft, origin, 'Its key changed while a job was reading it.');
    }
  }
  draft.tables.set(table.name, table);
}

/** For a change that gives no row a new value. `next` is the table with it. */
export function rearrange(draft: Draft, before: CopyTable, next: CopyTable): void {
  const arranged = arrange(draft.session.dialect, { ...before, columns: next.columns }, next, {
    isMerged: isMerged(before),
  });
  settle(draft, before, arranged);
  alterTable(draft, before, arranged.table);
}

/** The origin's rows go with it, unless `keepsRows`. */
export function removeOrigin(draft: Draft, name: OriginName, keepsRows = false): void {
  clearStale(draft, name);
  const place = ownPlace(draft, name);
  if (!place) return;
  const { table, origin } = place;
  const origins = table.origins.filter((other) => other !== origin);
  const isDropped = origins.length === 0 && !draft.adopt.includes(table.name);
  endPass(draft, origin);
  if (isDropped && !keepsRows) dropTable(draft, table.name);
  else if (!keepsRows) deleteOrigin(draft, table, origin);
  if (origins.length === 0) draft.tables.delete(table.name);
  else rearrange(draft, table, { ...table, origins });
}

/** Alters the table, and gives one origin's rows these values, by id. */
function alterAndFill(
  draft: Draft,
  before: CopyTable,
  after: CopyTable,
  origin: OriginName,
  values: Map<number, Cell>,
) {
  const isNew = (id: number) => !before.columns.some((column) => column.id === id);
  const defaults = new Map<number, Cell>([[ORIGIN.id, originText(before.origins[0] ?? origin)]]);
  const updates: [SqlColumn, Cell][] = [];
  for (const column of after.columns) {
    const cell = values.get(column.id);
    if (cell === undefined || (cell === null && isNew(column.id))) continue;
    const isAlone = after.origins.length === 1 && isNew(column.id) && draft.session.dialect.takesDefault(column.shape);
    if (isAlone) defaults.set(column.id, cell);
    else updates.push([column, cell]);
  }
  if (updates.length === 0) return alterTable(draft, before, after, defaults);
  // A new key can be added only once its columns are filled.
  const indexes = after.indexes.filter(({ name }) => before.indexes.some((index) => index.name === name));
  const required = [ORIGIN.id, ...(indexes.find(({ isPrimary }) => isPrimary)?.ids ?? [])];
  const columns = after.columns.map((column) => ({ ...column, isRequired: required.includes(column.id) }));
  const between = { ...after, columns, indexes };
  alterTable(draft, before, between, defaults);
  updateOrigin(draft, between, origin, updates);
  alterTable(draft, between, after);
}

/** Makes the copy's table hold the origin's rows by this definition, which a `ddl`, a job or a row has shown. */
export async function reshape(draft: Draft, name: OriginName, definition: ShownTable): Promise<void> {
  const { dialect } = draft.session;
  const home = ownPlace(draft, name)?.table;
  if (home && home.of !== qualifiedName(definition)) {
    removeOrigin(draft, name, true);
    markStale(draft, name, '"rename" gives it another name.');
  }
  const before = await claimTable(draft, definition);
  const origin = before.origins.find((each) => originId(each) === originId(name));
  const rest = before.origins.filter((each) => each !== origin);
  const merges = !!definition.merged || isMerged(before) || rest.length > 0;
  const objection = objectionTo(definition, merges);
  if (objection) throw new RowfanError(objection);

  const old = origin && before.layouts[origin.layout]!;
  const others = [...new Set(rest.map(({ layout }) => layout))].map((id) => before.layouts[id]!);
  const { layout, names, carried, hasMoved } = mapColumns(dialect, before, { old, others }, definition);
  const origins = [...rest, { ...name, ...origin, layout: 'new' }];
  const next = { ...before, origins, layouts: { ...before.layouts, new: layout } };
  const arranged = arrange(dialect, before, next, { names, isMerged: merges });
  const after = arranged.table;
  if (!old) {
    settle(draft, before, arranged);
    if (before.columns.length === 0) return createTable(draft, after);
    if (rest.length === 0) markStale(draft, name, 'The copy has adopted a table that was there.');
    // An adopted table's other columns are its owner's.
    const isAdopted = draft.adopt.includes(before.name);
    const own = before.columns.filter(
      ({ id, shape }) =>
        !isAdopted ||
        shape.kind !== 'foreign' ||
        after.columns.some((each) => each.id === id) ||
        arranged.remade.has(id),
    );
    return alterAndFill(draft, { ...before, columns: own }, after, name, new Map());
  }

  const values = new Map<number, Cell>(old.fields.filter(({ id }) => !carried.has(id)).map(({ id }) => [id, null]));
  let isKnown = !hasMoved && layout.passed === old.passed;
  for (const [at, { id, shape }] of layout.fields.entries()) {
    const [column] = columnsOf(after, [arranged.remade.get(id) ?? id]);
    if (carried.has(id)) {
      // As text, a value is spelt with as many digits as its type has.
      const former = old.fields.find((field) => field.id === id)!;
      if (column!.shape.kind === 'mixed' && !isDeepStrictEqual(former.shape, shape)) isKnown = false;
      continue;
    }
    const { fill } = definition.columns[at]!;
    const cell = fill === undefined || fill === 'null' ? null : cellMaker(shape, column!.shape)(fill);
    if (fill === undefined || (cell !== null && dialect.refuser(column!.shape)?.(cell))) isKnown = false;
    else values.set(id, cell);
  }
  const isDdl = definition.fate === 'kept' || definition.fate === 'changed';
  // With no DDL to go by, only a column that has grown is sure to have kept its values.
  if (!isDdl) isKnown = hasColumnsOf(old, definition, ({ shape }, column) => shape.kind === shapeOf(column).kind);
  if (!isKnown) markStale(draft, name, 'Its columns, or the rules for it, have changed.');
  const isNewKey =
    layout.key.length > 0 && (layout.key.join() !== old.key.join() || !layout.key.every((id) => carried.has(id)));
  settle(draft, before, arranged, isNewKey && staleOf(draft, name) ? name : undefined);
  alterAndFill(draft, before, after, name, values);
}
