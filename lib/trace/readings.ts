// Whether, and under which sequence, the live feed has read a change that a search has found. No I/O.
import { isSubset, parseGtidSet } from '../binlog/gtid-set.ts';
import { isBefore } from '../jobs/replay/place.ts';
import type { Transaction } from '../model/change.ts';
import { isPlaced, type SourceCursor } from '../model/cursor.ts';
import { sequenceAt, timelineOf } from '../model/ids.ts';
import { comparePositions, type Start } from '../model/position.ts';
import { ownValue } from '../model/stream-state.ts';
import {
  type Definition,
  type Era,
  lastPlaced,
  type Place,
  type StreamRecord,
  type Stretch,
  stretchesOf,
} from './record.ts';

/** One time that the live feed read the change, or will. */
export interface Read {
  /** Its transaction's. Where it was read from another server, only one that is no lower. */
  sequence: string;
  /** Where it was read from another server: its commit time there. */
  elsewhereAt?: number | undefined;
  /** The saved cursor has not passed it. */
  isAhead: boolean;
  /** Where the reader had last been placed. */
  since?: Place | undefined;
}

/** Why the live feed has not. */
export type Unread = 'before-start' | 'passed-over' | 'unrecorded' | 'to-come';

const onTimeline = (timeline: number, sequence: string): string =>
  timeline.toString(16).padStart(4, '0') + sequence.slice(4);

function isAfterStart(start: Start, at: Place, { tx, position }: Transaction): boolean {
  if (typeof start === 'string') return start === 'earliest';
  if ('time' in start) return at.time >= start.time;
  if ('gtid' in start) return tx === position || !isSubset(parseGtidSet(tx), parseGtidSet(start.gtid));
  return comparePositions(at, start) > 0;
}

/** `at` is where the transaction ends. `start` is the source's, for one that has no cursor. */
export function readsOf(
  record: StreamRecord,
  live: SourceCursor | undefined,
  start: Start,
  at: Place,
  transaction: Transaction,
): Read[] | Unread {
  const { stretches = [], isWhole = !live } = ownValue(record.sources, transaction.source) ?? {};
  const placed = live && (isPlaced(live) ? live : live.movedFrom);
  const isLive = ({ from, to }: Stretch) => !to && !!live && isPlaced(live) && from.timeline === live.timeline;
  // An order that no reader has come to yet has ended the last stretch at the cursor.
  const endOf = ({ from, to }: Stretch) =>
    to ?? (placed && (placed.timeline === from.timeline || placed.skip) ? placed : from);

  const reads = stretches.flatMap((stretch, index): Read[] => {
    const { from } = stretch;
    const to = isLive(stretch) ? undefined : endOf(stretch);
    if (!isBefore(from, at) || (to && isBefore(to, at))) return [];
    if (from.server === at.server) {
      // A server that was reset uses the same positions again, in later files.
      if (at.fileTime < from.fileTime || (to && at.fileTime > to.fileTime)) return [];
      const since = lastPlaced(record, transaction.source, index);
      return [
        { sequence: onTimeline(from.timeline, transaction.sequence), isAhead: !to && isBefore(placed!, at), since },
      ];
    }
    // Only a failover by GTID shows that two servers have the same transactions, under the same ids.
    const next = stretches.findIndex((later, i) => i > index && later.from.server === at.server);
    const isSame =
      next > 0 && transaction.tx !== transaction.position && !stretches.slice(index, next).some((each) => each.leftAt);
    return isSame && to ? [{ sequence: sequenceAt(from.timeline, to), elsewhereAt: at.time, isAhead: false }] : [];
  });
  if (reads.length > 0) return reads;
  if (live && isPlaced(live) ? isBefore(live, at) : isAfterStart(live?.start ?? start, at, transaction))
    return 'to-come';
  const [first] = stretches;
  if (!first || !isBefore(first.from, at)) return isWhole ? 'before-start' : 'unrecorded';
  const isInHole = stretches.some(
    (stretch) => (stretch.leftAt ?? !stretch.to) && endOf(stretch).server === at.server && isBefore(endOf(stretch), at),
  );
  return isInHole ? 'passed-over' : 'unrecorded';
}

/** The wall time of the move that passed over a change. */
export const passedOverAt = (record: StreamRecord, source: string, at: Place): number =>
  stretchesOf(record, source).findLast(({ to, leftAt }) => leftAt && to?.server === at.server && isBefore(to, at))
    ?.leftAt ?? 0;

/** `sequence` on the timeline of `own`, a change's at `at`. Undefined if it is of another binlog, whose positions do not compare. */
export function beside(record: StreamRecord, own: Transaction, at: Place, sequence = ''): string | undefined {
  const isOn = (timeline: number) => sequence !== '' && onTimeline(timeline, sequence) === sequence;
  const isSameBinlog = stretchesOf(record, own.source).some(
    ({ from }) => isOn(from.timeline) && from.server === at.server,
  );
  return isSameBinlog || isOn(at.timeline) ? timelineOf(own) + sequence.slice(4) : undefined;
}

function isBeforeEra({ sequence, elsewhereAt }: Read, source: string, era: Era): boolean {
  const [lowest = '', time = 0] = ownValue(era.from, source) ?? [];
  const isOneTimeline = timelineOf({ sequence: lowest }) === timelineOf({ sequence });
  return elsewhereAt !== undefined && isOneTimeline ? elsewhereAt <= time : sequence < lowest;
}

export interface DefinedThen {
  /** The subscription was not on the stream then. */
  isAbsent: boolean;
  /** For each part of its definition, whether that has been as it is from then until now. */
  same: boolean[];
  /** For each part, the wall time from which it has been so. */
  since: number[];
}

/** Without a `read`, nothing is the same. */
export function definedThen(
  { eras }: StreamRecord,
  name: string,
  present: Definition,
  { source, time }: Transaction,
  read?: Read,
): DefinedThen {
  const own = eras.filter(({ definitions }) => Object.hasOwn(definitions, name));
  const then = read ? own.findLastIndex((era) => !isBeforeEra(read, source, era)) : -1;
  // A group that already has a cursor drops, as repeats, all that it passed under the era before.
  const isUnsure = (era: Era, at: number) =>
    Date.parse(time) <= (era.unsureUntil ?? 0) && own[at - 1]?.definitions[name];
  const surely = own.findLastIndex((era, at) => at <= then && !isUnsure(era, at));
  const lastOther = present.map((mark, part) =>
    own.findLastIndex(({ definitions }) => definitions[name]?.[part] !== mark),
  );
  const isRecorded = !!read && eras.length > 0 && !isBeforeEra(read, source, eras[0]!);
  return {
    isAbsent: isRecorded && !own[then]?.definitions[name],
    same: lastOther.map((other) => surely > other),
    since: lastOther.map((other) => own[other + 1]?.at ?? Infinity),
  };
}
