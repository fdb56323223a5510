import { Client, DatabaseError } from 'pg';
import { messageOf, RowfanError } from '../../base/errors.ts';
import type { Cell } from '../copy/cells.ts';
import { openCopy } from '../copy/copy.ts';
import {
  IDLE_SECONDS,
  interrupted,
  LOCK_SECONDS,
  MissingTable,
  REVISION,
  rejected,
  type Session,
  STATE,
  timedOut,
} from '../copy/dialect.ts';
import { LOGIN_TIMEOUT, type Login } from '../copy/login.ts';
import { type CopyOptions, TIMEOUT } from '../copy/spec.ts';
import { digestOf } from '../copy/tables.ts';
import type { Open } from '../spec.ts';
import { Refusal } from '../target.ts';
import { postgresDialect } from './dialect.ts';

const SETTINGS = {
  client_encoding: 'UTF8',
  standard_conforming_strings: 'on',
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'postgres',
  TimeZone: 'UTC',
  bytea_output: 'hex',
  extra_float_digits: '3',
  default_transaction_isolation: 'read committed',
  // Compiling a statement with a thousand keys takes far longer than running it.
  jit: 'off',
  statement_timeout: '0',
  lock_timeout: `${LOCK_SECONDS}s`,
  idle_in_transaction_session_timeout: `${IDLE_SECONDS}s`,
  idle_session_timeout: `${IDLE_SECONDS}s`,
};
const OLDEST_VERSION = 140_000;
/** These quote names, and no values. */
const NAMING = /^(42501|4270[134]|42P07|42804|42846|2350[235]|23514|2BP01|0A000)$/;
/** Conflicts, locks, resources, shutdowns and a standby. */
const PASSING = /^(08|25006|40|53|55P03|57)/;

function explained(error: unknown, { address }: Login): Error {
  if (messageOf(error) === 'Query read timeout') return timedOut(address);
  const code = error instanceof DatabaseError ? error.code : undefined;
  if (code === '42P01') return new MissingTable(messageOf(error));
  if (!code || PASSING.test(code)) return interrupted(address, error);
  return rejected(address, code, messageOf(error), NAMING.test(code));
}

async function connect(login: Login): Promise<Session> {
  const { host, port, user, password, database, tls } = login;
  const client = new Client({
    host,
    port,
    user,
    database,
    // In place of an empty text, the driver would send the one that PGPASSWORD or .pgpass has.
    password: () => password,
    // Given an IP address, Node would check the certificate against localhost.
    ssl: tls ? { ...tls, host } : false,
    application_name: 'rowfan',
    connectionTimeoutMillis: LOGIN_TIMEOUT,
    query_timeout: TIMEOUT,
    types: { getTypeParser: () => (value: string) => value },
  });
  let isOpen = true;
  client.on('error', () => (isOpen = false));
  const close = () => void client.connection.stream.destroy();

  async function query(sql: string): Promise<Cell[][]> {
    try {
      // Several statements are one transaction, and each gives a result.
      return [await client.query<Cell[]>({ text: sql, rowMode: 'array' })].flat().at(-1)!.rows;
    } catch (error) {
      const explanation = explained(error, login);
      if (explanation instanceof Refusal) close();
      throw explanation;
    }
  }

  async function setUp() {
    await client.connect();
    const [facts] = await query(
      "SELECT current_setting('server_version_num'), current_setting('server_encoding'), current_schema()",
    );
    const [version, encoding, schema] = facts!;
    if (Number(version) < OLDEST_VERSION)
      throw new RowfanError(
        `It is version ${Math.floor(Number(version) / 10_000)}, and a copy needs PostgreSQL 14 or later.`,
      );
    if (encoding !== 'UTF8')
      throw new RowfanError(`Its encoding is ${encoding}. Create the database with ENCODING 'UTF8'.`);
    if (!schema)
      throw new RowfanError(
        "No schema of the account's search_path exists. Create one, and grant it USAGE and CREATE there.",
      );
    await query(
      Object.entries(SETTINGS)
        .map(([name, value]) => `SET ${name} = '${value}'`)
        .join('; '),
    );
    return { schema, dialect: postgresDialect(schema) };
  }
  const { schema, dialect } = await setUp().catch((error: unknown) => (close(), Promise.reject(error)));
  const { text, table } = dialect;
  const idOf = (name: string) => `to_regclass(${text(table(name))})`;
  const lockOf = (...parts: string[]) => BigInt(`0x${digestOf([schema, ...parts]).slice(0, 15)}`);

  return {
    dialect,
    query,
    commentOf: async (name) =>
      (
        await query(`SELECT coalesce(obj_description(oid, 'pg_class'), '') FROM pg_class WHERE oid = ${idOf(name)}`)
      )[0]?.[0] ?? undefined,
    async outlineOf(name) {
      const columns = await query(
        `SELECT attname FROM pg_attribute WHERE attrelid = ${idOf(name)} AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
      );
      const indexes = await query(
        `SELECT relname, indisprimary FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid WHERE indrelid = ${idOf(name)}`,
      );
      return {
        columns: columns.map(([column]) => column!),
        indexes: indexes.map(([index, isPrimary]) => ({ name: index!, isPrimary: isPrimary === 't' })),
      };
    },
    async prepare() {
      await query(`SELECT pg_advisory_xact_lock(${lockOf()}); CREATE TABLE IF NOT EXISTS ${table(STATE)}
        (subscription text COLLATE "C", name text COLLATE "C", value text NOT NULL, PRIMARY KEY (subscription, name))`);
    },
    // Shared locks on a row would pass a writer that waits for it. These keep their order.
    async begin(subscription, isExclusive) {
      const [found] =
        await query(`BEGIN; SELECT pg_advisory_xact_lock${isExclusive ? '' : '_shared'}(${lockOf(subscription, 'catalog')});
        SELECT value FROM ${table(STATE)} WHERE subscription = ${text(subscription)} AND name = '${REVISION}'`);
      return found?.[0] ?? undefined;
    },
    lock: (subscription) => query(`SELECT pg_advisory_lock(${lockOf(subscription, 'journal')})`),
    unlock: (subscription) => query(`SELECT pg_advisory_unlock(${lockOf(subscription, 'journal')})`),
    isOpen: () => isOpen,
    close,
  };
}

export const open: Open<CopyOptions> = (options, context) => openCopy(options, context, 'postgres', connect);
