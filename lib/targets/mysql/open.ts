import { connect as connectSocket } from 'node:net';
import { createConnection, type QueryError } from 'mysql2/promise';
import { RowfanError } from '../../base/errors.ts';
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
import { mysqlDialect } from './dialect.ts';

const SETTINGS = [
  'NAMES utf8mb4',
  // Strict, so that nothing is cut to fit, but with every date that a source can hold.
  "sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
  "time_zone = '+00:00'",
  'autocommit = 1',
  'sql_safe_updates = 0',
  'sql_select_limit = 18446744073709551615',
  'sql_notes = 0',
  `wait_timeout = ${IDLE_SECONDS}`,
  `lock_wait_timeout = ${LOCK_SECONDS}`,
  `innodb_lock_wait_timeout = ${LOCK_SECONDS}`,
];
/** These quote names, and no values. */
const NAMING = /^ER_(.*ACCESS_DENIED.*|BAD_FIELD_ERROR|NO_DEFAULT_FOR_FIELD|DATA_TOO_LONG|DUP_FIELDNAME)$/;
/** These pass by themselves. */
const PASSING = /^ER_(LOCK_.*|SERVER_SHUTDOWN|QUERY_INTERRUPTED|OPTION_PREVENTS_STATEMENT|CONNECTION_KILLED)$/;

function explained(error: QueryError, { address }: Login): Error {
  const { sqlState, errno } = error;
  // The driver has no name for the newest errors.
  const code = error.code || `error ${errno}`;
  if (code === 'PROTOCOL_SEQUENCE_TIMEOUT') return timedOut(address);
  if (code === 'ER_NO_SUCH_TABLE') return new MissingTable(error.message);
  if (!sqlState || PASSING.test(code)) return interrupted(address, error);
  return rejected(address, code, error.message, NAMING.test(code));
}

async function connect(login: Login): Promise<Session> {
  const { host, port, user, password, database, tls } = login;
  // Node checks a certificate against `_host`, which it leaves empty when given an IP address.
  const stream = Object.assign(connectSocket({ host, port, noDelay: true }), { _host: host });
  const connection = await createConnection({
    stream,
    host,
    port,
    user,
    password,
    database,
    ssl: tls && { ...tls, verifyIdentity: tls.rejectUnauthorized },
    charset: 'UTF8MB4_GENERAL_CI',
    flags: ['-LOCAL_FILES'],
    allowPublicKeyRetrieval: !tls,
    connectTimeout: LOGIN_TIMEOUT,
  });
  let isOpen = true;
  connection.on('error', () => (isOpen = false));

  let mostBytes = Infinity;

  async function query(sql: string): Promise<Cell[][]> {
    // The server would only close the connection.
    if (3 * sql.length >= mostBytes && Buffer.byteLength(sql) >= mostBytes) {
      throw new RowfanError(
        `A row takes ${Buffer.byteLength(sql)} bytes as SQL, and max_allowed_packet is ${mostBytes} at ${login.address}. Raise it there.`,
      );
    }
    try {
      const [rows] = await connection.query({ sql, rowsAsArray: true, timeout: TIMEOUT });
      return Array.isArray(rows) ? (rows as Cell[][]) : [];
    } catch (error) {
      const explanation = explained(error as QueryError, login);
      if (explanation instanceof Refusal) connection.destroy();
      throw explanation;
    }
  }

  async function setUp() {
    await query(`SET ${SETTINGS.join()}`);
    await query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
    // It refuses a wide table whose rows could be too long. Without the privilege for this, such a table is an error.
    await query('SET innodb_strict_mode = 0').catch(() => {});
    const [facts] = await query('SELECT VERSION(), @@max_allowed_packet');
    const version = facts![0]!;
    mostBytes = Number(facts![1]);
    const [major = 0, minor = 0, patch = 0] = version.split('.').map((part) => Number.parseInt(part, 10));
    const [isMariaDb, number] = [/mariadb/i.test(version), major * 10_000 + minor * 100 + patch];
    if (number < (isMariaDb ? 100_500 : 80_017))
      throw new RowfanError(`It is version ${version}, and a copy needs MySQL 8.0.17 or MariaDB 10.5, or later.`);
    return mysqlDialect({ isMariaDb, hasVectors: !isMariaDb && major >= 9 });
  }
  const dialect = await setUp().catch((error: unknown) => (connection.destroy(), Promise.reject(error)));
  const { text } = dialect;
  const named = (table: string) => `TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ${text(table)}`;
  const lockOf = (subscription: string) => text(`rowfan:${digestOf([database, subscription])}`);

  return {
    dialect,
    query,
    commentOf: async (table) =>
      (await query(`SELECT IFNULL(TABLE_COMMENT, '') FROM information_schema.TABLES WHERE ${named(table)}`))[0]?.[0] ??
      undefined,
    async outlineOf(table) {
      const columns = await query(
        `SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE ${named(table)} ORDER BY ORDINAL_POSITION`,
      );
      const indexes = await query(
        `SELECT DISTINCT INDEX_NAME FROM information_schema.STATISTICS WHERE ${named(table)}`,
      );
      return {
        columns: columns.map(([name]) => name!),
        indexes: indexes.map(([name]) => ({ name: name!, isPrimary: name === 'PRIMARY' })),
      };
    },
    async prepare() {
      await query(`CREATE TABLE IF NOT EXISTS ${STATE} (subscription VARCHAR(64), name VARCHAR(128), value LONGTEXT NOT NULL,
        PRIMARY KEY (subscription, name)) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin`);
    },
    async begin(subscription, isExclusive) {
      await query('START TRANSACTION');
      const row = `subscription = ${text(subscription)} AND name = '${REVISION}'`;
      const [found] = await query(
        `SELECT value FROM ${STATE} WHERE ${row} ${isExclusive ? 'FOR UPDATE' : 'LOCK IN SHARE MODE'}`,
      );
      return found?.[0] ?? undefined;
    },
    async lock(subscription) {
      const [found] = await query(`SELECT CAST(GET_LOCK(${lockOf(subscription)}, ${LOCK_SECONDS}) AS CHAR)`);
      if (found![0] !== '1') throw new Refusal('busy', 'Another connection is still changing a table of the copy.');
    },
    unlock: (subscription) => query(`DO RELEASE_LOCK(${lockOf(subscription)})`),
    isOpen: () => isOpen,
    close: () => connection.destroy(),
  };
}

export const open: Open<CopyOptions> = (options, context) => openCopy(options, context, 'mysql', connect);
