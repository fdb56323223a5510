// What a job waits for: the live feed, the queues, and the next try.
import type { Text } from '../base/advice.ts';
import { backOff } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { hasReached, type Position } from '../model/position.ts';
import { isConnectionLost } from '../source/errors.ts';
import type { QueueName } from '../store/store.ts';
import { isCopy } from '../targets/registry.ts';
import type { JobOutlet } from './host.ts';
import type { JobContext } from './runner.ts';

/** Jobs wait while the ingest queue holds more messages than this, but not for ever: the backlog may be all live. */
const MOST_BACKLOG = 8;
/** For each group: the ten messages that deliver has in hand, and the next ten. */
const MOST_IN_OUTBOX = 20;
const MOST_YIELD_MS = 1000;
const BACKLOG_POLL = { first: 4, longest: 250 };
const RETRY = { first: 500, longest: 10_000 };
/** Failures in a row, with no progress between them, that end a job. A lost connection never does. */
const MOST_FAILURES = 4;

/** Runs `task` in a turn once the live feed is at `end`, unless it leaves the timeline, time runs out or the job is cancelled. */
export function turnAt<T>(
  { host, live, cancelled, runtime: { clock } }: JobContext,
  { source, timeline, end, within = Infinity }: { source: string; timeline: number; end: Position; within?: number },
  task: (outlet: JobOutlet) => T | Promise<T>,
): Promise<T | undefined> {
  const until = clock.monotonic() + within;
  const isInVain = () => live.place(source).timeline !== timeline || cancelled.aborted || clock.monotonic() > until;
  const isReady = () => isInVain() || hasReached(live.place(source), end);
  return host.turn(async (outlet) => (isInVain() ? undefined : task(outlet)), isReady);
}

/**
 * Waits while there is a backlog that live changes would have to wait behind: in the ingest queue, and in a copy's outbox.
 * A session that runs only for its jobs has no live changes to hurry.
 */
export async function yieldToQueues(context: JobContext): Promise<void> {
  const { host, stream, store, runtime, subscription, untilJobsEnd } = context;
  const { clock } = runtime;
  const limits: [QueueName, number][] = [[`ingest/${stream.name}`, MOST_BACKLOG]];
  if (isCopy(subscription) && !untilJobsEnd)
    limits.push([`outbox/${subscription.name}`, MOST_IN_OUTBOX * subscription.concurrency]);
  const until = clock.monotonic() + MOST_YIELD_MS;
  for (const [queue, most] of limits) {
    for (let looks = 1; !host.signal.aborted && clock.monotonic() < until; looks++) {
      // A queue that cannot be asked cannot be sent to either, and its sender waits that out.
      const backlog = await store.queues.backlog(queue).catch(() => undefined);
      if (!backlog || backlog.messages <= most) break;
      await clock.sleep(backOff(looks, BACKLOG_POLL.first, BACKLOG_POLL.longest), host.signal);
    }
  }
}

export function createRetry(
  { host, job, cancelled, runtime }: JobContext,
  isHopeless: (error: unknown) => boolean,
  reasonOf: (error: unknown) => Text,
) {
  let failures = { count: -1, all: 0, lasting: 0 };

  /** Notes a failure, and waits before the next try. Returns false, at once, if it is time to give up. */
  async function after(error: unknown): Promise<boolean> {
    if (isHopeless(error)) return false;
    host.signal.throwIfAborted();
    const { kind, count, trouble } = job.now();
    if (failures.count !== count) failures = { count, all: 0, lasting: 0 };
    if (!isConnectionLost(error) && ++failures.lasting >= MOST_FAILURES) {
      failures.count = -1;
      return false;
    }
    if (trouble !== messageOf(error)) runtime.log.warn(`The ${kind} will try again: ${messageOf(error)}`);
    job.update({ trouble: messageOf(error) });
    await runtime.clock.sleep(backOff(++failures.all, RETRY.first, RETRY.longest), host.signal);
    return true;
  }

  /** Runs `task` until `isDone`. It ends the job if that is cancelled first, or if trying again cannot help. */
  async function until(
    isDone: () => boolean,
    task: () => Promise<void>,
    beforeGivingUp?: (outlet: JobOutlet) => Promise<void>,
  ): Promise<void> {
    const giveUp = (state: 'cancelled' | 'failed', reason?: Text) =>
      host.turn(async (outlet) => {
        await beforeGivingUp?.(outlet);
        await job.end(state, reason);
      });
    while (!isDone()) {
      if (cancelled.aborted) return giveUp('cancelled');
      try {
        await task();
      } catch (error) {
        if (!cancelled.aborted && !(await after(error))) return giveUp('failed', reasonOf(error));
      }
    }
  }
  return { after, until };
}
