// What a stream's reader has read, and for which definitions. A group's cursor tells only how far it has come, and not
// whether a change before that was ever meant for it.
import { requireFormat } from '../base/errors.ts';
import type { Config, StreamConfig } from '../config/types.ts';
import { isPlaced, type PlacedCursor, type SourceCursor } from '../model/cursor.ts';
import { markOf } from '../model/groups.ts';
import { sequenceAt } from '../model/ids.ts';
import { ownValue, streamPartition } from '../model/stream-state.ts';
import { groupsMark } from '../route/layout.ts';
import type { Item } from '../store/store.ts';

const VERSION = 1;
const MOST_ERAS = 16;
const MOST_STRETCHES = 8;

export type Place = Pick<PlacedCursor, 'timeline' | 'server' | 'file' | 'offset' | 'fileTime' | 'time'>;

/** Marks of what decides which changes a subscription gets, in which groups, and where. Some rows also depend on what it hides. */
export type Definition = [rules: string, groups: string, target: string, rulesAndHiding: string];

/** What was read of a source on one timeline. */
export interface Stretch {
  from: Place;
  /** Absent while it is being read. */
  to?: Place | undefined;
  /** If an operator ended it, so that the next need not follow on: the wall time at which that was noted. */
  leftAt?: number | undefined;
}

/** From when the reader had other definitions. */
export interface Era {
  /** Wall time, in milliseconds. */
  at: number;
  /** By source, the lowest sequence and the commit time before it. A source that had no cursor is absent. */
  from: Record<string, [sequence: string, time: number]>;
  /** The reader before died, and may have sent what was committed up to this time, beyond `from`. */
  unsureUntil?: number | undefined;
  /** Only those that differ from the era before. Null for a subscription that has left. */
  definitions: Record<string, Definition | null>;
}

export interface StreamRecord {
  version: number;
  /** Oldest first. */
  eras: Era[];
  /** `isWhole` if nothing was read before the first stretch. */
  sources: Record<string, { stretches: Stretch[]; isWhole: boolean }>;
}

export const recordKey = (stream: string) => ({ partition: streamPartition(stream), name: 'record' });

export function readRecord(item: Item | undefined): StreamRecord {
  if (!item) return { version: VERSION, eras: [], sources: {} };
  const record = item.value as StreamRecord;
  requireFormat(`The item ${item.name} of ${item.partition}`, record.version, VERSION);
  return structuredClone(record);
}

export const placeOf = ({ timeline, server, file, offset, fileTime, time }: Place): Place => ({
  timeline,
  server,
  file,
  offset,
  fileTime,
  time,
});

export const stretchesOf = ({ sources }: StreamRecord, source: string): Stretch[] =>
  ownValue(sources, source)?.stretches ?? [];

/** Where the reader was last given a start, up to the stretch at `index`. It has read all from there. */
export function lastPlaced(record: StreamRecord, source: string, index = Infinity): Place | undefined {
  const stretches = stretchesOf(record, source);
  return stretches[stretches.findLastIndex(({ leftAt }, at) => at < index && leftAt) + 1]?.from;
}

export function definitionsOf({ subscriptions }: Config, stream: StreamConfig): Record<string, Definition> {
  const mark = (...settings: unknown[]) => markOf(JSON.stringify(settings));
  const entries = subscriptions
    .filter(({ streams }) => streams.includes(stream.name))
    .map((each): [string, Definition] => {
      const { tables, exclude, tableRegex, excludeRegex, ops, where, mirror, changed, columns, deliver } = each;
      const rules = mark(
        stream.exclude,
        tables,
        exclude,
        tableRegex,
        excludeRegex,
        ops,
        where,
        mirror,
        changed,
        columns?.include,
      );
      return [
        each.name,
        [rules, groupsMark(each, stream.name), mark(deliver), mark(rules, columns, each.sensitive[stream.name])],
      ];
    });
  return Object.fromEntries(entries);
}

export const definitionsAfter = (eras: Era[]) =>
  Object.fromEntries(
    [...new Map(eras.flatMap(({ definitions }) => Object.entries(definitions)))].filter(
      (entry): entry is [string, Definition] => entry[1] !== null,
    ),
  );

const lowestOf = (cursor: SourceCursor): Era['from'][string] =>
  isPlaced(cursor)
    ? [sequenceAt(cursor.timeline, cursor), cursor.time]
    : [sequenceAt(cursor.timeline, { file: '', offset: 0 }), 0];

/** Starts an era at `cursors`, if any definition is new. */
export function noteDefinitions(
  { eras }: StreamRecord,
  present: Record<string, Definition>,
  cursors: Record<string, SourceCursor>,
  times: Pick<Era, 'at' | 'unsureUntil'>,
): void {
  const before = definitionsAfter(eras);
  const changed = Object.keys({ ...before, ...present })
    .map((name) => [name, ownValue(present, name) ?? null] as const)
    .filter(([name, definition]) => String(definition) !== String(ownValue(before, name) ?? null));
  if (changed.length === 0) return;
  const from = Object.fromEntries(Object.entries(cursors).map(([source, cursor]) => [source, lowestOf(cursor)]));
  eras.push({ ...times, from, definitions: Object.fromEntries(changed) });
  if (eras.length > MOST_ERAS) eras.splice(0, 2, { ...eras[1]!, definitions: definitionsAfter(eras.slice(0, 2)) });
}

/** Takes in a source's saved cursor. `last` is where its timeline before ended, if that is known. */
export function noteCursor(
  record: StreamRecord,
  source: string,
  cursor: SourceCursor | undefined,
  now: number,
  last?: Place,
): void {
  const own = ownValue(record.sources, source) ?? { stretches: [], isWhole: !cursor };
  record.sources = { ...record.sources, [source]: own };
  const open = own.stretches.at(-1);
  if (open && !open.to && open.from.timeline !== cursor?.timeline) {
    const leftAt = cursor && isPlaced(cursor) ? undefined : now;
    const end = last ?? (cursor && (isPlaced(cursor) ? (cursor.skip ? cursor : undefined) : cursor.movedFrom));
    // Where its end is not known, nothing counts as read.
    Object.assign(open, { to: placeOf(end ?? open.from), leftAt });
  }
  if (!cursor || !isPlaced(cursor) || open?.from.timeline === cursor.timeline) return;
  own.stretches.push({ from: placeOf(cursor) });
  if (own.stretches.length <= MOST_STRETCHES) return;
  own.stretches.shift();
  own.isWhole = false;
}
