// The SELECT side of a backfill: a server's tables, and their rows a chunk at a time, already as JSON.
import { RowfanError } from '../../base/errors.ts';
import type { ServerSourceConfig } from '../../config/types.ts';
import type { PlacedCursor } from '../../model/cursor.ts';
import type { Position } from '../../model/position.ts';
import { asNamedOn, type TableName } from '../../model/table.ts';
import { ConnectionLost, errnoOf } from '../errors.ts';
import type { Reading } from '../feed.ts';
import { schemaPrefix } from '../position/start.ts';
import { type Connection, connect } from '../protocol/connection.ts';
import { openServer, QUERY_TIMEOUT } from '../protocol/server.ts';
import { openSchemaHistory } from '../schema/history.ts';
import { type Chunk, createChunkReader } from './chunk.ts';
import { conditionSql } from './condition.ts';
import { asScanned, createRanges, type Scanned } from './ranges.ts';
import { planScan, type Scan, type Stretch } from './scan.ts';
import { type FoundTable, findTables, type Search } from './tables.ts';
import { inTable, sqlName } from './unreadable.ts';
import { canLockWithoutWaiting, isVisible } from './visible.ts';
import type { Walk } from './walk.ts';

/** How many ranges of a key are read at once, each on a connection of its own. */
const RANGES = 4;
/** How often to look whether SELECT has caught up: a few ms before a locking read, and otherwise some seconds. */
const LOOKS = { beforeLocking: 3, most: 60, longestPause: 100 };
/** ER_LOCK_NOWAIT, ER_LOCK_DEADLOCK. */
const LOCKED = new Set([3572, 1213]);

export interface ChunkSource {
  identity: string;
  /** Sorted by name, with the former names that are known at `live`. It refuses unless it can read them all. */
  tables(search: Search, live?: PlacedCursor): Promise<FoundTable[]>;
  estimateRows(wanted: (table: TableName) => boolean): Promise<number>;
  plan(table: FoundTable): Promise<Scan>;
  /** Rows that show every transaction up to `cursor`, and perhaps later ones. Undefined if that takes another try. */
  read(scan: Scan, statements: string[], cursor: PlacedCursor): Promise<Chunk | undefined>;
  /** The same for the next rows in the key's order, or for the last row. */
  scan(scan: Scan, stretch: Stretch | 'last', cursor: PlacedCursor): Promise<Scanned | undefined>;
  /** The same for all of a table without a key. The chunk is cut if that is more than `mostBytes`. */
  readWhole(scan: Scan, mostBytes: number, cursor: PlacedCursor): Promise<Chunk | undefined>;
  /** The same in a snapshot, if it can take one. `statementsFor` may wait, and is given a position past the snapshot. */
  readAsOfNow(
    scan: Scan,
    statementsFor: (end: Position) => Promise<string[]>,
    cursor: PlacedCursor,
  ): Promise<Chunk | undefined>;
  /** Where the binlog ends now, and so past every change that an earlier read has seen. */
  end(): Promise<Position>;
}

