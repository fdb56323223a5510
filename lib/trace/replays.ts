// What replays have done with a change.
import { isBefore } from '../jobs/replay/place.ts';
import type { Replay } from '../model/job.ts';
import { ownValue } from '../model/stream-state.ts';
import {
  type Case,
  isSkipped,
  laneOf,
  mayBeWithheld,
  type Outcome,
  rulesIn,
  timeOf,
  waiting,
  without,
} from './case.ts';
import { delivered, hasPassed } from './passed.ts';
import { beside, definedThen } from './readings.ts';

/** A replay holds the feed back from where the reader is, which is a little before the time of its order. */
const HELD_BEFORE_MS = 10_000;

const replaysOf = ({ stream, subscription }: Case) =>
  (stream.state.jobs ?? []).filter(
    (job): job is Replay => job.kind === 'replay' && job.subscription === subscription.name,
  );

/** Among those that were ordered after the wall time `after`. */
export function byReplay(facts: Case, after: number): Outcome | undefined {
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
export function heldByReplay(facts: Case): Outcome | undefined {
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
