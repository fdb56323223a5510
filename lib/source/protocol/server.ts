// A connected server: what it is, where its binlog ends, and its events.

import { type BinlogEvent, bodyOf, isBegin, isQuery, opensTransaction } from '../../binlog/event.ts';
import { parseVersion } from '../../binlog/framing.ts';
import { originalTime, parseOpening } from '../../binlog/gtid-events.ts';
import { parseQuery } from '../../binlog/query.ts';
import type { Position } from '../../model/position.ts';
import type { Dialect, Query } from '../../model/query.ts';
import { addressOf } from '../../options/url.ts';
import { ConnectionLost, isConnectionLost } from '../errors.ts';
import type { Binlogs } from '../position/binlogs.ts';
import type { ServerView } from '../schema/catalog.ts';
import { type Connection, connect, type Login } from './connection.ts';
import { dump } from './dump.ts';

/** The status queries wait while a large transaction is flushed, which is no outage. The dump notices those sooner. */
export const QUERY_TIMEOUT = 60_000;
const CATALOG_TIMEOUT = 600_000;

export interface Server extends Binlogs, ServerView {
  address: string;
  identity: string;
  dialect: Dialect;
  /** The global variables that concern a binlog reader, where this server has them. */
  settings: Map<string, string>;
  connection: Connection;
  /** The server's clock in microseconds, read just before the end of its binlog. */
  probe(): Promise<{ time: number; end: Position }>;
  /** With the time of each, on the server where it first ran. */
  statementsAfter(position: Position): AsyncIterable<{ position: Position; time: number; query: Query }>;
  /** Like `read`, but it waits for more at the end. */
  follow(from: Position): AsyncIterable<BinlogEvent[]>;
}

const SETTINGS =
  `version server_uuid server_id basedir log_bin binlog_format binlog_row_image binlog_row_metadata gtid_mode
  lower_case_table_names log_slave_updates log_replica_updates binlog_expire_logs_seconds expire_logs_days
  binlog_row_value_options innodb_native_foreign_keys old_mode replicate_do_db replicate_ignore_db replicate_do_table
  replicate_ignore_table replicate_wild_do_table replicate_wild_ignore_table replicate_rewrite_db read_only gtid_slave_pos
  group_replication_group_name binlog_expire_logs_auto_purge binlog_space_limit max_binlog_total_size`.split(/\s+/);

/** Those of `names` that the server has. */
export async function showGlobal(
  connection: Connection,
  what: 'VARIABLES' | 'STATUS',
  names: string[],
): Promise<Map<string, string>> {
  const list = names.map((name) => `'${name}'`).join(', ');
  const rows = await connection.query(`SHOW GLOBAL ${what} WHERE Variable_name IN (${list})`, QUERY_TIMEOUT);
  return new Map(rows.map(([name, value]) => [name ?? '', value ?? '']));
}

/** As they are now. A `Server` has them as they were when it connected. */
export async function readSettings(connection: Connection) {
  const settings = await showGlobal(connection, 'VARIABLES', SETTINGS);
  return { settings, identity: settings.get('server_uuid') ?? `server id ${settings.get('server_id')}` };
}

/** Undefined where the account may not ask, or the server does not know the statement. */
export const ifAllowed = <Rows>(asking: Promise<Rows>): Promise<Rows | undefined> =>
  asking.catch((error: unknown) => {
    if (isConnectionLost(error)) throw error;
    return undefined;
  });

export const isRds = ({ settings }: Server): boolean => settings.get('basedir')?.includes('rdsdbbin') === true;

export const whereToSet = (server: Server): string =>
  isRds(server) ? 'in the parameter group' : "in the server's option file";

/** SHOW MASTER STATUS was renamed in 8.2 and removed in 8.4. */
export const statusStatement = ({ flavor, version }: Dialect): string =>
  flavor === 'mysql' && version >= 80200 ? 'SHOW BINARY LOG STATUS' : 'SHOW MASTER STATUS';

/** Its connections close when `login.signal` aborts. */
export async function openServer(source: string, login: Login): Promise<Server> {
  const connection = await connect(login);
  const { settings, identity } = await readSettings(connection);
  const lowerCaseTableNames = Number(settings.get('lower_case_table_names'));
  const dialect = { ...parseVersion(settings.get('version') ?? ''), lowerCaseTableNames };
  const { flavor } = dialect;
  const query = (sql: string) => connection.query(sql, QUERY_TIMEOUT);

  async function* events(from: Position, follow: boolean) {
    const second = await connect(login);
    if ((await readSettings(second)).identity !== identity) {
      second.close();
      throw new ConnectionLost('two connections reached different servers, so give the address of one server');
    }
    yield* dump(second, { from, follow, flavor, source });
  }

  return {
    address: addressOf(login.endpoint),
    identity,
    dialect,
    settings,
    connection,
    query: (sql) => connection.query(sql, CATALOG_TIMEOUT),
    read: (from) => events(from, false),
    follow: (from) => events(from, true),
    files: async () =>
      (await query('SHOW BINARY LOGS')).map(([name, size]) => ({ name: name ?? '', size: Number(size) })),
    async probe() {
      const [[time] = []] = await query('SELECT UNIX_TIMESTAMP(NOW(6)) * 1000000');
      const [[file, offset] = []] = await query(statusStatement(dialect));
      if (!file) throw new ConnectionLost('the server has stopped writing its binlog');
      return { time: Number(time), end: { file, offset: Number(offset) } };
    },
    async *statementsAfter(position) {
      let time = 0;
      for await (const run of events(position, false)) {
        for (const event of run) {
          if (opensTransaction(event.type)) time = originalTime(parseOpening(event), event);
          if (!isQuery(event.type) || isBegin(event)) continue;
          const query = parseQuery(bodyOf(event), event.type, flavor);
          if (query.sql !== 'COMMIT') yield { position: { file: event.file, offset: event.offset }, time, query };
        }
      }
    },
  };
}