/** Connects to the server that `cursor` is in. Its connections close when `signal` aborts. */
export async function openChunkSource(
  config: ServerSourceConfig,
  cursor: PlacedCursor,
  { stream, blobs, runtime, signal }: Pick<Reading, 'stream' | 'blobs' | 'runtime' | 'signal'>,
  where?: string,
): Promise<ChunkSource> {
  const { clock, secrets } = runtime;
  const source = config.name;
  const condition = where === undefined ? undefined : conditionSql(where);
  const login = { config, endpoint: (cursor.standby && config.standby) || config.url, secrets, signal };
  const server = await openServer(source, login);
  /** The scan for which every transaction before its start in this session is known to be visible. */
  let settled: Scan | undefined;

  async function connectForRows(): Promise<Connection> {
    const opened = await connect(login, 'binary');
    const identity = server.dialect.flavor === 'mysql' ? '@@server_uuid' : "CONCAT('server id ', @@server_id)";
    if ((await opened.query(`SELECT ${identity}`, QUERY_TIMEOUT))[0]?.[0] !== server.identity)
      throw new ConnectionLost('two connections reached different servers');
    return opened;
  }

  const readers = Array.from({ length: RANGES }, () => createChunkReader(connectForRows));
  const { open, run, select } = readers[0]!;
  const readRanges = createRanges(readers);
  const execute = (sql: string) => run(sql, () => {});
  const end = async () => (await server.probe()).end;

  async function becomesVisible(upTo: PlacedCursor): Promise<boolean> {
    for (let looks = 0; looks < (canLockWithoutWaiting(server) ? LOOKS.beforeLocking : LOOKS.most); looks++) {
      if (await isVisible(server, upTo)) return true;
      await clock.sleep(Math.min(2 ** looks, LOOKS.longestPause), signal);
    }
    return false;
  }

  async function selectLocking(scan: Scan, statements: string[]): Promise<Chunk | undefined> {
    if (!canLockWithoutWaiting(server)) return undefined;
    const locking = statements.map((sql) => `${sql} FOR SHARE NOWAIT`);
    return select(scan, locking).catch((error: unknown) => {
      if (LOCKED.has(errnoOf(error))) return undefined;
      throw error;
    });
  }

  const read = async (scan: Scan, statements: string[], upTo: PlacedCursor) =>
    ((await becomesVisible(upTo)) ? select : selectLocking)(scan, statements);

  async function walkOn(scan: Scan, walk: Walk, stretch: Stretch | 'last', upTo: PlacedCursor) {
    // A walk takes no locks, so it may miss a key that is not yet visible. Once the scan is under way, the live feed has that row.
    const isUnderWay = settled === scan && (stretch === 'last' || stretch.after !== undefined);
    if (!isUnderWay && !(await becomesVisible(upTo))) return undefined;
    settled = scan;
    const { statements, count, isLast } = await walk(run, stretch);
    const chunk = await read(scan, statements, upTo);
    if (!chunk || chunk.isCut) return chunk && { chunk, isLast: false };
    // A row may have gone in between. One that is still there must not be passed over.
    if (chunk.ends.length < count && (await walk(run, stretch)).statements.join() === statements.join())
      throw new RowfanError('a row that its index lists was not found by its key.');
    return { chunk, isLast };
  }

  const reading = <T>(table: TableName, task: () => Promise<T>) =>
    task().catch((error: unknown) => {
      throw inTable(source, table, error);
    });

  return {
    identity: server.identity,
    plan: (table) => reading(table.definition, () => planScan(server, table, condition)),
    end,

    async tables(search, { schema: version } = cursor) {
      const location = { blobs, prefix: schemaPrefix({ stream, source }), version };
      const history = await openSchemaHistory({ ...location, dialect: server.dialect, runtime });
      // The binlog shows a table whether or not the account may read it.
      const logged = search.patterns ? [...history.tables(), ...history.unknown().map(({ table }) => table)] : [];
      const expected = logged.map((table) => asNamedOn(server.dialect, table)).filter(search.wanted);
      const found = await findTables(
        source,
        server,
        { ...search, expected: [...search.expected, ...expected], logged: history.tables() },
        condition,
      );
      return found.map((table) => ({ ...table, definition: history.withLineage(table.definition) }));
    },

    async estimateRows(wanted) {
      const tables = await server.query('SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_ROWS FROM information_schema.TABLES');
      return tables.reduce(
        (sum, [database, name, rows]) =>
          sum + (wanted(asNamedOn(server.dialect, { database: database!, name: name! })) ? Number(rows) : 0),
        0,
      );
    },

    read: (scan, statements, upTo) => reading(scan.table, () => read(scan, statements, upTo)),

    scan: (scan, stretch, upTo) =>
      reading(scan.table, async () => {
        if (scan.walk) return walkOn(scan, scan.walk, stretch, upTo);
        if (stretch === 'last') return asScanned(await read(scan, [scan.last], upTo), { limit: 1 });
        if (await becomesVisible(upTo)) return readRanges(scan, stretch);
        return asScanned(await selectLocking(scan, [scan.next(stretch)]), stretch);
      }),

    // A locking read would lock every row.
    readWhole: (scan, mostBytes, upTo) =>
      reading(scan.table, async () =>
        (await becomesVisible(upTo)) ? select(scan, [scan.next({ limit: Infinity })], mostBytes) : undefined,
      ),

    readAsOfNow: (scan, statementsFor, upTo) =>
      reading(scan.table, async () => {
        // Other engines pass over a snapshot without a word.
        const [[, definition] = []] = await server.query(`SHOW CREATE TABLE ${sqlName(scan.table)}`);
        if (!/^\) ENGINE=InnoDB\b/m.test(definition ?? '')) return undefined;
        await open();
        if (!(await becomesVisible(upTo))) return undefined;
        await execute('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
        await execute('START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY');
        const chunk = await select(scan, await statementsFor(await end()));
        await execute('COMMIT AND NO CHAIN NO RELEASE');
        return chunk;
      }),
  };
}
