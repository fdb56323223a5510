// The latest changes that a transform dropped or made a list of. A cursor alone would show them as sent.
import type { Change } from '../model/change.ts';
import { idOf } from '../model/event.ts';
import { markOf } from '../model/groups.ts';

/** They are written with the cursor, after each payload. */
const MOST_RESHAPED = 50;

export interface Reshaped {
  /** The mark of a change's id, how many events came of it, and its commit time in milliseconds. */
  latest: [mark: string, events: number, time: number][];
  /** The latest commit time among those that no longer fit. */
  forgotten?: number | undefined;
}

const timeOf = ({ transaction }: Change) => Date.parse(transaction.time);

/** The halves of a list go on with a dot. Those of a key change do not, and `trace` works them out. */
const isReshaped = ({ half }: Change, [first]: Change[]) => !first || first.half[half.length] === '.';

/** `lists` has what came of each of `changes`, from the first. */
export function withReshaped(before: Reshaped | undefined, changes: Change[], lists: Change[][]): Reshaped | undefined {
  const places = [...lists.keys()].filter((at) => isReshaped(changes[at]!, lists[at]!));
  if (places.length === 0) return before;
  const added = places
    .slice(-MOST_RESHAPED)
    .map((at): Reshaped['latest'][number] => [markOf(idOf(changes[at]!)), lists[at]!.length, timeOf(changes[at]!)]);
  const all = [...(before?.latest ?? []), ...added];
  const lost = [
    ...places.slice(0, -MOST_RESHAPED).map((at) => timeOf(changes[at]!)),
    ...all.slice(0, -MOST_RESHAPED).map(([, , time]) => time),
  ];
  const forgotten = lost.reduce((latest, time) => Math.max(latest, time), before?.forgotten ?? 0);
  return { latest: all.slice(-MOST_RESHAPED), forgotten: forgotten || undefined };
}
