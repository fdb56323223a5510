// Waits for queues to empty, without waiting for ever on a consumer that is down.
import type { MetricLabels, MetricName } from '../base/metrics.ts';
import type { Runtime } from '../base/runtime.ts';
import { plural } from '../base/text.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { readPause, readSubscriptionState } from '../deliver/state.ts';
import { shownName } from '../operate/stored-names.ts';
import type { QueueName, Store } from '../store/store.ts';

/** Among many queues, each is looked at less often. */
const pollTime = (queues: number) => Math.max(10, queues);

export interface Patience {
  /** How long a stage may go on failing without progress. */
  failing: number;
  /** Ends the wait, whatever is left. */
  signal: AbortSignal;
}

/** Returns how many messages are left. */
async function drain(
  store: Store,
  { clock, metrics }: Runtime,
  {
    queue,
    labels,
    isHeld,
    among = 1,
  }: { queue: QueueName; labels: MetricLabels; isHeld?: () => Promise<boolean>; among?: number },
  patience: Patience,
): Promise<number> {
  const total = (names: MetricName[]) =>
    names.flatMap((name) => metrics.valuesOf(name, labels)).reduce((sum, value) => sum + value, 0);

  let mark = { progress: -1, failures: 0, failingSince: Infinity };
  for (; ; await clock.sleep(pollTime(among))) {
    const { messages, oldestSentAt = 0 } = await store.queues.backlog(queue);
    if (messages === 0 || patience.signal.aborted || (await isHeld?.())) return messages;
    const progress = oldestSentAt + total(['eventsDelivered', 'deadLetters']);
    const failures = total(['routeFailures', 'deliveryFailures']);
    // Failures from before the wait count too: their back-off may be long.
    if (progress !== mark.progress)
      mark = { progress, failures: mark.progress < 0 ? 0 : failures, failingSince: Infinity };
    else if (failures > mark.failures) mark.failingSince = Math.min(mark.failingSince, clock.monotonic());
    if (clock.monotonic() - mark.failingSince >= patience.failing) return messages;
  }
}

/** Returns a sentence for each queue that is stuck. */
export async function drainIngest(store: Store, runtime: Runtime, streams: string[], patience: Patience) {
  const unrouted = await Promise.all(
    streams.map(async (stream) => {
      const left = await drain(store, runtime, { queue: `ingest/${stream}`, labels: { stream } }, patience);
      return left === 0 ? [] : `Stream ${stream} has ${plural(left, 'message')} that could not be routed.`;
    }),
  );
  return unrouted.flat();
}

/** Likewise. It neither waits for a subscription with a fault nor speaks of it. */
export async function drainOutboxes(
  store: Store,
  runtime: Runtime,
  subscriptions: SubscriptionConfig[],
  faults: ReadonlyMap<string, string>,
  patience: Patience,
): Promise<string[]> {
  const undelivered = await Promise.all(
    subscriptions.map(async (each) => {
      const subscription = each.name;
      const isHeld = async () => faults.has(subscription) || (await readPause(store, subscription)).paused;
      const queue = `outbox/${subscription}` as const;
      const left = await drain(
        store,
        runtime,
        { queue, labels: { subscription }, isHeld, among: subscriptions.length },
        patience,
      );
      if (left === 0 || faults.has(subscription)) return [];
      const { paused, pauseReason, groups } = await readSubscriptionState(store, subscription);
      if (paused && !pauseReason) {
        runtime.log.child({ subscription }).info(`Paused, with ${plural(left, 'message')} waiting.`);
        return [];
      }
      const why = pauseReason ?? groups.find(({ failing }) => failing)?.failing?.error ?? '';
      return `Subscription ${shownName(each)} has ${plural(left, 'message')} that could not be delivered. ${why}`.trim();
    }),
  );
  return undelivered.flat();
}
