// What must hold of whole deliveries, whatever a target does in between.
import { expect, test } from 'vitest';
import { listDeadLetters } from '../../lib/deliver/dead-letters.ts';
import { limitsOf, needsOf, type TargetKind } from '../../lib/targets/registry.ts';
import { draft, insert, table, transaction, update } from '../support/changes.ts';
import { allowedBy } from '../support/rehearsal-policy.ts';
import { seededRandom } from '../support/shop.ts';
import type { Consumer } from './consumers.ts';
import { delivering } from './delivering.ts';

const items = table('shop.items', { id: 'int', n: 'int', note: 'text' });
const ROWS = 12;

export function deliveryContract(kind: TargetKind, connect: () => Promise<Consumer>) {
  async function start(settings = {}) {
    const consumer = await connect();
    const running = await delivering({ deliver: { [kind]: consumer.options }, ...settings }, consumer);
    const events = async () =>
      (await consumer.received())
        .map(({ body }) => JSON.parse(body))
        .flatMap((each) => each.events ?? each.data ?? each);
    return { ...running, consumer, events };
  }

  test.each([
    ['partial', 'rowfan'],
    ['partial', 'cloudevents'],
    ['throttle', 'cloudevents'],
    ['lost-ack', 'rowfan'],
    ['lost-ack', 'cloudevents'],
    ['outage', 'rowfan'],
  ] as const)(
    "under the fault %s, in the format %s, nothing is lost and no row's changes cross",
    async (fault, format) => {
      const { consumer, enqueue, drain, events, subscription } = await start({ format, batch: { maxEvents: 7 } });
      const random = seededRandom(1);
      const versions = Array.from({ length: ROWS }, () => 0);
      const next = (id: number) => update(items, { id, n: versions[id] }, { id, n: ++versions[id] });
      let faults = 0;
      let calls = 0;
      // Some come in runs, which outlast a client's own retries.
      consumer.inject!(() =>
        faults < 12 && [1, 4, 5, 6, 7, 10].includes(calls++ % 12) ? (faults++, fault) : undefined,
      );
      for (let n = 1; n <= 12; n++) {
        await enqueue(
          transaction(
            n,
            Array.from({ length: 1 + random(12) }, () => next(random(ROWS))),
          ),
        );
        if (n % 2 === 0) await drain();
      }
      expect(faults).toBeGreaterThan(2);

      const all = await events();
      for (const [id, last] of versions.entries()) {
        const seen = all.filter(({ key }) => key.id === id).map(({ after }) => after.n);
        const wanted = Array.from({ length: last }, (_, i) => i + 1);
        expect([...new Set(seen)]).toEqual(wanted);
        expect(seen.at(-1)).toBe(wanted.at(-1));
        if (kind === 's3') expect(seen).toEqual(wanted);
        // A repeat of a call is then a repeat of each row's latest change.
        if (format === 'cloudevents' && limitsOf(subscription.deliver).entries?.oneFor)
          expect(seen).toEqual(seen.toSorted((a, b) => a - b));
      }
    },
  );

  test('a gap, a truncate and done arrive among the rows, by calls that its grants allow', async () => {
    const { consumer, enqueue, drain, events, subscription } = await start();
    const gap = draft('gap', undefined, { reason: 'Why.' });
    await enqueue(
      transaction(1, [
        insert(items, { id: 1 }),
        draft('truncate', items),
        insert(items, { id: 1 }),
        gap,
        draft('done'),
      ]),
    );
    await drain();
    const calls = [...(consumer.calls ?? [])];
    const ops = new Map((await events()).map(({ id, op, sequence }) => [id, `${sequence} ${op}`]));
    expect([...ops.values()].sort().map((each) => each.split(' ')[1])).toEqual([
      'insert',
      'truncate',
      'insert',
      'gap',
      'done',
    ]);

    const grants = needsOf(subscription.deliver).grants ?? [];
    const allows = allowedBy(grants.map(({ actions, arn }) => ({ Effect: 'Allow', Action: actions, Resource: arn })));
    const queue = (name: string) => `arn:aws:sqs:us-east-1:123456789012:${name}`;
    for (const { permission: action, resource: name, key } of calls) {
      const resource = kind === 's3' ? `arn::s3:::${name}/${key}` : kind === 'sqs' ? queue(name) : name;
      expect(allows({ action, resource }), `${action} ${resource}`).toBe(true);
    }
  });

  test("two streams' messages, with one source's name, share a call", async () => {
    const { enqueueFrom, drain, events } = await start();
    for (const [id, stream] of ['shop', 'other', 'shop'].entries())
      await enqueueFrom(stream, transaction(1 + id, [insert(items, { id })]));
    await drain();
    expect((await events()).map(({ key }) => key.id).sort((a, b) => a - b)).toEqual([0, 1, 2]);
  });

  test('an event that is too large arrives between changes that the subscription no longer takes', async () => {
    const { enqueue, drain, events, subscription } = await start({ tables: ['shop.items'] });
    const dropped = insert(table('shop.dropped', { id: 'int' }), { id: 9 });
    const note = 'x'.repeat(Math.min(limitsOf(subscription.deliver).mostBytes, 7e6));
    await enqueue(transaction(1, [dropped, insert(items, { id: 1, note }), dropped]));
    await drain();
    expect((await events()).map(({ key }) => key.id)).toEqual([1]);
  });

  test('an event of any size arrives, whole or as a pointer', async () => {
    const { enqueue, drain, events, store, subscription } = await start();
    const { takes, mostBytes } = limitsOf(subscription.deliver);
    const notes = [0.3, 0.6, 0.9, 1.2, 0].map((share) => 'é'.repeat((share * Math.min(mostBytes, 7e6)) / 2));
    for (const [n, note] of notes.entries()) await enqueue(transaction(n + 1, [insert(items, { id: 1, n, note })]));
    await drain();
    const all = await events();
    expect(all.map(({ blob }) => !!blob)).toEqual([false, false, false, takes === 'messages', false]);
    const whole = async (event) =>
      event.blob ? JSON.parse(String(await store.blobs.get(/events\/.*\.json/.exec(event.blob)![0]))) : event;
    for (const [n, event] of all.entries()) expect((await whole(event)).after.note === notes[n]).toBe(true);
  });

  test('while it is down, the error has no row and no secret, and what it never takes becomes dead letters', async () => {
    const { consumer, enqueue, round, drain, events, store, runtime } = await start({ retry: { for: '10m' } });
    const rows = [1, 2, 3, 4].map((id) => insert(items, { id, note: id === 3 ? 'poison 🙂' : 'fine' }));
    await enqueue(transaction(1, rows));
    const mend = consumer.breakDown();
    await round();
    await round();
    expect(runtime.logged.join()).toMatch(/fail/i);
    if (consumer.reject) {
      mend();
      consumer.reject('poison');
    }
    await drain();
    for (const hidden of ['🙂', ...Object.values(consumer.env ?? {})])
      expect(runtime.logged.join()).not.toContain(hidden);
    mend();
    expect([...new Set((await events()).map(({ key }) => key.id))].sort((a, b) => a - b)).toEqual(
      consumer.reject ? [1, 2, 4] : [],
    );
    expect((await listDeadLetters(store, 'team')).length).toBeGreaterThan(0);
  });
}
