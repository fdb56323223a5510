// A broken file with no last good definition, as at the first run after an upgrade, leaves nothing to route by. The
// streams go on, so its subscriptions are sent a replay of that time when they are back. A copy is backfilled.

import { MINUTE } from '../base/durations.ts';
import { requireFormat } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config } from '../config/types.ts';
import { isPlaced } from '../model/cursor.ts';
import { partitionOf } from '../model/groups.ts';
import { ownValue } from '../model/stream-state.ts';
import { orderBackfill, orderReplay } from '../operate/jobs.ts';
import { readStreams } from '../operate/names.ts';
import type { Store } from '../store/store.ts';
import { isCopy } from '../targets/registry.ts';

const VERSION = 1;

const keyOf = (subscription: string) => ({ partition: partitionOf(subscription), name: 'missed' });

/** Call it before anything is routed without them. */
export async function noteMissing(subscriptions: string[], config: Config, store: Store, now: number): Promise<void> {
  if (subscriptions.length === 0) return;
  const from: Record<string, number> = {};
  for (const { name, state } of await readStreams(config, store.meta)) {
    const { oldestSentAt = Infinity } = await store.queues.backlog(`ingest/${name}`);
    const times = Object.values(state.cursors).flatMap((cursor) => (isPlaced(cursor) ? cursor.time : []));
    // An idle server's last commit may be older than its binlogs.
    const oldest = Object.values(state.status.sources).map(({ purged, oldestBinlog = 0 }) =>
      purged ? oldestBinlog + 1000 : 0,
    );
    from[name] = Math.max(Math.min(now, oldestSentAt - MINUTE, ...times), ...oldest);
  }
  for (const name of subscriptions) await store.meta.put(keyOf(name), { version: VERSION, from }, undefined);
}

export async function replayMissed(config: Config, store: Store, { clock, log }: Runtime): Promise<void> {
  for (const subscription of config.subscriptions) {
    const item = await store.meta.get(keyOf(subscription.name));
    if (!item) continue;
    const { version, from } = item.value as { version: number; from: Record<string, number> };
    requireFormat(`The item ${item.name} of ${item.partition}`, version, VERSION);
    for (const stream of subscription.streams) {
      const time = ownValue(from, stream);
      if (time === undefined) continue;
      const inStream = { ...subscription, streams: [stream] };
      if (isCopy(subscription)) await orderBackfill(store, inStream, clock.now());
      else await orderReplay(store, inStream, { from: time }, clock.now());
    }
    await store.meta.delete(item);
    const job = isCopy(subscription) ? 'backfill' : 'replay';
    log.child({ subscription: subscription.name }).info(`A ${job} sends what it missed while its file was broken.`);
  }
}
