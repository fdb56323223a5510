// The readers of a local run.

import { onAbort } from '../base/abort.ts';
import { rowfan, say } from '../base/advice.ts';
import { RowfanError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config, StreamConfig } from '../config/types.ts';
import { loadedOn } from '../operate/loaded.ts';
import { readStreams } from '../operate/names.ts';
import { shownName } from '../operate/stored-names.ts';
import { startReader } from '../reader/reader.ts';
import type { Pool } from '../source/threads/pool.ts';
import { isDead, thisProcess } from '../store/embedded/process.ts';
import type { Meta, Store } from '../store/store.ts';
import { startOnlooker } from '../trace/onlooker.ts';
import type { Stage } from './stages.ts';

/** Deliver takes ten batches at a time, so at this pace it keeps up with a target that answers within 200 ms. */
const FLUSH_INTERVAL = 25;
const RECHECK_MS = 2000;

export interface Reading {
  once: boolean;
  pool: Pool | undefined;
  /** Called when a stream stops or its reader ends, with the error if there is one. */
  onRest(this: void, stream: string, error: unknown): void;
  onRunning(this: void, stream: string): void;
}

/** A renamed stream would start afresh, and what was committed in between would be lost. */
async function requireNoForebear(config: Config, stream: StreamConfig, meta: Meta): Promise<void> {
  const streams = await readStreams(config, meta);
  if (Object.keys(streams.find(({ name }) => name === stream.name)!.state.cursors).length > 0) return;
  for (const left of streams.filter((each) => !each.config)) {
    const source = stream.sources.find(({ name }) => Object.hasOwn(left.state.cursors, name));
    if (!source) continue;
    const name = shownName(left);
    throw new RowfanError(
      say`Stream ${shownName(stream)} is not started: its source ${source.name} has a cursor in stream ${name}, which is not in the config. If it was renamed, add "renamedFrom: ${name}" to it. If not, run ${rowfan.forget(name)}.`,
    );
  }
}

export function readerStage(
  config: Config,
  stream: StreamConfig,
  store: Store,
  runtime: Runtime,
  reading: Reading,
): Stage {
  const { name } = stream;
  const { once, pool, onRest, onRunning } = reading;
  const loaded = loadedOn(name, config.subscriptions);

  async function waitUntilClear(signal: AbortSignal): Promise<void> {
    for (let tries = 1; !signal.aborted; await runtime.clock.sleep(RECHECK_MS, signal), tries++) {
      try {
        return await requireNoForebear(config, stream, store.meta);
      } catch (error) {
        if (once || !(error instanceof RowfanError)) throw error;
        if (tries === 1) runtime.log.error(error.message);
        onRest(name, error);
      }
    }
  }

  async function read(signal: AbortSignal): Promise<void> {
    onRunning(name);
    await waitUntilClear(signal);
    if (signal.aborted) return;
    onRunning(name);
    const reader = startReader(config, name, store, runtime, {
      once,
      pool,
      flushInterval: FLUSH_INTERVAL,
      processes: { own: thisProcess(), isDead },
      loaded,
      onlooker: (lease) => startOnlooker({ config, stream, store, runtime }, lease),
      onStop: (error) => (error === undefined ? onRunning(name) : onRest(name, error)),
    });
    onAbort(signal, () => void reader.stop().catch(() => {}));
    await reader.done;
    if (once) onRest(name, undefined);
  }

  return {
    name,
    definition: [stream, loaded],
    run: (signal) => read(signal).catch((error: unknown) => onRest(name, error)),
  };
}
