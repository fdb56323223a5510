// Today's definitions, from the server. Each comes from SHOW CREATE TABLE, through the DDL parser, because that
// statement waits for DDL in progress. MySQL 8's information_schema can still show a table as it was after its DDL is
// in the binlog, and it silently leaves out the columns that the account may not read.
import { messageOf, RowfanError } from '../../base/errors.ts';
import type { Position } from '../../model/position.ts';
import type { Dialect, Query } from '../../model/query.ts';
import { asNamedOn, qualifiedName, type TableDefinition, type TableName } from '../../model/table.ts';
import { alterTable, emptyTable } from '../../schema/alter.ts';
import type { ForeignKey, ForeignKeySpec } from '../../schema/alteration.ts';
import { holdsAllUnicode } from '../../schema/columns.ts';
import { declaredKeys } from '../../schema/foreign-keys.ts';
import { compareNames, type Relation } from '../../schema/schema.ts';
import { parseStatement } from '../../schema/statement.ts';
import { definitionOf, type Index, type Table, type TableColumn } from '../../schema/table.ts';
import { Unfollowable } from '../../schema/words.ts';
import { quoteName } from '../../sql/quote.ts';
import { endingOf } from '../../values/collation-names.ts';
import type { Binlogs } from '../position/binlogs.ts';

export interface ServerView extends Binlogs {
  /** Global variables, by name. */
  settings: Map<string, string>;
  /** Text values, in rows that are arrays. It rejects with mysql2's errors. */
  query(sql: string): Promise<(string | null)[][]>;
  /** Every query event but BEGIN and COMMIT, from `position` to where the binlog ends at the call. */
  statementsAfter(position: Position): AsyncIterable<{ position: Position; query: Query }>;
}

type Server = Pick<ServerView, 'query'>;

export interface Catalog {
  /** `complete` if the account can see all of its tables. */
  databases: { name: string; charset: string; collate: string; complete: boolean }[];
  relations: (Relation & TableName)[];
  /** Of the tables that have any. */
  foreignKeys: { table: TableName; keys: ForeignKey[] }[];
}

interface Options {
  wanted(table: TableName): boolean;
  /** Read last, and even if the server does not list it. */
  also?: TableName;
  /** Takes a ? in a label as it stands, where nothing shows what it is. */
  trusting?: boolean;
}

const BINARY = { charset: 'binary' };
const GONE = new Set([1049, 1146]);
const DENIED = new Set([1044, 1142, 1143]);

/** The number of the server's objection to a statement. Any other failure, such as a lost connection, is thrown on. */
function refusal(error: unknown): number {
  const { errno = 0, fatal } = error as { errno?: number; fatal?: boolean };
  if (fatal || errno < 1000 || (errno >= 2000 && errno < 3000)) throw error;
  return errno;
}

const sqlName = ({ database, name }: TableName) => `${quoteName(database)}.${quoteName(name)}`;

/** Runs `work` in a session where SHOW CREATE TABLE leaves nothing out. */
async function showingAll<Result>(server: Server, dialect: Dialect, work: () => Promise<Result>): Promise<Result> {
  const settings = [
    ['sql_mode', "''"],
    ['sql_quote_show_create', 'ON'],
  ];
  if (dialect.flavor === 'mysql' && dialect.version >= 80030) {
    settings.push(['show_gipk_in_create_table_and_information_schema', 'ON']);
  }
  const set = (each: (setting: string[]) => string) => server.query(`SET ${settings.map(each).join(', ')}`);
  await set(([name, value]) => `@rowfan_${name} = @@SESSION.${name}, SESSION ${name} = ${value}`);
  try {
    return await work();
  } finally {
    // This fails only on a lost connection, which the next query reports.
    await set(([name]) => `SESSION ${name} = @rowfan_${name}`).catch(() => {});
  }
}

