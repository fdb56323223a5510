// The Kafka target against a real broker. What it wrote is read with Kafka's own client.
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { draft, insert, remove, table, transaction, update } from '../support/changes.ts';
import { workspace } from '../support/cli.ts';
import { KAFKA_PASSWORD, startKafka, type TestKafka } from '../support/kafka.ts';
import { startServer } from '../support/mysql.ts';
import { afterWrites, CREATE_SHOP, keepWriting, reading, selectItems, shopConfig } from '../support/shop.ts';
import { delivering } from './delivering.ts';
import { deliveryContract } from './delivery-contract.ts';

const items = table('shop.items', { id: 'varchar', n: 'int' });
const SHARDS = 'streams: { shop: { sources: { a: { url: "mysql://cdc@a" }, b: { url: "mysql://cdc@b" } } } }\n';

let kafka: TestKafka;
let count = 0;
beforeAll(async () => void (kafka = await startKafka()), 900_000);
afterEach(() => void (kafka.relay.choose = () => undefined));
afterAll(() => kafka.stop());

/** Each test has topics of its own. */
async function deliver(changes: ReturnType<typeof transaction>[], options = {}, settings = {}, surroundings = {}) {
  const prefix = `t${++count}.`;
  const kafkaOptions = { brokers: kafka.brokers.plain, topic: `${prefix}{database}.{table}`, ...options };
  const running = await delivering({ ...settings, deliver: { kafka: kafkaOptions } }, surroundings);
  await running.enqueue(...changes);
  await running.round();
  return { ...running, records: await kafka.read(prefix), prefix };
}

describe('the contract', () =>
  deliveryContract('kafka', async () => {
    const prefix = `t${++count}.`;
    return {
      options: { brokers: kafka.brokers.relayed, topic: `${prefix}{table}` },
      received: async () => (await kafka.read(prefix)).map(({ value }) => ({ body: value! })),
      dropsRepeats: false,
      inject: (choose) => (kafka.relay.choose = choose),
      breakDown() {
        kafka.relay.choose = () => 'denied';
        return () => (kafka.relay.choose = () => undefined);
      },
    };
  }));

test("a key is in the partition that Java's client would choose, and a notice is in every one", async () => {
  const ids = Array.from({ length: 300 }, (_, i) => 'aé語🙂'.repeat(i % 5) + 'x'.repeat(i % 4) + i);
  const rows = ids.map((id) => insert(items, { id }));
  const { records, prefix } = await deliver([transaction(1, [...rows, draft('truncate', items), draft('done')])]);
  const ofOp = (op: string) => records.filter(({ value }) => JSON.parse(value!).op === op);
  expect(
    ofOp('insert')
      .map(({ key }) => JSON.parse(key!).id as string)
      .sort(),
  ).toEqual(ids.sort());
  for (const { partition, javaPartition } of ofOp('insert')) expect(partition).toBe(javaPartition);
  expect(
    ofOp('truncate')
      .map(({ partition }) => partition)
      .sort((a, b) => a - b),
  ).toEqual([0, 1, 2, 3, 4]);
  expect(ofOp('done').map(({ topic }) => topic)).toEqual([`${prefix}notices`]);
});

test('a topic for all tables gets the events without one too, and keys that name the table', async () => {
  const { records } = await deliver([transaction(1, [insert(items, { id: 'a' }), draft('done')])], {
    topic: `t${count + 1}.all`,
  });
  expect(new Set(records.map(({ topic }) => topic)).size).toBe(1);
  expect(records.filter(({ value }) => JSON.parse(value!).op === 'done')).toHaveLength(5);
  expect(records.map(({ key }) => key)).toContain('{"id":"a","rowfan_shard":"shop.main.shop.items"}');
});

test("an update of a key ends the row in its old key's partition", async () => {
  const { records } = await deliver([transaction(1, [update(items, { id: 'a', n: 1 }, { id: 'b', n: 1 })])]);
  const events = records
    .map(({ key, value }) => ({ ...JSON.parse(value!), under: key }))
    .sort((a, b) => (a.sequence < b.sequence ? -1 : 1));
  expect(events).toMatchObject([
    { op: 'delete', under: '{"id":"a"}' },
    { op: 'insert', under: '{"id":"b"}' },
  ]);
});

test.each([
  ['rowfan', '{"id":"1","rowfan_shard":"shop.a.shop.items"}'],
  ['debezium', '{"id":"1","__dbz__physicalTableIdentifier":"shop.a.shop.items"}'],
  ['maxwell', '{"database":"shop","table":"items","pk.id":"1","shard":"shop.a.shop.items"}'],
])("in the format %s, two shards' rows never share a key", async (format, key) => {
  const changes = ['a', 'b'].map((source) => transaction(1, [insert(items, { id: '1' })], { source }));
  const keysWith = async (options = {}) =>
    (await deliver(changes, options, { format }, { streams: SHARDS })).records.map((each) => each.key!).sort();
  expect(await keysWith()).toEqual([key, key.replace('.a.', '.b.')]);
  expect(new Set(await keysWith({ keys: 'plain' })).size).toBe(1);
});

