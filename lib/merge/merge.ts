// Sources read side by side and put into one order. The live feed is one such merge, and each replay is another.
import type { Runtime } from '../base/runtime.ts';
import type { SourceConfig, StreamConfig } from '../config/types.ts';
import type { SourceCursor } from '../model/cursor.ts';
import { factsOf, Stopped } from '../model/stop.ts';
import type { Capture, Entry } from '../source/feed.ts';
import type { ReadSource } from '../source/source.ts';
import type { Store } from '../store/store.ts';
import { awaited, createInterleaver, drain, finish, type Interleaver, type Lane } from './interleaver.ts';
import { createLaneFeed, type LaneFeed } from './lane-feed.ts';

/** What stopped the stream, and in which source. */
export class SourceStopped extends Stopped {
  readonly source: string;

  constructor(source: string, cause: unknown) {
    const facts = factsOf(cause);
    super({ ...facts, source, finding: `Source ${source}: ${facts.finding}` }, cause);
    this.source = source;
  }
}

export interface MergeSetting {
  stream: StreamConfig;
  capture: Capture;
  store: Store;
  runtime: Runtime;
  readSource: ReadSource;
  /** Sources end where their binlogs end now. */
  once: boolean;
}

export interface SourceStart {
  config: SourceConfig;
  cursor: SourceCursor;
  overtaken?: number | undefined;
  resuming?: boolean;
  /** The cursor as it is stored, for a reading that keeps the source's blobs in order. */
  saved?: () => SourceCursor | undefined;
}

export interface MergedSource {
  readonly name: string;
  readonly lane: Lane<Entry>;
  readonly feed: LaneFeed;
  /** The last entry that was written. */
  written: Entry | undefined;
  /** How many changes were written, and how many of those the metrics have. */
  count: number;
  recorded: number;
}

export interface Merge {
  readonly interleaver: Interleaver<Entry>;
  readonly sources: MergedSource[];
  sourceOf(lane: Lane<Entry>): MergedSource;
  /** The first source that stopped, and when. */
  failure: { lane: Lane<Entry>; error: SourceStopped; at: number } | undefined;
  /** Asks the sources that hold the merge up for news, and returns whether there are any. */
  askAwaited(): boolean;
  /** Call it once `signal` has aborted. It drops what was not released. */
  close(): Promise<void>;
}

export function startMerge(
  setting: MergeSetting,
  starts: SourceStart[],
  signal: AbortSignal,
  onNews: () => void,
): Merge {
  const { stream, runtime, capture, store, readSource, once } = setting;
  const lanes = starts.map(({ config, overtaken, resuming = false }) => ({ name: config.name, overtaken, resuming }));
  const interleaver = createInterleaver<Entry>(lanes, runtime.clock, stream.merge.maxWait);
  const sources = interleaver.lanes.map((lane, i): MergedSource => {
    const feed = createLaneFeed(interleaver, lane, { signal, saved: starts[i]!.saved, onNews });
    return { name: lane.name, lane, feed, written: undefined, count: 0, recorded: 0 };
  });

  async function read({ name, lane, feed }: MergedSource, { config, cursor }: SourceStart): Promise<void> {
    const reading = {
      stream: stream.name,
      source: name,
      capture,
      feed,
      blobs: store.blobs,
      runtime: { ...runtime, log: runtime.log.child({ source: name }) },
      signal,
      once,
      patient: stream.merge.maxWait !== undefined,
    };
    try {
      await readSource(reading, config, cursor);
      if (!signal.aborted) finish(lane);
    } catch (error) {
      if (!signal.aborted)
        merge.failure ??= { lane, error: new SourceStopped(name, error), at: runtime.clock.monotonic() };
    }
    onNews();
  }

  const merge: Merge = {
    interleaver,
    sources,
    sourceOf: (lane) => sources[interleaver.lanes.indexOf(lane)]!,
    failure: undefined,
    askAwaited() {
      const waitingFor = awaited(interleaver);
      for (const lane of waitingFor) merge.sourceOf(lane).feed.onAwaited();
      return waitingFor.length > 0;
    },
    async close() {
      await reading;
      for (const { changes } of drain(interleaver)) changes?.discard();
    },
  };
  const reading = Promise.all(sources.map((source, i) => read(source, starts[i]!)));
  return merge;
}
