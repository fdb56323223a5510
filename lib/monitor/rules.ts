// Every health rule. The problems of `status`, a local run's alarms and CloudWatch's alarms are all made from these.

import { rowfan, say, type Text } from '../base/advice.ts';
import { DAY, durationText, MINUTE } from '../base/durations.ts';
import { plural } from '../base/text.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { errorOf } from '../model/job.ts';
import { type SourceStatus, textOfStop } from '../model/stream-state.ts';
import { needsOf } from '../targets/registry.ts';
import { staleProblems, verdictProblems } from './copy-problems.ts';
import { type Backlog, isFailing, type JobReport, type StreamReport, type SubscriptionReport } from './reports.ts';
import type { AlarmRule, Finding, Rule } from './rule.ts';

/** The lag, and the age of a queue's oldest message, that is too much. */
const LIMITS = { lag: 5 * MINUTE, ingest: 5 * MINUTE, outbox: 15 * MINUTE, target: 60 * MINUTE };
/** SQS looks for a free group only among a FIFO queue's first 120,000 messages. */
const MOST_MESSAGES = 100_000;
/** Retries come up to 2 minutes apart, so a failure that lasts is not seen in every minute. */
const KEEPS_FAILING = { minutes: 5, within: 15 };
/** The same goes for the age of a message that is being retried or is paused. */
const STAYS_OLD = { minutes: 3, within: 10 };
/** The share of the binlog's retention that should be left. */
const LEAST_HEADROOM = 1 / 4;
/** A target that is down blocks every group. */
const MOST_GROUPS = 5;

const status = rowfan.status();

