// Orders a backfill of what a copy says is stale, once for each mark, and of all its tables when its rules have changed.
import { hash } from 'node:crypto';
import type { Clock } from '../base/clock.ts';
import { requireFormat } from '../base/errors.ts';
import type { StreamConfig, SubscriptionConfig } from '../config/types.ts';
import { type CopyItem, copyKey, readCopyValue, type Stale } from '../model/copy.ts';
import { type BackfillOrder, JOB_FORMAT, JOB_PREFIX, type Job, type JobOrder } from '../model/job.ts';
import { streamPartition } from '../model/stream-state.ts';
import type { Meta } from '../store/store.ts';
import { isCopy } from '../targets/registry.ts';

/** A job's order is part of the stream's item. The next re-read takes the rest, but for those that share a mark. */
const MOST_ORIGINS = 100;
/** A table that keeps going stale is read for a fifth of the time at most. */
const REST = 4;

export const coveredKey = (stream: string, subscription: string) => ({
  partition: streamPartition(stream),
  name: `reread/${subscription}`,
});

/** The highest mark, and the latest rules, for which the stream has ordered a re-read. */
export async function readCovered(meta: Meta, stream: string, subscription: string) {
  const item = await meta.get(coveredKey(stream, subscription));
  const value = item?.value ?? { version: JOB_FORMAT, mark: 0 };
  const { version, mark, rules } = value as { version: number; mark: number; rules?: string };
  requireFormat(`The re-reads of ${subscription}`, version, JOB_FORMAT);
  return { mark, rules, revision: item?.revision };
}

export const isOfStream = ({ name, sources }: StreamConfig, { stream = name, source }: Stale): boolean =>
  stream === name && (source === undefined || sources.some((each) => each.name === source));

/** `stale` is sorted by mark. */
function orderFor(subscription: string, stale: Stale[], now: number): BackfillOrder {
  const { mark } = stale.slice(0, MOST_ORIGINS).at(-1)!;
  const taken = stale.filter((each) => each.mark <= mark);
  const origins = taken.map(({ source, table }) => ({ source, table }));
  return {
    version: JOB_FORMAT,
    id: `backfill-${mark}-${hash('sha256', subscription).slice(0, 6)}`,
    kind: 'backfill',
    subscription,
    submittedAt: now,
    reread: { mark, reason: taken[0]!.reason, origins },
  };
}

const markOf = (order: JobOrder) => (order.kind === 'backfill' && order.reread?.mark) || 0;

/** Stands for all that decides what a table's rows look like in the copy. */
const digestOfRules = ({ where, columns, sensitive, rename, jsonColumns }: SubscriptionConfig, stream: string) =>
  hash('sha256', JSON.stringify([where, columns, sensitive[stream], rename, jsonColumns])).slice(0, 12);

function watchCopy(meta: Meta, stream: StreamConfig, config: SubscriptionConfig, clock: Clock) {
  const [subscription, rules] = [config.name, digestOfRules(config, stream.name)];
  const key = coveredKey(stream.name, subscription);
  let covered: number | undefined;
  /** When the latest re-read was last seen not to have begun. One that an earlier session began counts from now. */
  let waitedUntil = clock.now();

  async function cover(mark: number): Promise<void> {
    while (covered === undefined || covered < mark) {
      const { mark: saved, revision } = await readCovered(meta, stream.name, subscription);
      if (saved >= mark || (await meta.put(key, { version: JOB_FORMAT, mark, rules }, revision)))
        covered = Math.max(saved, mark);
    }
  }

  const put = (order: JobOrder) =>
    meta.put({ partition: streamPartition(stream.name), name: JOB_PREFIX + order.id }, order, undefined);

  /** The copy would notice new rules only at a table's next change, and a quiet one would keep what they hide. */
  async function followRules(): Promise<JobOrder | undefined> {
    const saved = await readCovered(meta, stream.name, subscription);
    if (saved.rules === rules) return undefined;
    const all = { mark: Math.max(1, saved.mark), reason: 'Its rules have changed.' };
    const id = `backfill-${hash('sha256', `${subscription} ${saved.revision} ${rules}`).slice(0, 16)}`;
    const order = saved.rules === undefined ? undefined : { ...orderFor(subscription, [all], clock.now()), id };
    if (order) await put(order);
    await meta.put(key, { version: JOB_FORMAT, mark: saved.mark, rules }, saved.revision);
    return order;
  }

  return async (allOrders: JobOrder[], allJobs: Job[]): Promise<JobOrder | undefined> => {
    const first = covered === undefined && (await followRules());
    if (first) return first;
    const isOwn = (order: JobOrder) => order.subscription === subscription && markOf(order) > 0;
    const [orders, jobs] = [allOrders.filter(isOwn), allJobs.filter(isOwn)];
    // A crash may have come between an order and its note.
    await cover(Math.max(0, ...orders.map(markOf), ...jobs.map(markOf)));
    if (orders.some(({ id }) => !jobs.some((job) => job.id === id))) return void (waitedUntil = clock.now());
    if (jobs.some(({ ended }) => !ended)) return undefined;
    const endedAt = jobs.at(-1)?.ended!.at ?? 0;
    if (endedAt > waitedUntil && clock.now() < endedAt + REST * (endedAt - waitedUntil)) return undefined;

    const { stale = [] } = readCopyValue<CopyItem>(await meta.get(copyKey(subscription))) ?? {};
    const due = stale
      .filter((each) => each.mark > covered! && isOfStream(stream, each))
      .sort((a, b) => a.mark - b.mark);
    if (due.length === 0) return undefined;
    const order = orderFor(subscription, due, (waitedUntil = clock.now()));
    await put(order);
    await cover(markOf(order));
    return order;
  };
}

export function createRereads(meta: Meta, stream: StreamConfig, subscriptions: SubscriptionConfig[], clock: Clock) {
  const copies = subscriptions.filter(isCopy).map((copy) => watchCopy(meta, stream, copy, clock));
  return {
    /** Is given the stream's orders and jobs as they stand, and gives the orders that it has added. */
    order: async (orders: JobOrder[], jobs: Job[]): Promise<JobOrder[]> =>
      (await Promise.all(copies.map((look) => look(orders, jobs)))).filter((order) => order !== undefined),
  };
}
