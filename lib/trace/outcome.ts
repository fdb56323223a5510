// What became of one change in one subscription. It says `delivered` only where the store proves it. No I/O.
import type { Cursor } from '../deliver/cursor.ts';
import type { Discard } from '../deliver/discards.ts';
import { isBefore } from '../jobs/replay/place.ts';
import type { Change } from '../model/change.ts';
import { markOf } from '../model/groups.ts';
import { ownValue } from '../model/stream-state.ts';
import { LIVE_FEED } from '../route/withheld.ts';
import {
  type Case,
  idsOf,
  isSkipped,
  laneOf,
  mayBeWithheld,
  type Outcome,
  rulesIn,
  type StreamFacts,
  timeOf,
  waiting,
  without,
} from './case.ts';
import { changeId } from './deliveries.ts';
import { delivered, hasPassed } from './passed.ts';
import { definedThen, passedOverAt, type Read, readsOf, type Unread } from './readings.ts';
import type { Place } from './record.ts';
import { byReplay, heldByReplay } from './replays.ts';

const byRule = ({ routing }: Case) =>
  without(
    'skipped',
    routing.isGap ? `It gets a gap in its place. ${routing.reason}.` : `Not sent, by ${routing.reason}.`,
  );

/** These hold whatever the rules were. */
function setAside(facts: Case): Outcome | undefined {
  const { deliveries, change, errorText } = facts;
  const all = deliveries.setAside.get(changeId(change)) ?? [];
  const ids = [...new Set([...idsOf(facts), ...all.map(({ id }) => id)])];
  const dead = all.find(({ error, isRedriven }) => error !== undefined && !isRedriven);
  if (dead)
    return { state: 'dead-letter', why: `It is in the dead letter ${dead.letter}. ${errorText(dead.error!)}`, ids };
  const [held] = all;
  if (held) {
    const failing = trouble(
      facts,
      [...deliveries.cursors].filter(([, { released }]) => released),
    );
    const why = held.isRedriven
      ? `Its dead letter ${held.letter} is being redriven.`
      : `It is held behind ${held.letter ? `the dead letter ${held.letter}` : 'a dead letter that has just been dealt with'}.`;
    return { state: 'waiting', why: `${why} ${failing ?? ''}`.trim(), ids };
  }
  return undefined;
}

/** Only a replay that was ordered after the last discard can have sent it. */
function discarded(facts: Case): Outcome | undefined {
  const { deliveries, change, routing } = facts;
  const own = [changeId(change), ...idsOf(facts)].flatMap((id) => [id, `${id}a`, `${id}b`]).map(markOf);
  const mayHave = ({ marks, from, to }: Discard) =>
    marks?.some((mark) => own.includes(mark)) ??
    (routing.events.length > 0 && from <= timeOf(facts) && timeOf(facts) <= to);
  const [last] = deliveries.discards.filter(mayHave).sort((a, b) => b.at - a.at);
  if (!last) return undefined;
  const why = last.marks
    ? `An operator discarded it, in the dead letter ${last.letter}. A gap stands for it.`
    : `It may have been in the dead letter ${last.letter}, which an operator discarded.`;
  return byReplay(facts, last.at) ?? without('skipped', why);
}

function trouble(facts: Case, cursors: [string, Cursor][]): string | undefined {
  const { deliveries, errorText } = facts;
  const { paused, reason } = deliveries.pause;
  if (paused) return `The subscription is paused.${reason ? ` ${errorText(reason)}` : ''}`;
  for (const [group, { failure, stuck, waitsFor }] of cursors) {
    const blocker = failure?.blocker?.id;
    const failed = failure ?? stuck;
    if (blocker && idsOf(facts).includes(blocker)) return `Sending it fails. ${errorText(failure.error)}`;
    if (blocker) return `It is behind the event ${blocker}, which fails. ${errorText(failure.error)}`;
    if (failed) return `Its group ${group} is failing. ${errorText(failed.error)}`;
    if (waitsFor) return `Its group ${group} waits for the group ${waitsFor}.`;
  }
  return undefined;
}

function notRead({ stream }: Case): string {
  const { stopped, queueError } = stream.state.status;
  if (stopped) return 'It has not been read yet: the stream has stopped.';
  if (!stream.isRunning) return 'It has not been read yet: no reader is running.';
  return queueError ? `It has not been queued yet. ${queueError}` : 'It has not been read yet.';
}

