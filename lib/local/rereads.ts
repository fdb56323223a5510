// Between the rounds of `run --once`, when no reader is there to see what the copies ask for.
import type { Clock } from '../base/clock.ts';
import type { StreamConfig, SubscriptionConfig } from '../config/types.ts';
import { readOrders } from '../jobs/orders.ts';
import { createRereads } from '../jobs/rereads.ts';
import { readState } from '../operate/names.ts';
import type { Store } from '../store/store.ts';
import { isCopy } from '../targets/registry.ts';

/** Orders their re-reads, and gives the copies that have asked, by stream. */
export async function askedRereads(
  { meta }: Store,
  clock: Clock,
  streams: StreamConfig[],
  subscriptions: SubscriptionConfig[],
): Promise<Map<string, SubscriptionConfig[]>> {
  const asked = new Map<string, SubscriptionConfig[]>();
  for (const stream of streams) {
    const copies = subscriptions.filter((each) => isCopy(each) && each.streams.includes(stream.name));
    if (copies.length === 0) continue;
    const state = await readState(meta, stream.name);
    const orders = await readOrders(meta, stream.name, () => state);
    const added = await createRereads(meta, stream, copies, clock).order(orders, state.jobs ?? []);
    const asking = copies.filter(({ name }) => added.some(({ subscription }) => subscription === name));
    if (asking.length > 0) asked.set(stream.name, asking);
  }
  return asked;
}