/** The catalog shows ? for a character of four bytes, so such a label must be read from a value. */
async function trueLabel(server: Server, dialect: Dialect, table: TableName, column: TableColumn, index: number) {
  const value = column.type === 'enum' ? index + 1 : 1n << BigInt(index);
  const [name, from] = [quoteName(column.name), sqlName(table)];
  // In MariaDB a recursive query's column keeps the type of the first row's, so no real row is needed.
  const sql =
    dialect.flavor === 'mariadb'
      ? `WITH RECURSIVE c (n, label) AS (SELECT 0, t.${name} FROM (SELECT 1) one LEFT JOIN ${from} t ON FALSE
           UNION ALL SELECT 1, ${value} FROM c WHERE n = 0) SELECT CONVERT(label USING utf8mb4) FROM c WHERE n = 1`
      : `SELECT /*+ MAX_EXECUTION_TIME(2000) */ CONVERT(${name} USING utf8mb4), ${name} + 0 = ${value}, ${name} + 0
           FROM ${from} WHERE ${name} ${column.type === 'enum' ? '=' : '&'} ${value} LIMIT 1`;
  try {
    const [[text, whole = '1', bits] = []] = await server.query(sql);
    if (whole === '1') return text ?? undefined;
    const membersBefore = (BigInt(bits!) & (BigInt(value) - 1n)).toString(2).replaceAll('0', '').length;
    return text?.split(',')[membersBefore];
  } catch (error) {
    refusal(error);
    return undefined;
  }
}

/** How to settle a label that no row has. */
interface Doubts extends Pick<Options, 'trusting'> {
  /** The table as the history has it. */
  logged?: TableDefinition | undefined;
}

const asInCatalog = (label: string | undefined) => label?.replace(/[\u{10000}-\u{10ffff}]/gu, '?');

async function restoreLabels(server: Server, dialect: Dialect, name: TableName, table: Table, doubts: Doubts) {
  for (const column of table.columns) {
    if (!column.labels || !holdsAllUnicode(column.charset!)) continue;
    const logged = doubts.logged?.columns.find((each) => each.name === column.name)?.labels ?? [];
    for (const [i, shown] of column.labels.entries()) {
      if (!shown.includes('?')) continue;
      const label = asInCatalog(logged[i]) === shown ? logged[i] : await trueLabel(server, dialect, name, column, i);
      if (label === undefined && !doubts.trusting) {
        throw new Unfollowable(
          `label ${i + 1} of the column ${column.name} has a ? that may stand for another character, and no row was found with it`,
        );
      }
      column.labels[i] = label ?? shown;
    }
  }
}

function parseTable(sql: string, dialect: Dialect, noteKeys?: (specs: ForeignKeySpec[]) => void): Table {
  const statement = parseStatement(
    { database: '', sql, errorCode: 0, explicitTimestamps: true, printed: 'certainly' },
    dialect,
  );
  const step = statement.kind === 'ddl' ? statement.steps[0] : undefined;
  if (step?.action !== 'create-table') throw new Unfollowable('it is not a CREATE TABLE');
  noteKeys?.(step.alteration.foreignKeys);
  // Every index is listed, and nothing tells which of them a foreign key made.
  const { indexes } = step.alteration;
  const columnsOf = ({ parts }: Pick<Index, 'parts'>) => JSON.stringify(parts);
  const foreign = new Set(indexes.filter(({ implicit }) => implicit).map(columnsOf));
  const alteration = { ...step.alteration, indexes: indexes.filter(({ implicit }) => !implicit) };
  const table = alterTable(emptyTable(BINARY), alteration, BINARY, dialect);
  const shown = (index: Index) => alteration.indexes.findIndex(({ name }) => name === index.name);
  table.indexes.sort((a, b) => shown(a) - shown(b));
  for (const index of table.indexes) if (!index.unique && foreign.has(columnsOf(index))) index.implicit = 'maybe';
  return table;
}

