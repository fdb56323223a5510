import { messageOf } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import type { Handler, Message, Store } from '../store/store.ts';
import type { Target } from '../targets/target.ts';
import { type Transform, transformTime } from '../transform/transform.ts';
import { cursorsOf } from './cursor.ts';
import { deliverGroup } from './group.ts';
import { createReport } from './report.ts';
import { pendingScreen } from './screen.ts';
import { createSender } from './sender.ts';
import { withTransform } from './transforming.ts';
import type { Delivery } from './turn.ts';

/** Time to save the cursor and hand messages back after the last send. */
const WIND_DOWN = 2000;

/** The handler of `outbox/<subscription>`. A call's groups go side by side, and each stops at its first failure. */
export function createDeliver(
  subscription: SubscriptionConfig,
  target: Target,
  store: Store,
  runtime: Runtime,
  transform?: Transform,
): Handler {
  const { name } = subscription;
  const sender = createSender(subscription, target, store.blobs, runtime.clock);
  const longestStep = target.timeout + transformTime(subscription);
  const delivery: Delivery = {
    subscription,
    store,
    clock: runtime.clock,
    sender: transform ? withTransform(sender, transform) : sender,
    report: createReport(name, runtime),
    screen: pendingScreen(subscription, runtime.secrets),
    openCursor: cursorsOf(store.meta, name),
  };

  /** One at a time and no further than an error, so that no message is visible before one that precedes it. */
  async function handBack(messages: Message[], delay: number): Promise<void> {
    try {
      for (const { receipt } of messages) await store.queues.setVisibility(`outbox/${name}`, receipt, delay);
    } catch (error) {
      delivery.report.stuck(messageOf(error)); // They return when their visibility runs out.
    }
  }

  return async (messages, deadline) => {
    const groups = new Map<string, Message[]>();
    for (const message of messages) groups.set(message.group, [...(groups.get(message.group) ?? []), message]);
    const unfinished = await Promise.all(
      [...groups.values()].map(async (group) => {
        const { rest, delay } = await deliverGroup(delivery, group, deadline - longestStep - WIND_DOWN);
        await handBack(rest, delay);
        return rest.map(({ id }) => id);
      }),
    );
    return unfinished.flat();
  };
}
