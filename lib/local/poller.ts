// Does for a queue what Lambda's event source mapping does: receive, call the handler, delete what it finished.
import { backOff } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import { allSettled } from '../base/settled.ts';
import type { Handler, Message, QueueName, Queues, Receiving } from '../store/store.ts';
import type { Budget, Share } from './budget.ts';

const WAIT_MS = 20_000;
/** A message stays invisible this much longer than its handler may run. */
const SPARE_MS = 10_000;

export interface Polling {
  queue: QueueName;
  handler: Handler;
  /** How many calls may run at once. Each has groups of its own. */
  concurrency: number;
  /** The time that one call is given. */
  timeout: number;
  budget?: Budget;
}

/** Resolves after an abort, when the calls under way have ended. */
export async function poll(
  queues: Queues,
  { clock, log }: Runtime,
  polling: Polling,
  signal: AbortSignal,
): Promise<void> {
  const { queue, handler, concurrency, timeout, budget } = polling;
  const visibility = timeout + SPARE_MS;
  // Deliver drops what route repeats, but nothing would drop what a stalled deliver and its successor both sent.
  const hold = queue.startsWith('outbox/');

  async function untilDone(action: () => Promise<void>): Promise<void> {
    for (let failures = 1; ; failures++) {
      try {
        return await action();
      } catch (error) {
        if (failures === 1) log.warn(`Working on the queue ${queue} failed, and is tried again: ${messageOf(error)}`);
        await clock.sleep(backOff(failures, 100, 5000), signal);
        if (signal.aborted) return;
      }
    }
  }

  async function handle(messages: Message[]): Promise<void> {
    let left = messages;
    try {
      const unfinished = new Set(await handler(messages, clock.monotonic() + timeout));
      const receipts = messages.filter(({ id }) => !unfinished.has(id)).map(({ receipt }) => receipt);
      if (receipts.length > 0) await queues.delete(queue, receipts);
      left = messages.filter(({ id }) => unfinished.has(id));
    } finally {
      const receipts = left.map(({ receipt }) => receipt);
      if (hold && receipts.length > 0) await untilDone(async () => queues.letGo?.(queue, receipts, visibility));
    }
  }

  /** Each group's messages are deleted as it ends, so that it can go on while another is still waiting for its target. */
  async function takeTurn(): Promise<void> {
    let share: Share | undefined;
    const admit: Receiving['admit'] =
      budget && (async (least, most) => (share = await budget.take(queue, least, most, signal)).bytes);
    try {
      const messages = await queues.receive(queue, { most: 10, visibility, wait: WAIT_MS, signal, hold, admit });
      const groups = [...new Set(messages.map(({ group }) => group))];
      await allSettled(groups.map((group) => handle(messages.filter((message) => message.group === group))));
    } finally {
      share?.giveBack();
    }
  }

  async function work(): Promise<void> {
    while (!signal.aborted) await untilDone(takeTurn);
  }
  await Promise.all(Array.from({ length: concurrency }, work));
}
