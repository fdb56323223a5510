// Debezium's, Maxwell's and CloudEvents' messages, from a real server. debezium.slow.test.ts runs the real Debezium.
import { CloudEvent, HTTP } from 'cloudevents';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { shopConfig } from '../support/shop.ts';
import { startWebhook, WEBHOOK_SECRET } from '../support/webhook.ts';

let server: TestServer;
beforeAll(async () => void (server = await startServer()));
beforeEach(async () => {
  await server.sql(
    'DROP DATABASE IF EXISTS shop',
    'CREATE DATABASE shop',
    'USE shop',
    "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'",
  );
});
afterAll(() => server.stop());

async function linesFor(subscription: object, ...statements: string[]) {
  const space = workspace(
    shopConfig({ main: server }, { all: { ...subscription, deliver: { file: { path: 'out' } } } }),
    { KEY: 'k'.repeat(32) },
  );
  await space.ok('run', '--once');
  await server.sql(...statements);
  await space.ok('run', '--once');
  return { space, lines: space.lines('out'), messages: space.events('out') };
}

/** The text of one value, from a table with that one column. */
async function valuesIn(format: string, member: string, cases: string[][]) {
  const statements = cases.flatMap(([type, value], i) => [
    `CREATE TABLE t${i} (c ${type})`,
    `INSERT INTO t${i} VALUES (${value})`,
  ]);
  const { lines } = await linesFor({ format }, ...statements);
  const found = lines.map((line) => new RegExp(`"${member}":\\{"c":(.*?)\\}(,"source"|\\}$)`).exec(line)![1]);
  expect(found).toEqual(cases.map(([, , wanted]) => wanted));
}

test("Debezium's wrong values are not imitated", () =>
  valuesIn('debezium', 'after', [
    ['INT DEFAULT 5', 'NULL', 'null'],
    ['BIGINT UNSIGNED', '18446744073709551615', '18446744073709551615'],
    ['YEAR', '0', '0'],
    ['DATE', "'0050-01-01'", '-701265'],
    ['DATE', "'2019-02-31'", 'null'],
    ["ENUM('a,b')", "'a,b'", '"a,b"'],
    ['JSON', "'[1e30]'", '"[1e30]"'],
  ]));

test("Maxwell's values", () =>
  valuesIn('maxwell', 'data', [
    ['BIGINT UNSIGNED', '18446744073709551615', '18446744073709551615'],
    ['DECIMAL(10,2)', '7.9', '7.90'],
    ['DOUBLE', '1e7', '1.0E7'],
    ['BIT(40)', '4294967296', '4294967296'],
    ['BLOB', '0x00FF', '"AP8="'],
    ["ENUM('a')", "'b'", 'null'],
    ["SET('a','b')", "'b,a'", '["a","b"]'],
    ['JSON', `'{"a": [1]}'`, '{"a":[1]}'],
    ['JSON', "'null'", 'null'],
    ['DATETIME(3)', "'2026-01-02 03:04:05.6'", '"2026-01-02 03:04:05.600"'],
    ['TIMESTAMP NULL', "'2026-01-02 03:04:05'", '"2026-01-02 03:04:05"'],
    ['DATE', "'0000-00-00'", '"0000-00-00"'],
    ['TIME', "'-838:59:59'", '"-838:59:59"'],
    ...[
      'POINT (1.5 -2)',
      'MULTIPOINT ((1 1), (2 2))',
      'MULTIPOLYGON (((0 0, 1 0, 0 1, 0 0)))',
      'GEOMETRYCOLLECTION (POINT (1 1), MULTILINESTRING ((0 0, 1 1)))',
      'GEOMETRYCOLLECTION EMPTY',
    ].map((text) => ['GEOMETRY', `ST_GeomFromText('${text}')`, `"${text}"`]),
  ]));

