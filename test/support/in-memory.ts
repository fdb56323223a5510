import { readFileSync, statfsSync } from 'node:fs';

const FOLDER = '/dev/shm';

/** The environment that keeps temporary files in memory, where a flush is free. Containers often have too little there. */
export function inMemory(gigabytes: number): { TMPDIR?: string } {
  if (process.platform !== 'linux') return {};
  const { bavail, bsize } = statfsSync(FOLDER);
  // Some tests install packages, and run their programs.
  const canRun = !new RegExp(` ${FOLDER} .*noexec`).test(readFileSync('/proc/mounts', 'utf8'));
  return canRun && bavail * bsize >= gigabytes * 2 ** 30 ? { TMPDIR: FOLDER } : {};
}

/** For a slow file that writes gigabytes, or measures the disk. */
export function keepFilesOnDisk(): void {
  if (process.env.TMPDIR === FOLDER) delete process.env.TMPDIR;
}
