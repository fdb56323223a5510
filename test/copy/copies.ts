// The servers that copies are kept on. The same SQL, with names in double quotes, runs on both kinds.
import { type ServerOptions, startServer } from '../support/mysql.ts';
import { COPIER_PASSWORD, startPostgres } from '../support/postgres.ts';
import { mysqlTables, postgresTables, type Table } from './tables.ts';
import { fromMysql, fromPostgres, postgresName } from './values.ts';

export interface Copy {
  /** Also the name of its subscription. */
  kind: 'mysql' | 'postgres';
  /** Without the password. */
  url: string;
  sql<Row = Record<string, unknown>>(...statements: string[]): Promise<Row[]>;
  tables(): Promise<Table[]>;
  nameOf(name: string, isColumn?: boolean): string;
  /** Spells a value from a column of the type `held`, which is of the type `type` in its source. */
  undo(printed: Buffer, held: string, type: string): string;
  empty(): Promise<unknown>;
  /** Gives a function that restores the database to what it is now. */
  backUp(): Promise<() => Promise<unknown>>;
  kill(): Promise<void>;
  start(): Promise<void>;
  stop(): Promise<void>;
}

export async function startMysqlCopy(options: ServerOptions = {}): Promise<Copy> {
  // Its time zone is not UTC, so that a TIMESTAMP which relies on it is wrong.
  const flags = ['--default-time-zone=+05:30', ...(options.flags ?? [])];
  const server = await startServer({ ...options, flags });
  const enter = () => server.sql('USE copy', "SET sql_mode = 'ANSI_QUOTES'");
  await server.sql(
    'CREATE DATABASE copy',
    `CREATE USER copier@'127.0.0.1' IDENTIFIED BY '${COPIER_PASSWORD}'`,
    "GRANT ALL ON copy.* TO copier@'127.0.0.1'",
  );
  await enter();
  const empty = () => server.sql('DROP DATABASE copy', 'CREATE DATABASE copy', 'USE copy');
  async function duplicate(from: string, to: string) {
    for (const row of await server.sql<Record<string, string>>(`SHOW TABLES FROM ${from}`)) {
      const [old, made] = [from, to].map((database) => `${database}.${Object.values(row)[0]}`);
      await server.sql(`CREATE TABLE ${made} LIKE ${old}`, `INSERT INTO ${made} SELECT * FROM ${old}`);
    }
  }
  return {
    ...server,
    kind: 'mysql',
    url: `mysql://copier@127.0.0.1:${server.port}/copy`,
    async tables() {
      const connection = await server.connect();
      return mysqlTables(connection, 'copy').finally(() => connection.end());
    },
    nameOf: (name) => name,
    undo: fromMysql,
    empty,
    async backUp() {
      await server.sql('CREATE DATABASE backup');
      await duplicate('copy', 'backup');
      return async () => {
        await empty();
        await duplicate('backup', 'copy');
        await server.sql('DROP DATABASE backup');
      };
    },
    async start() {
      await server.start();
      await enter();
    },
  };
}

export async function startPostgresCopy(settings: string[] = []): Promise<Copy> {
  const server = await startPostgres(['timezone=Asia/Kolkata', ...settings]);
  return {
    ...server,
    kind: 'postgres',
    async tables() {
      const client = await server.connect();
      return postgresTables(client).finally(() => client.end());
    },
    nameOf: postgresName,
    undo: fromPostgres,
    async backUp() {
      await server.sql('CREATE DATABASE backup TEMPLATE copy OWNER copier');
      return async () => {
        const client = await server.connect('postgres');
        await client.query('DROP DATABASE copy (FORCE)');
        await client.query('ALTER DATABASE backup RENAME TO copy');
        await client.end();
        await server.kill();
        await server.start();
      };
    },
    empty: () => server.sql('DROP SCHEMA public CASCADE', 'CREATE SCHEMA public AUTHORIZATION copier'),
  };
}
