// What CREATE TABLE or ALTER TABLE asks for. The server gathers all of a statement's clauses before it applies any,
// so their order matters only within each list here.
import type { TableName } from '../model/table.ts';
import type { Selection } from './parse-select.ts';
import type { Encoding, IndexPart, TableColumn } from './table.ts';

/** A column as it was typed. Text without a charset takes the table's. */
export interface ColumnSpec extends Omit<TableColumn, 'labels'> {
  /** A hex or bit literal gives bytes, to be read in the column's charset. */
  labels?: (string | Buffer)[];
  /** The server may have printed the labels, with a ? for each character of four bytes. */
  reprinted?: boolean;
  /** It has the attribute BINARY. */
  binary?: boolean;
}

/** What follows DEFAULT. */
export type Initial = { kind: 'number' | 'string'; text: string } | { kind: 'null' } | { kind: 'other' };

export interface ColumnClause {
  column: ColumnSpec;
  initial?: Initial;
  /** It is a FLOAT(M,D) or a DOUBLE(M,D). */
  rounds?: boolean;
  /** The column that CHANGE or MODIFY replaces. */
  replaces?: string;
  place?: 'first' | { after: string };
  /** IF NOT EXISTS for a new column, IF EXISTS for a replacement. */
  conditional?: boolean;
}

export type Action = 'cascade' | 'set null';

export interface ForeignKey {
  name: string;
  /** The name given to its index, which some versions of MySQL give to the key too. */
  alias?: string;
  columns: string[];
  parent: TableName;
  /** Empty for the parent's primary key. */
  parentColumns: string[];
  onDelete?: Action;
  onUpdate?: Action;
}

export interface IndexSpec {
  /** PRIMARY for the primary key. */
  name?: string;
  parts: IndexPart[];
  unique?: boolean;
  hash?: boolean;
  /** It ends with the table's period. */
  withoutOverlaps?: boolean;
  /** A foreign key's, made only if no other index will do. */
  implicit?: boolean;
  ifNotExists?: boolean;
}

/** A parent whose database is empty is in the child's. */
export interface ForeignKeySpec extends Omit<ForeignKey, 'name'> {
  name?: string;
  ifNotExists?: boolean;
}

export interface Rename {
  from: string;
  to: string;
  ifExists: boolean;
}

export interface Alteration {
  columns: ColumnClause[];
  dropColumns: { name: string; ifExists: boolean }[];
  renameColumns: Rename[];
  visibility: { name: string; invisible: boolean }[];
  /** The columns whose default ALTER COLUMN sets or drops. */
  newDefaults?: string[];
  indexes: IndexSpec[];
  /** DROP CONSTRAINT may mean a unique index, a foreign key or a check. */
  dropIndexes: { name: string; ifExists: boolean; constraint?: boolean }[];
  renameIndexes: Rename[];
  /** The names given to foreign keys and checks. */
  constraints: string[];
  dropConstraints: string[];
  foreignKeys: ForeignKeySpec[];
  /** The columns of MariaDB's application-time period; none if it is dropped. */
  period?: string[];
  /** The table's new defaults. The charset `default` stands for its database's. */
  defaults?: Encoding;
  convertTo?: Encoding;
  engine?: string;
  /** It says ALGORITHM=COPY. */
  copies?: true;
  versioned?: boolean;
  renameTo?: TableName;
  /** MariaDB's ALTER TABLE IF EXISTS. */
  ifExists?: boolean;
  /** The other table of a partition exchange, or of MariaDB's conversions between a partition and a table. */
  partner?: { table: TableName; fate: 'exchanged' | 'created' | 'dropped' };
  /** The query of a CREATE TABLE … SELECT. */
  selection?: Selection;
  /** Why rows change that the binlog does not show. */
  gap?: string;
  /** Why the result cannot be told for certain. */
  problem?: string;
}

export const noAlteration = (): Alteration => ({
  columns: [],
  dropColumns: [],
  renameColumns: [],
  visibility: [],
  indexes: [],
  dropIndexes: [],
  renameIndexes: [],
  constraints: [],
  dropConstraints: [],
  foreignKeys: [],
});

/** By RENAME COLUMN and by CHANGE. They take place at once, so two can swap names. */
export const columnRenames = ({ columns, renameColumns }: Alteration): Rename[] => [
  ...renameColumns,
  ...columns.flatMap(({ column: { name: to }, replaces: from = to, conditional = false }) =>
    from === to ? [] : { from, to, ifExists: conditional },
  ),
];
