// SQS drops a message after 14 days, so old ones move to blobs, where they stay ahead of the queue.
import { isSignal, markOf, readSignal } from '../model/groups.ts';
import { blobOf } from '../store/packing.ts';
import type { Message } from '../store/store.ts';
import { wake } from '../store/wake.ts';
import { heldKey } from './held.ts';
import type { OpenGroup, Turn } from './turn.ts';

const DAY = 86_400_000;
/** It leaves a week for moving a large backlog. */
const MOVE_AFTER = 7 * DAY;

/** A crash or an overtaken call can leave two messages under one number. One is then a repeat, which the cursor drops. */
const folderOf = (open: OpenGroup, number: number) => heldKey(open, `backlog/${Math.floor(number / 1000)}/${number}-`);

/** Puts `body` at the backlog's end, in the place of `message`. The cursor is still to be saved. */
export async function addToBacklog(open: OpenGroup, { id, sentAt }: Message, body: Buffer): Promise<void> {
  const backlog = open.cursor.backlog!;
  await open.store.blobs.put(`${folderOf(open, backlog.next)}${sentAt}-${markOf(id)}`, body);
  backlog.next++;
}

function isWake({ body }: Message): boolean {
  const signal = isSignal(body) && readSignal(body);
  return signal && !signal.fence && !signal.id;
}

/** Takes the old messages off the front of `turn.rest`. */
export async function moveOldMessages(turn: OpenGroup & Pick<Turn, 'rest'>): Promise<void> {
  const { subscription, store, cursor, clock } = turn;
  for (let message; (message = turn.rest[0]) && clock.now() - message.sentAt > MOVE_AFTER; ) {
    const backlog = (cursor.backlog ??= { first: 0, next: 0 });
    // A signal stays in the queue until all before it is done, so the group goes on without a new message.
    if (clock.now() - (backlog.wokenAt ?? 0) > DAY) {
      await wake(store, subscription.name, turn.group, String(clock.now()));
      backlog.wokenAt = clock.now();
    }
    // The blob that a large batch travels in expires too.
    if (!isWake(message))
      await addToBacklog(
        turn,
        message,
        (await blobOf(store, `outbox/${subscription.name}`, message.body)) ?? message.body,
      );
    await turn.save();
    turn.rest = turn.rest.slice(1);
  }
}

/** The first messages in blobs, up to the one that passes `mostBytes`. The id of each is its key. */
export async function readBacklog(open: OpenGroup, mostBytes = 0): Promise<Message[]> {
  const { store, cursor, group } = open;
  const { backlog } = cursor;
  const messages: Message[] = [];
  if (backlog?.wokenAt === undefined) return messages;
  for (let number = backlog.first, bytes = 0; number < backlog.next; number++) {
    const folder = folderOf(open, number);
    for (const { key } of await store.blobs.list(folder)) {
      const body = await store.blobs.get(key);
      if (!body) continue;
      const sentAt = Number.parseInt(key.slice(folder.length), 10);
      messages.push({ id: key, receipt: '', body, group, sentAt, receiveCount: 1 });
      if ((bytes += body.length) >= mostBytes) return messages;
    }
    if (messages.length === 0) backlog.first = number + 1;
  }
  if (messages.length > 0) return messages;
  backlog.wokenAt = backlog.gathered = undefined;
  await open.save();
  return messages;
}
