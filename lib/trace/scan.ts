// Reads one source's binlogs from a time to their present end, on a connection of its own. It stores nothing.
import { ByteWriter } from '../base/byte-writer.ts';
import { createLog } from '../base/log.ts';
import { createMetrics } from '../base/metrics.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config, SourceConfig, StreamConfig } from '../config/types.ts';
import { readRepairs } from '../jobs/repairs.ts';
import { isBefore } from '../jobs/replay/place.ts';
import { afterReload } from '../jobs/replay/reloads.ts';
import { watchedSink } from '../jobs/watched-sink.ts';
import type { Change } from '../model/change.ts';
import { isPlaced, type PlacedCursor, type SourceCursor } from '../model/cursor.ts';
import { isTimelineStart } from '../model/ids.ts';
import { comparePositions, type Position, type Start } from '../model/position.ts';
import { Undecodable } from '../source/errors.ts';
import type { Capture, Entry, Feed, Reading } from '../source/feed.ts';
import { NotInBinlog } from '../source/position/locate.ts';
import { readSource } from '../source/source.ts';
import type { Blobs, Store } from '../store/store.ts';
import { lastPlaced, type Place, readRecord, recordKey } from './record.ts';

export interface StreamSetting {
  config: Config;
  stream: StreamConfig;
  store: Store;
  runtime: Runtime;
}

export interface Scan extends Pick<Reading, 'onLineage'> {
  source: SourceConfig;
  /** The live feed's, whose schema history has the tables as they were. */
  live: SourceCursor | undefined;
  /** Milliseconds since 1970. Undefined for all that there is. */
  since: number | undefined;
  capture: Capture;
  signal: AbortSignal;
  /** Called often. It may wait, to leave the processor to others. */
  rest(this: void): Promise<void> | undefined;
  /** The binlogs begin later than `since`. */
  onShort(earliest: number): void;
  /** `change` holds only during the call. */
  onChange(change: Change, entry: Entry): void;
  onEntry(entry: Entry): Promise<void> | undefined;
  /** It could not decode something from before the live feed was placed, and goes on from that place. */
  onLeap(error: Undecodable): void;
}

/** Ends a reading at a place where the live feed reloaded its schema. */
class AtReload extends Error {}

/** Reads through to the store, and keeps what is written to itself. */
function unwritten(blobs: Blobs): Blobs {
  const own = new Map<string, Buffer>();
  return {
    put: async (key, bytes) => void own.set(key, bytes),
    get: async (key) => own.get(key) ?? blobs.get(key),
    delete: async (key) => void own.delete(key),
    list: async () => [],
    url: async (key) => key,
  };
}

const isNotInBinlog = (error: unknown): boolean =>
  error instanceof NotInBinlog || (error instanceof Error && isNotInBinlog(error.cause));

function positionIn({ position }: Undecodable): Position {
  const colon = position.lastIndexOf(':');
  return { file: position.slice(0, colon), offset: Number(position.slice(colon + 1)) };
}

/** A server that was reset uses the same positions again, in later files. */
const isAhead = (place: Place, at: Place): boolean =>
  place.server === at.server && place.fileTime >= at.fileTime && isBefore(at, place);

export async function scanSource({ stream, store, runtime }: StreamSetting, scan: Scan): Promise<void> {
  const { source, live, since, capture, signal, rest, onLineage } = scan;
  const movedFrom: PlacedCursor | undefined = live && (isPlaced(live) ? live : live.movedFrom);
  const repairs = (await readRepairs(store.meta, stream.name)).filter((repair) => repair.source === source.name);
  /** Those that lie ahead. */
  let reloads: PlacedCursor[] = [];
  const out = new ByteWriter();
  const waiting: Entry[] = [];
  let last: Entry | undefined;
  let isShort = false;

  async function begin(start: PlacedCursor): Promise<void> {
    if (isShort) scan.onShort(start.time);
    const ahead = repairs.filter(({ at, skip }) => skip === undefined && movedFrom && isAhead(at, start));
    const found = await Promise.all(ahead.map((repair) => afterReload(store.blobs, stream.name, repair, movedFrom!)));
    reloads = found.filter((cursor) => cursor !== undefined).sort(comparePositions);
  }

  async function take(entry: Entry): Promise<void> {
    if (!last) await begin(await entry.cursor());
    if (reloads[0] && comparePositions(entry.end, reloads[0]) > 0) {
      entry.changes?.discard();
      throw new AtReload();
    }
    const { changes } = entry;
    // The source takes this reading for a moved cursor, which would owe a gap.
    if (changes && isTimelineStart(changes.transaction)) changes.discard();
    else if (changes) {
      const scratch = { out, open: () => void (out.length = 0), close() {} };
      const sink = watchedSink(scratch, (change) => scan.onChange(change, entry));
      for (const _ of changes.write(sink, changes.transaction)) {
        await rest();
        if (signal.aborted) return;
      }
    }
    last = entry;
    await scan.onEntry(entry);
  }

  function discardWaiting(): void {
    for (const { changes } of waiting.splice(0)) changes?.discard();
  }

  async function room(): Promise<void> {
    try {
      while (waiting.length > 0 && !signal.aborted) await take(waiting.shift()!);
    } finally {
      discardWaiting();
    }
    await rest();
  }

  const feed: Feed = {
    offer: (entry) => void waiting.push(entry),
    room,
    caughtUp() {},
    demand: (ms, until) => runtime.clock.sleep(ms, until),
    report() {},
  };
  const reading = {
    stream: stream.name,
    source: source.name,
    capture,
    feed,
    blobs: unwritten(store.blobs),
    // The live feed has logged and counted all of this.
    runtime: { ...runtime, log: createLog(() => {}), metrics: createMetrics() },
    signal,
    once: true,
    patient: false,
    onLineage,
  };
  const cursorAt = (start: Start): SourceCursor => ({ timeline: live?.timeline ?? 1, start, movedFrom });

  /** Where to go on from, as the live feed did, after `error` has ended the reading from `from`. */
  async function past(error: unknown, from: SourceCursor): Promise<SourceCursor> {
    if (!last && !isShort && isNotInBinlog(error)) {
      isShort = true;
      return cursorAt('earliest');
    }
    if (!last || !(error instanceof AtReload || error instanceof Undecodable)) throw error;
    const at = await last.cursor();
    const { timeline, prepared } = at;
    if (error instanceof AtReload || (reloads[0] && comparePositions(positionIn(error), reloads[0]) >= 0))
      return { ...reloads.shift()!, timeline, prepared };
    const skip = error.position;
    if (repairs.some((repair) => repair.skip === skip) && !(isPlaced(from) && from.skip === skip))
      return { ...at, skip };
    const placed = lastPlaced(readRecord(await store.meta.get(recordKey(stream.name))), source.name);
    if (!placed || !isAhead(placed, { ...at, ...positionIn(error) })) throw error;
    scan.onLeap(error);
    reloads = reloads.filter((reload) => isAhead(reload, placed));
    return cursorAt({ file: placed.file, offset: placed.offset });
  }

  for (let cursor = cursorAt(since === undefined ? 'earliest' : { time: since }); ; ) {
    try {
      return await readSource(reading, source, cursor).finally(room);
    } catch (error) {
      cursor = await past(error, cursor);
    }
  }
}
