// Which of the operators' orders start next.
import { JOB_PREFIX, type Job, type JobOrder, readJobOrder } from '../model/job.ts';
import { type StreamState, streamPartition } from '../model/stream-state.ts';
import type { Meta } from '../store/store.ts';
import { deleteReadTables } from './backfill/read-tables.ts';

/** These bound the reader's memory and the size of the stream's item. */
const MOST_RUNNING = 4;
const MOST_ENDED = 10;

/** Oldest first. It deletes those whose end `state` has saved. */
export async function readOrders(meta: Meta, stream: string, state: () => StreamState): Promise<JobOrder[]> {
  const orders: JobOrder[] = [];
  for (const item of await meta.list(streamPartition(stream), JOB_PREFIX)) {
    const order = readJobOrder(item.value);
    if (state().jobs?.some(({ id, ended }) => id === order.id && ended)) {
      await deleteReadTables(meta, stream, order.id);
      await meta.delete(item);
    } else orders.push(order);
  }
  return orders.sort((a, b) => a.submittedAt - b.submittedAt);
}

export const hasJobsLeft = async (meta: Meta, stream: string, state: StreamState): Promise<boolean> =>
  (await readOrders(meta, stream, () => state)).length > 0 || (state.jobs ?? []).some(({ ended }) => !ended);

/** A subscription's jobs run one after another. So do a stream's replays: each keeps two cursors for every source. */
export function mayStart(order: JobOrder, before: JobOrder[], jobs: Job[]): boolean {
  const running = jobs.filter(({ ended }) => !ended);
  const excludes = ({ subscription, kind }: JobOrder) =>
    subscription === order.subscription || (kind === 'replay' && order.kind === 'replay');
  return running.length < MOST_RUNNING && !running.some(excludes) && !before.some(excludes);
}

/** An ended job stays while its order does, or the order would start it again. A re-read's list of tables goes. */
export function withoutOldJobs(jobs: Job[], orders: JobOrder[]): Job[] {
  const old = jobs.filter(({ id, ended }) => ended && !orders.some((order) => order.id === id)).slice(0, -MOST_ENDED);
  const shortened = (job: Job): Job =>
    job.ended && job.kind === 'backfill' && job.reread ? { ...job, reread: { ...job.reread, origins: [] } } : job;
  return jobs.filter((job) => !old.includes(job)).map(shortened);
}
