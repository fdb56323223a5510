// Times programs in turn, and checks that each saw every change.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { owned, scratchFolder } from '../test/support/scratch.ts';

export interface Usage {
  /** Seconds from start to exit. */
  wall: number;
  /** Seconds of user and system time, on all threads. */
  cpu: number;
  /** The highest resident size, in MB. Known for Node and Java programs. */
  memory: number;
  /** What the whole would have taken at the pace of its second half. Known for Java programs only. */
  warmCpu: number;
  warmWall: number;
}

export interface Program {
  command: string[];
  /** Becomes rowfan.yaml in the working folder. */
  config?: object;
  /** Further files for that folder, by name. */
  files?: Record<string, string>;
  exitCode?: number;
  /** Its standard output goes to the file `out`, of which this many lines must match the regular expression. */
  expect: { lines: number; matching: string };
}

const env = { ...process.env, NODE_OPTIONS: `--import=${new URL('peak-memory.mjs', import.meta.url).href}` };

/** Runs in `folder`, or else in one that is removed afterwards. */
export async function measure(program: Program, folder?: string): Promise<Usage> {
  const { command, config, files = {}, exitCode = 0, expect } = program;
  const cwd = folder ?? scratchFolder();
  if (config) writeFileSync(join(cwd, 'rowfan.yaml'), JSON.stringify(config));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const out = openSync(join(cwd, 'out'), 'a');
  const started = performance.now();
  // The shell's `times` gives the CPU of any program, where Node knows only its own.
  const child = owned(
    spawn('bash', ['-c', '"$@"; code=$?; times >&3; exit $code', 'bash', ...command], {
      cwd,
      env,
      stdio: ['ignore', out, 'pipe', 'pipe'],
    }),
  );
  const [stderr, times] = await Promise.all([
    text(child.stderr!),
    text(child.stdio[3] as Readable),
    once(child, 'exit'),
  ]);
  const wall = (performance.now() - started) / 1000;
  closeSync(out);
  if (child.exitCode !== exitCode) throw new Error(`${command.join(' ')} ended with ${child.exitCode}:\n${stderr}`);
  requireLines(join(cwd, 'out'), expect);
  const numbersIn = (file: string) =>
    existsSync(join(cwd, file)) ? readFileSync(join(cwd, file), 'utf8').split(' ').map(Number) : [];
  const [peak = Number.NaN] = numbersIn('peak');
  const [warmCpu = Number.NaN, warmWall = Number.NaN] = numbersIn('warm');
  if (!folder) rmSync(cwd, { recursive: true });
  const spans = [...times.matchAll(/(\d+)m([\d.]+)s/g)].map(([, minutes, seconds]) => 60 * +minutes! + +seconds!);
  return { wall, cpu: spans[2]! + spans[3]!, memory: (peak * 1024) / 1e6, warmCpu, warmWall };
}

function requireLines(file: string, { lines, matching }: Program['expect']): void {
  const grep = spawnSync('grep', ['-acE', matching, file], { env: { ...process.env, LC_ALL: 'C' }, encoding: 'utf8' });
  const found = Number(grep.stdout);
  if (found !== lines) throw new Error(`The output has ${found} lines that match ${matching}, and must have ${lines}.`);
}

export const warm = (usage: Usage): Usage => ({ ...usage, cpu: usage.warmCpu, wall: usage.warmWall });

export const percentile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]!;

/** Runs each program once a round, so that a noisy minute hits all alike, and gives the medians. */
export async function interleave<Name extends string>(
  rounds: number,
  programs: Record<Name, Program>,
): Promise<Record<Name, Usage>> {
  const runs = Object.entries<Program>(programs).map(([name, program]) => ({ name, program, usages: [] as Usage[] }));
  for (let round = 0; round < rounds; round++)
    for (const { program, usages } of runs) usages.push(await measure(program));
  const keys = ['wall', 'cpu', 'memory', 'warmCpu', 'warmWall'] as const;
  const median = (usages: Usage[], key: keyof Usage) =>
    percentile(
      usages.map((usage) => usage[key]),
      0.5,
    );
  return Object.fromEntries(
    runs.map(({ name, usages }) => [name, Object.fromEntries(keys.map((key) => [key, median(usages, key)]))]),
  ) as Record<Name, Usage>;
}
