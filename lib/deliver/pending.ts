// The changes at the head of a group that are still to be sent.
import { createHash } from 'node:crypto';
import type { Origin } from '../formats/format.ts';
import type { Change } from '../model/change.ts';
import { isSignal, LAST_FENCE } from '../model/groups.ts';
import { unpackFrom } from '../store/packing.ts';
import type { Message } from '../store/store.ts';
import type { Cursor, Released } from './cursor.ts';
import { advanceAll, copyOf } from './progress.ts';
import type { OpenGroup } from './turn.ts';

/** No further message is unpacked beside this many bytes, since each may hold a huge row. */
const MOST_UNPACKED_BYTES = 8 * 1024 * 1024;

export interface Pending {
  /** How many messages this covers. */
  messages: number;
  changes: Change[];
  origins: Origin[];
  /** The cursor's own entry, if they come from one. */
  released?: Released;
}

/** The changes at `places`. */
export const pick = (pending: Pending, places: number[]): Pending => ({
  ...pending,
  changes: places.map((at) => pending.changes[at]!),
  origins: places.map((at) => pending.origins[at]!),
});

/** Takes one or more of `messages`, from the front. */
export async function readPending(
  { store, subscription, cursor }: OpenGroup,
  messages: Message[],
  mostBytes = MOST_UNPACKED_BYTES,
): Promise<Pending> {
  const first = messages[0]!;
  const pending: Pending = { messages: 0, changes: [], origins: [] };
  const ahead = copyOf(cursor);
  let bytes = 0;
  for (const message of messages) {
    // Messages that were received together before go together again, so a send that a crash cut off keeps its id.
    if (message.receiveCount !== first.receiveCount || isSignal(message.body) || bytes > mostBytes) break;
    const unpacking = unpackFrom(store, `outbox/${subscription.name}`, message.body);
    // What precedes an unreadable message is still sent.
    const batch = await (message === first ? unpacking : unpacking.catch(() => undefined));
    if (!batch) break;
    const origin = { stream: batch.stream, message, parts: batch.parts };
    // Only a send that landed late is behind a group's last fence. Route has since given its changes to the new groups.
    const transactions = cursor.fences?.[batch.stream] === LAST_FENCE ? [] : batch.parts.map(({ changes }) => changes);
    for (const fresh of advanceAll(ahead, batch.stream, transactions)) {
      for (const change of fresh) {
        pending.changes.push(change);
        pending.origins.push(origin);
        bytes += change.end - change.start;
      }
    }
    pending.messages++;
  }
  return pending;
}

/** Moves the cursor over the changes from `start` up to `end`. */
export function markFinished(cursor: Cursor, pending: Pending, start: number, end: number): void {
  const { changes, origins, released } = pending;
  cursor.finished += end - start;
  if (released) {
    released.finished += end - start;
    return;
  }
  cursor.queuedAt = origins[end - 1]!.message.sentAt;
  // The last change of a transaction stands for all of it.
  const lasts: Change[][] = [];
  for (let at = start; at < end; at++) {
    const endsMessage = at + 1 === end || origins[at + 1] !== origins[at];
    if (endsMessage || changes[at + 1]!.transaction !== changes[at]!.transaction) lasts.push([changes[at]!]);
    if (endsMessage) advanceAll(cursor, origins[at]!.stream, lasts.splice(0));
  }
}

/**
 * Names exactly the changes from `start` up to `end`, however batches were cut. The sequence is part of it, so what an operator
 * asks for again (by a job, a redrive or moving the cursor) is not taken for a duplicate.
 */
export function digestOf(scope: string, { changes, origins, released }: Pending, end = changes.length, start = 0) {
  let text = `${scope} ${released && `${released.name}@${released.at}`}`;
  for (let at = start; at < end; at++) {
    const { transaction, ordinal, half, op } = changes[at]!;
    const { source, id, sequence, job } = transaction;
    text += `\n${origins[at]!.stream} ${source} ${id} ${sequence} ${ordinal}${half} ${op} ${job?.id} ${job?.attempt}`;
  }
  return createHash('sha256').update(text).digest('hex').slice(0, 40);
}
