// When the batch that the reader is filling is full. Route may hold a copy of it for each subscription that takes one of
// its tables, so it grows past the first step only while those copies would fit in memory.
import type { SubscriptionConfig } from '../config/types.ts';
import { tableMatcher } from '../match/tables.ts';
import type { BatchWriter } from '../model/batch.ts';
import type { TableDefinition } from '../model/table.ts';

/**
 * Each batch costs the local store seven flushes, which at a quarter of this size took more CPU than decoding. At twice
 * this size a run was no faster, and took 50 MB more.
 */
export const STEP = 832 * 1024;

export function roomIn(writer: BatchWriter, subscriptions: SubscriptionConfig[], largest: number, mostCopied: number) {
  const matchers = subscriptions.map((each) => tableMatcher(each));
  const takers = new WeakMap<TableDefinition, number>();
  let room = STEP;

  function takersOf(table: TableDefinition): number {
    if (!takers.has(table)) takers.set(table, matchers.filter((matches) => matches(table)).length);
    return takers.get(table)!;
  }

  const mayGrowTo = (size: number) =>
    size <= largest && [...writer.tables()].every((table) => size * takersOf(table) <= mostCopied);

  return {
    /** Whether the batch may have this many bytes more. */
    has(bytes: number): boolean {
      while (writer.out.length + bytes > room) {
        if (!mayGrowTo(room + STEP)) return false;
        room += STEP;
      }
      return true;
    },
    /** For the next batch. */
    reset: () => void (room = STEP),
  };
}
