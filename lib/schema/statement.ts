// Tells what kind of statement a query event holds.
import { isDeepStrictEqual } from 'node:util';
import type { Dialect, Query, SqlMode } from '../model/query.ts';
import type { TableName } from '../model/table.ts';
import { opensRows, parseDdl, type Step } from './parse-ddl.ts';
import { tablesWritten } from './parse-dml.ts';
import { namesUsed } from './parse-names.ts';
import { Unfollowable, Words } from './words.ts';

export interface Ddl {
  kind: 'ddl';
  steps: Step[];
  /** Its rows follow, in the transaction that it opens. */
  startsTransaction: boolean;
  session: number | undefined;
  sqlMode: SqlMode[];
  /** It stopped partway, so any of its steps may not have happened. */
  failed: boolean;
  /** The default database, or for DDL on a database that one, as the server spells it. */
  database: string;
  /** The query of a CREATE TABLE … SELECT that was logged as a statement, where that can write other tables. */
  select?: Dml;
}

export interface Dml {
  kind: 'dml';
  /** The tables that it writes by name; undefined if they cannot be told. */
  tables: TableName[] | undefined;
  /** Whatever in it could name a view; undefined if it may call a stored function. */
  names: TableName[] | undefined;
  /** Every database that it used, if the server lists them. */
  databases: string[] | undefined;
  session: number | undefined;
}

export type Statement =
  | { kind: 'begin' | 'commit' | 'rollback' | 'other' }
  | { kind: 'savepoint' | 'rollback-to'; name: string }
  | { kind: 'xa-start' | 'xa-end' | 'xa-commit' | 'xa-rollback'; xid: string }
  | Dml
  | Ddl;

const DDL = ['CREATE', 'ALTER', 'DROP', 'RENAME', 'TRUNCATE'];
/** A stored function that writes is logged as SELECT f(). */
const DML = ['INSERT', 'REPLACE', 'UPDATE', 'DELETE', 'LOAD', 'WITH', 'SELECT', 'DO', 'CALL', 'VALUES', '('];
const XA = {
  START: 'xa-start',
  BEGIN: 'xa-start',
  END: 'xa-end',
  COMMIT: 'xa-commit',
  ROLLBACK: 'xa-rollback',
} as const;

/** The letters that utf8mb3_general_ci folds. It follows Unicode 3.0, which had fewer capitals than today's. */
const FOLDED = new RegExp(
  `[a-z\u00b5-\u017f\u0181-\u0199\u019c-\u019d\u019f-\u0233\u0253-\u025b\u0260\u0263\u0268\u0269\u026f\u0272\u0275\u0280\u0283` +
    `\u0288\u028a\u028b\u0292\u0345\u0386\u0388-\u03d6\u03da-\u03f2\u0400-\u0481\u048c-\u04c4\u04c7\u04c8\u04cb\u04cc\u04d0-\u04f5` +
    `\u04f8\u04f9\u0561-\u0586\u1e00-\u1ef9\u2170-\u217f\u24d0-\u24e9\uff41-\uff5a]`,
  'g',
);
const ODD_FOLDS: Record<string, string> = { ß: 'S', ϲ: 'Σ', й: 'Й', Й: 'Й' };

/** Savepoints compare without case and accents. Polytonic Greek is left as it is, so it matches only as it was typed. */
function foldSavepoint(name: string): string {
  return name.replace(FOLDED, (letter) => {
    const base = letter.normalize('NFD')[0]!;
    const upper = base.toUpperCase();
    return ODD_FOLDS[letter] ?? (upper.length === 1 ? upper : base);
  });
}

function readXid(words: Words): string {
  const [gtrid, bqual, format] = words.list(() => words.next());
  const hex = (part = gtrid!) =>
    part.kind === 'hex' ? part.text.toLowerCase() : Buffer.from(part.text).toString('hex');
  return `${hex()},${bqual ? hex(bqual) : ''},${format?.text ?? 1}`;
}

function readControl(words: Words): Statement {
  if (words.take('BEGIN', 'START TRANSACTION')) return { kind: 'begin' };
  if (words.take('COMMIT')) return { kind: 'commit' };
  if (words.take('SAVEPOINT')) return { kind: 'savepoint', name: foldSavepoint(words.name()) };
  if (words.take('ROLLBACK WORK', 'ROLLBACK')) {
    if (!words.take('TO')) return { kind: 'rollback' };
    if (words.peek(1)) words.take('SAVEPOINT');
    return { kind: 'rollback-to', name: foldSavepoint(words.name()) };
  }
  const verb = words.take('XA') && words.take('START', 'BEGIN', 'END', 'COMMIT', 'ROLLBACK');
  return verb ? { kind: XA[verb], xid: readXid(words) } : { kind: 'other' };
}

/** Passes what MariaDB logs in front of a statement, and says whether that sets sql_mode. */
function skipPrefixes(words: Words): boolean {
  let setsMode = false;
  while (words.take('SET STATEMENT')) {
    for (; !words.take('FOR'); words.skip()) setsMode ||= words.peek()?.text.toLowerCase() === 'sql_mode';
  }
  if (words.at('ANALYZE FORMAT')) words.skipTo(...DML);
  else if (DML.includes(words.keyword(1))) words.take('ANALYZE');
  return setsMode;
}