test('a transform chooses the topic and the key, and a name that Kafka would refuse fails that event alone', async () => {
  const files = {
    'to.ts': `export default (e) => ({ ...e, key: 'order-' + e.after.id, topic: 't${count + 1}.' + e.after.id });`,
  };
  const rows = ['paid', 'no good', 'sent'].map((id) => insert(items, { id }));
  const { drain, prefix, runtime } = await deliver(
    [transaction(1, rows)],
    {},
    { transform: 'to.ts', retry: { for: '0s' } },
    { files },
  );
  await drain();
  expect((await kafka.read(prefix)).map(({ topic, key }) => `${topic} ${key}`).sort()).toEqual([
    `${prefix}paid order-paid`,
    `${prefix}sent order-sent`,
  ]);
  expect(runtime.logged.join()).toContain('that Kafka does not allow');
});

test('a compacted topic takes deletes and notices, and a small one gets pointers', async () => {
  await kafka.create(`t${count + 1}.shop.items`, 1, 'cleanup.policy=compact');
  const changes = [insert(items, { id: 'a' }), remove(items, { id: 'a' }), draft('truncate', items)];
  const compacted = await deliver([transaction(1, changes)], {}, { format: 'debezium' });
  expect(compacted.records.map(({ value }) => value && JSON.parse(value).op)).toEqual(['c', 'd', null, 't']);

  await kafka.create(`t${count + 1}.shop.items`, 1, 'max.message.bytes=5000');
  const small = await deliver([
    transaction(
      1,
      [3000, 3000, 9000, 1].map((size, id) => insert(items, { id: `${id}`, n: 'x'.repeat(size) })),
    ),
  ]);
  expect(small.records.map(({ value }) => 'blob' in JSON.parse(value!))).toEqual([false, false, true, false]);
});

describe('logins, over TLS', () => {
  const secure = (options: object, env = {}) =>
    deliver(
      [transaction(1, [insert(items, { id: 'a' })])],
      { brokers: kafka.brokers.secure, ...options },
      {},
      { env: { CA: kafka.ca, PASSWORD: KAFKA_PASSWORD, ...env } },
    );
  const account = { username: 'team', password: { env: 'PASSWORD' } };
  const ca = { env: 'CA' };

  test.each(['plain', 'scram-sha-256', 'scram-sha-512'])('%s', async (sasl) => {
    expect((await secure({ ca, sasl, ...account })).records).toHaveLength(1);
  });

  test("a token of the shape that MSK's IAM takes", async () => {
    expect((await secure({ ca, iam: 'arn:aws:kafka:us-east-1:123456789012:cluster/shop/abc-1' })).records).toHaveLength(
      1,
    );
  });

  test.each([
    ['a wrong password', { ca }, { PASSWORD: 'hunter2' }, /Check "sasl", "username" and "password"/],
    ['an unknown CA', {}, {}, /certificate.*Give the CA/],
  ])('%s is named', async (_, options, env, message) => {
    const { records, runtime } = await secure({ sasl: 'scram-sha-512', ...account, ...options }, env);
    expect(records).toEqual([]);
    expect(runtime.logged.join()).toMatch(message);
    expect(runtime.logged.join()).not.toContain('hunter2');
  });
});

test('a broker that is killed, and one that is restarted, under writes lose and reorder nothing', async () => {
  const server = await startServer();
  await server.sql(...CREATE_SHOP);
  const deliverTo = { kafka: { brokers: kafka.brokers.plain, topic: 'restart.{table}' } };
  const space = workspace(
    shopConfig(
      { main: server },
      { all: { concurrency: 3, deliver: deliverTo }, witness: { deliver: { file: { path: 'events.jsonl' } } } },
    ),
  );
  const run = space.start('run');
  await reading(run);
  const writer = keepWriting(() => server, 1);
  for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
    await afterWrites(writer, 300);
    await kafka.kill(signal);
    await kafka.start();
  }
  await afterWrites(writer, 300);
  await writer.stop();
  await run.stop();
  await space.ok('run', '--once');

  const events = (await kafka.read('restart.')).map(({ value }) => JSON.parse(value!));
  const byRow = (all) => {
    const ids = {};
    for (const { id, key } of all) (ids[key.id] ??= new Set()).add(id);
    return Object.entries(ids).map(([row, its]) => [row, [...its]]);
  };
  expect(byRow(events)).toEqual(byRow(space.events('events.jsonl')));
  const latest = new Map(events.map(({ key, after }) => [key.id, after]));
  expect([...latest.values()].filter(Boolean).sort((a, b) => a.id - b.id)).toEqual(await selectItems(server));
  await server.stop();
});
