// Reads a live server, through lost connections and failovers.
import { withScope } from '../../base/abort.ts';
import { backOff } from '../../base/clock.ts';
import { messageOf, RowfanError } from '../../base/errors.ts';
import type { ServerSourceConfig } from '../../config/types.ts';
import { isPlaced, type PlacedCursor, type SourceCursor } from '../../model/cursor.ts';
import { positionText } from '../../model/position.ts';
import { addressOf } from '../../options/url.ts';
import { ConnectionLost, isBusy, isConnectionLost } from '../errors.ts';
import type { Entry, Reading } from '../feed.ts';
import { stillHas } from '../position/binlogs.ts';
import { accountForGtids, Break, onNextTimeline } from '../position/continuity.ts';
import { resume } from '../position/resume.ts';
import { historyAt, placeStart, timelineEntry } from '../position/start.ts';
import { openServer, type Server } from '../protocol/server.ts';
import type { SchemaHistory } from '../schema/history.ts';
import { createAssembler } from '../transaction/assembler.ts';
import { tableKey } from '../transaction/table-maps.ts';
import { createCutOffWatch, Unreadable } from './cut-off-watch.ts';
import { requireNoHiddenDdl } from './hidden-ddl.ts';
import { followName, nameOf } from './moving-name.ts';
import { preflight, whyNoBinlog } from './preflight.ts';
import { keepUp, reportRetention } from './upkeep.ts';
import { createWatch } from './watch.ts';

const RETRY = { first: 250, longest: 5000 };
/** How often a busy server is tried, where one that cannot be reached ends the reading: for about half a minute. */
const BUSY_TRIES = 10;

