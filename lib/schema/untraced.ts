// Lineage where no DDL tells it: the columns are held against those that the table had.
import { lowerCase } from '../base/text.ts';
import { shadowedTables } from '../match/shadows.ts';
import type { TableDefinition, TableName } from '../model/table.ts';
import {
  asCopied,
  formerOf,
  hasName,
  joined,
  type Lineage,
  leave,
  lineageOf,
  namesOf,
  type Outline,
  outlineOf,
  setLineage,
  withGenerated,
  withLineage,
  withSources,
} from './lineage.ts';
import type { Relation, Schema } from './schema.ts';
import { sameName } from './words.ts';

/** For a table whose columns were `before`, and are `after`, for reasons that the binlog does not show. */
function withUntraced(lineage: Lineage, before: Outline, after: Outline): Lineage {
  const fresh = after.filter(({ name }) => !hasName(before, name));
  const lost = before.filter(({ name, type }, i) => {
    if (hasName(after, name) || fresh.some((each) => hasName(formerOf(lineage, each.name), name))) return false;
    // Otherwise it was dropped, unless it took the name of a neighbour that was.
    return fresh.length > 0 || before[i - 1]?.type === type || before[i + 1]?.type === type;
  });
  const untraced = lost.flatMap(({ name }) => namesOf(lineage, name)).map(({ name }) => name);
  let result = { ...lineage, untraced: [...lineage.untraced, ...untraced] };
  // Where every type has kept its place, a name that has moved may have left its values behind.
  if (before.every(({ type }, i) => after[i]?.type === type)) {
    for (const [i, { name }] of before.entries()) {
      if (!sameName(name, after[i]!.name) && hasName(after, name)) result = withSources(result, after[i]!.name, [name]);
    }
  }
  return result;
}

/** For a table that was declared apart to take another's place. A new name in an old one's place is taken for it. */
export function inPlaceOf(own: Lineage, replaced: Outline, columns: Outline): Lineage {
  // The table that is replaced may be a copy of this one, in which a column was renamed.
  let lineage = own;
  const old = replaced.map((column) => {
    const isFormer = ({ name }: Outline[number]) =>
      !hasName(replaced, name) && hasName(formerOf(own, column.name), name);
    const same = hasName(columns, column.name) ? undefined : columns.find(isFormer);
    if (same) lineage = withSources(lineage, same.name, [column.name]);
    return same ?? column;
  });
  const gone = old.filter(({ name }) => !hasName(columns, name));
  const fresh = columns.filter(({ name }) => !hasName(old, name));
  if (fresh.length === 0) return lineage;
  const heirs = gone.map((column) => ({ column, heir: columns[old.indexOf(column)] }));
  const isPlain =
    gone.length === fresh.length &&
    heirs.every(({ column, heir }) => heir?.type === column.type && fresh.includes(heir));
  if (!isPlain) return gone.length > 0 ? withUntraced(lineage, old, columns) : lineage;
  // Two columns that were both renamed may have changed places too.
  return fresh.reduce(
    (each, { name }) =>
      withSources(
        each,
        name,
        gone.map((column) => column.name),
      ),
    lineage,
  );
}

/** A shadow table that was not made LIKE its table, or not in sight. */
function traceShadow(schema: Schema, shadow: TableName, columns: Outline): void {
  for (const table of shadowedTables(shadow)) {
    const [own, its] = [lineageOf(schema, shadow), lineageOf(schema, table)];
    const old = outlineOf(schema.relation(table)) ?? its.last;
    if (!old || own.tables.some((each) => schema.keyOf(each) === schema.keyOf(table))) continue;
    const lineage = joined(own, { ...its, tables: asCopied([...its.tables, schema.stored(table)]) });
    setLineage(schema, shadow, inPlaceOf(lineage, old, columns));
  }
}

const columnsKey = (columns: Outline) => lowerCase(JSON.stringify(columns));

/** A table that came from nowhere may be one that was renamed, or copied, without a trace in the binlog. */
function traceNewcomers(
  schema: Schema,
  newcomers: [TableName, Outline, isUnlogged: boolean][],
  vanished: [TableName, Lineage][],
) {
  const living = newcomers.some(([, , isUnlogged]) => isUnlogged) ? schema.relations() : [];
  const byColumns = new Map<string, [TableName, hasVanished: boolean][]>();
  const add = (table: TableName, columns: Outline | undefined, hasVanished: boolean) => {
    if (!columns) return;
    const key = columnsKey(columns);
    (byColumns.get(key) ?? byColumns.set(key, []).get(key)!).push([table, hasVanished]);
  };
  for (const [table, { last }] of vanished) add(table, last, true);
  for (const table of living) add(table, outlineOf(table) ?? lineageOf(schema, table).last, false);
  if (byColumns.size === 0) return;
  for (const [name, columns, isUnlogged] of newcomers) {
    const twins = (byColumns.get(columnsKey(columns)) ?? []).filter(([, hasVanished]) => hasVanished || isUnlogged);
    const lineage = twins.reduce(
      (each, [twin]) => {
        const its = lineageOf(schema, twin);
        return joined(each, { ...its, tables: asCopied([...its.tables, schema.stored(twin)]) });
      },
      lineageOf(schema, name),
    );
    setLineage(schema, name, lineage);
  }
}

