// Deliver with a real target, fed by hand. Its waits between attempts are skipped.
import { onTestFinished } from 'vitest';
import { systemClock } from '../../lib/base/clock.ts';
import { createDeliver } from '../../lib/deliver/deliver.ts';
import type { Change } from '../../lib/model/change.ts';
import { packFor } from '../../lib/store/packing.ts';
import { openTarget } from '../../lib/targets/open.ts';
import { compile } from '../../lib/transform/compile.ts';
import { openTransform } from '../../lib/transform/transform.ts';
import { type Files, load, STREAMS } from '../config/support.ts';
import { batchBytes } from '../support/changes.ts';
import { memoryStore } from '../support/memory-store.ts';
import { testRuntime } from '../support/runtime.ts';

const OUTBOX = 'outbox/team';
const MOST_ROUNDS = 3000;

interface Surroundings {
  env?: Record<string, string>;
  files?: Files;
  streams?: string;
  /** Takes the sends to the team's own queue. */
  store?: { queues?: { send } };
}

export async function delivering(settings: object, { env, files, streams = STREAMS, store: far }: Surroundings = {}) {
  let skipped = 0;
  const clock = {
    ...systemClock,
    now: () => systemClock.now() + skipped,
    monotonic: () => systemClock.monotonic() + skipped,
  };
  const runtime = testRuntime({ env, clock });
  const store = memoryStore(clock);
  const text = `${streams}subscriptions: ${JSON.stringify({ team: settings })}`;
  const [subscription] = load({ 'rowfan.yaml': text, ...files }).subscriptions;

  async function start() {
    // A webhook checks the time in a signature.
    const ofTarget = { ...runtime, clock: { ...clock, now: () => Date.now() } };
    const target = await openTarget(subscription, { ...store, ...far }, ofTarget, { deployed: false });
    const transform =
      subscription.transform && (await openTransform(subscription, await compile(subscription.transform), runtime));
    onTestFinished(() => Promise.all([target.close(), transform?.close()]).then(() => {}));
    return createDeliver(subscription, target, store, runtime, transform);
  }
  let handler = await start();
  let count = 0;

  /** One call of the handler, `after` milliseconds. Gives whether messages are left. */
  async function round(after = 120_000): Promise<boolean> {
    skipped += after;
    const messages = await store.queues.receive(OUTBOX, { most: 10, visibility: 100_000, wait: 0 });
    const left = messages.length > 0 ? await handler(messages, clock.monotonic() + 600_000) : [];
    const finished = messages.filter(({ id }) => !left.includes(id)).map(({ receipt }) => receipt);
    await store.queues.delete(OUTBOX, finished);
    return (await store.queues.backlog(OUTBOX)).messages > 0;
  }

  async function enqueueFrom(stream: string, ...transactions: Change[][]) {
    const message = await packFor(store, OUTBOX, batchBytes(stream, ...transactions), 'all', String(count++));
    await store.queues.send(OUTBOX, [message]);
  }

  return {
    subscription,
    store,
    runtime,
    round,
    restart: async () => void (handler = await start()),
    /** As one message. */
    enqueue: (...transactions: Change[][]) => enqueueFrom('shop', ...transactions),
    enqueueFrom,
    async drain(this: void) {
      for (let rounds = 0; await round(); rounds++)
        if (rounds > MOST_ROUNDS) throw new Error(`The outbox does not drain.\n${runtime.logged.slice(-3).join('\n')}`);
    },
  };
}
