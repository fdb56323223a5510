// Collects what is wrong, so that one error can list it all.
import { distance } from 'fastest-levenshtein';
import { UsageError } from '../base/errors.ts';
import { plural } from '../base/text.ts';

const MOST_SHOWN = 100;

export type Path = readonly PropertyKey[];

export interface Problem {
  file: string;
  /** 0 for a message that names its file itself. */
  line: number;
  message: string;
}

/** The candidate that `word` is most likely a misspelling of. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0 || word.length > 64) return undefined;
  const plain = (text: string) => text.toLowerCase().replace(/[-_]/g, '');
  const plains = candidates.map(plain);
  const letters = (text: string) => text.split('').sort().join('');
  // Two swapped letters are one slip, though they take two edits.
  const slips = (text: string) => distance(plain(word), text) / (letters(text) === letters(plain(word)) ? 2 : 1);
  const best = plains.reduce((a, b) => (slips(b) < slips(a) ? b : a));
  return slips(best) <= Math.max(1, best.length / 3) ? candidates[plains.indexOf(best)] : undefined;
}

/** The fix for a word that is none of `choices`. */
export function chooseFrom(word: string, choices: readonly string[]): string {
  const guess = nearest(word, choices);
  return guess === undefined ? `Use one of: ${choices.join(', ')}.` : `Did you mean "${guess}"?`;
}

export function problemsError(problems: Problem[], subject = 'The config'): UsageError {
  const sorted = problems.toSorted((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
  const lines = [...new Set(sorted.map(({ file, line, message }) => (line ? `${file}:${line}: ${message}` : message)))];
  if (lines.length === 1) return new UsageError(lines[0]);
  const shown = lines.slice(0, MOST_SHOWN);
  if (lines.length > MOST_SHOWN) shown.push(`and ${lines.length - MOST_SHOWN} more`);
  return new UsageError(`${subject} has ${plural(lines.length, 'problem')}:\n${shown.join('\n').replace(/^/gm, '  ')}`);
}
