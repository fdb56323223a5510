// One group's turn: what was released, then its backlog, then its messages from one call, until something stops it.
import { messageOf } from '../base/errors.ts';
import { allSettled } from '../base/settled.ts';
import { isSignal, readSignal } from '../model/groups.ts';
import type { Message } from '../store/store.ts';
import { moveOldMessages, readBacklog } from './backlog.ts';
import { Overtaken } from './cursor.ts';
import { findDeadLetter } from './dead-letters.ts';
import { gather, inItsTurn, isGathered } from './gather.ts';
import { endReleased, readReleased, staysLetter } from './held.ts';
import { release, takeOrders } from './orders.ts';
import { type Pending, readPending } from './pending.ts';
import { addAttempt, retryDelay } from './retry.ts';
import { readPause } from './state.ts';
import { takeStep } from './step.ts';
import { withStrides } from './stride.ts';
import { type Delivery, HeldUp, POLL, pollDelay, type Turn } from './turn.ts';
import { passFence } from './waiting.ts';

/** Caps the back-off while the store fails, when receives are all that can be counted. */
const STUCK_ATTEMPTS = 6;

/** Gives the messages that are not finished, and when they should come back. Nothing is sent after `lastStart`. */
export async function deliverGroup(
  delivery: Delivery,
  messages: Message[],
  lastStart: number,
): Promise<{ rest: Message[]; delay: number }> {
  const { subscription, store, clock, report } = delivery;
  const { group, receiveCount } = messages[0]!;
  let turn: Turn | undefined;
  try {
    const [opened, pause] = await Promise.all([delivery.openCursor(group), readPause(store, subscription.name)]);
    turn = { ...delivery, ...withStrides(opened, clock, receiveCount > 1), group, pause, rest: messages };
    report.sawPause(pause);
    await moveOldMessages(turn);
    const delay = pause.paused ? pollDelay(turn, turn.rest) : await takeTurn(turn, lastStart);
    await turn.catchUp();
    return { rest: turn.rest, delay };
  } catch (error) {
    if (!(error instanceof Overtaken)) {
      report.stuck(messageOf(error));
      if (turn) turn.cursor.stuck = addAttempt(turn.cursor.stuck, error, clock.now());
      await turn?.save().catch(() => {}); // It is for `status`, and the store may be what failed.
    }
    // No message goes before the cursor has passed it, or its repeat from upstream would be sent after later changes.
    const rest = turn && !turn.isBehind() && turn.rest.length > 0 ? turn.rest : messages;
    if (error instanceof HeldUp) return { rest, delay: pollDelay(delivery, rest) };
    return { rest, delay: retryDelay(Math.min(rest[0]!.receiveCount, STUCK_ATTEMPTS), rest[0]!.id) };
  }
}

/** Works through `turn.rest`, and gives the delay for what it leaves there. */
async function takeTurn(turn: Turn, lastStart: number): Promise<number> {
  const { subscription, store, clock, cursor } = turn;
  if (cursor.failure?.resumes !== turn.pause.resumes) delete cursor.failure;
  let pauseReadAt = clock.monotonic();
  // One step is always taken, or a timeout longer than the host's calls would stop the group for good.
  let hasWorked = false;

  async function delayBeforeMore(): Promise<number | undefined> {
    if (hasWorked && clock.monotonic() > lastStart) return 0;
    if (clock.monotonic() - pauseReadAt <= POLL) return undefined;
    pauseReadAt = clock.monotonic();
    return (await readPause(store, subscription.name)).paused ? POLL : undefined;
  }

  async function work(pending: Pending): Promise<number | undefined> {
    for (let start = 0; start < pending.changes.length; hasWorked = true) {
      const { id } = pending.origins[start]!.message;
      turn.rest = turn.rest.slice(
        Math.max(
          0,
          turn.rest.findIndex((message) => message.id === id),
        ),
      );
      const delay = await delayBeforeMore();
      const step = delay === undefined ? await takeStep(turn, pending, start) : { delay };
      if ('delay' in step) return step.delay;
      start = step.end;
    }
    return undefined;
  }

  /** Takes the first released entry, or messages from the front. Gives a delay if it could not finish them. */
  async function takeNext(): Promise<number | undefined> {
    const released = cursor.released?.[0];
    if (released) {
      const pending = await turn.screen(await readReleased(turn, released));
      const delay = staysLetter(released) ? undefined : await work(pending);
      if (delay === undefined) await endReleased(turn, pending);
      return delay;
    }
    const { gathering } = turn;
    if (!gathering) return takeMessages();
    return isGathered(turn, gathering) ? inItsTurn(turn, () => takeMessages(gathering.bytes)) : gather(turn, gathering);
  }

  async function takeMessages(mostBytes?: number): Promise<number | undefined> {
    const stored = await readBacklog(turn, mostBytes);
    const messages = stored.length > 0 ? stored : turn.rest;
    const { body } = messages[0]!;
    if (turn.gathering && stored.length === 0 && !isSignal(body)) return undefined;
    const { fence, id } = isSignal(body) ? readSignal(body) : {};
    if (id && (await findDeadLetter(store, subscription.name, id))) {
      await release(turn, [{ id, action: 'redrive' }]);
      return undefined;
    }
    if (isSignal(body) && !fence) await turn.onWake?.(turn.group);
    const pending = isSignal(body) ? undefined : await turn.screen(await readPending(turn, messages, mostBytes));
    const delay = await (pending ? work(pending) : fence && passFence(turn, fence));
    if (delay !== undefined) return delay;
    if (cursor.stuck) {
      delete cursor.stuck;
      await turn.save();
    }
    const taken = pending?.messages ?? 1;
    if (stored.length === 0) turn.rest = messages.slice(taken);
    else await turn.catchUp().then(() => allSettled(stored.slice(0, taken).map((each) => store.blobs.delete(each.id))));
    return undefined;
  }

  // An order is about a letter, and comes with a signal. So most groups need not look.
  if (turn.rest.some(({ body }) => cursor.letters > 0 || isSignal(body))) await takeOrders(turn);
  for (; turn.rest.length > 0; hasWorked = true) {
    const delay = (await delayBeforeMore()) ?? (await takeNext());
    if (delay !== undefined) return delay;
  }
  return 0;
}
