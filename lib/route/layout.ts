// What route remembers of a subscription's groups on one stream, so that rows which change group do not cross.
import { RowfanError, requireFormat } from '../base/errors.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import type { Batch } from '../model/batch.ts';
import { CURSOR_PREFIX, type Fence, LAST_FENCE, markOf, partitionOf, signalBody } from '../model/groups.ts';
import { sequenceOf } from '../model/ids.ts';
import type { Store } from '../store/store.ts';
import { generationOf } from './groups.ts';
import { EVERYWHERE, type Spreads } from './spreads.ts';

const VERSION = 1;
/** These keep the item within its limit. Past one, a fence makes it safe to forget. */
const MOST_TABLES = 10_000;
const MOST_DELETED = 1000;
/** The first release's groups, which only a subscription's first layout shares. */
const FIRST_GROUP = /^(all|[\da-f]{8})-\d+$/;

interface Layout {
  version: number;
  /** The mark of all in the config that decides a row's group. */
  settings: string;
  /** Counts their changes, so that earlier settings come back with new groups. */
  epoch: number;
  /** Starts the name of each group. */
  prefix: string;
  concurrency: number;
  /** Earlier groups, which may not have been sent their last fence yet. */
  leaving?: string[];
  /** Earlier groups, whose cursors these have yet to take over. */
  earlier?: string[];
  fences: number;
  /** How each real table's last change was spread. */
  spreads: Record<string, string>;
  /** By the mark of a key that may come back in another group: its table's mark, and its last group. */
  deleted: Record<string, [string, number]>;
}

export interface OpenLayout {
  readonly prefix: string;
  /** Sends each group a fence, for the tables with these marks or for all. */
  fence(tables: string[] | undefined): Promise<void>;
  /** Call it last. A retry of the batch then has fences at the same places. */
  save(): Promise<void>;
}

const groupsOf = ({ prefix, concurrency }: Pick<Layout, 'prefix' | 'concurrency'>) =>
  Array.from({ length: concurrency }, (_, group) => `${prefix}-${group}`);

/** Two streams' messages reach each group in another order, so groups that they shared could wait for each other for ever. */
const needsOwnGroups = ({ concurrency, streams }: SubscriptionConfig) => concurrency > 1 && streams.length > 1;

function layoutFor(subscription: SubscriptionConfig, stream: string, epoch: number): Layout {
  const { concurrency, partitionBy, rename, columns, sensitive, jsonColumns } = subscription;
  const isOwn = needsOwnGroups(subscription);
  const rules = concurrency > 1 && [partitionBy, isOwn, rename, columns, sensitive[stream], jsonColumns];
  const prefix = generationOf(subscription) + (epoch > 0 ? `.${epoch}` : '') + (isOwn ? `.${markOf(stream)}` : '');
  const settings = markOf(JSON.stringify([concurrency, rules]));
  return { version: VERSION, settings, epoch, prefix, concurrency, fences: 0, spreads: {}, deleted: {} };
}

/** The groups that route last sent to, and whether the subscription's settings still give those. */
export async function readGroups({ meta }: Store, subscription: SubscriptionConfig, stream: string) {
  const item = await meta.get({ partition: partitionOf(subscription.name), name: `groups/${stream}` });
  const first = layoutFor(subscription, stream, 0);
  const layout = (item?.value as Layout | undefined) ?? first;
  requireFormat(`The groups of ${subscription.name}`, layout.version, VERSION);
  return { names: groupsOf(layout), areCurrent: layout.settings === first.settings };
}

/** Changes with whatever decides a row's group. */
export const groupsMark = (subscription: SubscriptionConfig, stream: string): string =>
  layoutFor(subscription, stream, 0).settings;

async function firstLayout({ meta }: Store, subscription: SubscriptionConfig, stream: string): Promise<Layout> {
  const layout = layoutFor(subscription, stream, 0);
  const cursors = await meta.list(partitionOf(subscription.name), CURSOR_PREFIX);
  const earlier = new Set([
    ...cursors.map(({ name }) => name.slice(CURSOR_PREFIX.length)).filter((group) => FIRST_GROUP.test(group)),
    ...groupsOf({ ...layout, prefix: generationOf(subscription) }),
  ]);
  for (const group of groupsOf(layout)) earlier.delete(group);
  return earlier.size > 0 ? { ...layout, leaving: [...earlier] } : layout;
}

