import { messageOf } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { splitKeyChange } from '../formats/key-changes.ts';
import type { Change } from '../model/change.ts';
import type { Handler, Message, Store } from '../store/store.ts';
import { traitsOf } from '../targets/registry.ts';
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

const KEY_CHANGES = { run: async (changes: Change[]) => ({ outputs: changes.map(splitKeyChange) }) };

/** The handler of `outbox/<subscription>`. A call's groups go side by side, and each stops at its first failure. */
export function createDeliver(
  subscription: SubscriptionConfig,
  target: Target,
  store: Store,
  runtime: Runtime,
  transform?: Transform,
  isEnding = () => false,
): Handler {
  const { name } = subscription;
  const { clock } = runtime;
  let sender = createSender(subscription, target, store.blobs, clock);
  if (traitsOf(subscription).splitsKeyChanges) sender = withTransform(sender, KEY_CHANGES, clock);
  if (transform)
    sender = withTransform(sender, transform, clock, target.gathersFor === undefined ? 0 : target.timeout / 2);
  const longestStep = target.timeout + transformTime(subscription);
  const delivery: Delivery = {
    subscription,
    store,
    clock,
    sender,
    gathering:
      target.gathersFor === undefined ? undefined : { time: target.gathersFor, bytes: target.mostBytes, isEnding },
    report: createReport(name, runtime),
    onWake: 'onWake' in target ? target.onWake : undefined,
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
