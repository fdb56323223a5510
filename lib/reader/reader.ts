// A stream's reader: waits for the lease, reads while it holds it, and waits for an operator when the stream stops.

import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { backOff } from '../base/clock.ts';
import { messageOf, RowfanError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config, SourceConfig, StreamConfig } from '../config/types.ts';
import { hasJobsLeft } from '../jobs/orders.ts';
import type { SourceCursor } from '../model/cursor.ts';
import { factsOf, Stopped } from '../model/stop.ts';
import { streamKey } from '../model/stream-state.ts';
import { captureFor } from '../source/capture.ts';
import type { Reading } from '../source/feed.ts';
import { type ReadSource, readSource } from '../source/source.ts';
import { readWithThreads } from '../source/threads/ahead.ts';
import type { Pool } from '../source/threads/pool.ts';
import type { Store } from '../store/store.ts';
import { CHECKPOINT_MS, type Onlooker } from './context.ts';
import { type Lease, type Sighting, stateOf, tryLease } from './lease.ts';
import { carryOutRequests, pendingRequests } from './requests.ts';
import { runSession } from './session.ts';

const STANDBY_POLL_MS = 500;
/** A stopped stream tries again by itself, since the cause may be mended on the server. */
const STOPPED_RETRY = { first: 5000, longest: 60_000 };
const UNHEALTHY_AFTER = 60_000;

export interface ReaderOptions {
  /** For a stream that sets none. */
  flushInterval: number;
  /** Read all that is committed now, finish the jobs, and end. A stop or a failed job rejects `done`. */
  once?: boolean;
  /** Lets readers on one machine see at once that a holder has died. */
  processes?: { own: string; isDead(process: string): boolean };
  /** Goes into the lease, for `status`. */
  loaded?: Record<string, string>;
  /** Called when the stream stops, and with nothing when it runs again. */
  onStop?(error: unknown): void;
  /** Threads to decode on. */
  pool?: Pool | undefined;
  /** Called each time that it has taken the lease. */
  onlooker?(this: void, lease: Lease): Onlooker;
  /** The simulation's sources. */
  readSource?: ReadSource;
}

export interface Reader {
  done: Promise<void>;
  /** Sends what is written, saves the cursor and releases the lease. */
  stop(): Promise<void>;
  /** Whether it is still writing the stream's item, or as a standby reading it. */
  healthy(): boolean;
}

