import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { UsageError } from './errors.ts';

/** Each gives a quota and its period, in cgroup versions 2 and 1. Node 20 looks at neither. */
const QUOTA_FILES = [['cpu.max'], ['cpu/cpu.cfs_quota_us', 'cpu/cpu.cfs_period_us']];

/** How many vCPUs this process may keep busy. Fargate does not show a task its limit, so the construct sets ROWFAN_CPUS. */
export function usableCpus({ ROWFAN_CPUS: given } = process.env, cgroup = '/sys/fs/cgroup'): number {
  if (given) {
    if (Number(given) > 0) return Number(given);
    throw new UsageError(`ROWFAN_CPUS is "${given}". Set it to a number of vCPUs, such as 1, or unset it.`);
  }
  const files = QUOTA_FILES.map((names) => names.map((name) => `${cgroup}/${name}`)).find(([first]) =>
    existsSync(first!),
  );
  const [quota = 0, period = 1] = (files ?? []).flatMap((file) =>
    readFileSync(file, 'utf8').trim().split(' ').map(Number),
  );
  return Math.min(availableParallelism(), quota > 0 ? quota / period : Infinity);
}
