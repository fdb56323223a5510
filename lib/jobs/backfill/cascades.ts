// A cascade changes rows without showing them, so a chunk that may hold one of them is read again. No I/O.
import type { Change } from '../../model/change.ts';
import { sliceMembers, toJson } from '../../model/json.ts';
import { type Image, readBody } from '../../model/row.ts';
import type { Chunk } from '../../source/chunks/chunk.ts';

/** A row that it gives another key may pass behind the scan. */
export function mayMoveRows(cascade: Change): boolean {
  const set = readBody(cascade).get('set') ?? 'null';
  return set === '{}' || cascade.table!.key.some((name) => sliceMembers(set).has(name));
}

/** The values that its rows have, of those that are spelt alike wherever they are equal. Undefined if there is none. */
export function matchedValues(cascade: Change): Image | undefined {
  const isText = (name: string) => cascade.table!.columns.some((column) => column.name === name && column.charset);
  const values = [...sliceMembers(readBody(cascade).get('match') ?? '')].filter(([name]) => !isText(name));
  return values.length > 0 ? new Map(values) : undefined;
}

export const holdsAny = (image: Image, values: Image): boolean =>
  [...values].some(([name, value]) => image.get(name) === value);

export const mayHold = ({ bytes }: Chunk, values: Image): boolean =>
  [...values].every(([name, value]) => [',', '}'].some((end) => bytes.includes(`${toJson(name)}:${value}${end}`)));
