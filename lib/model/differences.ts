// The counts of a verify, added up and in words.
import type { Differences } from './copy.ts';

export const DIFFERENCES = ['missing', 'extra', 'different'] as const;

export const differs = (counts: Differences): boolean => DIFFERENCES.some((kind) => counts[kind] > 0);

export function sumOf(all: Differences[]): Differences {
  const sum = (kind: keyof Differences) => all.reduce((total, each) => total + each[kind], 0);
  return { missing: sum('missing'), extra: sum('extra'), different: sum('different') };
}

export function differencesText(counts: Differences & { repaired: boolean }): string {
  if (!differs(counts)) return 'no difference';
  const each = DIFFERENCES.map((kind) => `${counts[kind].toLocaleString('en-US')} ${kind}`);
  return `${each.join(', ')}${counts.repaired ? ', all mended' : ''}`;
}