/** Takes in a batch, and gives the tables that need a fence before it, or 'all'. */
function absorb(layout: Layout, { tables, inserted, deleted }: Spreads): Set<string> | 'all' {
  const fenced = new Set<string>();
  for (const [id, { table, first }] of tables) {
    const before = layout.spreads[id];
    if (before === undefined ? first.startsWith(EVERYWHERE) : before !== first) fenced.add(table);
  }
  for (const [key, group] of inserted) {
    const left = layout.deleted[key];
    if (left && left[1] !== group) fenced.add(left[0]);
  }
  if (Object.keys(layout.deleted).length > MOST_DELETED) {
    for (const [table] of Object.values(layout.deleted)) fenced.add(table);
    layout.deleted = {};
  }
  const isFull = tables.size > 0 && Object.keys(layout.spreads).length > MOST_TABLES;
  if (isFull) layout.spreads = {};
  for (const [id, { last }] of tables) layout.spreads[id] = last;
  for (const [key, left] of deleted) {
    if (left) layout.deleted[key] = [left.table, left.group];
    else delete layout.deleted[key];
  }
  return isFull ? 'all' : fenced;
}

/** Of live changes, and as late as either half of one. */
function lastSequences({ stream, parts }: Batch): Record<string, string> {
  const lasts = parts.flatMap(({ transaction, changes }) => (transaction.job ? [] : changes.slice(-1)));
  return Object.fromEntries(
    lasts.map((last) => [`${stream}/${last.transaction.source}`, sequenceOf({ ...last, half: 'b' })]),
  );
}

/** Sends the fences that must precede a batch which was spread as `spreads` says. */
export async function openLayout(
  store: Store,
  subscription: SubscriptionConfig,
  batch: Batch,
  spreads: Spreads,
  isRetry: boolean,
): Promise<OpenLayout> {
  const { stream } = batch;
  const key = { partition: partitionOf(subscription.name), name: `groups/${stream}` };
  const item = await store.meta.get(key);
  let revision = item?.revision;
  let saved = JSON.stringify(item?.value);
  let layout = item ? (JSON.parse(saved) as Layout) : await firstLayout(store, subscription, stream);
  requireFormat(`The item ${key.name} of ${key.partition}`, layout.version, VERSION);

  async function save(value = layout): Promise<void> {
    const text = JSON.stringify(value);
    if (text === saved) return;
    revision = await store.meta.put(key, JSON.parse(text), revision);
    if (!revision) throw new RowfanError(`Another call has routed for ${subscription.name} at the same time.`);
    saved = text;
  }

  function send(groups: string[], fence: Fence): Promise<void> {
    const body = signalBody({ fence });
    const identity = `fence-${markOf(stream)}-${markOf(body.toString())}-${fence.number}`;
    const messages = groups.map((group) => ({ body, group, deduplicationId: `${identity}-${group}` }));
    return store.queues.send(`outbox/${subscription.name}`, messages);
  }

  /** Saved first, so that groups which have had their last fence are never used again. */
  async function handOver(): Promise<void> {
    const { leaving } = layout;
    if (!leaving) return;
    await save();
    const fence = { stream, number: LAST_FENCE, groups: leaving };
    await send(leaving, fence);
    await send(groupsOf(layout), fence);
    layout.earlier = [...(layout.earlier ?? []), ...leaving];
    layout.leaving = undefined;
  }

  async function fence(tables: string[] | undefined): Promise<void> {
    const groups = groupsOf(layout);
    // A number that a stalled call had used too would let groups pass. The rest is not saved until the batch is sent.
    await save({ ...(JSON.parse(saved) as Layout), fences: ++layout.fences });
    await send(groups, { stream, number: layout.fences, groups, tables });
  }

  await handOver();
  const next = layoutFor(subscription, stream, layout.epoch + 1);
  if (next.settings !== layout.settings) {
    layout = { ...next, leaving: groupsOf(layout), earlier: layout.earlier };
    await handOver();
  }
  // New groups would take an old batch, which a reader that has been replaced sent late, for news.
  if (layout.earlier) {
    const inherits = isRetry ? lastSequences(batch) : 'all';
    await send(groupsOf(layout), { stream, number: LAST_FENCE, groups: layout.earlier, inherits });
    if (!isRetry) layout.earlier = undefined;
  }
  // Saved before any group has a batch, so that a retry under other settings finds these groups.
  if (!revision) await save();
  const fenced = absorb(layout, spreads);
  if (fenced === 'all') await fence(undefined);
  else if (fenced.size > 0) await fence([...fenced]);
  return { prefix: layout.prefix, fence, save };
}
