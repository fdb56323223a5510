// Which events an operator has discarded. Their group's cursor has passed them, so nothing else tells them from sent ones.
import { requireFormat } from '../base/errors.ts';
import { idOf } from '../model/event.ts';
import { markOf, partitionOf } from '../model/groups.ts';
import type { Meta } from '../store/store.ts';
import type { DeadLetter } from './dead-letters.ts';

const VERSION = 1;
const PREFIX = 'discarded/';
const MOST_MARKS = 10_000;

export interface Discard {
  version: number;
  letter: string;
  /** Wall time, in milliseconds. */
  at: number;
  /** The earliest and the latest commit time of its events, in milliseconds. */
  from: number;
  to: number;
  /** Of their ids. Absent where there were too many. */
  marks?: string[] | undefined;
}

export async function noteDiscard(
  meta: Meta,
  subscription: string,
  { id, changes }: DeadLetter,
  at: number,
): Promise<void> {
  const times = changes.map(({ transaction }) => Date.parse(transaction.time)).sort((a, b) => a - b);
  const marks = changes.length <= MOST_MARKS ? changes.map((change) => markOf(idOf(change))) : undefined;
  const discard: Discard = { version: VERSION, letter: id, at, from: times[0] ?? 0, to: times.at(-1) ?? 0, marks };
  await meta.put({ partition: partitionOf(subscription), name: PREFIX + id }, discard, undefined);
}

export async function readDiscards(meta: Meta, subscription: string): Promise<Discard[]> {
  return (await meta.list(partitionOf(subscription), PREFIX)).map(({ name, partition, value }) => {
    const discard = value as Discard;
    requireFormat(`The item ${name} of ${partition}`, discard.version, VERSION);
    return discard;
  });
}
