// The kinds of job. Each is a folder, a type in model/job.ts, and a case here.
import type { Job, JobOrder } from '../model/job.ts';
import { createBackfill } from './backfill/backfill.ts';
import { createReplay } from './replay/replay.ts';
import type { JobContext, Runner } from './runner.ts';

export const newJob = (order: JobOrder): Job =>
  order.kind === 'replay' ? { ...order, count: 0 } : { ...order, count: 0, attempt: 0 };

export function createRunner(job: Job, contextOf: <Kind extends Job>(job: Kind) => JobContext<Kind>): Runner {
  switch (job.kind) {
    case 'backfill':
    case 'verify':
      return createBackfill(contextOf(job));
    case 'replay':
      return createReplay(contextOf(job));
  }
}