export const STREAM_RULES: Record<string, Rule<StreamReport>> = {
  'stream-stopped': {
    problems: ({ stopped }) => stopped && textOfStop(stopped),
    alarm: {
      signal: { metric: 'streamStopped' },
      minutes: 1,
      description: (name) =>
        say`${name} has stopped at something that it cannot read for certain. Run ${status} for the position and the way out, and act before the binlog is purged.`,
      // A stop from an earlier run is about to be tried again.
      local: {
        after: 10_000,
        finding: ({ stopped, runStartedAt }) => stopped && stopped.at >= runStartedAt && textOfStop(stopped),
      },
    },
  },
  'reader-silent': {
    problems({ reader, holder = '', savedAt = 0, stopped }, { now, deployed }) {
      const start = deployed ? "Look at the ECS service's stopped tasks." : say`Start ${rowfan.run()}.`;
      const ago = durationText(now - savedAt);
      if (reader === 'new') return say`Nothing has been read yet. ${start}`;
      if (reader === 'died') return say`The reader ended ${ago} ago without releasing its lease. ${start}`;
      if (reader === 'silent') return say`The reader on ${holder} has saved nothing for ${ago}. ${start}`;
      // Locally that is the state between two runs of "run --once".
      return reader === 'idle' && deployed && !stopped && say`No reader has run for ${ago}. ${start}`;
    },
    alarm: {
      signal: { metric: 'readerHeartbeats', silence: true },
      minutes: 5,
      description: (name, log) =>
        `No reader of ${name} has saved its cursor for 5 minutes. Look at the ECS service's stopped tasks and at ${log}, and get it running before the binlog is purged.`,
      local: {
        after: 5 * MINUTE,
        finding: ({ isUnchanged }) => isUnchanged && 'No reader has saved the cursor for 5 minutes.',
      },
    },
  },
  'ingest-failing': { problems: ({ queueError }) => queueError && `The ingest queue takes nothing: ${queueError}` },
  'route-failing': {
    alarm: {
      signal: { metric: 'routeFailures', orCrashes: true },
      ...KEEPS_FAILING,
      description: (name, log) =>
        `Route keeps failing, crashing or being throttled, which delays every subscription of ${name}. Look for its errors in ${log}, and at the function's Errors and Throttles.`,
      local: () => "Route keeps failing, which delays every subscription. Look for route's errors in the log.",
    },
  },
  'ingest-old': {
    problems: ({ ingest }, { now }) =>
      tooOld(ingest, LIMITS.ingest, now, "for route. Look for route's errors in the log."),
    alarm: {
      signal: { queue: 'ingest', age: LIMITS.ingest },
      ...STAYS_OLD,
      description: (name, log) =>
        `A batch of ${name} has waited 5 minutes for route. Look for route's errors in ${log}, and for Lambda throttles. SQS drops a message after 14 days.`,
      local: () => 'A batch has waited over 5 minutes for route.',
    },
  },
  'source-not-in-config': {
    problems: ({ name: stream, sources, stopped }) =>
      sources.map(
        ({ name, inConfig }) =>
          !inConfig &&
          stopped?.formerSource !== name &&
          say`The source ${name} has a cursor and is not in the config. Put it back, or run ${rowfan.forgetCursor(name, stream)}.`,
      ),
  },
  'source-failing': {
    problems: (stream) =>
      beingRead(stream).map(
        ({ name, connected, lastError }) =>
          connected === false && `The source ${name} is unreachable. ${lastError?.message ?? ''}`,
      ),
    alarm: {
      signal: { metric: 'sourceFailures' },
      minutes: 5,
      description: (name) =>
        say`A source of ${name} has been failing for 5 minutes, which can hold the whole stream. Run ${status} to see which, then check the server, its security group and its password.`,
      local: () => say`A source has been failing for 5 minutes. Run ${status} to see which.`,
    },
  },
  'source-cut-off': {
    // It stands until a reader sees otherwise, so that it also shows between runs of "run --once".
    problems: (stream) => configured(stream).flatMap((source) => cutOffs(source.name, source)),
    alarm: {
      signal: { metric: 'sourceCutOff' },
      minutes: 2,
      description: (name) =>
        say`A source of ${name} is a replica that changes do not reach, so subscribers get none of them. Run ${status} to see which and why, and mend its replication.`,
      local: {
        after: 10_000,
        finding: ({ sources }) =>
          Object.entries(sources)
            .flatMap(([name, source]) => cutOffs(name, source))
            .join(' '),
      },
    },
  },
  'source-lag': {
    problems: (stream) =>
      beingRead(stream).map(
        ({ name, lag = 0 }) => lag >= LIMITS.lag && `Reading is ${durationText(lag)} behind the source ${name}.`,
      ),
    alarm: {
      signal: { metric: 'sourceLag', atLeast: LIMITS.lag / 1000 },
      minutes: 5,
      description: (name) =>
        say`${name} is over 5 minutes behind a source. Run ${status} to see whether it waits for a shard. If the reader's CPU is full, raise aws.reader.cpu.`,
      local: () => say`Reading is over 5 minutes behind a source. Run ${status} to see what holds it up.`,
    },
  },
  'binlog-expiring': {
    problems: (stream) =>
      configured(stream).map(
        ({ name, headroom = Infinity, retention }) =>
          headroom < LEAST_HEADROOM * (retention ?? 0) &&
          `The source ${name} may purge unread binlogs ${headroom > 0 ? `in ${durationText(headroom)}` : 'at any moment'}. Raise its retention until reading has caught up.`,
      ),
  },
  'job-held-up': {
    alarm: {
      signal: { metric: 'jobsHeldUp' },
      minutes: 15,
      description: (name) =>
        say`A backfill or replay of ${name} has been failing for 15 minutes, and a replay holds back its subscription's live changes. Run ${status} for the error.`,
      local: () => say`A backfill or replay has been failing for 15 minutes. Run ${status} for the error.`,
    },
  },
  gap: {
    alarm: {
      signal: { metric: 'gaps' },
      minutes: 1,
      description: (name, log) =>
        `Rows of ${name} changed in a way that the binlog does not show. Find the table in ${log}, and run "rowfan backfill" for the subscriptions that take it.`,
      local: () => 'Rows changed that subscribers were not sent. Backfill the subscriptions that need them.',
    },
  },
};