async function readTable(
  server: Server,
  dialect: Dialect,
  name: TableName,
  doubts: Doubts = {},
  noteKeys?: (specs: ForeignKeySpec[]) => void,
): Promise<Relation> {
  try {
    const [[, sql, viewCharset] = []] = await server.query(`SHOW CREATE TABLE ${sqlName(name)}`);
    if (viewCharset) return { kind: 'view' };
    const table = parseTable(sql ?? '', dialect, noteKeys);
    await restoreLabels(server, dialect, name, table, doubts);
    return { kind: 'table', table };
  } catch (error) {
    if (error instanceof Unfollowable) return { kind: 'unknown', reason: `in the catalog, ${error.message}` };
    const errno = refusal(error);
    if (GONE.has(errno)) return { kind: 'absent' };
    if (DENIED.has(errno)) return { kind: 'unknown', reason: `the account has no SELECT grant on ${sqlName(name)}` };
    return { kind: 'unknown', reason: `the server would not show it (${messageOf(error)})` };
  }
}

/** Only an account that may read a whole database is told that a table is not in it. Others are denied. */
async function seesAllOf(server: Server, dialect: Dialect, database: string): Promise<boolean> {
  return (await readTable(server, dialect, { database, name: 'rowfan checks its grant' })).kind === 'absent';
}

const NO_BINLOG = "('information_schema', 'performance_schema')";

async function listTables(server: Server) {
  const rows = await server.query(
    `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES
     WHERE TABLE_SCHEMA NOT IN ${NO_BINLOG} AND TABLE_TYPE <> 'TEMPORARY'`,
  );
  const tables = rows.map(([database, name, type]) => ({ database: database!, name: name!, view: type === 'VIEW' }));
  return tables.sort(compareNames);
}

/** Every database, and the wanted tables and views. */
export function surveyCatalog(server: Server, dialect: Dialect, options: Options): Promise<Catalog> {
  return showingAll(server, dialect, async () => {
    const catalog: Catalog = { databases: [], relations: [], foreignKeys: [] };
    const databases = await server.query(
      `SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA
       WHERE SCHEMA_NAME NOT IN ${NO_BINLOG}`,
    );
    for (const [name, charset, collation] of databases) {
      const complete = await seesAllOf(server, dialect, name!);
      catalog.databases.push({
        name: name!,
        charset: charset === 'utf8' ? 'utf8mb3' : charset!,
        collate: endingOf(collation!),
        complete,
      });
    }
    const listed = (await listTables(server)).filter((table) => options.wanted(table));
    if (options.also) listed.push({ ...options.also, view: false });
    for (const { database, name, view } of listed) {
      const table = { database, name };
      const noteKeys = (specs: ForeignKeySpec[]) => {
        if (specs.length > 0) catalog.foreignKeys.push({ table, keys: declaredKeys(table, specs) });
      };
      const relation: Relation = view ? { kind: 'view' } : await readTable(server, dialect, table, options, noteKeys);
      catalog.relations.push({ ...relation, database, name });
    }
    return catalog;
  });
}

/** The server's own tables are read only when they are asked for. */
export const isUserData = ({ database }: Pick<TableName, 'database'>): boolean =>
  database !== 'mysql' && database !== 'sys';

/**
 * Today's definitions of the wanted tables, sorted by name; by default, of all outside the server's own databases.
 * A table that cannot be read for certain is an error, unless `unreadable` is there to be told of it.
 */
export function readCatalog(
  server: Server,
  dialect: Dialect,
  wanted: (table: TableName) => boolean = isUserData,
  unreadable?: (table: TableName, reason: string) => void,
  logged: TableDefinition[] = [],
): Promise<TableDefinition[]> {
  const byName = new Map(logged.map((table) => [sqlName(table), table]));
  return showingAll(server, dialect, async () => {
    const definitions: TableDefinition[] = [];
    for (const { view, ...name } of await listTables(server)) {
      if (view || !wanted(asNamedOn(dialect, name))) continue;
      const relation = await readTable(server, dialect, name, { logged: byName.get(sqlName(name)) });
      if (relation.kind === 'table') definitions.push(asNamedOn(dialect, definitionOf(name, relation.table)));
      if (relation.kind !== 'unknown') continue;
      if (!unreadable)
        throw new RowfanError(`The definition of ${qualifiedName(name)} cannot be read: ${relation.reason}.`);
      unreadable(name, relation.reason);
    }
    return definitions;
  });
}
