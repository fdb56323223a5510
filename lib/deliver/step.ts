// One step of a group: a payload is sent, split or given up, or changes are held behind dead letters.

import { Refusal } from '../targets/target.ts';
import { TransformFailure } from '../transform/faults.ts';
import { dropBlocker, keepBlocker } from './blocker.ts';
import type { Failure } from './cursor.ts';
import { holdAsLetter, holdBehindLetters } from './held.ts';
import { isFull, sorterOf } from './holds.ts';
import { markFinished, type Pending, pick } from './pending.ts';
import {
  addAttempt,
  afterLetter,
  askedDelay,
  giveUpTime,
  isOutage,
  isSilent,
  retryDelay,
  shouldSplit,
} from './retry.ts';
import { setPaused } from './state.ts';
import { HeldUp, POLL, type Turn } from './turn.ts';
import { firstEarlyHalf, waitFor } from './waiting.ts';

/** Either the changes up to `end` are finished, or the group must wait for `delay`. */
export type Step = { end: number } | { delay: number };

/** The changes of `pending` from `start` up to `end`. Those at `free` may be sent, and the others are held. */
interface Span {
  pending: Pending;
  start: number;
  end: number;
  free: number[];
}

/** As far as its first `count` free changes reach. */
const shorten = (span: Span, count: number): Span => ({
  ...span,
  end: span.free[count - 1]! + 1,
  free: span.free.slice(0, count),
});

/** It starts with a free change, or has none. So the first change of a payload is the first that is not finished. */
function spanOf({ cursor, sender }: Turn, pending: Pending, start: number): Span {
  const { changes } = pending;
  const most = cursor.failure?.changes ?? sender.most;
  const isHeld = sorterOf(cursor.holds);
  const free: number[] = [];
  let end = start;
  for (; end < changes.length && free.length < most; end++) {
    if (!isHeld(changes[end]!)) {
      if (end > start && free.length === 0) break;
      free.push(end);
    } else if (free.length > 0 && isFull(cursor.holds)) break;
  }
  return { pending, start, end, free };
}

export async function takeStep(turn: Turn, pending: Pending, start: number): Promise<Step> {
  const { cursor, clock, report, sender } = turn;
  let span = spanOf(turn, pending, start);
  const delay = await waitFor(turn, async () => {
    const early = await firstEarlyHalf(turn, pending, start, span.end);
    if (early?.at === start) return early.group;
    if (early) span = { ...span, end: early.at, free: span.free.filter((at) => at < early.at) };
    return undefined;
  });
  if (delay !== undefined) return { delay };
  if (span.free.length === 0) {
    if (isFull(cursor.holds)) throw new HeldUp(turn, 'its dead letters hold back as much as they can');
    return finish(turn, span, cursor.failure);
  }

  const offered = pick(pending, span.free);
  const before = cursor.failure;
  if (before && isSilent(before, clock.now())) {
    const cut = shorten(span, sender.reach(offered, cursor));
    if (patienceLeft(turn, before, cut) <= 0) return giveUp(turn, before, cut);
  }

  const nextLink = await turn.nextLink();
  const link = before ? before.link : nextLink;
  const outcome = await sender.send(turn.group, offered, cursor, link);
  span = shorten(span, outcome.end);
  const { time, job } = offered.changes[outcome.ok ? outcome.end - 1 : 0]!.transaction;
  const isLive = !job && !pending.released;
  if (isLive) report.lag(time);
  if (!outcome.ok) return fail(turn, outcome.error, span, link);
  // Where nothing was sent, the target may still be failing.
  if (outcome.events === 0 && !before?.inTransform) return finish(turn, span, before, outcome.id);

  const suspects = suspectsAfter(before, span);
  report.delivered(outcome.events, suspects ? undefined : before);
  if (isLive) cursor.commitTime = time;
  return finish(turn, span, before && suspects ? { ...before, letters: 0, changes: suspects } : undefined, outcome.id);
}

function suspectsAfter(failure: Failure | undefined, { start, end }: Span): number | undefined {
  const left = (failure?.suspects ?? 0) - (end - start);
  return left > 0 ? left : undefined;
}

/** Whether no more has happened than a send, and no other group waits to see it. */
const isRoutine = ({ cursor }: Turn, { pending, start, end, free }: Span): boolean =>
  !cursor.failure &&
  !pending.released &&
  free.length === end - start &&
  !free.some((at) => pending.changes[at]!.half === 'a');