export async function readServer(reading: Reading, config: ServerSourceConfig, first: SourceCursor): Promise<void> {
  const { feed, runtime, signal, stream, source } = reading;
  const { clock, log, metrics, secrets } = runtime;
  const { afterProbes } = config.failover;
  const cutOffs = createCutOffWatch(reading);
  let last: Entry | undefined;
  let onStandby = config.standby !== undefined && (isPlaced(first) ? first : first.movedFrom)?.standby === true;
  let failures = 0;

  const latest = async <Cursor>(otherwise: Cursor) => (last ? last.cursor() : otherwise);

  function offer(entry: Entry): void {
    last = entry;
    feed.offer(entry);
  }

  /** If the file that was being read has gone, the next connection must prove what follows it. */
  async function crossBreak(server: Server, placed: PlacedCursor, { beyond }: Break): Promise<void> {
    const cursor = await latest(placed);
    if (await stillHas(server, cursor)) offer(timelineEntry(onNextTimeline(cursor, beyond)));
  }

  /** One connection, from where the last one ended. */
  async function session(scope: AbortController): Promise<void> {
    const cursor = await latest(first);
    const endpoint = (onStandby && config.standby) || config.url;
    const login = { config, endpoint, secrets, signal: scope.signal };
    const server = await openServer(source, login);
    // While Aurora fails over, its endpoint can lead to a reader instance, which has no binlog.
    const noBinlog = (isPlaced(cursor) || cursor.movedFrom) && whyNoBinlog(server);
    if (noBinlog)
      throw new ConnectionLost(`${server.address} has no binlog just now: ${noBinlog}`, { namesServer: true });
    await cutOffs.look(server, await preflight(server));
    feed.report({ server: server.address, version: server.settings.get('version'), connected: true });

    const origin = { identity: server.identity, dialect: server.dialect, binlogs: server, server };
    const found = isPlaced(cursor)
      ? await resume(reading, config, server, cursor, onStandby)
      : await placeStart(reading, origin, cursor);
    const placed: PlacedCursor = { ...(await accountForGtids(server, found)), standby: onStandby || undefined };
    const history = await historyAt(reading, origin, placed);
    if (placed.reloadSchema) await reloadSchema(history, server, placed);
    if (placed.mayLackDdl) await requireNoHiddenDdl(reading, origin, server, placed);
    placed.mayLackDdl = undefined;
    const hasOrders = found.reloadSchema ?? found.mayLackDdl;
    if (found !== cursor || hasOrders || placed.timeline !== cursor.timeline) offer(timelineEntry(placed));
    if (feed.saved) await reportRetention(reading, server);

    const assembler = createAssembler(reading, origin, placed, history, offer);
    const watch = createWatch(reading, server, assembler.progress);
    await watch.probe();
    if (!reading.once) log.info(`Reading ${server.address} from ${positionText(placed)}.`);

    let failure: unknown;
    const background = Promise.all(
      [
        watch.run(scope.signal),
        cutOffs.run(server, scope.signal),
        followName(nameOf(login), server, clock, scope.signal),
        keepUp(reading, server, history, scope.signal),
      ].map((task) =>
        task.catch((error: unknown) => {
          failure ??= error;
          scope.abort();
        }),
      ),
    );
    try {
      for await (const events of server.follow(placed)) {
        failures = 0;
        await assembler.read(events);
        if (watch.check() && reading.once) return;
        await feed.room();
      }
    } catch (error) {
      if (error instanceof Break) await crossBreak(server, placed, error);
      throw isConnectionLost(error) ? (failure ?? error) : error;
    } finally {
      assembler.close();
      scope.abort();
      await background;
    }
  }

  /** The gap is sent when reading goes on, and so after the mending, when a backfill can make good the loss. */
  async function noteLeftOut({ identity, rows, ddl }: Unreadable): Promise<void> {
    const saved = await latest(first);
    if (!feed.saved || !isPlaced(saved) || saved.server !== identity) return;
    const gap = `For a time, the server of ${source} left changes out of its binlog.`;
    let cursor: PlacedCursor = ddl && !saved.mayLackDdl ? { ...saved, mayLackDdl: true } : saved;
    if (rows && !cursor.gap?.includes(gap)) cursor = onNextTimeline(cursor, { gap });
    if (cursor !== saved) offer(timelineEntry(cursor));
  }

  while (!signal.aborted) {
    try {
      return await withScope(signal, session);
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Break) continue;
      if (error instanceof Unreadable) await noteLeftOut(error);
      if (!isConnectionLost(error)) throw error;
      const address = addressOf((onStandby && config.standby) || config.url);
      const message =
        error instanceof ConnectionLost && error.namesServer
          ? messageOf(error)
          : `Lost ${address}: ${messageOf(error).replace(/\.$/, '')}.`;
      failures++;
      metrics.record('sourceFailures', { stream, source }, 1);
      feed.report({ connected: false, lastError: { message, at: clock.now() } });

      // A source that has never been read is more likely misconfigured than down.
      const mustAnswer = reading.once || !(last || isPlaced(first) || reading.patient || isBusy(error));
      const tries = Math.max(config.standby ? 2 * afterProbes : last ? afterProbes : 1, isBusy(error) ? BUSY_TRIES : 0);
      if (mustAnswer && failures >= tries) throw new RowfanError(message, { cause: error });
      if (failures <= 2 * afterProbes || failures % 12 === 0) log.warn(`${message} Trying again.`);
      if (config.standby && failures % afterProbes === 0) onStandby = !onStandby;
      await clock.sleep(backOff(failures, RETRY.first, RETRY.longest), signal);
    }
  }
}

/** The order must leave the cursor at once: carried out later, it would read a catalog that has moved on. */
async function reloadSchema(history: SchemaHistory, server: Server, cursor: PlacedCursor): Promise<void> {
  const { reloadSchema: tables = 'all', file, offset, time } = cursor;
  const keys = tables === 'all' ? undefined : new Set(tables.map(tableKey));
  await history.reload({ position: { file, offset }, time }, server, keys && ((table) => keys.has(tableKey(table))));
  cursor.schema = await history.save();
  cursor.reloadSchema = undefined;
}
