// Takes what the router made of a sample on through the transforms, for `explain` and `test`.
import { messageOf, RowfanError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import { plural } from '../base/text.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { type Change, hasRow } from '../model/change.ts';
import type { Explanation } from '../route/explain.ts';
import { compile } from '../transform/compile.ts';
import { openTransform, type Transform } from '../transform/transform.ts';

export interface Outcome extends Omit<Explanation, 'verdict'> {
  verdict: Explanation['verdict'] | 'failed';
}

async function transformAll(transform: Transform, changes: Change[]): Promise<Change[]> {
  if (changes.length === 0) return [];
  const { outputs, failure } = await transform.run(changes);
  if (failure) throw failure;
  return [...outputs.flat(), ...(await transformAll(transform, changes.slice(outputs.length)))];
}

const rowsIn = (groups: Change[][]) => groups.flat().filter(({ op }) => hasRow(op)).length;

/** A transform is started when a sample first reaches it. */
export function startTrial(runtime: Pick<Runtime, 'secrets' | 'log'>) {
  const started = new Map<string, Promise<Transform>>();

  function transformOf(subscription: SubscriptionConfig): Promise<Transform> {
    const open = async () => openTransform(subscription, await compile(subscription.transform!), runtime);
    if (!started.has(subscription.name)) started.set(subscription.name, open());
    return started.get(subscription.name)!;
  }

  return {
    outcomeOf: async (explanation: Explanation): Promise<Outcome> => {
      const { subscription } = explanation;
      if (!subscription.transform || rowsIn(explanation.sent) === 0) return explanation;
      const { module } = subscription.transform;
      try {
        const transform = await transformOf(subscription);
        const sent: Change[][] = [];
        for (const changes of explanation.sent) sent.push(await transformAll(transform, changes));
        if (rowsIn(sent) === 0)
          return { ...explanation, verdict: 'skipped', rule: 'transform', reason: `${module} drops it`, sent };
        return { ...explanation, notes: [`transform: ${module} gives ${plural(rowsIn(sent), 'event')}`], sent };
      } catch (error) {
        if (!(error instanceof RowfanError)) throw error;
        return { ...explanation, verdict: 'failed', rule: 'transform', reason: messageOf(error), sent: [] };
      }
    },
    close: () => Promise.allSettled([...started.values()].map(async (opening) => (await opening).close())),
  };
}
