// Whether a subscription's groups have passed a change, and which events came of it.
import type { Cursor } from '../deliver/cursor.ts';
import { markOf } from '../model/groups.ts';
import { listHalf, timelineOf } from '../model/ids.ts';
import { type Case, idsOf, type Outcome, timeOf, waiting, without } from './case.ts';
import type { Read } from './readings.ts';

/** Whether each of its events has been passed, in the feed whose sequences `passedIn` gives. */
export function hasPassed(
  facts: Case,
  read: Read,
  knowsGroups: boolean,
  passedIn: (cursor: Cursor) => string | undefined,
): boolean {
  const { deliveries, routing, change } = facts;
  const { cursors, groups, isDrained } = deliveries;
  const lastOf = (group: string) => (cursors.has(group) && passedIn(cursors.get(group)!)) || '';
  return routing.events.every((event) => {
    const sequence = read.sequence + event.sequence.slice(change.transaction.sequence.length);
    // New groups send nothing before the old ones have finished.
    const own = groups.areCurrent && !routing.lacksHashKey ? [groups.names[event.group]!] : groups.names;
    if (own.every((group) => lastOf(group) >= sequence)) return true;
    if ((knowsGroups && read.elsewhereAt === undefined) || !isDrained || read.isAhead) return false;
    const least = read.elsewhereAt === undefined ? sequence.slice(0, read.sequence.length + 10) : timelineOf(read);
    return [...cursors.keys()].some((group) => lastOf(group) >= least);
  });
}

/** What a transform made of it is noted beside the cursor, for a while. */
export function delivered(facts: Case, how: string): Outcome {
  const { deliveries, routing } = facts;
  if (deliveries.isShifting) return waiting(facts, 'It may be among the held changes, which are being sent just now.');
  const notes = [...deliveries.cursors.values()].flatMap(({ reshaped }) => reshaped ?? []);
  const counts = idsOf(facts).map(
    (id) => notes.flatMap(({ latest }) => latest).findLast(([mark]) => mark === markOf(id))?.[1],
  );
  const ids = routing.events.flatMap(({ id, ids: whole }, at) =>
    counts[at] === undefined ? whole : Array.from({ length: counts[at] }, (_, index) => id + listHalf('', index)),
  );
  if (ids.length === 0) return without('skipped', 'Its transform dropped it.');
  const isForgotten = counts.includes(undefined) && notes.some(({ forgotten = 0 }) => forgotten >= timeOf(facts));
  const why = isForgotten
    ? 'It was given to the transform, which may have dropped it or made several events of it: that is no longer known.'
    : `${how} (${routing.reason}).`;
  return { state: 'delivered', why, ids };
}
