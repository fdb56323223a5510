// One subscription's deliveries in a local run. What keeps them from starting concerns no other subscription.
import { randomUUID } from 'node:crypto';
import { messageOf, RowfanError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { createDeliver } from '../deliver/deliver.ts';
import { setFault } from '../operate/faults.ts';
import { digestOf } from '../operate/loaded.ts';
import { readStreams } from '../operate/names.ts';
import { tablesUnderRules } from '../operate/rule-problems.ts';
import { needsHashKey, readHashKey } from '../route/hash-keys.ts';
import { withEarlierNames } from '../rules/earlier-names.ts';
import type { Store } from '../store/store.ts';
import { openTarget } from '../targets/open.ts';
import { missingPackages } from '../targets/packages.ts';
import type { Target } from '../targets/target.ts';
import { compile } from '../transform/compile.ts';
import { openTransform, type Transform, transformTime } from '../transform/transform.ts';
import type { Budget } from './budget.ts';
import { poll } from './poller.ts';
import { CALL_MS, type Stage } from './stages.ts';

const REOPEN_MS = 2000;

/** Their rules also find the rows that were queued before a rename. `status` tells of a history that cannot be read. */
export async function forBacklogs(
  config: Config,
  subscriptions: SubscriptionConfig[],
  store: Store,
  { clock }: Runtime,
): Promise<SubscriptionConfig[]> {
  const tablesFor = tablesUnderRules(store, clock, await readStreams(config, store.meta).catch(() => []));
  return Promise.all(
    subscriptions.map(async (subscription) => {
      const sources = await tablesFor(subscription).catch(() => []);
      return withEarlierNames(
        subscription,
        sources.flatMap(({ tables }) => tables),
      );
    }),
  );
}

/** What all of a run's deliveries share. */
interface Shared {
  store: Store;
  runtime: Runtime;
  /** The reason for each subscription that is not being delivered. Its outbox is left alone, so it loses nothing. */
  faults: Map<string, string>;
  budget: Budget;
  isEnding(this: void): boolean;
}

export function deliverStage(
  subscription: SubscriptionConfig,
  { store, runtime, faults, budget, isEnding }: Shared,
  refusal: string | undefined,
): Stage {
  const { name, concurrency } = subscription;
  const log = runtime.log.child({ subscription: name });

  async function note(fault: string | undefined): Promise<void> {
    if (fault !== undefined) {
      runtime.metrics.record('deliveryFailures', { subscription: name }, 1);
      if (fault === faults.get(name)) return;
      faults.set(name, fault);
      log.error(`Nothing can be delivered, and its changes are kept. ${fault}`);
    } else if (faults.delete(name)) log.info('Delivering again.');
    await setFault(store.meta, name, fault).catch((error: unknown) => log.warn(messageOf(error)));
  }

  async function open(signal: AbortSignal): Promise<{ target: Target; transform?: Transform } | undefined> {
    for (; !signal.aborted; await runtime.clock.sleep(REOPEN_MS, signal)) {
      let transform: Transform | undefined;
      try {
        if (refusal) throw new RowfanError(refusal);
        const missing = missingPackages(subscription.deliver);
        if (missing) throw new RowfanError(missing);
        if (needsHashKey(subscription)) await readHashKey(subscription, runtime.secrets);
        if (subscription.transform)
          transform = await openTransform(subscription, await compile(subscription.transform), runtime);
        const target = await openTarget(subscription, store, runtime, { deployed: false, stopping: signal });
        await note(undefined);
        return { target, transform };
      } catch (error) {
        await transform?.close();
        await note(messageOf(error));
      }
    }
    return undefined;
  }

  async function run(signal: AbortSignal): Promise<void> {
    const opened = await open(signal);
    if (!opened) return;
    const { target, transform } = opened;
    try {
      const handler = createDeliver(subscription, target, store, runtime, transform, isEnding);
      const timeout = target.timeout + transformTime(subscription) + CALL_MS;
      await poll(store.queues, runtime, { queue: `outbox/${name}`, handler, concurrency, timeout, budget }, signal);
    } catch (error) {
      await note(messageOf(error));
    }
    await transform?.close();
    await target.close().catch((error: unknown) => note(messageOf(error)));
  }

  // The config does not show a change to a transform's code, so each reload compiles it anew.
  return { name, definition: [digestOf(subscription), refusal, subscription.transform && randomUUID()], run };
}
