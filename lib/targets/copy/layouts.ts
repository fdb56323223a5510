// Finds the copy's column for each of a source's. A column that one shard has renamed or added is there for the next.
import { isDeepStrictEqual } from 'node:util';
import { lowerCase } from '../../base/text.ts';
import type { ShownColumn, ShownTable } from '../../model/shown.ts';
import { qualifiedName } from '../../model/table.ts';
import type { Dialect } from './dialect.ts';
import { shapeOf, widened } from './shapes.ts';
import { type CopyTable, type Field, isMerged, type Layout, layoutOf, ORIGIN, type Place } from './tables.ts';

export interface Mapping {
  layout: Layout;
  /** By id, the names of the copy's columns that are new or renamed. */
  names: Map<number, string>;
  /** The ids that keep this origin's values. */
  carried: Set<number>;
  /** Some values were in a column that is now another. */
  hasMoved: boolean;
}

const sameName = (a: string, b: string) => lowerCase(a) === lowerCase(b);

/** A `ddl` says what each column was. A row shows only that the table is different now. */
function formerField(old: Layout | undefined, { fate, columns }: ShownTable, column: ShownColumn): Field | undefined {
  const named = (name: string) => old?.fields.find((field) => sameName(field.name, name));
  const isGone = (name: string) => !columns.some((other) => sameName(other.name, name));
  const names =
    fate === 'kept' || fate === 'changed'
      ? [column.from]
      : [
          column.name,
          ...(column.formerNames ?? []).filter((name) => !column.copiedNames?.includes(name) && isGone(name)),
        ];
  const field = names.map((name) => (name === undefined ? undefined : named(name))).find(Boolean);
  return field?.treated === column.treated ? field : undefined;
}

/** A field may wait in a column that another shard has renamed, but only while no other column has its own name. */
export function isMisplaced(dialect: Dialect, columns: { id: number; name: string }[], { fields }: Layout): boolean {
  const ids = new Map(columns.map(({ id, name }) => [lowerCase(name), id]));
  return fields.some(({ id, name }) => (ids.get(lowerCase(dialect.nameOf(name))) ?? id) !== id);
}

/** `others` are the layouts of the table's other origins. */
export function mapColumns(
  dialect: Dialect,
  table: CopyTable,
  { old, others }: { old: Layout | undefined; others: Layout[] },
  definition: ShownTable,
): Mapping {
  const formers = definition.columns.map((column) => formerField(old, definition, column));
  const theirs = others.flatMap(({ fields }) => fields);
  const shared = table.columns.filter(
    ({ id, shape }) => shape.kind === 'foreign' || theirs.some((field) => field.id === id),
  );
  const nameOf = (id: number) => table.columns.find((column) => column.id === id)!.name;

  function attempt(followsRenames: boolean): Mapping {
    const names = new Map<number, string>();
    const carried = new Set<number>();
    const ids = definition.columns.map(({ name }, at) => {
      const former = formers[at];
      if (!former || carried.has(former.id)) return undefined;
      if (!followsRenames && !sameName(nameOf(former.id), dialect.nameOf(name))) return undefined;
      if (former.name !== name) names.set(former.id, dialect.nameOf(name));
      carried.add(former.id);
      return former.id;
    });
    const taken = new Set(carried);
    let nextId = Math.max(ORIGIN.id, ...table.columns.map(({ id }) => id)) + 1;
    const fields = definition.columns.map((column, at): Field => {
      const [{ name, treated }, own] = [column, dialect.nameOf(column.name)];
      const alike = followsRenames ? theirs.filter((field) => sameName(field.name, name)) : [];
      const candidates = [...shared.filter((each) => sameName(each.name, own)), ...alike];
      let id = ids[at] ?? candidates.find((each) => !taken.has(each.id))?.id;
      if (id === undefined) names.set((id = nextId++), own);
      taken.add(id);
      return { name, id, shape: shapeOf(column), ...(treated && { treated }) };
    });
    const key = definition.key.map((name) => fields.find((field) => field.name === name)!.id);
    const hasMoved = formers.some((former, at) => former && ids[at] === undefined);
    return { layout: { fields, key, passed: definition.passed }, names, carried, hasMoved };
  }

  const mapping = attempt(true);
  const ids = new Set([...mapping.layout.fields, ...theirs].map(({ id }) => id));
  const columns = [...ids].map((id) => ({ id, name: mapping.names.get(id) ?? nameOf(id) }));
  // Shards that have gone different ways can give one name to two columns.
  const isClear =
    new Set(columns.map(({ name }) => lowerCase(name))).size === ids.size &&
    ![mapping.layout, ...others].some((layout) => isMisplaced(dialect, columns, layout));
  return isClear ? mapping : attempt(false);
}

const fitting = new WeakMap<Layout, WeakMap<ShownTable, boolean>>();

export const keyNames = ({ fields, key }: Layout): string[] =>
  key.map((id) => fields.find((field) => field.id === id)!.name);

/** Whether it has just these columns, key and rules. `holds` judges each column's values. */
export function hasColumnsOf(
  layout: Layout,
  { columns, key, passed }: ShownTable,
  holds: (field: Field, column: ShownColumn) => boolean,
): boolean {
  const fields = new Map(layout.fields.map((field) => [field.name, field]));
  function isThere(column: ShownColumn): boolean {
    const field = fields.get(column.name);
    return field !== undefined && field.treated === column.treated && holds(field, column);
  }
  const isSameKey = JSON.stringify(keyNames(layout)) === JSON.stringify(key);
  return columns.length === fields.size && passed === layout.passed && isSameKey && columns.every(isThere);
}

/** Whether rows of that definition can be written as they are. The catalog and the binlog may differ on a length. */
function fits(layout: Layout, definition: ShownTable): boolean {
  const known = fitting.get(layout) ?? new WeakMap<ShownTable, boolean>();
  if (!known.has(definition)) {
    const holds = ({ shape }: Field, column: ShownColumn) =>
      shape.kind === shapeOf(column).kind && isDeepStrictEqual(widened(shapeOf(column), shape), shape);
    fitting.set(layout, known.set(definition, hasColumnsOf(layout, definition, holds)));
  }
  return known.get(definition)!;
}

export const isReady = (place: Place, definition: ShownTable): boolean =>
  place.table.of === qualifiedName(definition) &&
  (!definition.merged || isMerged(place.table)) &&
  !layoutOf(place).isMisplaced &&
  fits(layoutOf(place), definition);
