// How far a group has come in the copy. It moves in the transaction of the rows, so each change is applied once.

import { BatchWriter, readBatch } from '../../model/batch.ts';
import { type Change, copyChange } from '../../model/change.ts';
import { CURSOR_PREFIX } from '../../model/groups.ts';
import { sequenceOf } from '../../model/ids.ts';
import { ownValue } from '../../model/stream-state.ts';
import type { Item } from '../../store/store.ts';
import type { State } from './state.ts';
import { digestOf } from './tables.ts';

export interface Position {
  /** Counts as deliver's cursor does. After a crash that is behind, and offers the same changes again. */
  finished: number;
  /** Stands for the last of them. */
  last?: string;
  /** By source, the start of a large transaction, which waits for its end so that no reader sees half of it. */
  parked: Record<string, { sequence: string; pieces: number; bytes: number }>;
  /**
   * By origin, the last sequence of each table without a key. A crash across a change of groups can give the new ones
   * changes that the old ones had, and only there would a repeat show.
   */
  keyless?: Record<string, string>;
}

/** A larger transaction is applied in pieces of this size. */
export const MOST_PARKED_BYTES = 32 * 1024 * 1024;
const PIECE_BYTES = 512 * 1024;

export const POSITIONS = 'position/';
export const positionRow = (group: string): string => `${POSITIONS}${digestOf(group)}`;
const parkedRows = (group: string, source: string) => `${positionRow(group)}/${digestOf(source)}/`;

export const markOfChange = (change: Change): string => `${change.transaction.source} ${sequenceOf(change)}`;

/**
 * For a group that is new to the copy, or not where it should be. Groups that a change of config has ended never come
 * back to notice what they lack, so all are held against deliver's cursors. Gives whether any changes are lost.
 */
export async function alignPositions(state: State, cursors: Item[], own: string, finished: number): Promise<boolean> {
  const counts = new Map(
    cursors.map(({ name, value }) => [name.slice(CURSOR_PREFIX.length), (value as Position).finished]),
  );
  let isLost = false;
  const keyless: Record<string, string> = {};
  counts.delete(own);
  for (const [group, count] of counts.set(own, finished)) {
    const { parked, ...found }: Position = (await state.take<Position>(positionRow(group))) ?? {
      finished: 0,
      parked: {},
    };
    for (const [id, last] of Object.entries(found.keyless ?? {})) if (last > (keyless[id] ?? '')) keyless[id] = last;
    const isOff = group === own ? found.finished > 0 || count > 0 : found.finished < count;
    // The rest of a parked transaction has gone to other groups.
    const hasLost = isOff || Object.keys(parked).length > 0;
    if (!hasLost && group !== own) continue;
    isLost ||= hasLost;
    await state.deleteUnder(positionRow(group));
    await state.put([[positionRow(group), { ...(isOff ? { finished: count } : found), parked: {}, keyless }]]);
  }
  return isLost;
}

/** `changes` are of one transaction. */
export async function park(state: State, group: string, position: Position, stream: string, changes: Change[]) {
  const { source, sequence } = changes[0]!.transaction;
  const parked = ownValue(position.parked, source) ?? { sequence, pieces: 0, bytes: 0 };
  position.parked = { ...position.parked, [source]: parked };
  const writer = new BatchWriter(stream);
  for (const [at, change] of changes.entries()) {
    copyChange(change, writer);
    if (writer.out.length < PIECE_BYTES && at < changes.length - 1) continue;
    parked.bytes += writer.out.length;
    await state.put([[parkedRows(group, source) + String(parked.pieces++).padStart(6, '0'), writer.take().toString()]]);
  }
}

export async function unpark(state: State, group: string, position: Position, source: string): Promise<Change[]> {
  const pieces = await state.list<string>(parkedRows(group, source));
  await state.deleteUnder(parkedRows(group, source));
  position.parked = Object.fromEntries(Object.entries(position.parked).filter(([other]) => other !== source));
  return pieces.flatMap((piece) => readBatch(Buffer.from(piece)).parts.flatMap(({ changes }) => changes));
}
