// A table's columns and indexes follow from the layouts of its origins.
import { isDeepStrictEqual } from 'node:util';
import { lowerCase } from '../../base/text.ts';
import type { Dialect, SqlColumn, SqlIndex, SqlTable } from './dialect.ts';
import { isMisplaced } from './layouts.ts';
import { joined, keyBytes, type Shape, widened } from './shapes.ts';
import { type CopyTable, columnsOf, digestOf, type Layout, ORIGIN, OWN_PREFIX } from './tables.ts';

const MOST_KEY_PARTS = 16;

const fieldsAt = ({ layouts }: CopyTable, id: number) =>
  Object.values(layouts).flatMap(({ fields }) => fields.filter((field) => field.id === id));

/** A column is never narrowed. Undefined if its values cannot be converted to what its origins now need. */
function nextShape(before: CopyTable, { id, shape }: SqlColumn, needed: Shape): Shape | undefined {
  if (shape.kind === 'foreign') return needed;
  const earlier = joined(fieldsAt(before, id).map((field) => field.shape));
  return isDeepStrictEqual(earlier, needed) ? shape : widened(shape, needed);
}

/** A primary key where the database can have one. Otherwise an index, and rows are replaced by DELETE and INSERT. */
export function indexOn(
  dialect: Dialect,
  table: Omit<SqlTable, 'indexes'>,
  ids: number[],
  mayBePrimary: boolean,
): SqlIndex {
  const shapes = columnsOf({ ...table, indexes: [] }, ids).map(({ shape }) => shape);
  const bytes = shapes.reduce((sum, shape) => sum + keyBytes(shape), 0);
  const isPrimary = mayBePrimary && ids.length <= MOST_KEY_PARTS && bytes <= dialect.mostKeyBytes;
  // What kind of index it can be depends on its columns' sizes.
  return { name: OWN_PREFIX + digestOf([table.name, ids, isPrimary || shapes.map(keyBytes)]), ids, isPrimary };
}

function indexesOf(dialect: Dialect, table: CopyTable, isMerged: boolean): SqlIndex[] {
  const keys = [...new Map(Object.values(table.layouts).map(({ key }) => [key.join(), key])).values()];
  const origin = isMerged ? [ORIGIN.id] : [];
  const indexes = keys
    .filter((key) => key.length > 0)
    .map((key) => indexOn(dialect, table, [...key, ...origin], keys.length === 1));
  // One origin's rows are gone through in the order of their keys.
  if (isMerged) indexes.push(indexOn(dialect, table, [ORIGIN.id, ...(indexes[0]?.isPrimary ? keys[0]! : [])], false));
  const isServed = (lookup: number[]) => indexes.some(({ ids }) => lookup.every((id, at) => ids[at] === id));
  for (const lookup of table.lookups) if (!isServed(lookup)) indexes.push(indexOn(dialect, table, lookup, false));
  return indexes;
}

export interface Arranged {
  table: CopyTable;
  /** By its old id, the new one of each column that is made anew, and so is empty. */
  remade: Map<number, number>;
}

/** `next` has its new origins, layouts and lookups. `names` are those of new and renamed columns, by id. */
export function arrange(
  dialect: Dialect,
  before: CopyTable,
  next: CopyTable,
  { names = new Map<number, string>(), isMerged }: { names?: Map<number, string>; isMerged: boolean },
): Arranged {
  const used = new Set(next.origins.map(({ layout }) => layout));
  const table = { ...next, layouts: Object.fromEntries(Object.entries(next.layouts).filter(([id]) => used.has(id))) };
  const ids = [...new Set([...before.columns.map(({ id }) => id), ...names.keys()])];
  const remade = new Map<number, number>();
  const columns = ids.flatMap((id): SqlColumn[] => {
    const fields = fieldsAt(table, id);
    if (fields.length === 0) return [];
    const old = before.columns.find((column) => column.id === id);
    const needed = joined(fields.map(({ shape }) => shape));
    const shape = old ? nextShape(before, old, needed) : needed;
    if (!shape) remade.set(id, Math.max(...ids, ...remade.values()) + 1);
    return [{ id: remade.get(id) ?? id, name: names.get(id) ?? old!.name, shape: shape ?? needed }];
  });

  const renumbered = (id: number) => remade.get(id) ?? id;
  const renumber = ({ fields, key, passed }: Layout): Layout => ({
    fields: fields.map((field) => ({ ...field, id: renumbered(field.id) })),
    key: key.map(renumbered),
    passed,
  });
  const layouts = new Map(Object.entries(table.layouts).map(([id, layout]) => [id, renumber(layout)]));
  const digests = new Map([...layouts].map(([id, layout]) => [id, digestOf(layout)]));
  table.origins = table.origins.map((origin) => ({ ...origin, layout: digests.get(origin.layout)! }));
  table.layouts = Object.fromEntries([...layouts].map(([id, layout]) => [digests.get(id)!, layout]));
  table.lookups = table.lookups.filter((lookup) => lookup.every((id) => columns.some((column) => column.id === id)));

  // The shard that gave a column its name may have gone.
  for (const column of columns) {
    const own = fieldsAt(table, column.id).map(({ name }) => dialect.nameOf(name));
    if (own.includes(column.name)) continue;
    const isFree = (name: string) =>
      columns.every((other) => other === column || lowerCase(other.name) !== lowerCase(name));
    column.name = own.find(isFree) ?? column.name;
  }
  for (const layout of Object.values(table.layouts))
    if (isMisplaced(dialect, columns, layout)) layout.isMisplaced = true;

  const sought = Object.values(table.layouts).flatMap(({ key, fields }) =>
    key.length > 0 ? key : fields.map(({ id }) => id),
  );
  const exact = new Set([ORIGIN.id, ...sought, ...table.lookups.flat()]);
  table.columns = dialect.fitted(
    [...columns, ...(isMerged ? [ORIGIN] : [])].map((column) => ({ ...column, isExact: exact.has(column.id) })),
  );
  table.indexes = indexesOf(dialect, table, isMerged);
  const required = [ORIGIN.id, ...(table.indexes.find(({ isPrimary }) => isPrimary)?.ids ?? [])];
  table.columns = table.columns.map((column) => ({ ...column, isRequired: required.includes(column.id) }));
  return { table, remade };
}
