import { expect, test } from 'vitest';
import { dropSavepoints, noSavepoints, returnTo, setSavepoint } from '../../lib/source/transaction/savepoints.ts';
import { seededRandom } from '../support/shop.ts';

test('savepoints act as the stack that the server keeps, also once they have gone to a file', () => {
  const random = seededRandom(1);
  const nameOf = (n: number) => ['s', 'a "b"\n', 'é 1'][n % 3]! + n;
  const savepoints = noSavepoints();
  const stack: { name: string; ordinal: number }[] = [];
  let mostBlocks = 0;
  for (let ordinal = 0; ordinal < 200_000; ordinal++) {
    const name = nameOf(random(50_000));
    setSavepoint(savepoints, name, ordinal);
    stack.push({ name, ordinal });
    mostBlocks = Math.max(mostBlocks, savepoints.ends.length);
    if (random(10_000) > 0) continue;
    const wanted = stack[stack.length - 1 - random(Math.min(stack.length, 30_000))]!.name;
    stack.length = stack.findLastIndex((each) => each.name === wanted) + 1;
    expect(returnTo(savepoints, wanted)).toBe(stack.at(-1)!.ordinal);
  }
  expect(mostBlocks).toBeGreaterThan(1);
  expect(returnTo(savepoints, 'never set')).toBeUndefined();
  dropSavepoints(savepoints);
});
