import type { Dialect } from './query.ts';

/** As information_schema's DATA_TYPE names them. The last three are MariaDB's own, and are logged as BINARY. */
export const COLUMN_TYPES = [
  ...(['tinyint', 'smallint', 'mediumint', 'int', 'bigint', 'decimal', 'float', 'double', 'bit'] as const),
  ...(['year', 'date', 'time', 'datetime', 'timestamp'] as const),
  ...(['char', 'varchar', 'tinytext', 'text', 'mediumtext', 'longtext'] as const),
  ...(['binary', 'varbinary', 'tinyblob', 'blob', 'mediumblob', 'longblob'] as const),
  ...(['enum', 'set', 'json', 'vector', 'geometry', 'point', 'linestring', 'polygon'] as const),
  ...(['multipoint', 'multilinestring', 'multipolygon', 'geomcollection', 'uuid', 'inet4', 'inet6'] as const),
] as const;
export type ColumnType = (typeof COLUMN_TYPES)[number];

export interface Column {
  name: string;
  type: ColumnType;
  nullable: boolean;
  unsigned?: true;
  /** A TINYINT that DDL in the binlog declared as BOOLEAN. The server keeps no record of that. */
  boolean?: true;
  /** Characters of CHAR and VARCHAR, bytes of BINARY and VARBINARY, digits of DECIMAL, bits of BIT, a VECTOR's size. */
  length?: number;
  /** Fraction digits of DECIMAL, TIME, DATETIME and TIMESTAMP. */
  scale?: number;
  /** Of CHAR, VARCHAR, TEXT, ENUM and SET, in lower case; utf8 is called utf8mb3. */
  charset?: string;
  /** Where there is a `charset`, as the server names it; utf8 is called utf8mb3. Absent if it is not known. */
  collation?: string;
  /** The names that its values have been under, so that a column rule follows them. */
  formerNames?: string[];
  /** Those of `formerNames` that it may only have been made from. A rule that hides follows them, and no other. */
  copiedNames?: string[];
  /** The members of an ENUM or a SET, in order. */
  labels?: string[];
  /** With a `fate`: the name that it had before the statement, if it has kept its values. */
  from?: string;
  /** With `from`: its values are equal, but may now be spelt or compared otherwise, as 1.5 and 1.50 are. */
  respelt?: true;
  /** With a `fate`: the JSON of the value that the statement has given it in every row. */
  fill?: string;
}

export interface TableName {
  database: string;
  name: string;
  /** Its server ignores the case of table names (lower_case_table_names), so patterns must too. */
  caseless?: true;
}

/** `copied` if the table was made in its image or took its place, and was not itself called so. */
export type FormerTable = TableName & { copied?: true };

/**
 * What a `ddl` tells a copy. A statement leaves a table
 * - `absent`, or `empty`;
 * - `kept`, with the same rows, in which each column has a `from` or a `fill`;
 * - `changed`, with rows that only the source can tell. Its columns may have a `from`, and are empty if they are unknown.
 *
 * A job says that it is `reading` the table from its start, that it has `read` it to its end, or that the rest of its
 * transaction is the `whole` of a table without a key.
 */
export type Fate = 'absent' | 'empty' | 'kept' | 'changed' | 'reading' | 'read' | 'whole';

/** All that is needed to decode and filter a table's rows. It is never changed in place, so it can key a WeakMap. */
export interface TableDefinition extends TableName {
  /** In row order, with invisible and generated columns. Empty where an event names a table and carries no row. */
  columns: Column[];
  /** The primary key, or the unique key that MySQL promotes to it, in the key's order. Empty if there is none. */
  key: string[];
  /** How many hidden columns its indexes may add after `columns`: MariaDB's long UNIQUE keys, MySQL's functional key parts. */
  hidden?: number;
  /** The tables that it has been called, or was made in the image of, so that a column rule follows its rows. */
  formerNames?: FormerTable[];
  /** Columns that went while its DDL could not be followed. Any of its columns may hold their values. */
  untraced?: string[];
  /** The table's real name, where a subscription renames it. */
  origin?: TableName;
  /** Of a `ddl`, whose definition is then the table's after the statement. Only a copy gets either. */
  fate?: Fate;
}

/** Whether a `ddl` with this table is a job's word to a copy, and no statement's. */
export const isMarker = ({ fate }: TableDefinition): boolean =>
  fate === 'reading' || fate === 'read' || fate === 'whole';

export const qualifiedName = ({ database, name }: TableName): string => `${database}.${name}`;

/** The definition for an event that carries no row, such as `ddl`. */
export const nameOnly = ({
  database,
  name,
  caseless,
  formerNames,
}: TableName & Pick<TableDefinition, 'formerNames'>): TableDefinition => ({
  database,
  name,
  ...(caseless && { caseless }),
  ...(formerNames && { formerNames }),
  columns: [],
  key: [],
});

const caselessTables = new WeakMap<TableName, TableName>();

/** The same table gives the same object, since work for each table is cached by it. */
export function caseless<Table extends TableName>(table: Table): Table {
  let marked = caselessTables.get(table);
  if (!marked) caselessTables.set(table, (marked = { ...table, caseless: true }));
  return marked as Table;
}

export const asNamedOn = <Table extends TableName>({ lowerCaseTableNames }: Dialect, table: Table): Table =>
  lowerCaseTableNames > 0 ? caseless(table) : table;
