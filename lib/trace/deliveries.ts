// What the store shows of one subscription's delivery, read once for all the changes of a trace.
import type { SubscriptionConfig } from '../config/types.ts';
import { type Cursor, readCursor } from '../deliver/cursor.ts';
import { findDeadLetter, isDeadLetterId, listDeadLetters } from '../deliver/dead-letters.ts';
import { type Discard, readDiscards } from '../deliver/discards.ts';
import { type Pause, readPause } from '../deliver/state.ts';
import { getChanges, heldFolder } from '../deliver/stored-changes.ts';
import type { Change } from '../model/change.ts';
import { idOf } from '../model/event.ts';
import { CURSOR_PREFIX, partitionOf } from '../model/groups.ts';
import { readGroups } from '../route/layout.ts';
import { readWithheld, type Span } from '../route/withheld.ts';
import type { Store } from '../store/store.ts';

const MOST_TRIES = 3;

export interface SetAside {
  id: string;
  /** The dead letter that has it, or else the first that it may wait behind. */
  letter: string | undefined;
  /** Only if it is in that letter. */
  error?: string;
  isRedriven?: boolean;
}

export interface Deliveries {
  pause: Pause;
  /** By group. */
  cursors: Map<string, Cursor>;
  groups: { names: string[]; areCurrent: boolean };
  /** No message was in its stream's queue or its own, before the cursors were read. */
  isDrained: boolean;
  /** By `changeId`. */
  setAside: Map<string, SetAside[]>;
  /** Some held changes moved while they were read. */
  isShifting: boolean;
  discards: Discard[];
  withheld: Map<string, Span[]>;
}

/** The same for an event and its halves and copies, whatever groups it was split over. */
export function changeId({ transaction, table, op, serial, half, ordinal }: Change): string {
  const whole = { ...transaction, id: transaction.id.replace(/\.g\d+$/, '') };
  return idOf({
    transaction: whole,
    table,
    op,
    serial,
    ordinal,
    half: half[0] === 'c' ? half : '',
    statement: undefined,
  });
}

async function readSetAside(store: Store, name: string, cursors: Map<string, Cursor>, wanted: Set<string>) {
  const setAside = new Map<string, SetAside[]>();
  function add(changes: Change[], facts: Omit<SetAside, 'id'>): void {
    for (const change of changes) {
      const key = changeId(change);
      if (wanted.has(key)) setAside.set(key, [...(setAside.get(key) ?? []), { ...facts, id: idOf(change) }]);
    }
  }
  const listed = new Map<string, { finished: number; redriven?: true }>();
  let isShifting = false;
  for (const [group, { holds, released = [] }] of cursors) {
    const entries = [...(holds?.entries ?? []).map((entry) => ({ name: entry, finished: 0 })), ...released];
    const letter = entries.find((entry) => isDeadLetterId(entry.name))?.name;
    for (const entry of entries) {
      if (isDeadLetterId(entry.name)) listed.set(entry.name, entry);
      else {
        const held = await getChanges(store.blobs, heldFolder(name, group) + entry.name);
        isShifting ||= !held;
        add(held?.changes.slice(entry.finished) ?? [], { letter });
      }
    }
  }
  for (const { id } of await listDeadLetters(store, name)) {
    const [letter, entry] = [await findDeadLetter(store, name, id), listed.get(id)];
    // One that no cursor lists is a draft, or of the first release.
    if (letter && (entry || !letter.holdsBack))
      add(letter.changes.slice(entry?.finished), { letter: id, error: letter.error, isRedriven: entry?.redriven });
  }
  return { setAside, isShifting };
}

/** `wanted` has the `changeId` of each change that is traced. */
export async function readDeliveries(
  store: Store,
  subscription: SubscriptionConfig,
  stream: string,
  wanted: Set<string>,
): Promise<Deliveries> {
  const { name } = subscription;
  // In the order in which messages move, so that none slips between two looks.
  const queued =
    (await store.queues.backlog(`ingest/${stream}`)).messages + (await store.queues.backlog(`outbox/${name}`)).messages;
  const [pause, groups] = await Promise.all([readPause(store, name), readGroups(store, subscription, stream)]);
  for (let tries = 1; ; tries++) {
    const items = await store.meta.list(partitionOf(name), CURSOR_PREFIX);
    const cursors = new Map(items.map((item) => [item.name.slice(CURSOR_PREFIX.length), readCursor(item)]));
    const aside = await readSetAside(store, name, cursors, wanted);
    if (aside.isShifting && tries < MOST_TRIES) continue;
    const hasStored = [...cursors.values()].some(({ backlog }) => backlog && backlog.next > backlog.first);
    const discards = await readDiscards(store.meta, name);
    const withheld = await readWithheld(store.meta, name, stream);
    return { pause, groups, cursors, isDrained: queued === 0 && !hasStored, ...aside, discards, withheld };
  }
}