describe("Maxwell's transactions", () => {
  const CART = 'CREATE TABLE cart (id INT PRIMARY KEY, qty INT, pad TEXT)';

  test('have one xid, count their rows, and mark the last that the subscription gets', async () => {
    const { messages } = await linesFor(
      { format: 'maxwell', tables: ['shop.cart'], columns: { exclude: ['pad'] } },
      CART,
      'CREATE TABLE other (id INT)',
      'BEGIN',
      'INSERT INTO cart (id, qty) VALUES (1, 1), (2, 2)',
      'UPDATE cart SET qty = 3 WHERE id = 2',
      'INSERT INTO other VALUES (1)',
      'COMMIT',
      'DELETE FROM cart WHERE id = 1',
    );
    expect(messages.map(({ type, xoffset, commit, data, old }) => ({ type, xoffset, commit, data, old }))).toEqual([
      { type: 'insert', xoffset: 0, data: { id: 1, qty: 1 } },
      { type: 'insert', xoffset: 1, data: { id: 2, qty: 2 } },
      { type: 'update', commit: true, data: { id: 2, qty: 3 }, old: { qty: 2 } },
      { type: 'delete', commit: true, data: { id: 1, qty: 1 } },
    ]);
    expect(messages.map(({ xid }) => Math.sign(xid - messages[0].xid))).toEqual([0, 0, 0, 1]);
    expect(Math.abs(messages[0].ts - Date.now() / 1000)).toBeLessThan(600);
  });

  test.each([{}, { where: 'id > 0' }])(
    'mark only the last row of one that spans batches, with the rules %j',
    async (rules) => {
      const rows =
        "WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 300) SELECT n, 0, REPEAT('x', 60000) FROM s";
      const { messages } = await linesFor({ format: 'maxwell', ...rules }, CART, `INSERT INTO cart ${rows}`);
      expect(messages.filter(({ commit }) => commit).map(({ data }) => data.id)).toEqual([300]);
    },
  );
});

const eventIn = {
  debezium: ({ op, message }) => (message ? JSON.parse(Buffer.from(message.content, 'base64').toString()) : { op }),
  maxwell: ({ type, event }) => event ?? { op: type },
  cloudevents: ({ data }) => data,
};

test.each([
  ['debezium', ['c', 'c', 'd', 'cascade', 'gap', 'gap', 't', 'done']],
  ['maxwell', ['insert', 'insert', 'delete', 'cascade', 'gap', 'gap', 'truncate', 'done']],
  ['cloudevents', ['insert', 'insert', 'delete', 'cascade', 'gap', 'gap', 'truncate', 'done']],
])('in the format %s a cascade, a gap, a truncate and done all arrive, and nothing hidden', async (format, ops) => {
  const { space } = await linesFor(
    { format, columns: { mask: { secret: 'hash' }, hashKey: { env: 'KEY' } } },
    'CREATE TABLE parent (id INT PRIMARY KEY, secret DECIMAL(12,0))',
    'CREATE TABLE child (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE)',
    'INSERT INTO parent VALUES (1, 987654321987)',
    'INSERT INTO child VALUES (1, 1)',
    'DELETE FROM parent',
    'SET binlog_format = STATEMENT',
    'UPDATE parent SET secret = 987654321987',
    'SET binlog_format = ROW',
    'TRUNCATE child',
  );
  await space.ok('backfill', 'all', '--table', 'shop.child');
  await space.ok('run', '--once');
  const events = space.events('out').map(eventIn[format]);
  expect(events.map(({ op }) => op)).toEqual(ops);
  expect(events[3]).toMatchObject({ table: 'child', match: { parent: 1 }, set: null });
  expect(events.at(-1)).toMatchObject({ tables: ['shop.child'] });
  expect(JSON.stringify([events, space.lines('out')])).not.toContain('987654321987');
});

test("the CloudEvents SDK takes each request, a pointer and a transform's own event too", async () => {
  const webhook = await startWebhook();
  const deliver = { webhook: { url: webhook.url, secret: { env: 'SECRET' } } };
  const subscription = { format: 'cloudevents', ops: ['insert', 'begin', 'commit'], transform: 'own.ts', deliver };
  const space = workspace(shopConfig({ main: server }, { all: subscription }), { SECRET: WEBHOOK_SECRET });
  space.write('own.ts', "export default (e) => (e.after.id === 2 ? { ...e, type: 'com.acme.paid', data: [2] } : e);");
  await space.ok('run', '--once');
  await server.sql(
    'CREATE TABLE `a\tb` (id INT PRIMARY KEY, t LONGTEXT)',
    "INSERT INTO `a\tb` VALUES (1, 'é'), (2, ''), (3, REPEAT('x', 2000000))",
  );
  await space.ok('run', '--once');
  await webhook.close();
  const events = webhook.requests.map(({ headers, body }) => HTTP.toEvent({ headers, body }));
  for (const { body } of webhook.requests) expect(new CloudEvent(JSON.parse(body)).validate()).toBe(true);
  expect(events).toMatchObject([
    { type: 'rowfan.begin', source: '/rowfan/shop/main' },
    { type: 'rowfan.insert', subject: 'shop.a%09b', data: { id: events[1].id, after: { id: 1, t: 'é' } } },
    { type: 'com.acme.paid', data: [2] },
    { type: 'rowfan.insert', dataref: expect.stringMatching(/^file:/), data: { key: { id: 3 } } },
    { type: 'rowfan.commit' },
  ]);
  expect(new Set(events.map(({ id }) => id)).size).toBe(5);
  expect(events.map(({ sequence }) => sequence)).toEqual(events.map(({ sequence }) => sequence as string).sort());
});
