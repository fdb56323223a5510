// Keys, values and migrations that a database's own comparisons and limits would get wrong.
import { expect, test } from 'vitest';
import { type Servers, startRig } from './rig.ts';

const KEYS = {
  TIME: ["'-838:59:59'", "'10:00:00'"],
  'TIME(3)': ["'-00:00:00.001'", "'100:00:00.12'"],
  YEAR: ['0', '2000'],
  'BIT(64)': ['49', '~0'],
  FLOAT: ['1.1', '1e-40'],
  'DECIMAL(65,30)': [`1.${'0'.repeat(29)}1`, '1'],
  DATE: ["'2019-02-31'", "'2019-03-03'"],
  DATETIME: ["'0000-00-00'", "'2019-03-03 10:00:00'"],
  'TIMESTAMP(2)': ["'0000-00-00'", "'2019-03-03 10:00:00.5'"],
  'VARCHAR(9) COLLATE utf8mb4_0900_bin': ["'a\\0'", "'a\\0 '"],
};

const times = (count: number, make: (i: number) => string) => Array.from({ length: count }, (_, i) => make(i)).join();

export function edgeTests(servers: Servers): void {
  const source = (...statements: string[]) => servers.shards[0].sql(...statements);
  const onAll = (...statements: string[]) => Promise.all(servers.shards.map((shard) => shard.sql(...statements)));

  test('one row is found by a key of any type, or by all its values', async () => {
    const rig = await startRig(servers);
    const keys = Object.entries(KEYS);
    const names = times(keys.length, (i) => `k${i}`);
    const columns = times(keys.length, (i) => `k${i} ${keys[i][0]}`);
    const rows = times(2, (n) => `(${n}, ${keys.map(([, values]) => values[n]).join()})`);
    await source(
      "SET @mode = @@sql_mode, sql_mode = 'ALLOW_INVALID_DATES'",
      `CREATE TABLE keyed (n INT, ${columns}, PRIMARY KEY (${names}))`,
      `CREATE TABLE bag (n INT, ${columns})`,
      'CREATE TABLE alike (j JSON, d DOUBLE)',
      `INSERT INTO keyed VALUES ${rows}`,
      `INSERT INTO bag VALUES ${rows}`,
      "INSERT INTO alike VALUES ('[2]', 1), ('1', 0e0), ('1', -0e0)",
    );
    await rig.catchUp();
    await source('BEGIN', 'DELETE FROM alike WHERE d = 1', "INSERT INTO alike VALUES ('[2.0]', 1)", 'COMMIT');
    for (const n of [0, 1]) {
      await source(`DELETE FROM keyed WHERE n = ${n}`, `DELETE FROM bag WHERE n = ${n}`);
      await source(`DELETE FROM alike WHERE CAST(d AS CHAR) = '${['-0', '1'][n]}'`);
      await rig.expectEqual();
    }
    await source('SET sql_mode = @mode');
  });

  test('what new rules hide leaves a table that does not change', async () => {
    const rig = await startRig(servers);
    await onAll(
      'CREATE TABLE users (id INT PRIMARY KEY, email TEXT, phone TEXT)',
      "INSERT INTO users VALUES (1, 'a', 'b'), (2, 'c', 'd')",
    );
    await rig.expectEqual();
    rig.configure({ subscription: { where: 'id = 1', columns: { exclude: ['email'], mask: { phone: 'redact' } } } });
    await rig.catchUp();
    const rows = [1, 2].map((n) => ({ id: 1, phone: '[redacted]', _origin: `shard-${n}/shop.users` }));
    expect(await rig.onCopies('SELECT * FROM users ORDER BY _origin')).toEqual([rows, rows]);
  });

  test('a table that is too wide in utf8mb4 keeps its rows and its primary key', async () => {
    const rig = await startRig(servers);
    await source(
      `CREATE TABLE long_ones (id VARCHAR(200) PRIMARY KEY, ${times(130, (i) => `c${i} VARCHAR(100)`)})`,
      `CREATE TABLE short_ones (id INT PRIMARY KEY, ${times(100, (i) => `c${i} VARCHAR(60)`)}) CHARSET latin1`,
      `INSERT INTO short_ones VALUES (1, ${times(100, () => "REPEAT('é', 60)")})`,
    );
    await rig.expectEqual();
    expect(await servers.copies[0].sql("SHOW KEYS FROM long_ones WHERE Key_name = 'PRIMARY'")).toHaveLength(2);
  });

  test('an adopted table is adopted again after its source was dropped', async () => {
    const rig = await startRig(servers, { target: { adopt: ['t'] } });
    await source('CREATE TABLE t (id INT PRIMARY KEY, a INT)', 'INSERT INTO t VALUES (1, 1)', 'DROP TABLE t');
    await source('CREATE TABLE t (id INT, a INT PRIMARY KEY)', 'INSERT INTO t VALUES (1, 1), (1, 2)');
    await rig.expectEqual();
  });

  test.each([
    ['replaces a column', ['RENAME COLUMN a TO old', 'ADD a INT DEFAULT 7', 'DROP old']],
    ['trades two names', ['RENAME COLUMN a TO c', 'RENAME COLUMN b TO a', 'RENAME COLUMN c TO b']],
    ['adds digits to a column that is text for now', ['MODIFY d DECIMAL(9,4)']],
  ])('one shard alone %s', async (_, migration) => {
    const rig = await startRig(servers);
    await onAll(
      'CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, d DECIMAL(5,2))',
      'INSERT INTO t VALUES (1, 2, 3, 4)',
    );
    await servers.shards[1].sql('ALTER TABLE t MODIFY d DOUBLE');
    await rig.catchUp();
    await source(...migration.map((clause) => `ALTER TABLE t ${clause}`));
    await rig.expectEqual();
    await rig.expectVerified();
  });
}
