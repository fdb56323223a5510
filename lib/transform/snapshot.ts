// Tells whether the code has left an event's rows as they were. Then their bytes go on untouched: writing them anew took
// twice as long as reading them, and this takes a fifth.
import { ROW_FIELDS } from '../model/row.ts';

const END = Symbol('end');

/** Every name and value in order, with each object's kind before its members. */
const taken: unknown[] = [];
let at = 0;

function take(value: unknown): void {
  if (typeof value !== 'object' || value === null) return void (taken[at++] = value);
  taken[at++] = Object.getPrototypeOf(value);
  if (Array.isArray(value)) for (const each of value) take(each);
  else {
    for (const name in value) {
      taken[at++] = name;
      take((value as Record<string, unknown>)[name]);
    }
  }
  taken[at++] = END;
}

function matches(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return taken[at++] === value;
  if (taken[at++] !== Object.getPrototypeOf(value)) return false;
  if (Array.isArray(value)) {
    for (const each of value) if (!matches(each)) return false;
  } else {
    for (const name in value)
      if (taken[at++] !== name || !matches((value as Record<string, unknown>)[name])) return false;
  }
  return taken[at++] === END;
}

/** There is one snapshot, of the event that is being transformed. */
export function takeSnapshot(event: Record<string, unknown>): void {
  at = 0;
  for (const field of ROW_FIELDS) take(event[field]);
}

export function hasSameRows(event: Record<string, unknown>): boolean {
  at = 0;
  return ROW_FIELDS.every((field) => matches(event[field]));
}
