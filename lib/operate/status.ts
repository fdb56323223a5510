// What the store says about a deployment. Times are in milliseconds since 1970, and durations in milliseconds.

import type { Clock } from '../base/clock.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { listDeadLetters } from '../deliver/dead-letters.ts';
import { readSubscriptionState } from '../deliver/state.ts';
import { isPlaced } from '../model/cursor.ts';
import { positionText } from '../model/position.ts';
import { LEASE_MS, ownValue, type StreamState } from '../model/stream-state.ts';
import { type ReaderState, type SourceReport, type StreamReport, type SubscriptionReport } from '../monitor/reports.ts';
import { isDead } from '../store/embedded/process.ts';
import type { Store } from '../store/store.ts';
import { isCopy, needsOf } from '../targets/registry.ts';
import { reportCopy } from './copies.ts';
import { readFault } from './faults.ts';
import { type JobStatus, listJobs } from './jobs.ts';
import { digestOf } from './loaded.ts';
import { readStreams, type Source, type Stream, sourcesOf } from './names.ts';
import { ruleProblemsOf } from './rule-problems.ts';
import { shownAmong, shownName } from './stored-names.ts';

/** Well above the lease time, since the holder's clock and ours may differ. */
const SILENT_AFTER = 6 * LEASE_MS;

export interface Status {
  time: number;
  streams: StreamReport[];
  subscriptions: SubscriptionReport[];
  /** Oldest first. A job has an entry for each stream of its subscription. */
  jobs: JobStatus[];
}

export function readerStateOf({ owner, cursors, status, updatedAt }: StreamState, now: number): ReaderState {
  if (!owner) return status.stopped || Object.keys(cursors).length > 0 ? 'idle' : 'new';
  if (owner.process !== undefined && isDead(owner.process)) return 'died';
  return now - updatedAt > SILENT_AFTER ? 'silent' : 'running';
}

/** The age of the oldest change that the cursor has not passed. Where that is not known, it errs towards older. */
function unreadFor({ stream, name, cursor }: Source, now: number): number | undefined {
  if (!cursor || !isPlaced(cursor)) return undefined;
  const { status, updatedAt } = stream.state;
  const { lag } = ownValue(status.sources, name) ?? {};
  const wasMoving =
    !(status.stopped ?? status.queueError ?? cursor.skip ?? cursor.reloadSchema) &&
    Object.values(status.sources).every(({ connected }) => connected);
  // The cursor's own time will not do while all is well: it is as old as an idle server's last commit.
  return Math.max(0, wasMoving && lag !== undefined ? lag + now - updatedAt : now - cursor.time);
}

function reportSource(source: Source, now: number): SourceReport {
  const { stream, name, config, cursor } = source;
  const status = ownValue(stream.state.status.sources, name) ?? {};
  const unread = unreadFor(source, now);
  return {
    name,
    inConfig: config !== undefined,
    ...(cursor && isPlaced(cursor) ? { position: positionText(cursor) } : { start: (cursor ?? config)?.start }),
    ...status,
    headroom: status.retention && unread !== undefined ? status.retention - unread : undefined,
  };
}

async function reportStream(store: Store, stream: Stream, now: number): Promise<StreamReport> {
  const { name, config, state } = stream;
  const { stopped, waitingFor, queueError } = state.status;
  return {
    name: shownName(stream),
    inConfig: config !== undefined,
    reader: readerStateOf(state, now),
    holder: state.owner?.host,
    savedAt: state.updatedAt || undefined,
    stopped,
    waitingFor,
    queueError,
    ingest: await store.queues.backlog(`ingest/${name}`),
    sources: sourcesOf(stream).map((source) => reportSource(source, now)),
  };
}

function loadStateOf(subscription: SubscriptionConfig, streams: Stream[], now: number) {
  const loaded = streams
    .filter(({ name, state }) => subscription.streams.includes(name) && readerStateOf(state, now) === 'running')
    // A deployment's reader is replaced with its config, and does not say.
    .flatMap(({ state: { owner } }) => (owner?.loaded ? [ownValue(owner.loaded, subscription.name)] : []));
  if (loaded.includes(undefined)) return 'added';
  return loaded.some((digest) => digest !== digestOf(subscription)) ? 'changed' : undefined;
}

async function reportSubscription(
  store: Store,
  subscription: SubscriptionConfig,
  streams: Stream[],
  now: number,
): Promise<Omit<SubscriptionReport, 'ruleProblems'>> {
  const { name, owner, description, deliver } = subscription;
  const [{ paused, pauseReason, groups }, outbox, queue, letters, fault] = await Promise.all([
    readSubscriptionState(store, name),
    store.queues.backlog(`outbox/${name}`),
    needsOf(deliver).ownQueue ? store.queues.backlog(`target/${name}`) : undefined,
    listDeadLetters(store, name),
    readFault(store.meta, name),
  ]);
  const [failing] = groups.flatMap((group) => group.failing ?? []).sort((a, b) => b.lastAt - a.lastAt);
  const times = groups.flatMap(({ commitTime }) => (commitTime ? Date.parse(commitTime) : []));
  return {
    name: shownName(subscription),
    streams: subscription.streams.map((stream) => shownAmong(streams, stream)),
    owner,
    description,
    notLoaded: loadStateOf(subscription, streams, now),
    fault,
    paused,
    pauseReason,
    deliveredUpTo: times.length > 0 ? Math.max(...times) : undefined,
    finished: groups.reduce((sum, { finished }) => sum + finished, 0),
    cursors: Object.fromEntries(groups.map(({ group, live }) => [group, live])),
    outbox,
    queue,
    lastError: failing && {
      since: failing.since,
      lastAt: failing.lastAt,
      attempts: failing.attempts,
      error: failing.error,
      errorParts: failing.errorParts,
    },
    deadLetters: letters.length,
    groups: groups
      .map(({ group, blockedBy, waitsFor, heldRows, storedMessages }) => ({
        group,
        blockedBy,
        waitsFor,
        heldRows,
        storedMessages,
      }))
      .filter((each) => each.blockedBy || each.waitsFor || each.heldRows + each.storedMessages > 0),
  };
}

export async function readStatus(config: Config, store: Store, clock: Clock): Promise<Status> {
  const found = await readStreams(config, store.meta);
  const time = clock.now();
  const ruleProblems = ruleProblemsOf(store, clock, found);
  const report = async (subscription: SubscriptionConfig): Promise<SubscriptionReport> => ({
    ...(await reportSubscription(store, subscription, found, time)),
    ruleProblems: await ruleProblems(subscription),
    copy: isCopy(subscription) ? await reportCopy(store.meta, subscription, config.streams) : undefined,
  });
  const [streams, subscriptions, jobs] = await Promise.all([
    Promise.all(found.map((stream) => reportStream(store, stream, time))),
    Promise.all(config.subscriptions.map(report)),
    Promise.all(config.streams.map(({ name }) => listJobs(store, name))),
  ]);
  const shown = jobs.flat().map((job) => ({
    ...job,
    stream: shownAmong(config.streams, job.stream),
    subscription: shownAmong(config.subscriptions, job.subscription),
  }));
  return { time, streams, subscriptions, jobs: shown.sort((a, b) => a.submittedAt - b.submittedAt) };
}