/** Holds what was not free, and moves the cursor over the span. `failure` is the run that goes on. */
async function finish(turn: Turn, span: Span, failure: Failure | undefined, payloadId?: string): Promise<Step> {
  const { pending, start, end, free } = span;
  const { cursor } = turn;
  let replaced: string | undefined;
  if (free.length < end - start) {
    const sent = new Set(free);
    const held = Array.from({ length: end - start }, (_, i) => start + i).filter((at) => !sent.has(at));
    replaced = await holdBehindLetters(turn, pick(pending, held));
  }
  const wasBlocked = cursor.failure?.blocker !== undefined;
  const canWait = payloadId && isRoutine(turn, span);
  markFinished(cursor, pending, start, end);
  cursor.failure = failure && { ...failure, suspects: suspectsAfter(failure, span), blocker: undefined };
  cursor.stuck = undefined;
  if (canWait) turn.saveLater(payloadId);
  else await turn.save();
  if (replaced) await turn.store.blobs.delete(replaced);
  if (wasBlocked) await dropBlocker(turn);
  return { end };
}

/** A group that can hold no more goes on trying, so that it flows again when an outage ends. */
function patienceLeft({ subscription, cursor, clock }: Turn, failure: Failure, { pending, end }: Span): number {
  if (isFull(cursor.holds)) return Number.POSITIVE_INFINITY;
  const { sentAt } = pending.origins[end - 1]!.message;
  return giveUpTime(subscription.retry, failure, sentAt, pending.released?.redriven === true) - clock.now();
}

async function fail(turn: Turn, error: unknown, span: Span, link: string | undefined): Promise<Step> {
  const { subscription, store, cursor, clock, report, sender } = turn;
  const kind = error instanceof Refusal ? error.kind : undefined;
  const count = span.free.length;
  const inTransform = error instanceof TransformFailure || undefined;
  const failure: Failure = {
    ...cursor.failure,
    ...addAttempt(cursor.failure, error, clock.now()),
    resumes: turn.pause.resumes,
    timedOut: kind === 'timeout',
    inTransform,
    letters: cursor.failure?.letters ?? 0,
    changes: count,
    link,
  };
  report.failed(failure);
  const left = kind === 'gone' ? Number.POSITIVE_INFINITY : patienceLeft(turn, failure, span);
  const mayBeOneEvent = sender.canReject && kind !== 'gone' && kind !== 'busy';
  if (count > 1 && mayBeOneEvent && shouldSplit(failure, left <= 0)) {
    // The halves are all one attempt, which ends with a single event.
    const suspects = Math.max(failure.suspects ?? 0, span.end - span.start);
    const changes = Math.ceil(count / 2);
    cursor.failure = { ...failure, attempts: failure.attempts - 1, changes, suspects, willSplit: true };
    await turn.save();
    return { end: span.start };
  }
  if (left <= 0) return giveUp(turn, failure, span);

  // Until a split has found the event, naming the first would have an operator skip a good one.
  const isKnown =
    inTransform ?? (sender.canReject && kind !== 'gone' && (count === 1 || kind === 'busy' || isOutage(failure)));
  const blocker = isKnown ? await keepBlocker(turn, pick(span.pending, span.free)) : undefined;
  cursor.failure = { ...failure, blocker, willSplit: !isKnown && mayBeOneEvent };
  if (kind === 'gone' && (await setPaused(store, subscription.name, true, failure.error))) report.paused(failure.error);
  await turn.save();
  if (kind === 'gone') return { delay: POLL };
  const delay = retryDelay(failure.attempts, `${subscription.name} ${turn.group} ${failure.since}`);
  return { delay: Math.max(Math.min(delay, Math.ceil(left)), askedDelay(error)) };
}

/** The letter ends before the first held change, so that nothing can fail between holding it and moving the cursor. */
async function giveUp(turn: Turn, failure: Failure, whole: Span): Promise<Step> {
  const span = shorten(whole, whole.free.filter((at, i) => at === whole.start + i).length);
  turn.report.deadLetter(await holdAsLetter(turn, failure, pick(span.pending, span.free)));
  return finish(turn, span, afterLetter(failure));
}
