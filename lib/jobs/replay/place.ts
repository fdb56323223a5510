// How a replay's place moves, other than by reading. No I/O.
import type { Text } from '../../base/advice.ts';
import type { Transaction } from '../../model/change.ts';
import type { PlacedCursor } from '../../model/cursor.ts';
import { isTimelineStart } from '../../model/ids.ts';
import { type Job, type Move, type ReplayPlace, storedError } from '../../model/job.ts';
import { comparePositions, isSameSeries } from '../../model/position.ts';

type Located = Pick<PlacedCursor, 'server' | 'file' | 'offset' | 'fileTime' | 'time'>;

const isSameBinlog = (a: Located, b: Located) => a.server === b.server && isSameSeries(a, b);

/** Where positions do not compare, times do. They may be whole seconds, so neither of two cursors need be before the other. */
export function isBefore(a: Located, b: Located): boolean {
  if (isSameBinlog(a, b)) return comparePositions(a, b) < 0;
  return a.server === b.server ? a.fileTime < b.fileTime : a.time < b.time;
}

/** Keeps a live transaction from the subscriptions whose replays will send it. */
export function withheld(transaction: Transaction, jobs: Job[]): Transaction {
  const holdsBack = (job: Job) =>
    job.kind === 'replay' && job.to === undefined && Object.hasOwn(job.place?.cursors ?? {}, transaction.source);
  const except = jobs.filter(holdsBack).map(({ subscription }) => subscription);
  // A replay's own reading would not know of the gap that a failover or an operator made.
  return except.length === 0 || isTimelineStart(transaction) ? transaction : { ...transaction, except };
}

/** Orders in a cursor are for the live feed. */
export const withoutOrders = (cursor: PlacedCursor): PlacedCursor => ({
  ...cursor,
  gap: undefined,
  reloadSchema: undefined,
});

/** To start ahead of the live feed would leave out what lies between. */
export function startOf(found: PlacedCursor, live: PlacedCursor): PlacedCursor {
  const isAhead = isSameBinlog(found, live) ? !isBefore(found, live) : isBefore(live, found);
  return withoutOrders(isAhead ? live : found);
}

/**
 * The sources in which the pass is still sending what the subscription has had before. Once it is cut short there are
 * none, although a failover may rewind it: cutting again would lead to the same failover for ever.
 */
export const repeating = ({ cursors, heldAt, error }: ReplayPlace): string[] =>
  Object.keys(heldAt).filter((name) => error === undefined && isBefore(cursors[name]!, heldAt[name]!));

/** Leaves out the rest of the past. What was held back is still sent. */
export function cutShort(place: ReplayPlace, error: Text): ReplayPlace {
  const cursors = { ...place.cursors };
  for (const name of repeating(place)) {
    const [own, at] = [cursors[name]!, place.heldAt[name]!];
    // With lower sequences than the pass has reached, deliver would take all that follows for repeats.
    cursors[name] = { ...at, timeline: Math.max(at.timeline, own.timeline + (isSameBinlog(own, at) ? 0 : 1)) };
  }
  return { ...place, cursors, moves: place.moves?.filter(({ isPast }) => !isPast), ...storedError(error) };
}

/** The next place in a source at which the pass must stop reading on. */
export const moveIn = ({ moves }: ReplayPlace, source: string): Move | undefined =>
  moves?.find((move) => move.source === source);

export const withoutMove = (place: ReplayPlace, move: Move): ReplayPlace => ({
  ...place,
  moves: place.moves!.filter((other) => other !== move),
});

/** The pass goes on from where the live feed did. */
export function afterMove(place: ReplayPlace, move: Move): ReplayPlace {
  const { source, from, isPast } = move;
  const to = move.to!;
  const timeline = Math.max(to.timeline, place.cursors[source]!.timeline + (to.timeline === from.timeline ? 0 : 1));
  const cursors = { ...place.cursors, [source]: { ...to, timeline } };
  const isHeld = !isPast && Object.hasOwn(place.heldAt, source);
  return { ...withoutMove(place, move), cursors, heldAt: isHeld ? { ...place.heldAt, [source]: to } : place.heldAt };
}

/** An operator is moving the live feed from `from`. Orders with no reading between them make one move. */
export function withMoveFrom(place: ReplayPlace, source: string, from: PlacedCursor): ReplayPlace {
  const { moves = [] } = place;
  if (!Object.hasOwn(place.cursors, source) || moves.some((move) => move.source === source && !move.to)) return place;
  return { ...place, moves: [...moves, { source, from: withoutOrders(from) }] };
}

export function withMoveTo(place: ReplayPlace, source: string, to: PlacedCursor): ReplayPlace {
  const open = place.moves?.find((move) => move.source === source && !move.to);
  if (!open) return place;
  return { ...place, moves: place.moves!.map((move) => (move === open ? { ...open, to: withoutOrders(to) } : move)) };
}

export function withoutSources(place: ReplayPlace, sources: string[]): ReplayPlace {
  const others = (cursors: ReplayPlace['cursors']) =>
    Object.fromEntries(Object.entries(cursors).filter(([name]) => !sources.includes(name)));
  const moves = place.moves?.filter(({ source }) => !sources.includes(source));
  return { ...place, cursors: others(place.cursors), heldAt: others(place.heldAt), moves };
}
