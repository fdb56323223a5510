// A subscription's state, as an operator reads and changes it through the store.
import { requireFormat } from '../base/errors.ts';
import { CURSOR_PREFIX, partitionOf } from '../model/groups.ts';
import type { Item, Store } from '../store/store.ts';
import { type Blocker, readCursor, type Trouble } from './cursor.ts';
import type { Progress } from './progress.ts';

const VERSION = 1;

export interface Pause {
  paused: boolean;
  /** Why rowfan paused the subscription by itself. */
  reason?: string;
  /** Counts the resumes, since each starts `retry.for` again. */
  resumes: number;
}

export interface GroupState extends Progress {
  group: string;
  /** How many changes it has delivered or set aside. */
  finished: number;
  /** Of the last live event that the target accepted. */
  commitTime?: string;
  failing?: Trouble;
  blockedBy?: Blocker;
  /** It fails, and the event that blocks it has yet to be found. */
  isSplitting?: boolean;
  /** Another group, which has earlier changes to deliver first. */
  waitsFor?: string;
  /** How many rows wait behind dead letters. A whole table counts as one. */
  heldRows: number;
  /** How many messages have moved from the outbox to blobs. */
  storedMessages: number;
}

export interface SubscriptionState {
  paused: boolean;
  pauseReason?: string;
  /** Includes the groups of an earlier `concurrency` or `partitionBy`. */
  groups: GroupState[];
}

const pauseKey = (subscription: string) => ({ partition: partitionOf(subscription), name: 'pause' });

function pauseOf(item: Item | undefined): Pause {
  if (!item) return { paused: false, resumes: 0 };
  const { version, ...pause } = item.value as Pause & { version: number };
  requireFormat(`The item ${item.name} of ${item.partition}`, version, VERSION);
  return pause;
}

export const readPause = async (store: Store, subscription: string): Promise<Pause> =>
  pauseOf(await store.meta.get(pauseKey(subscription)));

/** Gives false if the subscription was in that state already. */
export async function setPaused(
  store: Store,
  subscription: string,
  paused: boolean,
  reason?: string,
): Promise<boolean> {
  const key = pauseKey(subscription);
  for (;;) {
    const item = await store.meta.get(key);
    const before = pauseOf(item);
    if (before.paused === paused) return false;
    const value = { version: VERSION, paused, resumes: before.resumes + (paused ? 0 : 1), ...(reason && { reason }) };
    if ((await store.meta.put(key, value, item?.revision)) !== undefined) return true;
  }
}

export async function readSubscriptionState(store: Store, subscription: string): Promise<SubscriptionState> {
  const [{ paused, reason }, items] = await Promise.all([
    readPause(store, subscription),
    store.meta.list(partitionOf(subscription), CURSOR_PREFIX),
  ]);
  const groups = items.map((item): GroupState => {
    const { live, jobs, finished, commitTime, failure, stuck, waitsFor, holds, backlog } = readCursor(item);
    const failing = stuck && stuck.lastAt >= (failure?.lastAt ?? 0) ? stuck : failure;
    return {
      group: item.name.slice(CURSOR_PREFIX.length),
      live,
      jobs,
      finished,
      commitTime,
      failing,
      blockedBy: failure?.blocker,
      isSplitting: !failure?.blocker && failure?.willSplit,
      waitsFor,
      heldRows: holds?.rows ?? 0,
      storedMessages: backlog && backlog.gathered === undefined ? backlog.next - backlog.first : 0,
    };
  });
  return { paused, pauseReason: reason, groups };
}
