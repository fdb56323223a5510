import { expect, test } from 'vitest';
import { sharedController } from '../../lib/base/abort.ts';
import { createBudget } from '../../lib/local/budget.ts';

const MB = 1024 * 1024;
const { signal } = sharedController();
const isWaiting = (taking: Promise<unknown>) =>
  Promise.race([taking.then(() => false), new Promise((done) => setImmediate(done, true))]);

test('however many want it, what is held at once stays within the whole, and all get their turn', async () => {
  const budget = createBudget(10 * MB, 600_000);
  let [held, peak] = [0, 0];
  const turns = Array.from({ length: 60 }, async (_, i) => {
    const least = (1 + (i % 4)) * MB;
    const { bytes, giveBack } = await budget.take(`team-${i}`, least, 8 * MB, signal);
    peak = Math.max(peak, (held += bytes));
    await new Promise(setImmediate);
    held -= bytes;
    giveBack();
    return bytes >= least;
  });
  expect(await Promise.all(turns)).not.toContain(false);
  expect(peak).toBeLessThanOrEqual(10 * MB);
});

test('more than the whole is had alone', async () => {
  const budget = createBudget(10 * MB, 600_000);
  const small = await budget.take('a', MB, MB, signal);
  const huge = budget.take('b', 30 * MB, 30 * MB, signal);
  expect(await isWaiting(huge)).toBe(true);
  small.giveBack();
  expect((await huge).bytes).toBe(30 * MB);
});

test('a subscription with little to deliver does not wait behind a hanging one', async () => {
  const budget = createBudget(10 * MB, 600_000);
  await budget.take('hanging', 10 * MB, 10 * MB, signal);
  expect(await isWaiting(budget.take('behind', MB, MB, signal))).toBe(true);
  expect((await budget.take('live', 500, 500, signal)).bytes).toBe(500);
});

test('an abort ends the wait with nothing', async () => {
  const budget = createBudget(MB, 600_000);
  await budget.take('a', MB, MB, signal);
  const stop = new AbortController();
  const waiting = budget.take('b', MB, MB, stop.signal);
  stop.abort();
  expect((await waiting).bytes).toBe(0);
});

test('targets that hang, and small deliveries that never let up, hold nobody up for long', async () => {
  const budget = createBudget(10 * MB, 5);
  for (const name of ['a', 'b', 'c']) await budget.take(name, 6 * MB, 6 * MB, signal);
  await budget.take('live', 500, 500, signal);
  (await budget.take('huge', 30 * MB, 30 * MB, signal)).giveBack();
  expect(await isWaiting(budget.take('healthy', 9 * MB, 9 * MB, signal))).toBe(false);
});
