// How a backfill finds its next rows: by seeking in any key, and in several ranges at once.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { workspace } from '../support/cli.ts';
import { MEASURED, MEMORY_LIMIT_MB, peakMegabytes } from '../support/memory.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { shopConfig } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { ofOp, toFile } from './support.ts';

const ROWS = 30_000;
/** At this rate no chunk is more than a third of the table, and most are far less. */
const LARGE = { rows: ROWS, rate: 40_000 };
/** No chunk is more than a tenth, so a scan for each would show as plainly. */
const SMALL = { rows: 5000, rate: 2000 };
const members = (count: number) => Array.from({ length: count }, (_, i) => `'m${i}'`).join();

let server: TestServer;
/** A backfill that has no ranges. */
let single: { connections: number } | undefined;
beforeAll(async () => {
  server = await startServer();
  await server.sql(
    'CREATE DATABASE shop',
    `SET cte_max_recursion_depth = ${ROWS}`,
    `CREATE TABLE shop.numbers (n INT PRIMARY KEY)
     WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ${ROWS}) SELECT n FROM s`,
  );
});
afterAll(() => server.stop());

async function counter(pattern: string): Promise<number> {
  const rows = await server.sql<{ Value: string }>(`SHOW GLOBAL STATUS LIKE '${pattern}'`);
  return rows.reduce((sum, { Value }) => sum + Number(Value), 0);
}

/** Backfills a table whose column `n` numbers its rows, and checks that each came once. */
async function backfill(columns: string, key: string, values: string, { rows, rate } = LARGE, url = server.url) {
  await server.sql(
    'DROP TABLE IF EXISTS shop.t',
    `CREATE TABLE shop.t (${columns}, n INT, PRIMARY KEY (${key}))`,
    `INSERT INTO shop.t SELECT ${values}, n FROM shop.numbers WHERE n <= ${rows}`,
  );
  const space = workspace(shopConfig({ main: { ...server, url } }, { copy: toFile('copy') }), MEASURED);
  await space.ok('backfill', 'copy', '--table', 'shop.t', '--rate', String(rate));
  const [steps, ranges] = [await counter('Innodb_rows_read'), await counter('Connections')];
  await space.ok('run', '--once');
  const seen = ofOp(space.events('copy.jsonl'), 'read').map(({ after }) => after.n);
  expect(seen.toSorted((a, b) => a - b)).toEqual(Array.from({ length: rows }, (_, i) => i + 1));
  return {
    peak: peakMegabytes(space),
    rowsRead: (await counter('Innodb_rows_read')) - steps,
    connections: (await counter('Connections')) - ranges,
  };
}

it.each([
  [
    'a prefix',
    'k TEXT',
    'k(12)',
    "CONCAT(ELT(1 + n % 3, 'ß', 'ss', 'É'), LEFT(MD5(n), 10), IF(n = 77, REPEAT('x', 65000), ''))",
  ],
  ['a falling prefix', 'k MEDIUMBLOB', 'k(16) DESC', "CONCAT(UNHEX(MD5(n)), 'rest')"],
  ...[
    'VARCHAR(99)',
    'CHAR(99) CHARSET latin1',
    'VARCHAR(99) CHARSET utf16',
    'VARCHAR(99) CHARSET sjis',
    'VARBINARY(99)',
  ].map((type) => [
    `a prefix of ${type}`,
    `k ${type}`,
    'k(20)',
    "CONCAT(ELT(1 + n % 5, 'a_', '%', '!', '!%', '§'), MD5(n))",
  ]),
  ['a number and a prefix', 'a INT, k VARCHAR(99)', 'a, k(20)', 'n % 2, MD5(n)'],
  ['a FLOAT', 'k FLOAT', 'k', 'n / 7'],
  ['a FLOAT that many rows share', 'k FLOAT, b INT', 'k, b', '(n % 2) / 10, n'],
  ['a FLOAT with a size', 'k FLOAT(9,2)', 'k DESC', 'n / 10'],
  ['a DOUBLE', 'k DOUBLE', 'k', '(n - 9000) * 1e300 / 7'],
  ['a SET', `k SET(${members(40)})`, 'k', 'n * 1000003'],
  ['a SET and a prefix', `s SET(${members(3)}), k TEXT`, 's, k(20)', 'n % 2, MD5(n)'],
  ['a SET and a number', `k SET(${members(3)}), b INT`, 'k, b', 'n % 8, n'],
])('seeks in a key of %s', async (name, columns, key, values) => {
  // Walking an index costs the server far more for each row, so one key alone does it in the largest chunks.
  const size = name !== 'a prefix' && /prefix|SET/.test(name) ? SMALL : LARGE;
  expect((await backfill(columns, key, values, size)).rowsRead).toBeLessThan(3.5 * size.rows);
});

