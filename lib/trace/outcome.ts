// What became of one change in one subscription. It says `delivered` only where the store proves it. No I/O.
import type { SubscriptionConfig } from '../config/types.ts';
import type { Cursor } from '../deliver/cursor.ts';
import type { Discard } from '../deliver/discards.ts';
import type { Repair } from '../jobs/repairs.ts';
import { isBefore } from '../jobs/replay/place.ts';
import type { Change } from '../model/change.ts';
import { markOf } from '../model/groups.ts';
import { listHalf } from '../model/ids.ts';
import type { Replay } from '../model/job.ts';
import type { Start } from '../model/position.ts';
import { ownValue, type StreamState } from '../model/stream-state.ts';
import { LIVE_FEED } from '../route/withheld.ts';
import { changeId, type Deliveries } from './deliveries.ts';
import { beside, definedThen, passedOverAt, type Read, readsOf, type Unread } from './readings.ts';
import type { Definition, Place, StreamRecord } from './record.ts';
import type { Routing } from './routing.ts';
import type { Finding } from './search.ts';

/** A replay holds the feed back from where the reader is, which is a little before the time of its order. */
const HELD_BEFORE_MS = 10_000;

export interface Outcome {
  state: 'delivered' | 'waiting' | 'skipped' | 'dead-letter' | 'before-start';
  why: string;
  /** The ids of the events that the consumer saw, or will see. */
  ids: string[];
}

export interface StreamFacts {
  name: string;
  state: StreamState;
  record: StreamRecord;
  repairs: Repair[];
  isRunning: boolean;
}

export interface Case extends Pick<Finding, 'at' | 'preparedAt'> {
  stream: StreamFacts;
  subscription: SubscriptionConfig;
  definition: Definition;
  deliveries: Deliveries;
  change: Change;
  /** Of the change's source. */
  start: Start;
  routing: Routing;
  /** Makes a target's or a transform's error fit to be shown. */
  errorText(this: void, error: string): string;
}

const idsOf = ({ routing }: Case) => routing.events.map(({ id }) => id);
const seenIdsOf = ({ routing }: Case) => routing.events.flatMap(({ ids }) => ids);
const rulesIn = <Part>([rules, , , rulesAndHiding]: Part[], { routing }: Case) =>
  (routing.dependsOnHiding ? rulesAndHiding : rules)!;
const timeOf = ({ change }: Case) => Date.parse(change.transaction.time);
const laneOf = ({ stream, change }: Case) => `${stream.name}/${change.transaction.source}`;
const without = (state: Outcome['state'], why: string): Outcome => ({ state, why, ids: [] });
const waiting = (facts: Case, why: string): Outcome => ({ state: 'waiting', why, ids: seenIdsOf(facts) });
const byRule = ({ routing }: Case) =>
  without(
    'skipped',
    routing.isGap ? `It gets a gap in its place. ${routing.reason}.` : `Not sent, by ${routing.reason}.`,
  );

const mayBeWithheld = (facts: Case, feed: string): boolean =>
  !!facts.routing.isHashed &&
  (facts.deliveries.withheld.get(feed) ?? []).some(([from, to]) => from <= timeOf(facts) && timeOf(facts) <= to);

