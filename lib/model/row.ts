import type { Change } from './change.ts';
import { eventJson, sliceMembers, toJson } from './json.ts';

/** Column name to value, as JSON text, in table order. A column missing from the row image is absent. */
export type Image = Map<string, string>;

export interface Row {
  key: Image | null;
  before: Image | null;
  after: Image | null;
  /** Only for updates. */
  changed?: string[];
}

/** The members that carry a row. */
export const ROW_FIELDS = ['before', 'after', 'changed', 'key'];

/** The members of a change's body, as JSON text. */
export const readBody = ({ bytes, start, end }: Change): Map<string, string> =>
  sliceMembers(bytes.toString('utf8', start, end));

const readImage = (text: string | undefined) => (text === undefined || text === 'null' ? null : sliceMembers(text));

export function readRow(change: Change): Row {
  const body = readBody(change);
  const row: Row = {
    key: readImage(body.get('key')),
    before: readImage(body.get('before')),
    after: readImage(body.get('after')),
  };
  const changed = body.get('changed');
  if (changed !== undefined) row.changed = JSON.parse(changed) as string[];
  return row;
}

const TAILS = { update: Buffer.from(',"changed":['), other: Buffer.from(',"key":{') };

/**
 * The row's key, without the cost of reading its images. Undefined if the change altered the key, or if the body does not
 * end with it, as those from the binlog do.
 */
export function readSteadyKey({ op, bytes, start, end }: Change): Image | undefined {
  const body = bytes.subarray(start, end);
  const at = body.lastIndexOf(op === 'update' ? TAILS.update : TAILS.other);
  if (at < 0) return undefined;
  const tail = body.toString('utf8', at);
  const members = sliceMembers(tail);
  const [changed, json] = [members.get('changed'), members.get('key')];
  // Otherwise it was inside a row's own JSON.
  if (tail !== `${changed ? `,"changed":${changed}` : ''},"key":${json}`) return undefined;
  const key = readImage(json);
  return !key || (changed && (JSON.parse(changed) as string[]).some((name) => key.has(name))) ? undefined : key;
}

/** With `changed` worked out, if there are two images. */
export function rowOf(key: Image | null, before: Image | null, after: Image | null): Row {
  const changed =
    before && after ? [...after.keys()].filter((name) => after.get(name) !== before.get(name)) : undefined;
  return { key, before, after, changed };
}

export function imageJson(image: Image | null): string {
  if (!image) return 'null';
  let members = '';
  for (const [name, value] of image) members += `,${toJson(name)}:${value}`;
  return `{${members.slice(1)}}`;
}

/** The reverse of `readBody`. */
export const bodyOf = (members: Map<string, string>): string =>
  members.size > 0 ? `,${imageJson(members).slice(1, -1)}` : '';

/** The body of a change that carries `row`. */
export const rowBody = ({ key, before, after, changed }: Row): string =>
  `,"key":${imageJson(key)},"before":${imageJson(before)},"after":${imageJson(after)}${changed ? `,"changed":${toJson(changed)}` : ''}`;

/** All that is known of the row after the change. What a partial `after` leaves out did not change. */
export function newImage({ before, after }: Row): Image | null {
  if (!before || !after) return after;
  for (const name of before.keys()) if (!after.has(name)) return new Map([...before, ...after]);
  return after;
}

/** `changed`, and the columns that went between JSON's null and SQL's, which events spell alike. */
export function allChanged({ before, after, changed }: Row): string[] | undefined {
  if (!changed || !before || !after) return changed;
  const flipped: string[] = [];
  for (const [name, json] of after) {
    if (eventJson(json) === 'null' && json !== (before.get(name) ?? json)) flipped.push(name);
  }
  if (flipped.length === 0) return changed;
  return [...after.keys()].filter((name) => changed.includes(name) || flipped.includes(name));
}
