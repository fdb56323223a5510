import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { readSubscriptionState } from '../../lib/deliver/state.ts';
import { exampleUnder } from '../aws/manual.ts';
import { draft, insert, table, transaction } from '../support/changes.ts';
import { workspace } from '../support/cli.ts';
import { queryLake } from '../support/duckdb.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { reading, seededRandom, shopConfig } from '../support/shop.ts';
import { standIns } from './consumers.ts';
import { delivering } from './delivering.ts';

const tables = ['shop.a', 'shop.b', 'other.c'].map((name) => table(name, { id: 'int', note: 'text' }));
const idsIn = (objects: Map<string, { bytes: Buffer }>) =>
  [...objects.values()].flatMap(({ bytes }) =>
    bytes
      .toString()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).key.id),
  );

async function start(options = {}, settings = {}, files = {}) {
  const aws = await standIns();
  const running = await delivering(
    { ...settings, deliver: { s3: { bucket: 'lake', prefix: 'cdc', ...options } } },
    { files },
  );
  return { ...running, aws, lake: aws.objects.get('lake')! };
}

test.each([
  ['as they are', {}],
  ['through a transform', { transform: 'same.ts' }],
])('a minute of small messages becomes one object a table, %s', async (_, settings) => {
  const { enqueue, round, lake, store } = await start({}, settings, { 'same.ts': 'export default (event) => event;' });
  for (let n = 1; n <= 95; n++) {
    await enqueue(transaction(n, [insert(tables[n % 2], { id: n, note: 'x'.repeat(30_000) })]));
    await round(500);
  }
  expect(lake.size).toBe(0);
  for (let after = 15_000; await round(after); after = 0)
    expect((await readSubscriptionState(store, 'team')).groups[0].storedMessages).toBe(0);
  expect([...lake.keys()].sort()).toEqual([
    expect.stringMatching(/^cdc\/shop\/a\/rowfan_date=2026-03-01\/100002-[\da-f]{24}\.jsonl$/),
    expect.stringMatching(/^cdc\/shop\/b\//),
  ]);
  expect(idsIn(lake)).toHaveLength(95);
  expect(await store.blobs.list('held/')).toEqual([]);
});

test('a backlog is cut at 32 MB', async () => {
  const { enqueue, drain, lake } = await start();
  for (let n = 1; n <= 80; n++)
    await enqueue(transaction(n, [insert(tables[0], { id: n, note: 'x'.repeat(900_000) })]));
  await drain();
  expect([...lake.values()].map(({ bytes }) => Math.round(bytes.length / 1e7))).toEqual([4, 4]);
  expect(idsIn(lake)).toEqual(Array.from({ length: 80 }, (_, i) => i + 1));
});

test.each([1, 2, 3, 4])(
  'whatever fails in between, a row is in one object, and a name keeps its bytes (seed %i)',
  async (seed) => {
    const { enqueue, round, drain, restart, lake, store, aws } = await start();
    const random = seededRandom(seed);
    let isCalm = false;
    // A write to the store fails before it is made, or after.
    for (const [part, method] of [
      [store.meta, 'put'],
      [store.blobs, 'put'],
      [store.blobs, 'delete'],
      [store.queues, 'send'],
    ]) {
      const real = part[method].bind(part);
      vi.spyOn(part, method).mockImplementation(async (...args) => {
        const dice = isCalm ? 2 : random(8);
        const result = dice === 0 ? undefined : await real(...args);
        if (dice < 2) throw new Error('Injected.');
        return result;
      });
    }
    aws.inject(() => (!isCalm && random(5) === 0 ? 'denied' : undefined));
    const firsts = new Map<string, Buffer>();
    const remove = vi.spyOn(store.queues, 'delete');
    for (let n = 1; n <= 120; n++) {
      isCalm = true;
      await enqueue(transaction(n, [insert(tables[random(3)], { id: n })]));
      isCalm = false;
      if (random(3) > 0) continue;
      // As after a kill, all of the call's messages come back.
      if (random(4) === 0) remove.mockResolvedValueOnce(undefined);
      await round(random(2) ? 20_000 : 120_000);
      await restart();
      for (const [key, { bytes }] of lake)
        expect(bytes.equals(firsts.get(key) ?? firsts.set(key, bytes).get(key)!)).toBe(true);
    }
    isCalm = true;
    await drain();
    expect(idsIn(lake).sort((a, b) => a - b)).toEqual(Array.from({ length: 120 }, (_, i) => i + 1));
  },
);

test('a write of gathered messages that lands late takes none away', async () => {
  const { enqueue, round, drain, lake, store } = await start();
  const put = store.blobs.put.bind(store.blobs);
  let land;
  vi.spyOn(store.blobs, 'put')
    .mockImplementationOnce(async (...args) => {
      land = () => put(...args);
      throw new Error('Timed out.');
    })
    .mockImplementationOnce((...args) => put(...args).then(land));
  for (const id of [1, 2, 3]) {
    await enqueue(transaction(id, [insert(tables[0], { id })]));
    if (id === 1) await round();
  }
  await drain();
  expect(idsIn(lake)).toEqual([1, 2, 3]);
});

test('a name from the database stays one folder', async () => {
  const { enqueue, drain, lake } = await start();
  const named = (database: string, name: string) => insert({ ...tables[0], database, name }, { id: 1 });
  await enqueue(
    transaction(1, [named('..', 'a/b=c'), named('_notices', 'é'), named('x', '語'.repeat(64)), draft('done')]),
  );
  await drain();
  expect([...lake.keys()].map((key) => key.replace(/\/rowfan_date.*/, '')).sort()).toEqual([
    'cdc/%2E%2E/a%2Fb%3Dc',
    'cdc/%5Fnotices/%C3%A9',
    'cdc/_notices',
    expect.stringMatching(/^cdc\/x\/[%\dA-F]{300}~[\da-f]{16}$/),
  ]);
});

describe('Parquet, as DuckDB reads it', () => {
  let server: TestServer;
  beforeAll(async () => void (server = await startServer()));
  afterAll(() => server.stop());

  async function lakeOf(...statements: string[]) {
    await server.sql(
      'DROP DATABASE IF EXISTS shop',
      'CREATE DATABASE shop',
      'USE shop',
      "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'",
    );
    const aws = await standIns();
    const space = workspace(
      shopConfig({ main: server }, { lake: { deliver: { s3: { bucket: 'lake', prefix: 'cdc/', as: 'parquet' } } } }),
      aws.env,
    );
    await space.ok('run', '--once');
    await server.sql(...statements);
    await space.ok('run', '--once');
    return { space, query: (sql: string) => queryLake(aws.objects.get('lake')!, sql) };
  }

  /** The column, its type in DuckDB, values, and how each side prints one. */
  const TYPES: [string, string, string[], string?, string?][] = [
    ['TINYINT', 'INTEGER', ['-128', '127']],
    ['INT UNSIGNED', 'BIGINT', ['0', '4294967295']],
    ['BIGINT', 'BIGINT', ['-9223372036854775808', '9223372036854775807']],
    ['BIGINT UNSIGNED', 'DECIMAL(20,0)', ['0', '18446744073709551615']],
    ['DECIMAL(10,2)', 'DECIMAL(10,2)', ['-7.9', '99999999.99']],
    ['DECIMAL(38,9)', 'DECIMAL(38,9)', [`-${'9'.repeat(29)}.999999999`, '1e-9']],
    ['DECIMAL(65,30)', 'VARCHAR', [`${'9'.repeat(35)}.5`, '-1']],
    ['FLOAT', 'FLOAT', ['1.1', '-1234.5']],
    ['DOUBLE', 'DOUBLE', ['0.1', '-1.7976931348623157']],
    ['BIT(64)', 'DECIMAL(20,0)', ['0xFFFFFFFFFFFFFFFF', '1'], 'CAST(? AS UNSIGNED)'],
    ['YEAR', 'INTEGER', ['1901', '2155']],
    ['DATE', 'DATE', ["'0001-01-01'", "'9999-12-31'"]],
    [
      'TIME(3)',
      'BIGINT',
      ["'-838:59:59'", "'00:00:01.5'"],
      'CAST(IF(? < 0, -3020399, 1.5) * 1000000 * (? IS NOT NULL OR NULL) AS SIGNED)',
    ],
    ['DATETIME(6)', 'TIMESTAMP', ["'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"]],
    [
      'TIMESTAMP(3) NULL',
      'TIMESTAMP WITH TIME ZONE',
      ["'1970-01-01 00:00:01.001'", "'2038-01-19 03:14:07.999'"],
      "CONCAT(?, '+00')",
    ],
    ['VARCHAR(9) CHARSET latin1', 'VARCHAR', ["'café €'", "''"]],
    ['TEXT', 'VARCHAR', ["'a\\0\\t\"🎁'", "'null'"]],
    ['VARBINARY(9)', 'BLOB', ['0x00FF22', "''"], 'HEX(?)', 'hex(?)'],
    ["ENUM('a','b,c')", 'VARCHAR', ["'b,c'", "'a'"]],
    ["SET('a','b')", 'VARCHAR', ["'b,a'", "''"]],
    ['JSON', 'VARCHAR', [`'{"n": 18446744073709551615}'`, "'null'"], "REPLACE(?, ' ', '')"],
  ];

  test('every type has a real one, and the values of SELECT', async () => {
    const rows = [0, 1, 2].map((n) => `(${n}, ${TYPES.map(([, , values]) => values[n] ?? 'NULL').join()})`);
    const { query } = await lakeOf(
      `CREATE TABLE t (id INT PRIMARY KEY, ${TYPES.map(([type], i) => `c${i} ${type}`).join()})`,
      `INSERT INTO t VALUES ${rows.join()}`,
    );
    const from = "FROM 's3://lake/cdc/shop/t/*/*.parquet'";
    const described = await query(`DESCRIBE SELECT * ${from}`);
    expect(described.slice(1, TYPES.length + 1).map((each) => each.column_type)).toEqual(TYPES.map(([, type]) => type));
    const printed = (side: 3 | 4, as: string) =>
      TYPES.map((type, i) => `CAST(${(type[side] ?? '?').replaceAll('?', `c${i}`)} AS ${as}) AS c${i}`).join();
    expect(await query(`SELECT ${printed(4, 'VARCHAR')} ${from} ORDER BY id`)).toEqual(
      await server.sql(`SELECT ${printed(3, 'CHAR')} FROM t ORDER BY id`),
    );
  });

  test('what no column can hold is kept beside them', async () => {
    const { query } = await lakeOf(
      'CREATE TABLE t (id INT PRIMARY KEY, d DATE, rowfan_op INT)',
      "INSERT INTO t VALUES (1, '2019-02-31', 5)",
      'SET binlog_row_image = MINIMAL',
      'UPDATE t SET rowfan_op = 6',
      'SET binlog_row_image = FULL',
      'UPDATE t SET rowfan_op = 7, d = NULL',
    );
    expect(
      await query(
        "SELECT d, rowfan_column_rowfan_op AS own, rowfan_op, rowfan_more FROM 's3://lake/cdc/shop/t/*/*.parquet' ORDER BY rowfan_sequence",
      ),
    ).toEqual([
      { d: null, own: 5, rowfan_op: 'insert', rowfan_more: '{"unfit":{"d":"2019-02-31"}}' },
      { d: null, own: 6, rowfan_op: 'update', rowfan_more: '{"old":{},"absent":["d"]}' },
      { d: null, own: 7, rowfan_op: 'update', rowfan_more: '{"old":{"d":"2019-02-31","rowfan_op":6}}' },
    ]);
  });

  test("the manual's query gives the table, through key changes, DDL, a truncate, a backfill and a shutdown", async () => {
    const { space, query } = await lakeOf(
      'CREATE TABLE orders (id INT PRIMARY KEY, total INT)',
      'INSERT INTO orders VALUES (9, 9)',
      'TRUNCATE orders',
      'INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3)',
      'UPDATE orders SET id = 20 WHERE id = 2',
      'ALTER TABLE orders ADD note TEXT',
      "UPDATE orders SET note = 'x' WHERE id = 1",
    );
    await space.ok('backfill', 'lake', '--table', 'shop.orders');
    await space.ok('run', '--once');
    const run = space.start('run');
    await reading(run);
    await server.sql('DELETE FROM orders WHERE id = 3');
    await vi.waitFor(
      async () => expect((await space.run('status', '--json')).stdout).toMatch(/"outbox":\s*\{\s*"messages":\s*1/),
      { timeout: 50_000 },
    );
    await run.stop();
    const latest = await query(
      `SELECT id, total, note FROM (${exampleUnder('targets', 'Parquet', 'sql')}) ORDER BY id`,
    );
    expect(latest).toEqual(await server.sql('SELECT * FROM orders ORDER BY id'));
    expect(await query("SELECT rowfan_op FROM 's3://lake/cdc/_notices/*/*.parquet'")).toEqual([{ rowfan_op: 'done' }]);
  });
});
