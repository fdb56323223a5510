export type Flavor = 'mysql' | 'mariadb';

/** What decides how a server reads a statement, apart from the session that sent it. */
export interface Dialect {
  flavor: Flavor;
  /** 8.4.2 is 80402. */
  version: number;
  lowerCaseTableNames: number;
}

/** A logged statement, with as much of its session as decides what it means. */
export interface Query {
  /** The default database; empty if there is none. */
  database: string;
  sql: string;
  /** Not 0 if the statement failed after it had changed something. */
  errorCode: number;
  /** The names of the sql_mode flags that were set, of those that bear on DDL. */
  sqlMode?: SqlMode[];
  clientCharset?: string;
  /** Strings pass through this charset, and lose what it lacks. */
  connectionCharset?: string;
  /** The charset of a database that is created without one. */
  serverCharset?: string;
  /** And how the name of its collation ends. */
  serverCollate?: string;
  /** By charset, how the name of its default collation ends, where the session decides that. */
  defaultCollates?: Record<string, string>;
  /** explicit_defaults_for_timestamp, where the server logs it. */
  explicitTimestamps?: boolean;
  /** The connection's id. A temporary table belongs to one. */
  session?: number;
  /** Whether the server wrote this CREATE TABLE itself. In the binlog only the layout hints at that. */
  printed?: 'perhaps' | 'certainly';
  /** The DDL changed the dictionary. MySQL 8.0 and later show that for databases and InnoDB tables. */
  tookEffect?: true;
  /** MariaDB's sql_if_exists, which adds IF EXISTS to every statement that can have it. */
  ifExists?: true;
  /** Every database that the statement used, also through triggers, functions and views, where MySQL lists them. */
  databases?: string[];
  /** MariaDB can log an ALTER twice: when it starts, and when it commits or rolls back. */
  alterPhase?: 'start' | 'commit' | 'rollback';
}

export type SqlMode =
  | 'REAL_AS_FLOAT'
  | 'ANSI_QUOTES'
  | 'ORACLE'
  | 'MAXDB'
  | 'NO_BACKSLASH_ESCAPES'
  | 'NO_TABLE_OPTIONS'
  | 'STRICT'
  | 'PAD_CHAR_TO_FULL_LENGTH';
