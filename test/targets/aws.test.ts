// What is particular to Lambda, SNS, Kinesis and EventBridge.
import { describe, expect, test } from 'vitest';
import { calling } from '../../lib/targets/aws.ts';
import { draft, insert, table, transaction, update } from '../support/changes.ts';
import { ARNS, standIns } from './consumers.ts';
import { delivering } from './delivering.ts';

const items = table('shop.items', { id: 'int', n: 'int' });
const inserts = (count: number) =>
  transaction(
    1,
    Array.from({ length: count }, (_, id) => insert(items, { id, n: id % 3 })),
  );
const writes = (calls: { action: string }[]) => calls.filter(({ action }) => /^(Put|Publish)/.test(action)).length;

describe('a target that would swallow or cross events is refused at the start', () => {
  test.each([
    ['eventbridge', undefined, /does not exist, and EventBridge would drop its events/],
    ['kinesis', { RecordDistributionStrategy: 'AUTO' }, /AUTO, which ignores partition keys.*USER_PARTITION_KEY/],
    ['kinesis', undefined, /Stream not found.*Check its name/],
    ['lambda', { Timeout: 90 }, /may run for 90 s, and rowfan waits 65 s.*Raise "timeout"/],
  ])('%s as %j', async (kind, resource, message) => {
    const { targets } = await standIns();
    if (resource) targets.resources.set(ARNS[kind], resource);
    else targets.resources.delete(ARNS[kind]);
    await expect(delivering({ deliver: { [kind]: { arn: ARNS[kind] } } })).rejects.toThrow(message);
  });

  test('and later, when a bus is deleted', async () => {
    const { targets } = await standIns();
    const { enqueue, round, drain, runtime } = await delivering({
      deliver: { eventbridge: { arn: ARNS.eventbridge } },
    });
    targets.resources.delete(ARNS.eventbridge);
    await enqueue(inserts(1));
    expect([await round(), await round(2000)]).toEqual([true, true]);
    expect(runtime.logged.join()).toContain('does not exist');
    targets.resources.set(ARNS.eventbridge, {});
    await drain();
    expect(targets.accepted).toHaveLength(1);
  });

  test('a bus that cannot be looked at is not trusted', async () => {
    (await standIns()).inject(() => 'denied');
    await expect(delivering({ deliver: { eventbridge: { arn: ARNS.eventbridge } } })).rejects.toThrow(
      'Allow events:DescribeEventBus',
    );
  });
});

test('EventBridge gets an event an entry, ten a call, and what may concern several rows alone', async () => {
  const { targets, calls } = await standIns();
  const { enqueue, drain } = await delivering({
    deliver: { eventbridge: { arn: ARNS.eventbridge, source: 'shop.cdc' } },
  });
  const moved = update(items, { id: 1, n: 0 }, { id: 99, n: 0 });
  await enqueue(
    inserts(25),
    transaction(2, [moved, insert(items, { id: 1 }), draft('truncate', items), insert(items, { id: 2 })]),
  );
  await drain();
  expect(calls.flatMap(({ input }) => input.Entries?.length ?? [])).toEqual([10, 10, 5, 1, 1, 1, 1]);
  expect(targets.accepted[0].fields).toEqual({
    EventBusName: ARNS.eventbridge,
    Source: 'shop.cdc',
    DetailType: 'insert',
    Time: Date.UTC(2026, 2, 1, 10, 0, 1) / 1000,
  });
  expect(JSON.parse(targets.accepted[0].body)).toMatchObject({ op: 'insert', after: { id: 0 } });
});

test('an event that EventBridge cannot parse goes as a pointer', async () => {
  const { targets } = await standIns();
  targets.reject = (body) => (body.includes('"n":2') ? 'MalformedDetail' : undefined);
  const { enqueue, drain } = await delivering({ deliver: { eventbridge: { arn: ARNS.eventbridge } } });
  await enqueue(inserts(3));
  await drain();
  expect(targets.accepted.map(({ body }) => JSON.parse(body)).map(({ key, blob }) => [key.id, !!blob])).toEqual([
    [0, false],
    [1, false],
    [2, true],
  ]);
});

test('throttling is never taken for a size, whatever its message says', async () => {
  const throttled = Object.assign(new Error('Rate exceeded for stream too long'), {
    name: 'ProvisionedThroughputExceededException',
  });
  const subject = { service: 'Kinesis', resource: 'a stream', action: 'kinesis:PutRecords' } as const;
  await expect(calling(subject, Promise.reject(throttled))).rejects.toMatchObject({ kind: 'busy' });
});

test('SNS gives attributes only to a message of one event', async () => {
  const { targets, calls } = await standIns();
  for (const batch of [{}, { maxEvents: 1 }]) {
    const { enqueue, drain } = await delivering({ batch, deliver: { sns: { arn: ARNS.sns } } });
    await enqueue(inserts(20));
    await drain();
  }
  const single = { database: 'shop', table: 'items', op: 'insert' };
  expect(targets.accepted.map(({ fields }) => fields)).toEqual([{}, ...Array.from({ length: 20 }, () => single)]);
  expect(writes(calls)).toBe(3);
});

test.each(['fifo', 'kinesis'])(
  "on %s, a transform's key orders its events, and a message has one address",
  async (name) => {
    const { targets, calls, inject } = await standIns();
    const files = {
      'key.ts': "export default (e) => ({ ...e, key: ['a', 7, 'é'.repeat(300)][e.after.n], type: 't' + e.after.n });",
    };
    const deliver = { [name === 'fifo' ? 'sns' : name]: { arn: ARNS[name] } };
    const { enqueue, drain } = await delivering({ transform: 'key.ts', deliver }, { files });
    inject(({ action }) => (action.startsWith('P') && writes(calls) % 2 === 1 ? 'partial' : undefined));
    await enqueue(inserts(30));
    await drain();
    const idsUnder = (key: string) =>
      targets.accepted
        .filter((each) => each.key === key)
        .flatMap(({ body }) => JSON.parse(body).events.map(({ after }) => after.id));
    const keys = [...new Set(targets.accepted.map(({ key }) => key!))].sort((a, b) => idsUnder(a)[0] - idsUnder(b)[0]);
    expect(keys).toEqual(['a', '7', expect.stringMatching(/^[\da-f]{64}$/)]);
    expect(keys.map(idsUnder)).toEqual([0, 1, 2].map((n) => Array.from({ length: 10 }, (_, i) => 3 * i + n)));
    expect(writes(calls)).toBe(20);
  },
);
