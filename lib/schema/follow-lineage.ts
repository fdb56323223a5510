// What DDL does to lineage. Each function is called while the schema is as it was before the step.
import { shadowedTables } from '../match/shadows.ts';
import type { TableName } from '../model/table.ts';
import { type Alteration, columnRenames } from './alteration.ts';
import {
  asCopied,
  hasName,
  joined,
  type Lineage,
  leave,
  lineageOf,
  NO_LINEAGE,
  namesOf,
  type Outline,
  outlineOf,
  setLineage,
  withFormer,
  withSources,
} from './lineage.ts';
import type { Selection } from './parse-select.ts';
import type { Schema } from './schema.ts';
import { inPlaceOf } from './untraced.ts';
import { sameName } from './words.ts';

export const lastColumns = (schema: Schema, name: TableName): Outline | undefined =>
  outlineOf(schema.relation(name)) ?? lineageOf(schema, name).last;

function alteredOutline(before: Outline, alteration: Alteration): Outline {
  const renames = columnRenames(alteration);
  const kept = before
    .filter(({ name }) => !hasName(alteration.dropColumns, name))
    .map(({ name, type }) => ({ name: renames.find(({ from }) => sameName(from, name))?.to ?? name, type }));
  for (const { column, replaces, place, conditional } of alteration.columns) {
    const at = kept.findIndex(({ name }) => sameName(name, column.name));
    if (conditional && (replaces === undefined) === at >= 0) continue;
    if (at >= 0) kept.splice(at, 1);
    const anchor = typeof place === 'object' ? kept.findIndex(({ name }) => sameName(name, place.after)) : -1;
    kept.splice(place ? anchor + 1 : at >= 0 ? at : kept.length, 0, { name: column.name, type: column.type });
  }
  return kept;
}

/** With `failed`, any of it may not have happened. */
export function alterLineage(schema: Schema, name: TableName, alteration: Alteration, failed: boolean): void {
  const before = lineageOf(schema, name);
  const had = lastColumns(schema, name);
  const mayHave = (column: string) => !had || hasName(had, column);
  const renames = columnRenames(alteration).filter(({ from, ifExists }) => !ifExists || mayHave(from));
  const ended = [...alteration.dropColumns, ...renames.map(({ from }) => ({ name: from }))];
  let lineage: Lineage = {
    ...before,
    columns: before.columns.filter(([column]) => failed || !hasName(ended, column)),
    // A history that was reloaded ahead of this statement missed the column, and now learns where it went.
    untraced: before.untraced.filter((column) => mayHave(column) || !hasName(ended, column)),
    last: had && (failed ? had : alteredOutline(had, alteration)),
  };
  for (const { from, to } of renames) lineage = withFormer(lineage, to, namesOf(before, from));
  for (const { column } of alteration.columns) {
    const sources = column.formerNames?.filter((source) => !lineage.last || hasName(lineage.last, source));
    lineage = withSources(lineage, column.name, sources ?? []);
  }
  setLineage(schema, name, lineage);
}

/** What a table passes on to one that is made in its image, or given some of its rows. */
function copyOf(schema: Schema, source: TableName): Lineage {
  const { tables, columns, untraced } = lineageOf(schema, source);
  return { tables: asCopied([...tables, schema.stored(source)]), columns, untraced };
}

export function shareLineage(schema: Schema, to: TableName, from: TableName, isMutual: boolean): void {
  const [given, returned] = [copyOf(schema, from), copyOf(schema, to)];
  setLineage(schema, to, { ...joined(lineageOf(schema, to), given), left: undefined });
  if (isMutual) setLineage(schema, from, joined(lineageOf(schema, from), returned));
}

export function selectLineage(schema: Schema, name: TableName, { tables, columns }: Selection): void {
  const selected = columns.reduce(
    (each, [column, sources]) => withSources(each, column, sources),
    lineageOf(schema, name),
  );
  setLineage(
    schema,
    name,
    tables.reduce((each, source) => joined(each, copyOf(schema, source)), selected),
  );
}

/** What the name's last table leaves to the next. The names of shadow tables are used again, and leave nothing. */
function legacyOf(schema: Schema, name: TableName): Lineage {
  const { tables, columns, untraced } = shadowedTables(name).length > 0 ? NO_LINEAGE : lineageOf(schema, name);
  return { tables: asCopied(tables), columns, untraced };
}

export function createLineage(
  schema: Schema,
  name: TableName,
  like: TableName | undefined,
  alteration: Alteration,
): void {
  const legacy = legacyOf(schema, name);
  const made = like ? { ...joined(copyOf(schema, like), legacy), last: lastColumns(schema, like) } : legacy;
  setLineage(schema, name, made);
  if (alteration.selection) selectLineage(schema, name, alteration.selection);
}

/** A name's lineage once its table has gone. */
const remainsOf = (schema: Schema, name: TableName): Lineage =>
  shadowedTables(name).length > 0 ? NO_LINEAGE : { ...lineageOf(schema, name), last: lastColumns(schema, name) };

export function dropLineage(schema: Schema, names: TableName[]): void {
  leave(
    schema,
    names.map((name) => [name, remainsOf(schema, name)]),
  );
}

/** `keepsRows` if it takes the place of a table whose rows it has been given. */
export function moveLineage(schema: Schema, from: TableName, to: TableName, keepsRows: boolean): void {
  if (schema.keyOf(from) === schema.keyOf(to)) return;
  const own = lineageOf(schema, from);
  const columns = lastColumns(schema, from);
  const replaced = lineageOf(schema, to);
  const isItsCopy = own.tables.some((each) => schema.keyOf(each) === schema.keyOf(to));
  let lineage = joined(
    { ...own, tables: [...own.tables, schema.stored(from)] },
    keepsRows ? replaced : legacyOf(schema, to),
  );
  if (!isItsCopy && replaced.last && columns) lineage = inPlaceOf(lineage, replaced.last, columns);
  dropLineage(schema, [from]);
  setLineage(schema, to, { ...lineage, last: own.last, left: undefined });
}