export function startReader(config: Config, name: string, store: Store, host: Runtime, options: ReaderOptions): Reader {
  const stream = config.streams.find((candidate) => candidate.name === name);
  if (!stream)
    throw new RowfanError(`The config has no stream named ${name}. Deploy the config and the reader together.`);
  const runtime = { ...host, log: host.log.child({ stream: name }) };
  const { clock, log, metrics } = runtime;
  const { meta } = store;
  const { once = false, processes, loaded } = options;
  const owner = { id: randomUUID(), host: hostname(), process: processes?.own, loaded };
  const claimant = {
    stream: name,
    owner,
    meta,
    clock,
    isDead: (process: string) => processes?.isDead(process) ?? false,
  };
  const shared = {
    stream,
    store,
    runtime,
    once,
    subscriptions: config.subscriptions.filter(({ streams }) => streams.includes(name)),
    capture: captureFor(stream, config.subscriptions),
    readSource: (reading: Reading, source: SourceConfig, cursor: SourceCursor) =>
      readWithThreads(options.pool, reading, (staged) => (options.readSource ?? readSource)(staged, source, cursor)),
    flushInterval: stream.flushInterval ?? options.flushInterval,
  };
  const stopping = new AbortController();
  const { signal } = stopping;
  let held: Lease | undefined;
  let onlooker: Onlooker | undefined;
  let aliveAt = clock.monotonic();
  let sessions = 0;
  const failedJobs: string[] = [];
  const onJobFailed = (message: string) => (once ? void failedJobs.push(message) : log.error(message));

  async function waitForLease(): Promise<Lease | undefined> {
    const sighting: Sighting = { revision: undefined, since: clock.monotonic() };
    let said = '';
    const say = (message: string) => message !== said && log.info((said = message));
    const orRetry = (error: unknown) => {
      if (once) throw error;
      say(`Cannot reach the lease, and will try again: ${messageOf(error)}`);
      return null;
    };
    for (; !signal.aborted; await clock.sleep(STANDBY_POLL_MS, signal)) {
      const item = await meta.get(streamKey(name)).catch(orRetry);
      if (item === null) continue;
      const holder = stateOf(name, item).owner;
      const isRenewed = sighting.revision !== undefined && sighting.revision !== item?.revision;
      const lease = await tryLease(claimant, item, sighting).catch(orRetry);
      aliveAt = clock.monotonic();
      if (lease) return lease;
      if (lease === null || !holder) continue;
      if (once && isRenewed) {
        throw new RowfanError(
          `Stream ${name} is being read by another rowfan, on ${holder.host}. Stop that one first, or leave the work to it.`,
        );
      }
      say(`Standing by: a reader on ${holder.host} holds the lease.`);
    }
    return undefined;
  }

  /** Returns true at the end of a `once` run. */
  async function readWhileHeld(lease: Lease): Promise<boolean> {
    for (let stops = 0; !signal.aborted && !lease.lost.aborted; ) {
      try {
        await carryOutRequests(meta, name, lease);
        requireKnownSources(stream!, lease);
        if (onlooker) await onlooker.onSession();
        const next = () => ({ ...shared, lease, onlooker, name: `${owner.id} ${sessions++}`, onJobFailed });
        if (!(await runSession(next(), signal))) continue;
        if (!(await hasJobsLeft(meta, name, lease.state()))) return true;
        // Jobs need the sources to read on, past the end that they had at the start.
        await runSession({ ...next(), once: false, untilJobsEnd: true }, signal);
      } catch (error) {
        const before = lease.state().status.stopped;
        const stopped = { ...factsOf(error), message: messageOf(error), at: clock.now() };
        stops = before?.message === stopped.message ? stops + 1 : 1;
        const save = () => lease.write(() => ({ status: { ...lease.state().status, stopped } })).catch(() => {});
        await save();
        if (once) throw error;
        options.onStop?.(error);
        if (signal.aborted) return false; // Whoever ended the reader reports it.
        if (stops === 1) log.error(`The stream has stopped. ${stopped.message}`);
        await waitForOperator(lease, save, backOff(stops, STOPPED_RETRY.first, STOPPED_RETRY.longest));
        if (!signal.aborted) options.onStop?.(undefined);
      }
    }
    return false;
  }

  async function waitForOperator(lease: Lease, renew: () => Promise<void>, longest: number): Promise<void> {
    for (const until = clock.monotonic() + longest; clock.monotonic() < until && !lease.lost.aborted; await renew()) {
      metrics.record('streamStopped', { stream: name }, 1);
      metrics.record('readerHeartbeats', { stream: name }, 1);
      await clock.sleep(CHECKPOINT_MS, signal);
      if (signal.aborted || (await pendingRequests(meta, name, onlooker).catch(() => [])).length > 0) return;
    }
  }

  async function run(): Promise<void> {
    while ((held = await waitForLease())) {
      onlooker = options.onlooker?.(held);
      try {
        const isComplete = await readWhileHeld(held);
        if (failedJobs.length > 0) throw new RowfanError(failedJobs.join('\n'));
        if (isComplete) return;
      } finally {
        // If this fails, the next reader waits out the lease time.
        await held.write(() => ({ owner: null })).catch(() => {});
        if (onlooker) await onlooker.close();
      }
      if (!signal.aborted) log.warn('Another reader has taken the lease.');
      held = undefined;
    }
  }

  const done = run();
  return {
    done,
    stop() {
      stopping.abort();
      return done;
    },
    healthy() {
      if (held?.isFresh()) aliveAt = clock.monotonic();
      return clock.monotonic() - aliveAt < UNHEALTHY_AFTER;
    },
  };
}

/** A renamed source would start afresh, and what was committed in between would be lost. */
function requireKnownSources({ name, sources }: StreamConfig, lease: Lease): void {
  const source = Object.keys(lease.state().cursors).find((each) => !sources.some((known) => known.name === each));
  if (source === undefined) return;
  const finding = `Stream ${name} has a cursor for the source ${source}, which is not in the config.`;
  throw new Stopped({ code: 'source-not-in-config', finding, formerSource: source });
}
