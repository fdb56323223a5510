// An operator's redrives and discards. They are items, since a message would wait behind the very group that they free.
import type { Clock } from '../base/clock.ts';
import { requireFormat } from '../base/errors.ts';
import { CURSOR_PREFIX, partitionOf } from '../model/groups.ts';
import { sequenceOf } from '../model/ids.ts';
import type { Store } from '../store/store.ts';
import { wake } from '../store/wake.ts';
import { dropBlocker } from './blocker.ts';
import { type Released, readCursor } from './cursor.ts';
import { type DeadLetter, deleteDeadLetter, findDeadLetter, readDeadLetter } from './dead-letters.ts';
import { noteDiscard } from './discards.ts';
import { heldKey } from './held.ts';
import { gapsFor } from './losses.ts';
import { heldFolder, putChanges } from './stored-changes.ts';
import type { OpenGroup } from './turn.ts';

const VERSION = 1;

interface Order {
  id: string;
  action: 'redrive' | 'discard';
}

const prefixOf = (group: string) => `order/${group}/`;
const gapsName = ({ id, action }: Order) => `${action}-${id}`;

async function placeOrder(store: Store, subscription: string, group: string, order: Order, clock: Clock) {
  const key = { partition: partitionOf(subscription), name: `${prefixOf(group)}${order.action}/${order.id}` };
  await store.meta.put(key, { version: VERSION, ...order }, undefined);
  await wake(store, subscription, group, `${gapsName(order)}@${clock.now()}`);
}

/** Gives the letter. Deliver removes it once its events are sent, and asking twice sends them once. */
export async function redriveDeadLetter(
  store: Store,
  subscription: string,
  id: string,
  clock: Clock,
): Promise<DeadLetter> {
  const letter = await readDeadLetter(store, subscription, id);
  await placeOrder(store, subscription, letter.group, { id, action: 'redrive' }, clock);
  return letter;
}

/** Its gaps take its place. It also calls off a redrive that has not begun. */
export async function discardDeadLetter(store: Store, subscription: string, id: string, clock: Clock): Promise<void> {
  const letter = await readDeadLetter(store, subscription, id);
  const order = { id, action: 'discard' } as const;
  const key = heldFolder(subscription, letter.group) + gapsName(order);
  await putChanges(store.blobs, key, gapsFor(letter, 'discard', clock.now()));
  await noteDiscard(store.meta, subscription, letter, clock.now());
  await placeOrder(store, subscription, letter.group, order, clock);
  await deleteDeadLetter(store, subscription, id);
}

async function isOvertaken({ store, subscription }: OpenGroup, { changes, streams }: DeadLetter): Promise<boolean> {
  const lasts = new Map(changes.map((change, i) => [`${streams[i]}/${change.transaction.source}`, sequenceOf(change)]));
  const cursors = (await store.meta.list(partitionOf(subscription.name), CURSOR_PREFIX)).map(readCursor);
  return cursors.some(({ live }) => [...lasts].some(([source, last]) => (live[source] ?? '') > last));
}

/** For a letter that has held nothing back, as those of the first release. */
async function entriesOfUnlisted(open: OpenGroup, order: Order, letter: DeadLetter, at: number): Promise<Released[]> {
  const entry: Released = { name: order.id, at, finished: 0, redriven: true };
  if (!(await isOvertaken(open, letter))) return [entry];
  await putChanges(open.store.blobs, heldKey(open, gapsName(order)), gapsFor(letter, 'redrive', at));
  return [entry, { name: gapsName(order), at, finished: 0 }];
}

/** Releases all that the group holds. Doing an order twice does no harm. */
export async function release(open: OpenGroup, orders: Order[]): Promise<void> {
  const { subscription, store, cursor, clock } = open;
  const at = clock.now();
  const held = (cursor.holds?.entries ?? []).map((name): Released => ({ name, at, finished: 0 }));
  const released = [...held, ...structuredClone(cursor.released ?? [])];
  const unlisted: Released[] = [];
  /** Letters whose cursor was never saved. The group kept their events, so sending these would bring back old rows. */
  const drafts: string[] = [];
  for (const order of orders) {
    const place = released.findIndex(({ name }) => name === order.id);
    const gaps = { name: gapsName(order), at, finished: 0 };
    if (order.action === 'redrive') {
      const letter = place < 0 ? await findDeadLetter(store, subscription.name, order.id) : undefined;
      if (place >= 0) released[place]!.redriven = true;
      else if (letter?.holdsBack) drafts.push(letter.id);
      else if (letter) unlisted.push(...(await entriesOfUnlisted(open, order, letter, at)));
    } else if (place >= 0) released[place] = gaps;
    else if (!released.some(({ name }) => name === gaps.name) && (await store.blobs.get(heldKey(open, gaps.name))))
      unlisted.push(gaps);
  }
  // Last, behind any that an earlier order released. What they pass on the way is covered by their gaps.
  released.push(...unlisted);
  cursor.released = released.length > 0 ? released : undefined;
  cursor.holds = undefined;
  cursor.failure = undefined;
  // No later letter may have a draft's id.
  if (drafts.length > 0) cursor.letters++;
  await open.save();
  for (const id of drafts) await deleteDeadLetter(store, subscription.name, id);
  await dropBlocker(open);
}

export async function takeOrders(open: OpenGroup): Promise<void> {
  const { meta } = open.store;
  const items = await meta.list(partitionOf(open.subscription.name), prefixOf(open.group));
  if (items.length === 0) return;
  const orders = items.map(({ name, partition, value }) => {
    const { version, ...order } = value as Order & { version: number };
    requireFormat(`The item ${name} of ${partition}`, version, VERSION);
    return order;
  });
  await release(open, orders);
  for (const { partition, name } of items) await meta.delete({ partition, name });
}
