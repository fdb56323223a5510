// Reads whole tables from MySQL or PostgreSQL, with each value as the server prints it.
import type { Connection } from 'mysql2/promise';
import type pg from 'pg';
import { quote } from '../support/oracle.ts';

export interface Table {
  database: string;
  name: string;
  columns: { name: string; type: string }[];
  rows: (Buffer | null)[][];
  /** MariaDB's versioned tables and sequences, whose rows are not those that SELECT shows. */
  isOpaque: boolean;
}

interface CatalogColumn {
  db: string;
  tbl: string;
  kind: string;
  name: string;
  type: string;
}

function tablesOf(catalog: CatalogColumn[]): Table[] {
  const tables = new Map<string, Table>();
  for (const { db, tbl, kind, name, type } of catalog) {
    const id = JSON.stringify([db, tbl]);
    const table = tables.get(id) ?? { database: db, name: tbl, columns: [], rows: [], isOpaque: kind !== 'BASE TABLE' };
    table.columns.push({ name, type: String(type) });
    tables.set(id, table);
  }
  return [...tables.values()].filter(({ name }) => !name.startsWith('_rowfan_'));
}

// The server rounds FLOAT and DOUBLE(M,D) when it prints them; multiplying by a plain double yields every digit.
const ALL_DIGITS: Record<string, string> = { float: ' * 1e0', double: ' * 1e0', bit: ' + 0' };

/** Every table of the databases whose names are LIKE `databases`. It sets the session's time zone and sql_mode. */
export async function mysqlTables(connection: Connection, databases: string): Promise<Table[]> {
  await connection.query("SET time_zone = '+00:00', sql_mode = ''");
  const [catalog] = await connection.query(
    `SELECT c.TABLE_SCHEMA AS db, c.TABLE_NAME AS tbl, t.TABLE_TYPE AS kind, c.COLUMN_NAME AS name, c.DATA_TYPE AS type
     FROM information_schema.COLUMNS c JOIN information_schema.TABLES t USING (TABLE_SCHEMA, TABLE_NAME)
     WHERE c.TABLE_SCHEMA LIKE ? AND t.TABLE_SCHEMA LIKE ? AND t.TABLE_TYPE NOT IN ('VIEW', 'TEMPORARY')
       AND BINARY c.TABLE_NAME = BINARY t.TABLE_NAME
     ORDER BY c.ORDINAL_POSITION`,
    [databases, databases],
  );
  const tables = tablesOf(catalog as CatalogColumn[]);
  for (const table of tables) {
    // The alias is there because mysql2 refuses field names such as __proto__.
    const list = table.columns.map(({ name, type }, i) => `${quote(name)}${ALL_DIGITS[type] ?? ''} AS c${i}`);
    const sql = `SELECT ${list.join()} FROM ${quote(table.database)}.${quote(table.name)}`;
    const [rows] = await connection.query({ sql, rowsAsArray: true, typeCast: (field) => field.buffer() });
    table.rows = rows as Buffer[][];
  }
  return tables;
}

export const doubleQuote = (name: string) => `"${name.replaceAll('"', '""')}"`;

export async function postgresTables(client: pg.Client): Promise<Table[]> {
  await client.query("SET timezone = 'UTC'; SET datestyle = ISO; SET extra_float_digits = 3");
  const catalog = await client.query<CatalogColumn>(
    `SELECT table_schema AS db, table_name AS tbl, 'BASE TABLE' AS kind, column_name AS name, udt_name AS type
     FROM information_schema.columns WHERE table_schema = 'public' ORDER BY ordinal_position`,
  );
  const tables = tablesOf(catalog.rows);
  for (const table of tables) {
    const list = table.columns.map(({ name, type }) =>
      type === 'interval' ? `extract(epoch FROM ${doubleQuote(name)})` : doubleQuote(name),
    );
    const { rows } = await client.query<Buffer[]>({
      text: `SELECT ${list.join()} FROM ${doubleQuote(table.name)}`,
      rowMode: 'array',
      types: { getTypeParser: () => (text: string) => Buffer.from(text) },
    });
    table.rows = rows;
  }
  return tables;
}
