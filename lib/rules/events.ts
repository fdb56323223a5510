// The events that a rule puts in place of a change.
import type { Undecided } from '../match/where.ts';
import { type Change, type ChangeHead, withBody } from '../model/change.ts';
import { sliceMembers, toJson } from '../model/json.ts';
import { type Image, rowBody } from '../model/row.ts';
import type { View } from './view.ts';

export const NO_HASH_KEY = 'The change was withheld, because the hash key could not be read.';
export const TOO_LARGE = 'The change was withheld, because it is too large for a rule to look into.';
export const PARTIAL_INSERT = 'An update became an insert that lacks columns (set binlog_row_image=FULL).';
export const UNNAMED_CASCADE =
  'A foreign key changed or deleted rows that cannot be named, and may do so again in the next minute.';

export const undecidedReason = ({ message }: Undecided): string =>
  `The change was withheld, because "where" cannot be decided: ${message}.`;

export const asGap = (head: ChangeHead, reason: string): Change =>
  withBody({ ...head, op: 'gap', statement: undefined }, `,"reason":${toJson(reason)}`);

/** One side of an update, as an event of its own. */
export function asSide(head: ChangeHead, op: 'insert' | 'delete', image: Image): Change {
  const names = head.table!.key;
  const hasKey = names.length > 0 && names.every((name) => image.has(name));
  const key = hasKey ? new Map(names.map((name) => [name, image.get(name)!])) : null;
  const row = op === 'insert' ? { key, before: null, after: image } : { key, before: image, after: null };
  return withBody({ ...head, op }, rowBody(row));
}

/** Null `match` where the reader could not name the rows, and null `set` for a delete. */
export function cascadeIn(members: Map<string, string>): { match: Image | null; set: Image | null } {
  const image = (json = 'null') => (json === 'null' ? null : sliceMembers(json));
  return { match: image(members.get('match')), set: image(members.get('set')) };
}

/** Whether a cascade names its rows, and only by columns that the subscription gets as they are. */
export const isNamedIn = ({ treatments }: View, { match, set }: ReturnType<typeof cascadeIn>): boolean =>
  !!match && [...match.keys(), ...(set?.keys() ?? [])].every((name) => treatments.get(name) === 'keep');
