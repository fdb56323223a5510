// Reader, route and deliver in one process. Stages start from the store upwards, and stop in reverse.

import { onAbort } from '../base/abort.ts';
import { lines } from '../base/advice.ts';
import { messageOf, RowfanError, textOf } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import { createWakeup } from '../base/wakeup.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { shownName } from '../operate/stored-names.ts';
import type { Pool } from '../source/threads/pool.ts';
import type { EmbeddedStore } from '../store/embedded/store.ts';
import { createBudget } from './budget.ts';
import { deliverStage, forBacklogs } from './delivering.ts';
import { drainIngest, drainOutboxes, type Patience } from './drain.ts';
import { type Reading, readerStage } from './reading.ts';
import { askedRereads } from './rereads.ts';
import { routeStages } from './routing.ts';
import { serveQueues } from './serving.ts';
import { createStages, type Stage } from './stages.ts';

/** On a signal, what is queued gets this long to go out. The rest waits in the store. */
const SHUTDOWN_MS = 5000;
/** `--once` gives up on a target that fails for this long. */
const ONCE_PATIENCE_MS = 10_000;
/** A copy asks for its tables after it is sent a change, and may ask again while they are read. */
const MOST_ROUNDS = 5;

export interface Work {
  config: Config;
  /** The subscriptions to deliver. The outboxes of the others still fill, so that they miss nothing. */
  subscriptions: SubscriptionConfig[];
  /** Why some of them may not be delivered, by name. */
  refused?: ReadonlyMap<string, string>;
}

export interface HostOptions extends Omit<Work, 'config'> {
  once: boolean;
  /** Threads to decode on. */
  pool?: Pool | undefined;
  sqsPort: number | undefined;
  signal: AbortSignal;
  reloads?: {
    /** Is given the function that asks for one. */
    listen(ask: () => void): void;
    read(): Promise<Work>;
  };
}

const briefly = (): Patience => ({ failing: 0, signal: AbortSignal.timeout(SHUTDOWN_MS) });
const namesOf = (things: { name: string }[]) => things.map(({ name }) => name);

export async function runHost(
  config: Config,
  store: EmbeddedStore,
  runtime: Runtime,
  { once, pool, subscriptions, refused, sqsPort, signal, reloads }: HostOptions,
): Promise<void> {
  const { clock, log } = runtime;
  const [readers, routes, delivers] = [createStages(), createStages(), createStages()];
  const news = createWakeup(clock);
  /** The streams that have stopped or ended, with what went wrong. */
  const resting = new Map<string, unknown>();
  let streamNames: string[] = [];
  const isAllAtRest = () => streamNames.every((stream) => resting.has(stream));
  const faults = new Map<string, string>();
  let isEnding = false;
  const shared = { store, runtime, faults, budget: createBudget(), isEnding: () => isEnding };
  const reading: Reading = {
    once,
    pool,
    onRunning: (stream) => resting.delete(stream),
    onRest(stream, error) {
      resting.set(stream, error);
      // At once, so that the reader does not log the stop which the run is about to report.
      if (isAllAtRest()) readers.abort();
      news.notify();
    },
  };
  const sqs = await serveQueues(store, runtime, sqsPort, once);

  /** Gives what is running now. */
  async function start({ config, subscriptions, refused }: Work) {
    const streams = config.streams.filter(({ name }) => subscriptions.some((each) => each.streams.includes(name)));
    const { main, sidings } = await routeStages(config, namesOf(streams), store, runtime);
    const delivered = await forBacklogs(config, subscriptions, store, runtime);
    sqs.serve(subscriptions);
    const wanted = streams.map((stream) => readerStage(config, stream, store, runtime, reading));
    await Promise.all([
      delivers.replace(delivered.map((each) => deliverStage(each, shared, refused?.get(each.name)))),
      replaceUpstream(wanted, [...main, ...sidings]),
    ]);
    return { sidings: namesOf(sidings), subscriptions, streams, readers: wanted };
  }

  /** What was read under the old definitions is routed under them. */
  async function replaceUpstream(wantedReaders: Stage[], wantedRoutes: Stage[]): Promise<void> {
    const stopped = await readers.keepOnly(wantedReaders);
    for (const stream of stopped) resting.delete(stream);
    await drainIngest(store, runtime, stopped, briefly());
    await routes.replace(wantedRoutes);
    streamNames = namesOf(wantedReaders);
    await readers.replace(wantedReaders);
  }

  /** Stops the readers, and gives a sentence for each queue that does not empty. */
  async function drainAll({ sidings, subscriptions }: Awaited<ReturnType<typeof start>>): Promise<string[]> {
    await readers.keepOnly([]);
    const patience = once && !signal.aborted ? { failing: ONCE_PATIENCE_MS, signal } : briefly();
    const unrouted = [
      ...(await drainIngest(store, runtime, streamNames, patience)),
      ...(await drainIngest(store, runtime, sidings, patience)),
    ];
    isEnding = true;
    return [...unrouted, ...(await drainOutboxes(store, runtime, subscriptions, faults, patience))];
  }

  let isAsked = false;
  reloads?.listen(() => {
    isAsked = true;
    news.notify();
  });
  const forget = onAbort(signal, () => news.notify());
  const failures: unknown[] = [];
  try {
    let running = await start({ config, subscriptions, refused });
    while (!signal.aborted && !isAllAtRest()) {
      await news.wait();
      if (!isAsked || !reloads) continue;
      isAsked = false;
      try {
        running = await start(await reloads.read());
        log.info('Reloaded the config. A change to an option or to an environment variable needs a restart.');
      } catch (error) {
        log.error(`The config was not reloaded, and the run goes on as it was. ${messageOf(error)}`);
      }
    }
    let stuck = await drainAll(running);
    for (let round = 1; once && !signal.aborted; round++) {
      const sound = running.streams.filter(({ name }) => resting.get(name) === undefined);
      const asked = await askedRereads(store, clock, sound, running.subscriptions);
      if (asked.size === 0) break;
      if (round === MOST_ROUNDS) {
        for (const each of new Set([...asked.values()].flat()))
          stuck.push(`The copy ${shownName(each)} still has tables to be read again, after ${round} rounds.`);
        break;
      }
      isEnding = false;
      await readers.replace(running.readers.filter(({ name }) => asked.has(name)));
      while (!signal.aborted && !isAllAtRest()) await news.wait();
      stuck = await drainAll(running);
    }
    failures.push(...[...resting.values()].filter((error) => error !== undefined));
    // A target that is slow to open has not said yet whether it can be.
    await routes.keepOnly([]);
    await delivers.keepOnly([]);
    for (const each of running.subscriptions.filter(({ name }) => faults.has(name)))
      stuck.push(`Changes for ${shownName(each)} cannot be delivered. ${faults.get(each.name)}`);
    if (once && !signal.aborted && stuck.length > 0)
      failures.push(new RowfanError(`${stuck.join('\n')}\nThey are kept for the next run.`));
  } finally {
    forget();
    for (const stages of [readers, routes, delivers]) await stages.keepOnly([]);
    await sqs.close();
  }
  if (failures.length > 0) throw failures.length === 1 ? failures[0] : new RowfanError(lines(failures.map(textOf)));
}
