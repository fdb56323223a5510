// Every id and sequence is made and read here, since deduplication rests on them.
//
// A sequence is hex: timeline (4 digits), file number (8), offset (10), and then the change's ordinal (10) and half.
// An id is its transaction's id, a tag for the table, and the change's serial and half. EventWriter appends those ends.
import { createHash } from 'node:crypto';
import type { ChangeHead, Transaction } from './change.ts';
import { microsecondDigits } from './commit-time.ts';
import type { PlacedCursor } from './cursor.ts';
import { fileNumber, type Position } from './position.ts';

type Identity = Pick<Transaction, 'id' | 'sequence'>;

/** Whose changes they are. */
interface Owner {
  stream: string;
  source: string;
}

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');

// Printing hex, or a number above 2^31, leaves optimized code. With small transactions that was 3% of all the work.
const HEX_OF_BYTE = Array.from({ length: 256 }, (_, byte) => hex(byte, 2));
const hexOfOffset = (offset: number) =>
  HEX_OF_BYTE[Math.floor(offset / 2 ** 32)]! +
  HEX_OF_BYTE[offset >>> 24]! +
  HEX_OF_BYTE[(offset >>> 16) & 255]! +
  HEX_OF_BYTE[(offset >>> 8) & 255]! +
  HEX_OF_BYTE[offset & 255]!;

const fileSequence = (timeline: number, file: string) => hex(timeline, 4) + hex(fileNumber(file) || 0, 8);

export const sequenceAt = (timeline: number, { file, offset }: Position): string =>
  fileSequence(timeline, file) + hexOfOffset(offset);

export const sequenceOf = ({ transaction, ordinal, half }: ChangeHead): string =>
  transaction.sequence + hex(ordinal, 10) + half;

export const timelineOf = ({ sequence }: Pick<Transaction, 'sequence'>): string => sequence.slice(0, 4);

/** Of an event in the list that a transform returns. A dot sorts before every other half. */
export const listHalf = (half: ChangeHead['half'], index: number): ChangeHead['half'] => `${half}.${hex(index, 4)}`;

/** No transaction that follows the cursor has a lower sequence. A gap that it owes opens its timeline. */
export const lowestSequence = (cursor: PlacedCursor): string =>
  cursor.gap ? hex(cursor.timeline, 4) : sequenceAt(cursor.timeline, cursor);

/** Keeps ids apart where two sources have the same GTIDs or positions. */
const tagOf = ({ stream, source }: Owner): string =>
  createHash('sha256').update(`${stream}/${source}`).digest('base64url').slice(0, 6);

/**
 * For the transactions of one binlog file. A server that was reset uses its GTIDs and positions again, but not its
 * times. With a GTID, `time` is the original commit's, which a replica keeps, or 0 where the server logs none.
 */
export function identitiesInFile(owner: Owner, timeline: number, file: string) {
  const tag = tagOf(owner);
  const number = fileNumber(file) || 0;
  const start = fileSequence(timeline, file);
  return {
    byGtid: (gtid: string, time: number) => `${tag}:${gtid}:${time ? microsecondDigits(time) : 0}`,
    byOffset: (offset: number, time: number) => `${tag}:${number}:${offset}:${microsecondDigits(time)}`,
    sequence: (offset: number) => start + hexOfOffset(offset),
  };
}

/** Before all others on the timeline. */
export const timelineStartIdentity = (owner: Owner, timeline: number): Identity => ({
  id: `${tagOf(owner)}:timeline-${timeline}`,
  sequence: hex(timeline, 4) + hex(0, 18),
});

export const isTimelineStart = ({ id }: Transaction): boolean => /:timeline-\d+$/.test(id);

/** Of what a job makes up. It lies between the transactions before and after the cursor, and `number` rises. */
export const jobIdentity = (
  owner: Owner,
  { timeline, file, offset }: PlacedCursor,
  { tx, attempt, number }: { tx: string; attempt: number; number: number },
): Identity => ({
  id: `${tagOf(owner)}:${tx}`,
  sequence: sequenceAt(timeline, { file, offset: offset - 1 }) + hex(attempt, 6) + hex(number, 8),
});

/** Of the gap for a cursor that was forgotten on the timeline `lost`: after every file of `timeline`, before the next. */
export const forgottenIdentity = (owner: Owner, lost: number | undefined, timeline: number, now: number): Identity => ({
  id: `${tagOf(owner)}:forgotten-${lost}`,
  sequence: `${hex(timeline, 4)}f${hex(Math.floor(now), 17)}`,
});

/** Of the gaps that stand for a dead letter's events. */
export const lossIdentity = (cause: 'discard' | 'redrive', letter: string, index: number): Identity => ({
  id: `${cause}:${letter}:${index}`,
  sequence: hex(index + 1, 22),
});

export const isLateRedriveGap = ({ id }: Transaction): boolean => id.startsWith('redrive:');

/** Takes an event's `id` and `sequence` apart. What does not have their form is made up. */
export function readIdentity(eventId = '', eventSequence = ''): Identity & Pick<ChangeHead, 'serial' | 'ordinal'> {
  const [, id = 'sample', serial = '0'] = /^([\w.:-]+):[\w-]+:(\d{1,15})$/.exec(eventId) ?? [];
  const whole = /^[\da-f]{11,}$/.test(eventSequence) ? eventSequence : hex(1, 30);
  return { id, serial: Number(serial), sequence: whole.slice(0, -10), ordinal: Number.parseInt(whole.slice(-10), 16) };
}
