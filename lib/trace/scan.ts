// Reads one source's binlogs from a time to their present end, on a connection of its own. It stores nothing.
import { ByteWriter } from '../base/byte-writer.ts';
import { createLog } from '../base/log.ts';
import { createMetrics } from '../base/metrics.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config, SourceConfig, StreamConfig } from '../config/types.ts';
import { watchedSink } from '../jobs/watched-sink.ts';
import type { Change } from '../model/change.ts';
import { isPlaced, type PlacedCursor, type SourceCursor } from '../model/cursor.ts';
import { isTimelineStart } from '../model/ids.ts';
import type { Start } from '../model/position.ts';
import { Undecodable } from '../source/errors.ts';
import type { Capture, Entry, Feed, Reading } from '../source/feed.ts';
import { NotInBinlog } from '../source/position/locate.ts';
import { readSource } from '../source/source.ts';
import type { Blobs, Store } from '../store/store.ts';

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
  /** The positions of the transactions that an operator has had the live feed skip. */
  skips: string[];
  signal: AbortSignal;
  /** Called often. It may wait, to leave the processor to others. */
  rest(this: void): Promise<void> | undefined;
  /** The binlogs begin later than `since`. */
  onShort(earliest: number): void;
  /** `change` holds only during the call. */
  onChange(change: Change, entry: Entry): void;
  onEntry(entry: Entry): Promise<void> | undefined;
}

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

export async function scanSource({ stream, store, runtime }: StreamSetting, scan: Scan): Promise<void> {
  const { source, live, since, capture, skips, signal, rest, onLineage } = scan;
  const movedFrom: PlacedCursor | undefined = live && (isPlaced(live) ? live : live.movedFrom);
  const out = new ByteWriter();
  const waiting: Entry[] = [];
  let last: Entry | undefined;
  let isShort = false;

  async function take(entry: Entry): Promise<void> {
    if (isShort && !last) scan.onShort((await entry.cursor()).time);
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

  async function readFrom(cursor: SourceCursor): Promise<void> {
    try {
      await readSource(reading, source, cursor).finally(room);
    } catch (error) {
      if (!last && !isShort && isNotInBinlog(error)) {
        isShort = true;
        return readFrom(cursorAt('earliest'));
      }
      const skip = error instanceof Undecodable && skips.includes(error.position) ? error.position : undefined;
      if (!last || !skip || (isPlaced(cursor) && cursor.skip === skip)) throw error;
      return readFrom({ ...(await last.cursor()), skip });
    }
  }
  await readFrom(cursorAt(since === undefined ? 'earliest' : { time: since }));
}
