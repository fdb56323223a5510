// Applies an alteration to a table, in the server's own steps. CREATE TABLE is an alteration of an empty table.
import { lowerCase } from '../base/text.ts';
import type { Dialect } from '../model/query.ts';
import type { Alteration, ColumnClause } from './alteration.ts';
import { convertedColumn, declaredColumn, resolved } from './columns.ts';
import { alterIndexes } from './indexes.ts';
import { columnNamed, type Defaults, type Encoding, PRIMARY, type Table, type TableColumn } from './table.ts';
import { Contradiction, sameName, Unfollowable } from './words.ts';

/** MySQL's limit. It also bounds the work on a statement that no server ran. */
const MOST_COLUMNS = 4096;

const missing = (name: string) => new Contradiction(`it names the column ${name}, which the history does not have`);

/** MariaDB tests IF EXISTS and IF NOT EXISTS against the table as it was before the statement. */
function clausesInForce(before: Table, { columns }: Alteration): ColumnClause[] {
  return columns.filter(({ column, replaces, conditional }, i) => {
    if (!conditional) return true;
    if (replaces !== undefined) return columnNamed(before.columns, replaces);
    const earlier = columns.slice(0, i).map((clause) => clause.column);
    return !columnNamed(before.columns, column.name) && !earlier.some(({ name }) => sameName(name, column.name));
  });
}

/** What becomes of an old column that is neither dropped nor replaced. */
function carriedOver(old: TableColumn, alteration: Alteration, convertTo: Defaults | undefined): TableColumn {
  const column = { ...(convertTo === undefined ? old : convertedColumn(old, convertTo)) };
  column.name = alteration.renameColumns.find(({ from }) => sameName(from, old.name))?.to ?? old.name;
  const invisible = alteration.visibility.find(({ name }) => sameName(name, old.name))?.invisible;
  if (invisible) column.invisible = true;
  else if (invisible === false) delete column.invisible;
  return column;
}

function hasGeneratedKey({ columns: [first], indexes: [index] }: Table): boolean {
  if (!first?.invisible || !first.autoIncrement || first.type !== 'bigint' || !first.unsigned) return false;
  return sameName(first.name, 'my_row_id') && index?.name === PRIMARY && index.parts[0]?.column === first.name;
}

function alterColumns(before: Table, alteration: Alteration, defaults: Defaults, dialect: Dialect) {
  const converting = alteration.convertTo !== undefined;
  const clauses = clausesInForce(before, alteration).map((clause) => ({
    ...clause,
    column: declaredColumn(clause.column, defaults, converting, dialect),
  }));
  for (const { name, ifExists } of alteration.dropColumns) {
    if (!ifExists && !columnNamed(before.columns, name)) throw missing(name);
  }
  for (const { from, ifExists } of alteration.renameColumns) {
    if (!ifExists && !columnNamed(before.columns, from)) throw missing(from);
  }

  // First each old column is dropped, replaced or kept where it stands.
  const successors = new Map<string, TableColumn>();
  const replacements = clauses.filter(({ replaces }) => replaces !== undefined);
  for (const old of before.columns) {
    if (alteration.dropColumns.some(({ name }) => sameName(name, old.name))) continue;
    const replacement = replacements.find(({ replaces }) => sameName(replaces!, old.name))?.column;
    successors.set(old.name, replacement ?? carriedOver(old, alteration, converting ? defaults : undefined));
  }

  // Then the clauses add and move columns in turn, and AFTER goes by the new names.
  const columns = [...successors.values()];
  for (const { column, replaces, place } of clauses) {
    if (replaces !== undefined) {
      if (!columns.includes(column)) throw missing(replaces);
      if (!place) continue;
      columns.splice(columns.indexOf(column), 1);
    }
    if (typeof place === 'object') {
      const anchor = columnNamed(columns, place.after);
      if (!anchor) throw missing(place.after);
      columns.splice(columns.indexOf(anchor) + 1, 0, column);
    } else columns.splice(place ? 0 : columns.length, 0, column);
  }

  // MySQL moves a generated invisible key back to the front, and the statement does not show it.
  const generatedKey = dialect.flavor === 'mysql' && dialect.version >= 80030 && hasGeneratedKey(before);
  const rowId = generatedKey ? successors.get(before.columns[0]!.name) : undefined;
  if (rowId) columns.unshift(...columns.splice(columns.indexOf(rowId), 1));

  if (columns.length === 0) throw new Unfollowable('it leaves no columns');
  if (new Set(columns.map(({ name }) => lowerCase(name))).size < columns.length) {
    throw new Contradiction('it adds a column that the history has already');
  }
  // An expression has other words in it than the names of columns.
  for (const { column } of clauses) {
    if (!column.formerNames) continue;
    column.formerNames = column.formerNames.flatMap((name) => columnNamed(columns, name)?.name ?? []);
    if (column.formerNames.length === 0) delete column.formerNames;
  }
  return { columns, successors, clauses };
}

export const emptyTable = (defaults: Defaults): Table => ({ ...defaults, columns: [], indexes: [] });

export interface Altered {
  table: Table;
  /** By the name of each old column that stays. */
  successors: Map<string, TableColumn>;
  /** Those that took effect. The column of one that replaces another is among `successors`. */
  clauses: (ColumnClause & { column: TableColumn })[];
}

export const alterTable = (...given: Parameters<typeof applyAlteration>): Table => applyAlteration(...given).table;

/** `database` is what CHARSET DEFAULT means. Throws Unfollowable, and never changes `before`. */
export function applyAlteration(before: Table, alteration: Alteration, database: Defaults, dialect: Dialect): Altered {
  if (alteration.problem) throw new Unfollowable(alteration.problem);
  if (Math.max(alteration.columns.length, alteration.indexes.length) > MOST_COLUMNS) {
    throw new Unfollowable('it has more columns or indexes than a table can');
  }
  const resolve = (named: Encoding | undefined) =>
    named &&
    (named.charset === 'default'
      ? resolved({ collate: named.collate }, database, dialect)
      : resolved(named, before, dialect));
  const [convertTo, stated] = [resolve(alteration.convertTo), resolve(alteration.defaults)];
  if (convertTo && stated && convertTo.charset !== stated.charset)
    throw new Unfollowable('it sets two different charsets');
  if (convertTo && stated && convertTo.collate !== stated.collate)
    throw new Unfollowable('it sets two different collations');
  const { charset, collate } = convertTo ?? stated ?? before;

  const { columns, successors, clauses } = alterColumns(before, alteration, { charset, collate }, dialect);
  const after: Table = { ...before, charset, collate, columns };
  const period = alteration.period ?? before.period?.map((name) => successors.get(name)?.name ?? name);
  if (period) {
    after.period = period.map((name) => {
      const column = columnNamed(columns, name);
      if (!column) throw missing(name);
      column.nullable = false;
      return column.name;
    });
  }
  if (alteration.engine) after.engine = alteration.engine === 'heap' ? 'memory' : alteration.engine;
  if (alteration.versioned) after.versioned = true;
  else if (alteration.versioned === false) delete after.versioned;

  const constraints = new Set(before.constraints);
  for (const name of alteration.dropConstraints) constraints.delete(lowerCase(name));
  for (const name of alteration.constraints) constraints.add(lowerCase(name));
  if (constraints.size > 0) after.constraints = [...constraints];
  else delete after.constraints;

  alterIndexes(before, after, alteration, successors, dialect);
  return { table: after, successors, clauses };
}
