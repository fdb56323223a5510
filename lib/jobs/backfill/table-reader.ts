// Reads the table that a backfill is at in chunks, and sends each at the place in the live feed where it is true.
import { constants } from 'node:buffer';
import type { SubscriptionConfig } from '../../config/types.ts';
import type { Change } from '../../model/change.ts';
import type { PlacedCursor } from '../../model/cursor.ts';
import type { Backfill, TablePlace } from '../../model/job.ts';
import { sliceMembers } from '../../model/json.ts';
import type { Position } from '../../model/position.ts';
import type { Chunk } from '../../source/chunks/chunk.ts';
import type { ChunkSource } from '../../source/chunks/chunks.ts';
import type { Scan } from '../../source/chunks/scan.ts';
import { isCopy } from '../../targets/registry.ts';
import { jobTransactions, writeMarker } from '../events.ts';
import type { JobOutlet } from '../host.ts';
import type { JobContext } from '../runner.ts';
import { turnAt, yieldToQueues } from '../waits.ts';
import { holdsAny, matchedValues, mayHold } from './cascades.ts';
import { writeReads } from './chunk-writer.ts';
import { currentRows, isUnfindable, keysToAsk } from './current-rows.ts';
import { readRowChange } from './keys.ts';
import { afterTable, isSameTable, nameOf } from './place.ts';
import { RekeyedRows } from './rekeyed.ts';
import { isWhole, noteRow, openWindow, type Window } from './window.ts';

const CHUNK = { bytes: 2 * 1024 * 1024, firstRows: 256, mostRows: 20_000 };
/** Each is looked for in the whole chunk. Past this many, the chunk is read again. */
const MOST_CASCADES = 1000;
/** After a chunk that could not be read or kept. */
const PAUSE_MS = 10;
/** How long a snapshot is held open for the live feed to reach it. */
const SNAPSHOT_MS = 5000;

/** Whether the subscription is sure to get an update that changes a key, if it would get a `read` of that row. */
const getsEveryMove = ({ ops, mirror, changed, where }: SubscriptionConfig) =>
  ops.includes('update') && (mirror || (!changed && where === undefined));