export const SUBSCRIPTION_RULES: Record<string, Rule<SubscriptionReport & { jobs: JobReport[] }>> = {
  'not-loaded': {
    problems: ({ notLoaded }) => [
      notLoaded === 'added' &&
        'The running reader has not loaded it, so its changes are not kept. Send the run SIGHUP.',
      notLoaded === 'changed' && 'The running reader has another definition of it. Send the run SIGHUP.',
    ],
  },
  undeliverable: { problems: ({ fault }) => fault && `Nothing can be delivered, and its changes are kept. ${fault}` },
  'paused-itself': {
    problems: ({ name, paused, pauseReason }) =>
      paused &&
      pauseReason &&
      say`It has paused itself. ${pauseReason} When the target is back, run ${rowfan.resume(name)}.`,
    alarm: {
      signal: { metric: 'pausedItself' },
      // A paused group looks again within 2 minutes.
      minutes: 1,
      within: 5,
      isFor: ({ deliver }) => needsOf(deliver).canBeGone === true,
      description: (name) =>
        say`${name} has paused itself, because its target answered that it is gone. Its changes are kept. When the target is back, run ${rowfan.resume(name)}.`,
      local: (name) => say`It has paused itself. When the target is back, run ${rowfan.resume(name)}.`,
    },
  },
  'delivery-failing': {
    problems(subscription, { now }) {
      const { lastError } = subscription;
      if (!lastError || !isFailing(subscription)) return [];
      const { since, attempts } = lastError;
      return [
        say`Delivery has been failing for ${durationText(now - since)} (${plural(attempts, 'attempt')}). ${errorOf(lastError)}`,
        ...blockedGroups(subscription).slice(0, MOST_GROUPS),
      ];
    },
    alarm: {
      signal: { metric: 'deliveryFailures', orCrashes: true },
      ...KEEPS_FAILING,
      description: (name, log) =>
        say`Delivery to ${name} keeps failing. Its changes are kept. Run ${status} for the last error. If it shows none, the deliver function crashes or is throttled: see ${log}, and the function's Errors and Throttles.`,
      local: () => say`Delivery keeps failing. Run ${status} for the last error.`,
    },
  },
  'messages-stored': {
    problems({ groups }) {
      const stored = groups.reduce((sum, { storedMessages }) => sum + storedMessages, 0);
      return stored > 0 && `It has ${plural(stored, 'message')} from over a week ago, kept in blobs.`;
    },
  },
  'outbox-old': {
    problems: ({ name, outbox, paused }, { now }) =>
      tooOld(outbox, LIMITS.outbox, now, paused ? say`for delivery. Run ${rowfan.resume(name)}.` : 'for delivery.'),
    alarm: {
      signal: { queue: 'outbox', age: LIMITS.outbox },
      ...STAYS_OLD,
      description: (name) =>
        say`${name} is over 15 minutes behind: its target is failing or slow, or it is paused. Run ${status} for the last error, then repair the target or resume.`,
      local: () => say`Delivery is over 15 minutes behind. Run ${status} for the last error.`,
    },
  },
  'outbox-full': {
    problems: ({ outbox, cursors }, { deployed }) =>
      deployed &&
      outbox.messages >= MOST_MESSAGES &&
      Object.keys(cursors).length > 1 &&
      `Its outbox has ${plural(outbox.messages, 'message')}. From 120,000, one group that is behind holds up the others.`,
    alarm: {
      signal: { queue: 'outbox', messages: MOST_MESSAGES },
      minutes: 3,
      // A single group has no other to hold up.
      isFor: ({ concurrency, streams }) => concurrency * streams.length > 1,
      description: (name) =>
        say`The outbox of ${name} has over 100,000 messages. From 120,000, one group that is behind holds up the others. Run ${status} to see what blocks it.`,
    },
  },
  'queue-old': {
    problems: ({ queue }, { now }) =>
      tooOld(queue, LIMITS.target, now, 'in its queue. Ask its team to look at their consumer.'),
    alarm: {
      signal: { queue: 'target', age: LIMITS.target },
      minutes: 3,
      isFor: ({ deliver }) => needsOf(deliver).ownQueue !== undefined,
      description: (name) =>
        `A message has waited an hour in the queue of ${name}. Ask its team to restart or repair their consumer. SQS drops a message after 14 days.`,
      local: () => "A message has waited over an hour in the team's queue.",
    },
  },
  'dead-letters': {
    problems({ name, deadLetters, groups }) {
      const held = groups.reduce((sum, { heldRows }) => sum + heldRows, 0);
      const holding = held > 0 ? `, holding back ${plural(held, 'row')}` : '';
      return (
        deadLetters > 0 &&
        say`It has ${plural(deadLetters, 'dead letter')}${holding}. See ${rowfan.listDeadLetters(name)}.`
      );
    },
    alarm: {
      signal: { metric: 'deadLetters' },
      minutes: 1,
      description: (name) =>
        say`${name} gave up on some events and set them aside. See them with ${rowfan.listDeadLetters(name)}, repair the target, and redrive them.`,
      local: (name) => say`Some events were set aside. See ${rowfan.listDeadLetters(name)}.`,
    },
  },
  'column-rules': { problems: ({ ruleProblems }) => ruleProblems },
  'copy-stale': { problems: (subscription, { now }) => staleProblems(subscription, now) },
  'copy-differs': { problems: verdictProblems },
  jobs: { problems: ({ jobs }, { now }) => jobs.map((job, i) => jobProblem(job, jobs.slice(i + 1), now)) },
};

