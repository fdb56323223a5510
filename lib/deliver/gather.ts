// Gathers more changes for one send than a call's ten messages hold.
//
// The group's first message waits in the queue until it is old enough, and the others pile up behind it. Then a signal
// is sent to the queue's end, and all before it moves to the backlog. At the signal the backlog is delivered. So a retry
// finds just what the first try did.
import pLimit from 'p-limit';
import { isSignal } from '../model/groups.ts';
import { unpackFrom } from '../store/packing.ts';
import { wake } from '../store/wake.ts';
import { addToBacklog } from './backlog.ts';
import type { Gathering, Turn } from './turn.ts';

const FULL_BLOB = 4 * 1024 * 1024;
/** Where a look costs nothing, the end of a run is noticed this soon. */
const LOCAL_LOOK = 500;

export const isGathered = ({ rest, cursor }: Turn, { bytes }: Gathering): boolean =>
  isSignal(rest[0]!.body) || (cursor.backlog?.gathered ?? 0) >= bytes;

/** Moves messages from the front to the backlog, or gives the time for which they must still wait. */
export async function gather(turn: Turn, gathering: Gathering): Promise<number | undefined> {
  const { subscription, store, clock, cursor, group } = turn;
  const first = turn.rest[0]!;
  const backlog = (cursor.backlog ??= { first: 0, next: 0 });
  if (backlog.wokenAt === undefined) {
    const wait = Math.min(gathering.time, Math.ceil(first.sentAt + gathering.time - clock.now()));
    if (wait > 0 && !gathering.isEnding()) return store.queues.billedBySize ? wait : Math.min(wait, LOCAL_LOOK);
    await wake(store, subscription.name, group, `${backlog.next}@${clock.now()}`);
    backlog.wokenAt = clock.now();
  }
  const batches: Buffer[] = [];
  let [bytes, stream] = [0, ''];
  for (const { body } of turn.rest) {
    if (isSignal(body) || bytes > FULL_BLOB) break;
    const batch = await unpackFrom(store, `outbox/${subscription.name}`, body);
    // Only one stream's batches can be joined. An emptied one has no stream.
    if (batch.stream && batch.stream !== (stream ||= batch.stream)) break;
    batches.push(batch.bytes ?? Buffer.alloc(0));
    bytes += batches.at(-1)!.length;
  }
  // It is named after all that it holds, so that a write which lands late cannot replace a longer one.
  const ids = turn.rest.slice(0, batches.length).map(({ id }) => id);
  await addToBacklog(turn, { ...first, id: ids.join() }, Buffer.concat(batches));
  backlog.gathered = (backlog.gathered ?? 0) + bytes;
  await turn.save();
  turn.rest = turn.rest.slice(batches.length);
  return undefined;
}

const oneAtATime = pLimit(1);

/** A large delivery takes several times its size in memory, so a process makes one at a time. */
export const inItsTurn = <T>({ cursor }: Turn, deliver: () => Promise<T>): Promise<T> =>
  (cursor.backlog?.gathered ?? 0) > FULL_BLOB ? oneAtATime(deliver) : deliver();
