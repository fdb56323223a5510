// Deliver's retries, cursors and dead letters, with a transform before the target.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { listDeadLetters, readDeadLetter } from '../../lib/deliver/dead-letters.ts';
import { redriveDeadLetter } from '../../lib/deliver/orders.ts';
import { readSubscriptionState } from '../../lib/deliver/state.ts';
import { Refusal } from '../../lib/targets/target.ts';
import { eventsOf, HOUR, harness, range, refuse, rows } from '../deliver/harness.ts';
import { eventsOf as asEvents } from '../support/changes.ts';
import { scratchFolder } from '../support/scratch.ts';
import { seededRandom } from '../support/shop.ts';
import { transformOf } from './support.ts';

/** It throws on row 3 until `mend` is called, and then gives `mended` for it. */
async function failingOnThree(mended: string, target = {}) {
  const mark = join(scratchFolder(), 'mended');
  const { transform } = await transformOf(`import { existsSync } from 'node:fs';
    export default (event) => {
      if (event.key.id !== 3) return { ...event, data: 'seen' };
      if (existsSync(${JSON.stringify(mark)})) return ${mended};
      throw new Error('not three');
    };`);
  expect(existsSync(mark)).toBe(false);
  return {
    mend: () => writeFileSync(mark, ''),
    it: harness({ retry: { for: 60_000, afterwards: 'dead-letter' } }, target, transform),
  };
}

it.each(['messages', 'lines'])(
  'with %s, an event that it fails on alone becomes a letter, as it was before',
  async (takes) => {
    const { mend, it: test } = await failingOnThree('({ ...event, data: "mended" })', { takes });
    const sent = () =>
      test.accepted.flatMap((each) =>
        takes === 'lines'
          ? each.body
              .toString()
              .trim()
              .split('\n')
              .map((line) => JSON.parse(line))
          : eventsOf(each),
      );
    await test.put(rows(1, 5));
    await test.call();
    const [group] = (await readSubscriptionState(test.store, 'billing')).groups;
    expect(group).toMatchObject({
      blockedBy: { id: asEvents(rows(3, 3))[0].id },
      failing: { error: expect.stringContaining('not three') },
    });
    await test.run();
    const [{ id }, ...others] = await listDeadLetters(test.store, 'billing');
    expect([asEvents((await readDeadLetter(test.store, 'billing', id)).changes), others]).toEqual([
      asEvents(rows(3, 3)),
      [],
    ]);

    mend();
    await redriveDeadLetter(test.store, 'billing', id, test.clock);
    await test.run();
    expect(sent().map(({ key, data }) => `${key.id} ${data}`)).toEqual([
      '1 seen',
      '2 seen',
      '4 seen',
      '5 seen',
      '3 mended',
    ]);
  },
);

it('a failure ends when the mended code drops the event', async () => {
  const { mend, it: test } = await failingOnThree('null');
  await test.put(rows(3, 3));
  await test.call();
  mend();
  await test.run();
  expect((await readSubscriptionState(test.store, 'billing')).groups[0].failing).toBeUndefined();
  expect([await test.backlog(), test.attempts, await listDeadLetters(test.store, 'billing')]).toEqual([0, [], []]);
});

const LISTS = `export default (event) => Array.from({ length: event.key.id % 8 }, (_, part) => ({ ...event, data: part }));`;
const partsOf = (ids: number[]) => ids.flatMap((id) => range(0, (id % 8) - 1).map((part) => `${id}.${part}`));

it('lists arrive whole, in order and under steady ids, whatever the size of a payload and whichever fails', async () => {
  const { transform } = await transformOf(LISTS);
  for (const seed of range(1, 25)) {
    const random = seededRandom(seed);
    const maxEvents = 1 + random(9);
    const test = harness({ batch: { maxEvents } }, { mostBytes: 800 + random(3000) }, transform);
    const failures = seed % 2 === 0;
    test.onSend = (payload) => {
      if (failures && random(6) === 0)
        refuse(random(2) && eventsOf(payload).length > 1 ? new Refusal('too-large', 'No.') : undefined);
    };
    await test.put(rows(1, 12));
    await test.put(rows(13, 25));
    await test.run(12 * HOUR);
    const events = test.accepted.flatMap(eventsOf);
    const distinct = failures ? [...new Map(events.map((event) => [event.id, event])).values()] : events;
    expect(
      distinct.map(({ key, data }) => `${key.id}.${data}`),
      `seed ${seed}`,
    ).toEqual(partsOf(range(1, 25)));
    expect(Math.max(...test.attempts.map((payload) => eventsOf(payload).length))).toBeLessThanOrEqual(maxEvents);
    const bodies = new Map(test.attempts.map(({ id, body }) => [id, body.toString()]));
    expect(test.attempts.filter(({ id, body }) => bodies.get(id) !== body.toString())).toEqual([]);
  }
});

it('where the target rejects one event of a list, the letter has only the change that it came of', async () => {
  const { transform } = await transformOf(LISTS);
  const test = harness({ batch: { maxEvents: 4 }, retry: { for: 60_000, afterwards: 'dead-letter' } }, {}, transform);
  test.onSend = (payload) => eventsOf(payload).some(({ key, data }) => key.id === 6 && data === 5) && refuse();
  await test.put(rows(4, 9));
  await test.run();
  const letters = await listDeadLetters(test.store, 'billing');
  expect(asEvents((await readDeadLetter(test.store, 'billing', letters[0].id)).changes)).toEqual(asEvents(rows(6, 6)));
  const others = test.accepted.flatMap(eventsOf).filter(({ key }) => key.id !== 6);
  expect([letters.length, others.map(({ key, data }) => `${key.id}.${data}`)]).toEqual([1, partsOf([4, 5, 7, 8, 9])]);
});

it('an event that it makes too large goes as a pointer, which keeps what it is routed by', async () => {
  const { transform } = await transformOf(
    `export default (event) => ({ ...event, type: 't', topic: 'o', data: 'x'.repeat(5000) });`,
  );
  const test = harness({}, { mostBytes: 2000 }, transform);
  await test.put(rows(1, 1));
  await test.run();
  expect(test.accepted.flatMap(eventsOf)).toMatchObject([
    { type: 't', topic: 'o', key: { id: 1 }, blob: expect.any(String) },
  ]);
  const [{ key }] = await test.store.blobs.list('events/');
  expect(JSON.parse(await test.store.blobs.get(key)).data).toHaveLength(5000);
});