export type SubjectKind = 'stream' | 'subscription';

const alarmsIn = (rules: Record<string, { alarm?: AlarmRule }>): [string, AlarmRule][] =>
  Object.entries(rules).flatMap(([name, { alarm }]) => (alarm ? [[name, alarm]] : []));

export const STREAM_ALARMS = alarmsIn(STREAM_RULES);

export const alarmsOf = (subscription: SubscriptionConfig) =>
  alarmsIn(SUBSCRIPTION_RULES).filter(([, alarm]) => alarm.isFor?.(subscription) ?? true);

const configured = ({ sources }: StreamReport) => sources.filter(({ inConfig }) => inConfig);

const beingRead = (stream: StreamReport) => (stream.reader === 'running' && !stream.stopped ? configured(stream) : []);

const cutOffs = (source: string, { cutOff = [] }: SourceStatus) =>
  cutOff.map((why) => `The source ${source} is cut off. ${why}`);

function tooOld(backlog: Backlog | undefined, limit: number, now: number, rest: Text): Finding {
  const age = now - (backlog?.oldestSentAt ?? now);
  return age >= limit && say`A message has waited ${durationText(age)} ${rest}`;
}

function blockedGroups({ name, groups }: SubscriptionReport): Text[] {
  return groups.flatMap(({ group, blockedBy }) => {
    if (!blockedBy) return [];
    const { op, id, table, position, events } = blockedBy;
    const event = `the ${op} ${id}${table ? ` of ${table}` : ''} at ${position}`;
    const more = events > 1 ? `, the first of ${plural(events, 'event')}` : '';
    return say`The group ${group} is blocked by ${event}${more}. To pass it, run ${rowfan.skipBlocker(name, group)}.`;
  });
}

/** Nothing acknowledges a failure, so it counts for a day, or until the job is submitted again. */
function jobProblem(job: JobReport, later: JobReport[], now: number): Finding {
  const { id, kind, state, endedAt, error } = job;
  if (endedAt === undefined) return error && say`The job ${id} is held up. ${errorOf(job)}`;
  // What a copy asks for by itself does not stand in for what an operator did.
  const isRetried = later.some((other) => other.kind === kind && other.id !== id && (job.reason || !other.reason));
  return state === 'failed' && !isRetried && now - endedAt < DAY && say`The job ${id} failed. ${errorOf(job)}`;
}