const isSkipped = ({ stream, change: { transaction }, at }: Case): boolean =>
  stream.repairs.some(
    (repair) =>
      repair.source === transaction.source && repair.skip === transaction.position && repair.at.server === at.server,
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

/** Whether each of its events has been passed, in the feed whose sequences `passedIn` gives. */
function hasPassed(
  facts: Case,
  read: Read,
  knowsGroups: boolean,
  passedIn: (cursor: Cursor) => string | undefined,
): boolean {
  const { deliveries, routing, change } = facts;
  const { cursors, groups, isDrained } = deliveries;
  const lastOf = (group: string) => (cursors.has(group) && passedIn(cursors.get(group)!)) || '';
  return routing.events.every((event) => {
    const sequence = read.sequence + event.sequence.slice(change.transaction.sequence.length);
    // New groups send nothing before the old ones have finished.
    const own = groups.areCurrent && !routing.lacksHashKey ? [groups.names[event.group]!] : groups.names;
    if (own.every((group) => lastOf(group) >= sequence)) return true;
    if ((knowsGroups && read.elsewhereAt === undefined) || !isDrained || read.isAhead) return false;
    const least = read.elsewhereAt === undefined ? sequence.slice(0, read.sequence.length + 10) : sequence.slice(0, 4);
    return [...cursors.keys()].some((group) => lastOf(group) >= least);
  });
}

/** What a transform made of it is noted beside the cursor, for a while. */
function delivered(facts: Case, how: string): Outcome {
  const { deliveries, routing } = facts;
  if (deliveries.isShifting) return waiting(facts, 'It may be among the held changes, which are being sent just now.');
  const notes = [...deliveries.cursors.values()].flatMap(({ reshaped }) => reshaped ?? []);
  const counts = idsOf(facts).map(
    (id) => notes.flatMap(({ latest }) => latest).findLast(([mark]) => mark === markOf(id))?.[1],
  );
  const ids = routing.events.flatMap(({ id, ids: whole }, at) =>
    counts[at] === undefined ? whole : Array.from({ length: counts[at] }, (_, index) => id + listHalf('', index)),
  );
  if (ids.length === 0) return without('skipped', 'Its transform dropped it.');
  const isForgotten = counts.includes(undefined) && notes.some(({ forgotten = 0 }) => forgotten >= timeOf(facts));
  const why = isForgotten
    ? 'It was given to the transform, which may have dropped it or made several events of it: that is no longer known.'
    : `${how} (${routing.reason}).`;
  return { state: 'delivered', why, ids };
}

const replaysOf = ({ stream, subscription }: Case) =>
  (stream.state.jobs ?? []).filter(
    (job): job is Replay => job.kind === 'replay' && job.subscription === subscription.name,
  );

/** Among those that were ordered after the wall time `after`. */
function byReplay(facts: Case, after: number): Outcome | undefined {
  const { stream, subscription, definition, change, at, preparedAt, routing } = facts;
  if (routing.events.length === 0 || isSkipped(facts)) return undefined;
  const { sequence } = change.transaction;
  const rulesSince = rulesIn(
    definedThen(stream.record, subscription.name, definition, change.transaction).since,
    facts,
  );
  const time = timeOf(facts);
  const replay = replaysOf(facts).find(({ id, from, to = Infinity, submittedAt, ended, place }) => {
    const isCut = (ended && ended.state !== 'finished') || place?.error !== undefined;
    if ((preparedAt?.time ?? time) < (isCut ? submittedAt : from) || time > Math.min(to, ended?.at ?? to)) return false;
    if (submittedAt < Math.max(rulesSince, after) || mayBeWithheld(facts, id)) return false;
    return hasPassed(facts, { sequence, isAhead: !ended }, !routing.lacksHashKey, ({ jobs }) => {
      const passed = jobs.find((job) => job.id === id && job.stream === stream.name)?.sequences[laneOf(facts)];
      const last = beside(stream.record, change.transaction, at, passed);
      return last && !(isCut && last.length > sequence.length + 12) ? last : undefined;
    });
  });
  return replay && delivered(facts, `The replay ${replay.id} sent it`);
}

/** The live feed's cursor passes what a replay holds back, whether or not the replay sends it. */
function heldByReplay(facts: Case): Outcome | undefined {
  const time = timeOf(facts);
  for (const { id, to, place, submittedAt, ended } of replaysOf(facts)) {
    const heldAt = place && ownValue(place.heldAt, facts.change.transaction.source);
    if (heldAt && !ended && isBefore(heldAt, facts.at))
      return waiting(facts, `The replay ${id} holds the live feed back, and will send it.`);
    if (
      to === undefined &&
      ended &&
      ended.state !== 'finished' &&
      time >= submittedAt - HELD_BEFORE_MS &&
      time <= ended.at
    )
      return without(
        'skipped',
        `The replay ${id} may have held it back, and ended early with a gap. Whether it was sent is not known.`,
      );
  }
  return undefined;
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
