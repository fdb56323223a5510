// Submits, cancels and lists backfills, verifies and replays, through the store alone. The reader runs them.
import { randomBytes } from 'node:crypto';
import { rowfan, say } from '../base/advice.ts';
import { systemClock } from '../base/clock.ts';
import { RowfanError, UsageError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { globMatcher } from '../match/tables.ts';
import type { Verdict } from '../model/copy.ts';
import { differencesText } from '../model/differences.ts';
import {
  type BackfillOrder,
  JOB_FORMAT,
  JOB_PREFIX,
  type Job,
  type JobOrder,
  type ReplayOrder,
  readJobOrder,
} from '../model/job.ts';
import { LEASE_MS, type StreamState, streamPartition } from '../model/stream-state.ts';
import { qualifiedName } from '../model/table.ts';
import type { JobReport } from '../monitor/reports.ts';
import { conditionSql } from '../source/chunks/condition.ts';
import type { Store } from '../store/store.ts';
import { isCopy } from '../targets/registry.ts';
import { readVerdict } from './copies.ts';
import type { Installation } from './installation.ts';
import { findSubscription, readState } from './names.ts';
import { planned } from './plan.ts';
import { shownName } from './stored-names.ts';

const POLL_MS = 500;

/** What may be shown of a job. Times are in milliseconds since 1970. `error` is why it failed, or is not advancing. */
export interface JobStatus extends JobReport {
  kind: JobOrder['kind'];
  submittedAt: number;
  /** Rows read or changes replayed, before the subscription's filter. */
  count: number;
  /** From 0 to 1, and an estimate until the end. */
  fraction?: number | undefined;
  /** Of a backfill: how many tables it found, and which it is reading. */
  tables?: number | undefined;
  source?: string | undefined;
  table?: string | undefined;
  /** Of a verify that has sent all its rows: the copy has yet to give its verdict, has given it, or has given a later one. */
  verdict?: 'awaited' | Verdict | 'replaced' | undefined;
  /** Of a replay: its span, and the commit time that it has reached. */
  from?: number | undefined;
  to?: number | undefined;
  reached?: number | undefined;
}

const hasReader = ({ owner, updatedAt }: StreamState, now: number) => owner !== null && now - updatedAt < LEASE_MS;

/** Whether each of the subscription's streams has a reader, without which its jobs wait. */
export async function isBeingRead({ store, runtime }: Installation, { streams }: SubscriptionConfig): Promise<boolean> {
  const states = await Promise.all(streams.map((stream) => readState(store.meta, stream)));
  return states.every((state) => hasReader(state, runtime.clock.now()));
}

/** A reader looks at a job's order before it goes on with it, so one that cannot go on just now has as good as ended. */
function isHalted(state: StreamState): boolean {
  const { stopped, sources } = state.status;
  const isDown = Object.values(sources).some(({ connected }) => connected === false);
  return stopped !== undefined || isDown || !hasReader(state, systemClock.now());
}

function progressOf(job: Job, now: number): Partial<JobStatus> {
  const share = (part: number, whole: number) =>
    job.ended?.state === 'finished' ? 1 : Math.max(0, Math.min(0.99, part / Math.max(whole, 1)));
  if (job.kind === 'replay') {
    const { from, to, reached } = job;
    return { from, to, reached, fraction: share((reached ?? from) - from, (to ?? job.ended?.at ?? now) - from) };
  }
  const { planned: totals, place } = job;
  return {
    tables: totals?.tables,
    fraction: totals && share(job.count, totals.rows),
    source: place?.source,
    table: place?.table && qualifiedName(place.table),
  };
}

/** A verify runs until the copy has answered it. `ids` are the stream's jobs in the order that they began. */
async function withVerdict({ meta }: Store, job: JobStatus, ids: string[]): Promise<JobStatus> {
  const verdict = await readVerdict(meta, job.subscription, job.stream);
  if (verdict?.job === job.id) return { ...job, state: 'finished', fraction: 1, endedAt: verdict.at, verdict };
  // The oldest jobs leave the list first, and an id starts with its time.
  const [own, its] = [ids.indexOf(job.id), ids.indexOf(verdict?.job ?? '')];
  if (verdict && (own < 0 ? verdict.job > job.id : its > own))
    return { ...job, state: 'finished', verdict: 'replaced' };
  return { ...job, state: 'running', fraction: 0.99, endedAt: undefined, verdict: 'awaited' };
}

/** Oldest first: the last few that ended, those that are running, and those that wait. */
export async function listJobs(store: Store, stream: string): Promise<JobStatus[]> {
  // Orders are read first. One is deleted only after its job's end is saved, so no job falls between the two reads.
  const orders = (await store.meta.list(streamPartition(stream), JOB_PREFIX)).map(({ value }) => readJobOrder(value));
  const state = await readState(store.meta, stream);
  const { jobs = [], updatedAt } = state;
  const cancelling = isHalted(state) ? 'cancelled' : 'cancelling';
  const isCancelled = (id: string) => orders.some((order) => order.id === id && order.cancelled);
  const named = (order: JobOrder) => {
    const { id, kind, subscription, submittedAt } = order;
    const reason = order.kind === 'backfill' ? order.reread?.reason : undefined;
    return { id, kind, stream, subscription, submittedAt, reason };
  };

  const begun = jobs.map(
    (job): JobStatus => ({
      ...named(job),
      state: job.ended?.state ?? (isCancelled(job.id) ? cancelling : 'running'),
      endedAt: job.ended?.at,
      count: job.count,
      ...progressOf(job, updatedAt),
      error: job.ended ? job.ended.error : job.trouble,
      errorParts: job.ended?.errorParts,
    }),
  );
  const ids = jobs.map(({ id }) => id);
  const isSent = ({ kind, state, tables }: JobStatus) => kind === 'verify' && state === 'finished' && tables !== 0;
  const judged = await Promise.all(begun.map(async (job) => (isSent(job) ? withVerdict(store, job, ids) : job)));
  const waiting = orders
    .filter(({ id }) => !jobs.some((job) => job.id === id))
    .map((order): JobStatus => ({ ...named(order), state: order.cancelled ? 'cancelled' : 'pending', count: 0 }));
  return [...judged, ...waiting].sort((a, b) => a.submittedAt - b.submittedAt);
}

export const hasEnded = ({ state }: JobStatus): boolean =>
  state === 'finished' || state === 'cancelled' || state === 'failed';

/** Gives the job `id` as it ended in each of the subscription's streams. */
export async function waitForJob(
  { store, runtime }: Installation,
  { streams }: SubscriptionConfig,
  id: string,
  onProgress: (jobs: JobStatus[]) => void | Promise<void>,
): Promise<JobStatus[]> {
  const known = new Map<string, JobStatus>();
  for (; ; await runtime.clock.sleep(POLL_MS)) {
    for (const stream of streams) {
      const last = known.get(stream);
      if (last && typeof last.verdict === 'object') continue;
      const job = (await listJobs(store, stream)).find((each) => each.id === id);
      if (job) known.set(stream, job);
      else if (last?.verdict === 'awaited') known.set(stream, await withVerdict(store, last, []));
    }
    const jobs = [...known.values()];
    if (jobs.every(hasEnded)) return jobs;
    await onProgress(jobs);
  }
}

/** One line on how a job stands, without its name. Pass it through `printable`. */
export function describeJob(job: JobStatus): string {
  if (job.state === 'pending') return 'pending';
  if (job.state === 'failed') return `failed: ${job.error}`;
  if (job.tables === 0 && !job.reason) return `${job.state}, but no table matched`;
  const count = plural(job.count, job.kind === 'replay' ? 'change' : 'row');
  if (job.verdict === 'awaited') return `running, ${count} read, waiting for the copy to compare them`;
  if (typeof job.verdict === 'object') return `${job.state} after ${count}: ${differencesText(job.verdict)}`;
  if (hasEnded(job)) return `${job.state} after ${count}`;
  const place = job.table ? `in ${job.table} on ${job.source}` : job.reached && `at ${isoTime(job.reached)}`;
  const percent = job.fraction !== undefined && `${Math.floor(job.fraction * 100)}%`;
  return [job.state, percent, count, place, job.error].filter(Boolean).join(', ');
}

const isoTime = (time: number) => new Date(time).toISOString();

function newOrder(kind: JobOrder['kind'], { name }: SubscriptionConfig, now: number) {
  const id = `${kind}-${isoTime(now).replace(/[-:]|\..*/g, '')}-${randomBytes(3).toString('hex')}`;
  return { version: JOB_FORMAT, id, subscription: name, submittedAt: now };
}

async function submit({ meta }: Store, streams: string[], order: JobOrder): Promise<string> {
  for (const stream of streams)
    await meta.put({ partition: streamPartition(stream), name: JOB_PREFIX + order.id }, order, undefined);
  return order.id;
}

/** Returns the job's id. */
export function submitBackfill(
  { config, store }: { config: Config; store: Store },
  subscription: SubscriptionConfig,
  wish: Partial<Pick<BackfillOrder, 'kind' | 'tables' | 'rate' | 'where' | 'sources' | 'repair'>>,
  now: number,
): Promise<string> {
  const { kind = 'backfill', tables, rate, where, sources, repair } = wish;
  if (kind === 'verify' && !isCopy(subscription)) {
    throw new UsageError(
      `${shownName(subscription)} delivers to ${subscription.deliver.kind}, and only a copy can be verified. Name a subscription that delivers to mysql or postgres.`,
    );
  }
  globMatcher(tables ?? []);
  if (where !== undefined) conditionSql(where);
  const all = config.streams
    .filter(({ name }) => subscription.streams.includes(name))
    .flatMap((stream) => stream.sources.map((source) => ({ stream: stream.name, source })));
  const names = [...new Set(all.map(({ source }) => source.name))];
  const unknown = sources?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new UsageError(`${subscription.name} has no source named ${unknown}. Name one of: ${names.join(', ')}.`);
  const chosen = all.filter(({ source }) => sources?.includes(source.name) ?? true);
  const folder = chosen.find(({ source }) => 'binlogs' in source);
  if (folder) {
    const way = isCopy(subscription)
      ? 'Give the source a "url".'
      : say`Use ${rowfan.replay(subscription.name)} to send the files' changes again.`;
    throw new RowfanError(
      say`Source ${folder.source.name} of stream ${folder.stream} is a folder of binlog files, and a ${kind} needs a server to read the tables from. ${way}`,
    );
  }
  const streams = [...new Set(chosen.map(({ stream }) => stream))];
  return submit(store, streams, { ...newOrder(kind, subscription, now), kind, tables, rate, where, sources, repair });
}

/** Of all its tables, and unchecked: if a source has none to read, the job fails and `status` says so. */
export const orderBackfill = (store: Store, subscription: SubscriptionConfig, now: number): Promise<string> =>
  submit(store, subscription.streams, { ...newOrder('backfill', subscription, now), kind: 'backfill' });

/** Returns the job's id. The reader checks the time again, since what it last saw of the binlogs may be old. */
export async function submitReplay(
  store: Store,
  subscription: SubscriptionConfig,
  { from, to }: Pick<ReplayOrder, 'from' | 'to'>,
  now: number,
): Promise<string> {
  if (isCopy(subscription)) {
    const name = shownName(subscription);
    throw new UsageError(
      say`${name} is a copy, and a replay would apply old DDL to it again. Run ${rowfan.backfill(name)} for the rows as they are now.`,
    );
  }
  const future = [from, to ?? from].find((time) => time > now);
  if (future) throw new UsageError(`${isoTime(future)} is in the future. Give a time before ${isoTime(now)}.`);
  if (to !== undefined && to < from)
    throw new UsageError(`--to is ${isoTime(to)}, and must not be before --from, which is ${isoTime(from)}.`);
  const limits: { source: string; earliest: number }[] = [];
  for (const stream of subscription.streams) {
    const { status } = await readState(store.meta, stream);
    for (const [source, { oldestBinlog, purged }] of Object.entries(status.sources)) {
      // A file's time is in whole seconds, so it may have begun up to a second later.
      if (oldestBinlog !== undefined && purged) limits.push({ source, earliest: oldestBinlog + 1000 });
    }
  }
  const [limit] = limits.sort((a, b) => b.earliest - a.earliest);
  if (limit && from < limit.earliest) {
    throw new RowfanError(
      say`The binlogs of ${limit.source} no longer cover ${isoTime(from)}: the earliest time that they do is ${isoTime(limit.earliest)}. Replay from then, or run ${rowfan.backfill(subscription.name)} for the rows as they are now.`,
    );
  }
  return orderReplay(store, subscription, { from, to }, now);
}

/** Unchecked: if the binlogs do not reach back so far, the job fails and `status` says so. */
export const orderReplay = (
  store: Store,
  subscription: SubscriptionConfig,
  span: Pick<ReplayOrder, 'from' | 'to'>,
  now: number,
): Promise<string> =>
  submit(store, subscription.streams, { ...newOrder('replay', subscription, now), kind: 'replay', ...span });

/** Each of the subscription's jobs of that kind that has not ended. */
export const cancelJobs = planned(
  async ({ config, store }, input: { subscription: string; kind: JobOrder['kind'] }) => {
    const subscription = findSubscription(config, input.subscription);
    const jobs = (await Promise.all(subscription.streams.map((stream) => listJobs(store, stream))))
      .flat()
      .filter((job) => job.subscription === subscription.name && job.kind === input.kind)
      .filter((job) => !hasEnded(job) && !job.verdict);
    const ids = [...new Set(jobs.map(({ id }) => id))];
    const loss =
      input.kind === 'replay' ? 'and a gap is sent in place of the rest' : 'and the rest of its rows are not sent';
    return {
      input,
      stakes: { ids },
      consequences: ids.map((id) => `This ends ${id}, ${loss}.`),
      async act() {
        for (const { stream, id } of jobs) {
          const item = await store.meta.get({ partition: streamPartition(stream), name: JOB_PREFIX + id });
          // A conflict means that it has just ended, or that someone else has cancelled it.
          if (item) await store.meta.put(item, { ...readJobOrder(item.value), cancelled: true }, item.revision);
        }
        return { subscription: shownName(subscription), cancelled: ids };
      },
    };
  },
);