/** A query that is not logged may have read any table that has all of the columns that it gave. */
function traceSelected(schema: Schema, name: TableName, columns: Outline): void {
  let lineage = lineageOf(schema, name);
  for (const table of schema.relations()) {
    const its = lineageOf(schema, table);
    const has = outlineOf(table) ?? its.last ?? [];
    if (!columns.every((column) => has.some((each) => sameName(each.name, column.name) && each.type === column.type)))
      continue;
    const own = its.columns.filter(([column]) => hasName(columns, column));
    lineage = joined(lineage, { ...its, columns: own, tables: asCopied([...its.tables, schema.stored(table)]) });
  }
  setLineage(schema, name, lineage);
}

/**
 * Once a statement has been followed. A table whose definition it lost keeps its columns, to be held against the next.
 * `isSelect` if it is a CREATE TABLE … SELECT that is logged without its query.
 */
export function settleFollowed(schema: Schema, isSelect: boolean): void {
  const changes = schema.takeChanges();
  for (const { name, before, after } of changes) {
    if (after?.kind === 'absent' || after?.kind === 'view') continue;
    const lineage = lineageOf(schema, name);
    const last = outlineOf(after) ? undefined : (lineage.last ?? outlineOf(before));
    setLineage(schema, name, { ...withOwn(lineage, after), last });
    const selected = isSelect && outlineOf(after);
    if (selected) traceSelected(schema, name, selected);
  }
  for (const { name, after } of changes) traceIfShadow(schema, name, after);
}

const withOwn = (lineage: Lineage, relation: Relation | undefined) =>
  relation?.kind === 'table' ? withGenerated(lineage, relation.table.columns) : lineage;

function traceIfShadow(schema: Schema, name: TableName, relation: Relation | undefined): void {
  const columns = shadowedTables(name).length > 0 && outlineOf(relation);
  if (columns) traceShadow(schema, name, columns);
}

/** Once definitions have been taken from anywhere but DDL. */
export function settleLearned(schema: Schema): void {
  const changes = schema.takeChanges().filter(({ before, after }) => before !== after);
  if (changes.length === 0) return;
  const newcomers: Parameters<typeof traceNewcomers>[1] = [];
  for (const { name, before, after } of changes) {
    const lineage = lineageOf(schema, name);
    const had = outlineOf(before) ?? (lineage.left ? undefined : lineage.last);
    const columns = outlineOf(after);
    if (!columns) {
      if (had) setLineage(schema, name, { ...lineage, last: had });
      continue;
    }
    const traced = had ? withUntraced(lineage, had, columns) : lineage;
    setLineage(schema, name, { ...withOwn(traced, after), last: undefined, left: undefined });
    if (!had) newcomers.push([name, columns, before?.kind === 'absent']);
  }
  const vanished = schema
    .notes('lineage')
    .filter(({ table, value }) => !value.left && value.last && schema.relation(table)?.kind === 'absent')
    .map(({ table, value }): [TableName, Lineage] => [table, value]);
  traceNewcomers(schema, newcomers, vanished);
  leave(schema, vanished);
  for (const { name, after } of changes) traceIfShadow(schema, name, after);
}

/** The catalog has no record of BOOLEAN, and a backfill's rows should look like the binlog's. */
function withBooleans(schema: Schema, definition: TableDefinition): TableDefinition {
  const relation = schema.relation(definition);
  const names =
    relation?.kind === 'table' ? relation.table.columns.flatMap((each) => (each.boolean ? each.name : [])) : [];
  if (names.length === 0) return definition;
  const columns = definition.columns.map((column) =>
    column.type === 'tinyint' && names.includes(column.name) ? { ...column, boolean: true as const } : column,
  );
  return { ...definition, columns };
}

/** For a definition that may be from after DDL that the schema has not followed. The schema stays as it is. */
export function withLearned(schema: Schema, definition: TableDefinition): TableDefinition {
  const had = [definition, ...shadowedTables(definition)]
    .map((name) => outlineOf(schema.relation(name)) ?? lineageOf(schema, name).last)
    .find((columns) => columns);
  return withLineage(
    schema,
    withBooleans(schema, definition),
    had && ((lineage) => withUntraced(lineage, had, definition.columns)),
  );
}