/** Unlike MySQL, MariaDB lets a stored function write while a table is being created. */
function readSelect({ query, dialect, mariadb }: Words, step: Step): Dml | undefined {
  if (!mariadb || step.action !== 'create-table' || !step.alteration.gap) return undefined;
  const words = new Words(query, dialect);
  while (!words.done && !words.at('SELECT', 'VALUES')) words.next();
  return { kind: 'dml', tables: [], names: namesUsed(words), databases: query.databases, session: query.session };
}

function readDdl(words: Words): Statement {
  const { session, errorCode, alterPhase, database, sqlMode = [] } = words.query;
  if (alterPhase === 'start' || alterPhase === 'rollback') return { kind: 'other' };
  let steps: Step[];
  try {
    steps = parseDdl(words);
  } catch (error) {
    if (!(error instanceof Unfollowable)) throw error;
    steps = [{ action: 'anything', problem: error.message }];
  }
  if (steps.length === 0) return { kind: 'other' };
  const startsTransaction = steps[0]!.action === 'create-table' && opensRows(words.query);
  const ddl: Ddl = { kind: 'ddl', steps, startsTransaction, session, sqlMode, database, failed: errorCode !== 0 };
  const select = readSelect(words, steps[0]!);
  return select ? { ...ddl, select } : ddl;
}

function readDml(words: Words): Dml {
  const { query, dialect } = words;
  const tables = tablesWritten(words);
  const names = tables && namesUsed(new Words(query, dialect));
  return { kind: 'dml', tables, names, databases: query.databases, session: query.session };
}

/** What is too garbled to classify counts as DML on any table, so that it gives a gap. */
const garbled = ({ session }: Query): Dml => ({
  kind: 'dml',
  tables: undefined,
  names: undefined,
  databases: undefined,
  session,
});

function read(query: Query, dialect: Dialect): { statement: Statement; setsMode: boolean } {
  const words = new Words(query, dialect);
  let setsMode = false;
  try {
    setsMode = skipPrefixes(words);
    if (words.at(...DDL)) return { statement: readDdl(words), setsMode };
    return { statement: words.at(...DML) ? readDml(words) : readControl(words), setsMode };
  } catch (error) {
    if (!(error instanceof Unfollowable)) throw error;
    return { statement: garbled(query), setsMode };
  }
}

const QUOTING: SqlMode[][] = [[], ['ANSI_QUOTES'], ['NO_BACKSLASH_ESCAPES'], ['ANSI_QUOTES', 'NO_BACKSLASH_ESCAPES']];

/** 2 if all of it was understood, 1 if the names of its tables were. */
function clarity(statement: Statement): number {
  if (statement.kind === 'dml') return statement.tables ? 2 : 0;
  if (statement.kind !== 'ddl') return 2;
  if (statement.steps.some(({ action }) => action === 'anything')) return 0;
  return statement.steps.some((step) => 'alteration' in step && step.alteration.problem) ? 1 : 2;
}

const clausesIn = (statement: Statement) =>
  statement.kind === 'ddl'
    ? statement.steps.flatMap((step) => ('alteration' in step ? step.alteration.columns : []))
    : [];

/**
 * MariaDB parses SET STATEMENT sql_mode = … FOR under the session's mode, and logs the statement's. So it is read under
 * each way of quoting, and those that make sense of it must agree. A type that the mode changed shows in the TABLE_MAP.
 */
function readUnderAnyMode(query: Query, dialect: Dialect): Statement {
  const all = QUOTING.map((sqlMode) => {
    const { statement } = read({ ...query, sqlMode }, dialect);
    return statement.kind === 'ddl' ? { ...statement, sqlMode: query.sqlMode ?? [] } : statement;
  });
  const best = Math.max(...all.map(clarity));
  const [first, ...others] = all.filter((each) => clarity(each) === best) as [Statement, ...Statement[]];
  // A default may be read in several ways. That leaves only its value in doubt.
  const clauses = all.map(clausesIn);
  for (const [i, clause] of clauses.flatMap((each) => [...each.entries()])) {
    if (clauses.some((each) => each[i] && !isDeepStrictEqual(each[i].initial, clause.initial)))
      clause.initial = { kind: 'other' };
  }
  if (others.every((other) => isDeepStrictEqual(other, first))) return first;
  if (first.kind === 'dml') return { ...first, names: undefined };
  for (const step of first.kind === 'ddl' ? first.steps : []) {
    if ('alteration' in step) step.alteration.problem ??= "SET STATEMENT hides the session's sql_mode";
  }
  return first;
}

/** Never throws. */
export function parseStatement(query: Query, dialect: Dialect): Statement {
  if (query.sql === 'BEGIN') return { kind: 'begin' };
  const { statement, setsMode } = read(query, dialect);
  return setsMode ? readUnderAnyMode(query, dialect) : statement;
}
