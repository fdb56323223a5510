import { expect, test } from 'vitest';
import { BatchWriter } from '../../lib/model/batch.ts';
import { copyChange } from '../../lib/model/change.ts';
import { roomIn, STEP } from '../../lib/reader/room.ts';
import { configWith, order, orders } from '../route/support.ts';
import { batchOf, changesIn, insert, transaction } from '../support/changes.ts';

const MB = 1024 * 1024;
const [change] = changesIn(batchOf('shop', transaction(1, [insert(orders, { ...order(1), note: 'x'.repeat(9000) })])));

/** How many MB two batches in a row get, with so many subscriptions to their table and to another. */
function sizesWith(takers: number, others: number, largest: number): number[] {
  const teams = Array.from({ length: takers + others }, (_, i) => [
    `team${i}`,
    { tables: [i < takers ? 'shop.orders' : 'shop.other'] },
  ]);
  const writer = new BatchWriter('shop');
  const room = roomIn(writer, configWith(Object.fromEntries(teams)).subscriptions, largest, 128 * 1024 * 1024);
  return [1, 2].map(() => {
    while (room.has(10_000)) copyChange(change!, writer);
    room.reset();
    return writer.take().length / MB;
  });
}

test.each([
  { takers: 1, others: 0, largest: MB, size: STEP / MB },
  { takers: 1, others: 199, largest: 16 * MB, size: 15.4 },
  { takers: 40, others: 0, largest: 16 * MB, size: 2.4 },
  { takers: 200, others: 0, largest: 16 * MB, size: STEP / MB },
])('a batch for $takers of the subscriptions grows to $size MB', ({ takers, others, largest, size }) => {
  expect(sizesWith(takers, others, largest)).toEqual([expect.closeTo(size, 1), expect.closeTo(size, 1)]);
});
