// Results are printed as Markdown, ready for docs/performance.md.
import type { RowName } from './aws/rows.ts';
import type { Usage } from './measure.ts';
import type { Workload } from './workloads.ts';

export interface Options {
  /** The workloads' size, as a share of the full one. */
  scale: number;
  rounds: number;
  rows?: RowName[];
  /** A folder or a git ref to compare with. */
  beside?: string;
  /** An SVG file to write. */
  chart?: string;
}

/** In MB. It leaves room in Fargate's smallest task, of 512 MB. */
export const MOST_MEMORY = 400;

export interface Verdict {
  what: string;
  measured: string;
  target: string;
  met: boolean;
}

/** Prints its figures, and returns how they stand against the targets. */
export type Section = (options: Options) => Promise<Verdict[]>;

export const figure = (value: number): string =>
  value.toLocaleString('en', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

export function printTable(head: string[], rows: (string | number)[][]): void {
  const line = (cells: (string | number)[]) =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? figure(cell) : cell)).join(' | ')} |`;
  console.log(['', line(head), `|${'---|'.repeat(head.length)}`, ...rows.map(line)].join('\n'));
}

export function printUsages({ name, changes, bytes }: Workload, usages: Record<string, Usage>): void {
  const title = `${name}: ${figure(changes)} changes, ${figure(bytes / 1e6)} MB`;
  printTable(
    [title, 'CPU s', 'Wall s', 'CPU µs a change', 'Changes/s', 'Resident MB'],
    Object.entries(usages).map(([what, { cpu, wall, memory }]) => {
      const rate = Math.round(changes / wall / 1000) * 1000;
      return [what, cpu, wall, (cpu * 1e6) / changes, rate, memory || ''];
    }),
  );
}

export const atLeast = (what: string, value: number, target: number, unit = '×'): Verdict => ({
  what,
  measured: figure(value) + unit,
  target: `at least ${target}${unit}`,
  met: value >= target,
});

export const atMost = (what: string, value: number, target: number, unit = '×'): Verdict => ({
  what,
  measured: figure(value) + unit,
  target: `at most ${target}${unit}`,
  met: value <= target,
});
