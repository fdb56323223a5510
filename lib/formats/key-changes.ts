// Where rows are found by their keys, an update of a key must end the row under the old one.
import { type Change, withBody } from '../model/change.ts';
import {
  bodyOf,
  type Image,
  imageJson,
  newImage,
  ROW_FIELDS,
  readBody,
  readRow,
  readSteadyKey,
  rowBody,
} from '../model/row.ts';

/** One half of an update, with the key of the other. */
export type Half = Change & { otherKey?: Image };

/** A delete and an insert. An update stays whole if its image lacks a column, or if a transform gave it a key of its own. */
export function splitKeyChange(change: Change): Half[] {
  if (change.op !== 'update' || readSteadyKey(change)) return [change];
  const { key: names, columns } = change.table!;
  const members = readBody(change);
  if (!members.get('key')!.startsWith('{')) return [change];
  const row = readRow(change);
  const { before } = row;
  const after = newImage(row);
  if (!before || !after || after.size < columns.length) return [change];
  const keyOf = (image: Image): Image => new Map(names.map((name) => [name, image.get(name) ?? '']));
  const [oldKey, newKey] = [keyOf(before), keyOf(after)];
  const isTables = row.key!.size === names.length && names.every((name) => row.key!.get(name) === after.get(name));
  if (!isTables || !names.every((name) => before.has(name)) || imageJson(oldKey) === imageJson(newKey)) return [change];

  for (const name of ROW_FIELDS) members.delete(name);
  const added = bodyOf(members);
  const half = (op: 'delete' | 'insert', letter: string, body: string, otherKey: Image): Half => ({
    ...withBody({ ...change, op, half: (change.half + letter) as Change['half'] }, body + added),
    otherKey,
  });
  return [
    half('delete', 'a', rowBody({ key: oldKey, before, after: null }), newKey),
    half('insert', 'b', rowBody({ key: newKey, before: null, after }), oldKey),
  ];
}
