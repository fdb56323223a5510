// What is wrong with a copy that is being delivered to.
import { rowfan, say } from '../base/advice.ts';
import { durationText, MINUTE } from '../base/durations.ts';
import { differencesText, differs } from '../model/differences.ts';
import { listOf } from '../rules/check.ts';
import type { CopyReport, JobReport, SubscriptionReport } from './reports.ts';
import type { Finding } from './rule.ts';

/** For this long a stale table may wait while no backfill runs. */
const OVERDUE = 60 * MINUTE;

type Report = SubscriptionReport & { jobs: JobReport[] };
type Stale = CopyReport['stale'][number];

export const staleNames = (stale: Stale[]): string =>
  listOf(stale.map(({ stream, source, table = 'every table' }) => `${table} on ${source ?? stream}`));

export const isBeingRead = ({ stream }: Stale, jobs: JobReport[]): boolean =>
  jobs.some((job) => job.kind === 'backfill' && job.stream === stream && ['pending', 'running'].includes(job.state));

export function staleProblems({ name, copy, jobs }: Report, now: number): Finding[] {
  const waiting = copy?.stale.filter((each) => !isBeingRead(each, jobs)) ?? [];
  const rereadsAfter = ({ stream, since }: Stale) =>
    jobs.filter((job) => job.reason !== undefined && job.stream === stream && (job.endedAt ?? 0) >= since);
  const failed = waiting.filter(
    (each) => each.isOrdered && rereadsAfter(each).some(({ state }) => state !== 'finished'),
  );
  const idleSince = (each: Stale) => Math.max(each.since, ...rereadsAfter(each).map(({ endedAt = 0 }) => endedAt));
  const overdue = waiting.filter((each) => !failed.includes(each) && now - idleSince(each) >= OVERDUE);
  const problem = (stale: Stale[], how: string) =>
    stale.length > 0 &&
    say`The copy is stale in ${staleNames(stale)}, and ${how}. ${stale[0]!.reason} Run ${rowfan.backfill(name)}, with --table for only these.`;
  return [
    problem(failed, 'the backfill that was to mend it did not finish'),
    problem(overdue, `has been for over ${durationText(OVERDUE)}`),
  ];
}

export const verdictProblems = ({ name, copy }: Report): Finding[] =>
  (copy?.verdicts ?? []).map(
    (verdict) =>
      differs(verdict) &&
      !verdict.repaired &&
      say`The copy differs from the stream ${verdict.stream}. ${verdict.job} found these rows: ${differencesText(verdict)}. Run ${rowfan.repair(name)}.`,
  );