function afterRead(facts: Case, read: Read): Outcome {
  const { stream, subscription, definition, deliveries, change, at, preparedAt, routing } = facts;
  const then = definedThen(stream.record, subscription.name, definition, change.transaction, read);
  const [, sameGroups, sameTarget] = then.same;
  const sameRules = rulesIn(then.same, facts);
  if (!sameRules && read.isAhead && !stream.isRunning) return whenUnread(facts, 'to-come');
  if (then.isAbsent)
    return without('before-start', 'The subscription began after this change. A replay would send it.');
  if (isSkipped(facts)) return without('skipped', 'An operator skipped its transaction. A gap stands for it.');
  if (preparedAt && read.since && isBefore({ ...at, ...preparedAt }, read.since))
    return without(
      'skipped',
      'Its XA transaction was prepared before the place where reading began. A gap stands for it.',
    );

  const { groups, cursors } = deliveries;
  const knowsGroups = !!sameGroups && groups.areCurrent && !routing.lacksHashKey;
  const isPassed = hasPassed(facts, read, knowsGroups, ({ live }) => live[laneOf(facts)]);
  const own = routing.events.map(({ group }) => groups.names[group]);
  const blocked = trouble(
    facts,
    [...cursors].filter(([group]) => !knowsGroups || own.includes(group)),
  );
  if (!sameRules) {
    const today = `Today's would ${routing.events.length > 0 ? 'send' : 'skip'} it (${routing.reason}).`;
    if (!isPassed && blocked)
      return waiting(facts, `${blocked} Its rules were different then, so it may not be queued.`);
    return without('before-start', `Its rules were different then, so whether it was sent is not known. ${today}`);
  }
  if (routing.events.length === 0) return byRule(facts);
  if (mayBeWithheld(facts, LIVE_FEED))
    return without(
      'skipped',
      'The hash key could not be read about then, and gaps went in place of rows. A replay would send it.',
    );

  const doubts = [
    routing.lacksHashKey &&
      'The hash key that decides its group is not at hand, so this goes by all groups, and an update may have had other halves.',
    !sameGroups && 'Its groups have changed since, so an update may have had other halves.',
    !sameTarget && 'Its target has changed since, so it may have gone to the earlier one.',
    read.elsewhereAt !== undefined && 'It was read before a failover, so it had another sequence and position.',
  ];
  const queued = read.isAhead ? `${notRead(facts)} ${blocked ?? ''}`.trim() : (blocked ?? 'It is in a queue.');
  const outcome =
    heldByReplay(facts) ?? (isPassed ? delivered(facts, 'The target accepted it') : waiting(facts, queued));
  return { ...outcome, why: [outcome.why, ...doubts].filter(Boolean).join(' ') };
}

function whenUnread(facts: Case, unread: Unread): Outcome {
  if (unread === 'to-come') return facts.routing.events.length > 0 ? waiting(facts, notRead(facts)) : byRule(facts);
  if (unread === 'passed-over') return without('skipped', 'An operator moved the cursor past it. A gap stands for it.');
  if (unread === 'unrecorded')
    return without('before-start', "The reader's record does not cover it, so whether it was sent is not known.");
  const hasBegun = ownValue(facts.stream.state.cursors, facts.change.transaction.source) !== undefined;
  return without('before-start', `The stream ${hasBegun ? 'began' : 'will begin'} reading after this change.`);
}

/** A search numbers its changes on the present timeline. This gives one the sequence that it was last sent under. */
export function asRead({ record, state }: StreamFacts, change: Change, at: Place): Change {
  const { transaction } = change;
  const reads = readsOf(record, ownValue(state.cursors, transaction.source), 'now', at, transaction);
  const read = typeof reads === 'string' ? undefined : reads.findLast(({ elsewhereAt }) => elsewhereAt === undefined);
  return read ? { ...change, transaction: { ...transaction, sequence: read.sequence } } : change;
}

export function outcomeOf(facts: Case): Outcome {
  const { stream, start, at, change } = facts;
  const live = ownValue(stream.state.cursors, change.transaction.source);
  const reads = readsOf(stream.record, live, start, at, change.transaction);
  // A cursor that was moved back has read it more than once.
  const outcomes = typeof reads === 'string' ? [whenUnread(facts, reads)] : reads.map((read) => afterRead(facts, read));
  // A replay that is running follows a move of the cursor.
  const movedAt = reads === 'passed-over' ? passedOverAt(stream.record, change.transaction.source, at) : 0;
  const sent = outcomes.find(({ state }) => state === 'delivered');
  return setAside(facts) ?? discarded(facts) ?? sent ?? byReplay(facts, movedAt) ?? outcomes.at(-1)!;
}