it('scans once more for a key that is too long to go into a statement', async () => {
  const values = "CONCAT(UNHEX(MD5(n)), IF(n = 77, REPEAT('x', 3000000), ''))";
  expect((await backfill('k MEDIUMBLOB', 'k(16)', values)).rowsRead).toBeLessThan(4.5 * ROWS);
});

it.each([
  ['even', 'k INT', 'k', 'n'],
  [
    'dense and sparse by turns',
    'k BIGINT',
    'k',
    '(n DIV 3000) * 1000000000 + (n % 3000) * IF(n DIV 3000 % 2, 1, 5000) - 4000000000',
  ],
  ['at the end of their type', 'k BIGINT UNSIGNED', 'k', `18446744073709551615 - ${ROWS} + n`],
  ['shared by many rows', 'a SMALLINT ZEROFILL, k INT', 'a, k DESC', 'n DIV 37, n'],
])('reads ranges side by side where the keys are %s', async (_, columns, key, values) => {
  single ??= await backfill('k VARCHAR(9)', 'k', 'n');
  expect((await backfill(columns, key, values)).connections).toBeGreaterThanOrEqual(single.connections + 3);
});

it('makes do with the connections that the account is allowed', async () => {
  await server.sql(
    "CREATE USER few IDENTIFIED BY 'few' WITH MAX_USER_CONNECTIONS 5",
    'GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO few',
  );
  const url = Object.assign(new URL(server.url), { username: 'few', password: 'few' });
  await backfill('k INT', 'k', 'n', LARGE, url.href);
});

it('does not take a key for a later one that its collation finds equal', async () => {
  // The first chunk ends with a key that takes a scan, and then one of the two.
  const values = `CASE WHEN n <= 254 THEN CONCAT('a', LPAD(n, 3, '0')) WHEN n = 255 THEN CONCAT('a999', REPEAT('x', 70000))
    WHEN n = 256 THEN 'ssabz' WHEN n <= 282 THEN CONCAT('ßab', CHAR(n - 160 USING utf8mb4))
    ELSE CONCAT('z', LPAD(CONV(n, 10, 36), 3, '0')) END`;
  await backfill('k MEDIUMTEXT', 'k(4)', values);
});

it('takes in one huge row at a time, wherever the ranges begin', async () => {
  const { peak } = await backfill(
    'k INT, body LONGBLOB',
    'k',
    "n + (n DIV 4000) * 900, IF(n % 4000 = 0, REPEAT('x', 30000000), '')",
  );
  expect(peak).toBeLessThan(MEMORY_LIMIT_MB);
});

it.each(['k', 'k(10)'])('ends under inserts after its last row is deleted, with the key (%s)', async (key) => {
  await server.sql(
    'DROP TABLE IF EXISTS shop.t',
    `CREATE TABLE shop.t (k VARCHAR(20), PRIMARY KEY (${key}))`,
    "INSERT INTO shop.t SELECT CONCAT('a', 1000 + n) FROM shop.numbers WHERE n <= 300",
  );
  const space = workspace(shopConfig({ main: server }, { copy: toFile('copy') }));
  await space.ok('backfill', 'copy', '--table', 'shop.t', '--rate', '100');
  const run = space.start('run');
  await until('a first row', () => space.lines('copy.jsonl').length > 0);
  await server.sql(
    "DELETE FROM shop.t WHERE k = 'a1300'",
    "INSERT INTO shop.t SELECT CONCAT('b', n) FROM shop.numbers",
  );
  await until('done', () => ofOp(space.events('copy.jsonl'), 'done').length > 0, 60);
  await run.stop();
});