export function createTableReader(context: JobContext<Backfill>, nextNumber: () => number) {
  const { host, live, job } = context;
  const { clock } = context.runtime;
  const { rate = Infinity, where, sources } = job.now();
  // A copy sweeps what it was not sent between two markers, so a backfill of some of the rows has none.
  const hasMarkers = isCopy(context.subscription) && where === undefined && !sources;
  const getsMoves = getsEveryMove(context.subscription);
  const current = () => job.now().place?.table;
  const moveTo = (table: TablePlace) => job.update({ place: { ...job.now().place!, table } });

  let rekeyed = new RekeyedRows(current()?.strays);
  let hasKeysToSave = false;
  let window: Window | undefined;
  let limit = CHUNK.firstRows;
  let dueAt = 0;

  /** The table may have changed in a way that no row event shows. */
  function onUnseenChange(): void {
    if (window) window.mustReread = true;
    rekeyed.forgetValues();
  }

  function startOver(): void {
    rekeyed = new RekeyedRows();
    onUnseenChange();
    moveTo(nameOf(current()!));
  }

  function onRow(change: Change): void {
    const { order, scanned } = current()!;
    if (order === undefined) return;
    if (change.end - change.start > constants.MAX_STRING_LENGTH) return startOver();
    const row = readRowChange(change);
    const { from, to, image } = row;
    const isCarried = getsMoves && from !== to && image !== null && isWhole(change.table!, image);
    const wasRekeyed = from !== undefined && rekeyed.byKey.has(from);
    if (isCarried && wasRekeyed) rekeyed.remove(from);
    // Once the scan has ended, a row that is not followed has been sent.
    const owner = rekeyed.follow(row, !isCarried && !scanned);
    hasKeysToSave ||= from !== to && (wasRekeyed || owner !== undefined);
    if (window) noteRow(window, change, row, owner);
    if (rekeyed.areTooMany()) startOver();
  }

  function resize(chunk: Chunk | undefined, isKept: boolean): void {
    const rows = chunk?.ends.length ?? 0;
    const fitting = chunk && rows > 0 ? Math.floor((CHUNK.bytes * rows) / chunk.ends[rows - 1]!) : limit;
    limit = Math.max(1, Math.min(fitting, isKept ? 4 * limit : limit >> 1, CHUNK.mostRows));
  }

  /** The next rows in the key's order, and what they do to the place. */
  async function scanOn(server: ChunkSource, scan: Scan, cursor: PlacedCursor, { after, until }: TablePlace) {
    const most = Math.min(limit, Math.ceil(rate / 4));
    // Rows that arrive beyond today's last key are in the live feed, and could keep the scan going for ever.
    if (after) until ??= (await server.scan(scan, 'last', cursor))?.chunk.last;
    const scanned = await server.scan(scan, { after, until, limit: most }, cursor);
    const chunk = scanned?.chunk;
    const isLast = scanned && (scanned.isLast || scanned.chunk.marks.includes(true));
    return { chunk, progress: { until, after: chunk?.last ?? after, ...(isLast && { scanned: true as const }) } };
  }

  /**
   * In a turn. The place is saved first, so a reader that has lost its lease sends none. And no later session goes on with
   * an earlier pass over the table, whose rows a copy forgets at `reading`.
   */
  async function mark({ writer }: JobOutlet, source: string, { table }: Scan, fate: 'reading' | 'read') {
    await host.settle();
    writeMarker(writer, (await jobTransactions(context, source, job.now().attempt))(nextNumber()), table, fate);
    writer.endTransaction();
  }

  /** Begins the place's table. It may come to nothing, and be called again. */
  async function begin(source: string, server: ChunkSource, scan: Scan, isStale: () => boolean): Promise<void> {
    function start(): void {
      rekeyed = new RekeyedRows();
      window = undefined;
      moveTo({ ...nameOf(current()!), order: scan.order });
    }
    if (!hasMarkers) return start();
    const { timeline } = await live.cursorOn(source, server.identity);
    // The catalog runs ahead of the live feed, and a copy must not be shown a definition before its DDL.
    await turnAt(context, { source, timeline, end: await server.end() }, async (outlet) => {
      if (isStale() || !isSameTable(scan.table, current())) return;
      moveTo(nameOf(current()!));
      await mark(outlet, source, scan, 'reading');
      start();
    });
  }

  /** Reads the next chunk and the rekeyed rows, and sends them. It may come to nothing, and be called again. */
  async function step(source: string, server: ChunkSource, scan: Scan, isStale: () => boolean): Promise<void> {
    await yieldToQueues(context);
    await clock.sleep(Math.max(0, dueAt - clock.monotonic()), host.signal);
    const startedAt = clock.monotonic();
    // In a turn, no transaction is half written: each is either before the cursor or in the window.
    const { opened, cursor, table } = await host.turn(async () => {
      const written = await live.cursorOn(source, server.identity);
      // What waits in the merge has been committed too, and the later SELECT is known to start, the less is in doubt.
      const waiting = await live.cursorAhead(source);
      const latest = waiting?.timeline === written.timeline ? waiting : written;
      return { opened: (window = openWindow(scan.table, rekeyed, latest)), cursor: latest, table: current() };
    });
    if (isStale() || table?.order !== scan.order) return;
    const { timeline } = cursor;

    let asked: string[] = [];
    function ask(): string[] {
      asked = keysToAsk(opened, rekeyed, where !== undefined);
      return scan.only(asked.map((key) => sliceMembers(key)));
    }
    /** A row that keeps moving has left each key before the live feed shows it there. In a snapshot it stands still. */
    async function askOnceReached(end: Position): Promise<string[]> {
      opened.seen.to = end;
      await turnAt(context, { source, timeline, end, within: SNAPSHOT_MS }, () => {});
      return ask();
    }
    const scanned = table.scanned ? undefined : await scanOn(server, scan, cursor, table);
    const statements = ask();
    let found: Chunk | undefined;
    if (statements.length > 0 && !scanned) found = await server.readAsOfNow(scan, askOnceReached, cursor);
    if (statements.length > 0) found ??= await server.read(scan, statements, cursor);

    async function send(outlet: JobOutlet): Promise<boolean> {
      window = undefined;
      if ([scanned?.chunk, found].some((chunk) => chunk && opened.cascaded.some((each) => mayHold(chunk, each))))
        return false;
      if (opened.mustReread || current()?.order !== scan.order || (scanned && !scanned.chunk)) return false;
      // Some keys cannot be spelt in SQL from their JSON. The scan needs no such thing.
      if (found && isUnfindable(opened, asked, found)) {
        startOver();
        return false;
      }
      const numbered = await jobTransactions(context, source, job.now().attempt);
      const next = () => numbered(nextNumber());
      const chunk = scanned?.chunk;
      const rows = currentRows(opened, rekeyed, { scanned: chunk, found }, where !== undefined);
      const count = job.now().count + (await writeReads(outlet, { table: scan.table, chunk, rows }, next));
      const reached = { ...current()!, ...scanned?.progress, ...rekeyed.toSave() };
      const isRead = reached.scanned === true && rekeyed.byKey.size === 0;
      job.update({ count, trouble: undefined, place: { ...job.now().place!, table: reached } });
      if (isRead && hasMarkers) await mark(outlet, source, scan, 'read');
      if (isRead) job.update({ place: afterTable(job.now().place!) });
      return scanned !== undefined || isRead;
    }

    const isKept = (await turnAt(context, { source, timeline, end: await server.end() }, send)) ?? false;
    if (scanned) resize(scanned.chunk, isKept);
    dueAt = isKept ? startedAt + (1000 * (scanned?.chunk?.ends.length ?? 0)) / rate : clock.monotonic() + PAUSE_MS;
  }

  if (current()?.mustStartOver) startOver();
  return {
    begin,
    afterTransaction() {
      if (hasKeysToSave && current()?.order !== undefined) moveTo({ ...current()!, ...rekeyed.toSave() });
      hasKeysToSave = false;
    },
    onRow,
    onCascade(change: Change) {
      const values = matchedValues(change);
      const images = [...(window?.fates.values() ?? []), ...[...rekeyed.byKey.values()].map(({ image }) => image)];
      if (!values || images.some((image) => typeof image === 'object' && holdsAny(image, values)))
        return onUnseenChange();
      if (window && window.cascaded.push(values) > MOST_CASCADES) onUnseenChange();
    },
    onUnseenChange,
    step,
  };
}
