// The tables that a backfill reads on one server. The catalog leaves out what the account may not read, without a word.
import { messageOf } from '../../base/errors.ts';
import { asNamedOn, qualifiedName, type TableDefinition, type TableName } from '../../model/table.ts';
import { errnoOf, isConnectionLost } from '../errors.ts';
import type { Server } from '../protocol/server.ts';
import { readCatalog } from '../schema/catalog.ts';
import { tableKey } from '../transaction/table-maps.ts';
import { inTable, isDenial, listOf, notGranted, sqlName, Unreadable } from './unreadable.ts';

/** No such database or table, or a name that none can have. */
const ABSENT = new Set([1049, 1146, 1059, 1102, 1103]);
const UNKNOWN_COLUMN = 1054;

/** MariaDB's two kinds of table that SELECT does not read as it does others. */
export type TableKind = 'sequence' | 'versioned';
const KINDS = new Map<string | null | undefined, TableKind>([
  ['SEQUENCE', 'sequence'],
  ['SYSTEM VERSIONED', 'versioned'],
]);

export interface FoundTable {
  definition: TableDefinition;
  kind: TableKind | undefined;
}

/** What the job's globs say of tables that the catalog does not show. */
export interface Patterns {
  /** The names of databases, and of tables, that are spelt out. */
  databases: string[];
  names: string[];
  /** A name for each wildcard to match. */
  samples: string[];
  /** Whether a wildcard may take tables in the database of this one. */
  hasWildcardFor(table: TableName): boolean;
}

export interface Search {
  wanted: (table: TableName) => boolean;
  /** Tables that may exist. Each must be readable, or absent for certain. */
  expected: TableName[];
  /** The history's tables, for the labels that the catalog cannot spell. Later DDL has the job look again. */
  logged?: TableDefinition[];
  /** For a search of the whole server. */
  patterns?: Patterns;
  /** Tables without a key are wanted too, to be read whole. */
  takesKeyless?: boolean;
  /** With this, the tables that cannot be read are left out, and the others are not refused with them. */
  onUnreadable?: ((error: Unreadable) => void) | undefined;
}

async function isDenied(source: string, server: Server, table: TableName): Promise<boolean> {
  try {
    await server.query(`SELECT * FROM ${sqlName(table)} LIMIT 0`);
    return false;
  } catch (error) {
    if (isDenial(error) || ABSENT.has(errnoOf(error))) return isDenial(error);
    throw inTable(source, table, error);
  }
}

/** MySQL's partial revokes take a database out of the catalog, and only the account's grants still name it. */
async function listDatabases(server: Server): Promise<string[]> {
  const visible = await server.query('SELECT SCHEMA_NAME FROM information_schema.SCHEMATA');
  const grants = server.dialect.flavor === 'mysql' ? await server.query('SHOW GRANTS') : [];
  const revoked = grants.flatMap(([grant]) => /^REVOKE SELECT[^`]* ON `(.+)`\.\* FROM /s.exec(grant!)?.[1] ?? []);
  return [...visible.map(([name]) => name!), ...revoked.map((name) => name.replaceAll('``', '`'))];
}

async function requireNoneHidden(source: string, server: Server, search: Search, found: TableName[]): Promise<void> {
  // Only an account that may read a whole database is told that a table is not in it.
  const hiding = new Map<string, boolean>();
  async function mayHide(database: string): Promise<boolean> {
    const absent = { database, name: 'rowfan checks its grant' };
    if (!hiding.has(database)) hiding.set(database, await isDenied(source, server, absent));
    return hiding.get(database)!;
  }
  const { wanted, expected, patterns } = search;
  const wantedIn = (database: string, names: string[]) =>
    names.map((name) => asNamedOn(server.dialect, { database, name })).filter(wanted);
  const databases = patterns ? [...new Set([...(await listDatabases(server)), ...patterns.databases])] : [];
  const named = databases.flatMap((database) => wantedIn(database, patterns!.names));
  const missing = new Map([...named, ...expected].map((table) => [tableKey(table), table]));
  for (const table of found) missing.delete(tableKey(table));
  const denied: TableName[] = [];
  for (const table of missing.values())
    if ((await mayHide(table.database)) && (await isDenied(source, server, table))) denied.push(table);
  if (denied.length > 0) throw notGranted(source, denied);

  const matched = new Set(found.map(({ database }) => database));
  for (const database of databases) {
    const isTaken = matched.has(database) || wantedIn(database, patterns!.samples).length > 0;
    if (!isTaken || !patterns!.hasWildcardFor(asNamedOn(server.dialect, { database, name: '' }))) continue;
    if (!(await mayHide(database))) continue;
    throw new Unreadable(
      `The account may not read all of the database ${database} on ${source}, and so cannot see which of its tables match. Grant it SELECT on ${database}.*, or name each table with --table.`,
    );
  }
}

async function requireCondition(source: string, server: Server, table: TableName, condition: string): Promise<void> {
  await server.query(`SELECT 1 FROM ${sqlName(table)} WHERE ${condition} LIMIT 0`).catch((error: unknown) => {
    if (ABSENT.has(errnoOf(error))) return;
    if (isConnectionLost(error) || isDenial(error)) throw inTable(source, table, error);
    // The server quotes the condition, whose values must stay out of the log.
    const reason = errnoOf(error) === UNKNOWN_COLUMN ? messageOf(error) : messageOf(error).replace(/'.*/s, "'…'");
    throw new Unreadable(
      `--where does not fit ${qualifiedName(table)} on ${source}: ${reason}. Mend it, or name the tables that it fits with --table.`,
    );
  });
}

async function kindsOf(server: Server): Promise<Map<string, TableKind | undefined>> {
  if (server.dialect.flavor !== 'mariadb') return new Map();
  const rows = await server.query('SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES');
  return new Map(
    rows.map(([database, name, type]) => [tableKey({ database: database!, name: name! }), KINDS.get(type)]),
  );
}

/** Sorted by name. It refuses unless every wanted table can be read. A sequence has no columns for `condition`, and is left out. */
export async function findTables(
  source: string,
  server: Server,
  search: Search,
  condition?: string,
): Promise<FoundTable[]> {
  function refuse(error: unknown): void {
    if (!search.onUnreadable || !(error instanceof Unreadable)) throw error;
    search.onUnreadable(error);
  }
  const unreadable = (table: TableName, reason: string) =>
    refuse(
      new Unreadable(
        `The definition of ${qualifiedName(table)} on ${source} cannot be read: ${reason}. Mend that, or name the other tables with --table.`,
      ),
    );
  const definitions = await readCatalog(server, server.dialect, search.wanted, unreadable, search.logged);
  await requireNoneHidden(source, server, search, definitions).catch(refuse);
  const kinds = await kindsOf(server);
  const found = definitions.map((definition) => ({ definition, kind: kinds.get(tableKey(definition)) }));
  const tables = found.filter(({ kind }) => kind !== 'sequence');
  const keyless = tables.map(({ definition }) => definition).filter(({ key }) => key.length === 0);
  if (keyless.length > 0 && !search.takesKeyless) {
    throw new Unreadable(
      `There is no primary key in ${listOf(keyless)} on ${source}, and a backfill reads in the order of the key. Add one (a unique key of NOT NULL columns will do), or name the other tables with --table.`,
    );
  }
  if (condition === undefined) return found;
  for (const { definition } of tables) await requireCondition(source, server, definition, condition);
  return tables;
}
