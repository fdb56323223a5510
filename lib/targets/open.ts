import { UsageError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Settings } from '../formats/format.ts';
import { type FormatConfig, formatOf } from '../formats/registry.ts';
import type { Store } from '../store/store.ts';
import { limitsOf, TARGETS, type TargetConfig, type TargetKind, traitsOf } from './registry.ts';
import type { OpenContext } from './spec.ts';
import type { Target } from './target.ts';

/** Loads the target's code. Fails at once for what no retry would mend, such as a missing secret. */
export async function openTarget<Kind extends TargetKind>(
  subscription: FormatConfig & Settings & { name: string; deliver: TargetConfig<Kind> & TargetConfig },
  store: Store,
  runtime: Runtime,
  host: Pick<OpenContext, 'deployed' | 'stopping'>,
): Promise<Target> {
  const { name, hasShards = false } = subscription;
  const deliver: TargetConfig<Kind> = subscription.deliver;
  const { open } = await TARGETS[deliver.kind].load();
  try {
    const context = {
      subscription: name,
      format: formatOf(subscription),
      traits: traitsOf(subscription),
      hasShards,
      store,
      runtime,
      ...host,
    };
    return { ...limitsOf(deliver), ...(await open(deliver, context)) };
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`Subscription ${name}: ${error.message}`) : error;
  }
}
