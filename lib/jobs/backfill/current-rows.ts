// What SELECT gave, brought up to the window's end. It may have seen any number of the window's changes, but each column
// ends on its last value either way.
import { sliceMembers } from '../../model/json.ts';
import { type Image, imageJson } from '../../model/row.ts';
import type { Chunk } from '../../source/chunks/chunk.ts';
import type { RekeyedRow, RekeyedRows } from './rekeyed.ts';
import { isWhole, type Window } from './window.ts';

const MOST_ASKED = 20_000;

/** What one step has read. */
export interface Selected {
  scanned: Chunk | undefined;
  /** The rows that were asked for by key. Those that pass `--where` are marked. */
  found: Chunk | undefined;
}

const keyAt = ({ bytes, keyStarts, ends }: Chunk, row: number) => bytes.toString('utf8', keyStarts[row], ends[row]);
const bodyOf = (key: string, after: Image) => `,"key":${key},"before":null,"after":${imageJson(after)}`;

function withChanges({ bytes, ends }: Chunk, row: number, key: string, changed: Image): string {
  const after = sliceMembers(sliceMembers(bytes.toString('utf8', ends[row - 1] ?? 0, ends[row])).get('after')!);
  for (const [name, value] of changed) if (after.has(name)) after.set(name, value);
  return bodyOf(key, after);
}

/** Its changes have shown all of it. Only the server can tell whether it passes `--where`. */
const isKnown = ({ table }: Window, { image }: RekeyedRow, isFiltered: boolean) =>
  !isFiltered && image !== undefined && isWhole(table, image);

/** The rekeyed row that a selected row is, if that is certain, and if all its changes since are known. */
function rekeyedAt({ owners }: Window, { byKey }: RekeyedRows, key: string): RekeyedRow | undefined {
  const owner = owners.has(key) ? owners.get(key) : byKey.get(key);
  return owner?.image && byKey.get(owner.key) === owner ? owner : undefined;
}

/** The keys under which SELECT may find rekeyed rows: those that they have now, and have had in the window. */
export function keysToAsk(window: Window, rekeyed: RekeyedRows, isFiltered: boolean): string[] {
  const keys = new Set<string>();
  for (const candidates of [rekeyed.byKey.keys(), window.owners.keys()]) {
    for (const key of candidates) {
      const owner = keys.size < MOST_ASKED && rekeyedAt(window, rekeyed, key);
      if (owner && !isKnown(window, owner, isFiltered)) keys.add(key);
    }
  }
  return [...keys];
}

/** Whether a row that has stayed where it is was not found there. */
export function isUnfindable({ fates }: Window, asked: string[], found: Chunk): boolean {
  const keys = new Set(found.ends.map((_, row) => keyAt(found, row)));
  return !found.isCut && asked.some((key) => !fates.has(key) && !keys.has(key));
}

/** Yields the body of each `read`, or the number of a scanned row that holds as it is. Rekeyed rows that it yields are removed. */
export function* currentRows(
  window: Window,
  rekeyed: RekeyedRows,
  { scanned, found }: Selected,
  isFiltered: boolean,
): Generator<string | number> {
  const { table, fates } = window;
  const isUntouched = fates.size === 0 && rekeyed.byKey.size === 0;
  for (let row = 0; scanned && row < scanned.ends.length; row++) {
    const key = isUntouched ? '' : keyAt(scanned, row);
    const fate = fates.get(key);
    if (fate === 'gone' || rekeyed.byKey.has(key)) continue;
    if (fate === 'replaced') rekeyed.add(key);
    else yield fate ? withChanges(scanned, row, key, fate) : row;
  }
  for (let row = 0; found && row < found.ends.length; row++) {
    const owner = rekeyedAt(window, rekeyed, keyAt(found, row));
    if (!owner) continue;
    rekeyed.remove(owner.key);
    if (found.marks[row]) yield withChanges(found, row, owner.key, owner.image!);
  }
  for (const row of rekeyed.byKey.values()) {
    if (!isKnown(window, row, isFiltered)) continue;
    rekeyed.remove(row.key);
    yield bodyOf(row.key, new Map(table.columns.map(({ name }) => [name, row.image!.get(name)!])));
  }
}
