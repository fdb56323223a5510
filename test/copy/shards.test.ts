// Two shards in one table, and what keeps a copy from harm.
import { describe, expect, test } from 'vitest';
import { edgeTests } from './edges.ts';
import { guardTests } from './guards.ts';
import { repairTests } from './repairs.ts';
import { startRig, useServers } from './rig.ts';

const servers = useServers(2);

const ORDERS = 'CREATE TABLE orders (id INT PRIMARY KEY, a INT, b INT, note VARCHAR(8))';
const onBoth = (...statements: string[]) => Promise.all(servers.shards.map((shard) => shard.sql(...statements)));

/** Both shards use the ids 1 to 4, with other values. */
async function startShards() {
  const rig = await startRig(servers);
  await onBoth(
    ORDERS,
    "INSERT INTO orders SELECT n, n * 10 + @@server_id, n * 100 + @@server_id, CONCAT('note ', n) FROM (VALUES ROW(1), ROW(2), ROW(3), ROW(4)) AS t (n)",
  );
  return rig;
}

test('shards may use the same keys, trade rows, and be truncated or dropped alone', async () => {
  const rig = await startShards();
  const [one, two] = servers.shards;
  await rig.expectEqual();
  const both = [
    { _origin: 'shard-1/shop.orders', a: 11 },
    { _origin: 'shard-2/shop.orders', a: 12 },
  ];
  expect(await rig.onCopies('SELECT _origin, a FROM orders WHERE id = 1 ORDER BY 1')).toEqual([both, both]);

  await one.sql("INSERT INTO orders VALUES (9, 9, 9, 'moves')", 'UPDATE orders SET id = 5 WHERE id = 1');
  await two.sql("INSERT INTO orders VALUES (9, 9, 9, 'moves')", 'DELETE FROM orders WHERE id = 2');
  await one.sql('DELETE FROM orders WHERE id = 9');
  await rig.expectEqual('a row moved');
  await one.sql('TRUNCATE orders', "INSERT INTO orders VALUES (3, 0, 0, 'after')");
  await rig.expectEqual('one was truncated');
  await two.sql('DROP TABLE orders');
  await rig.expectEqual('one was dropped');
  await two.sql(ORDERS, "INSERT INTO orders VALUES (3, 1, 1, 'anew')");
  await rig.expectEqual('and made again');
  await onBoth('DROP TABLE orders');
  await rig.expectEqual('both were dropped');
  expect(await rig.jobs()).toEqual([]);
});

test("a cascade takes only its own shard's rows", async () => {
  const rig = await startShards();
  await onBoth(
    `CREATE TABLE items (id INT PRIMARY KEY, parent INT, spare INT,
       FOREIGN KEY (parent) REFERENCES orders (id) ON DELETE CASCADE ON UPDATE CASCADE,
       FOREIGN KEY (spare) REFERENCES orders (id) ON DELETE SET NULL)`,
    'CREATE TABLE parts (item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE)',
    'INSERT INTO items VALUES (1, 1, NULL), (2, 2, 1), (3, 3, 3)',
    'INSERT INTO parts VALUES (1), (1), (2)',
  );
  await servers.shards[0].sql('DELETE FROM orders WHERE id = 1');
  await servers.shards[1].sql('UPDATE orders SET id = 20 WHERE id = 2');
  await rig.expectEqual();
});

describe('shards that migrate apart', () => {
  /** Each round inserts, updates and deletes, and leaves row 4 as the migration made it. */
  const writes = (round: number) => [
    `INSERT INTO orders (id, note) VALUES (${10 + round}, 'new'), (${20 + round}, 'brief')`,
    `UPDATE orders SET note = 'round ${round}' WHERE id = ${round}`,
    `DELETE FROM orders WHERE id = ${20 + round}`,
  ];

  test.each([
    [
      'add a column with a default',
      "ADD tier VARCHAR(8) NOT NULL DEFAULT 'basic' AFTER id",
      "tier = 'gold'",
      'followed',
    ],
    ['drop a column', 'DROP b', 'a = 7', 'followed'],
    ['rename a column', 'RENAME COLUMN a TO amount', 'amount = 7', 'followed'],
    ['swap two names', 'RENAME COLUMN a TO b, RENAME COLUMN b TO a', 'a = 7', 'may be read again'],
    ['widen', 'MODIFY a BIGINT, MODIFY note VARCHAR(300)', "a = 1 << 60, note = REPEAT('é', 300)", 'followed'],
    ['change a family of types', 'MODIFY a VARCHAR(20)', "a = 'seven'", 'may be read again'],
    ['change the key', 'DROP PRIMARY KEY, ADD PRIMARY KEY (note, id)', "note = 'rekeyed'", 'may be read again'],
  ])('%s', async (_, clauses, assignment, outcome) => {
    const rig = await startShards();
    const renamed = new Map([...clauses.matchAll(/^RENAME COLUMN (\w+) TO (\w+)$/g)].map(([, from, to]) => [from, to]));
    for (const [i, shard] of servers.shards.entries()) {
      await shard.sql(`ALTER TABLE orders ${clauses}`, `UPDATE orders SET ${assignment} WHERE id = 3`);
      await onBoth(...writes(i + 1));
      await rig.expectEqual(`${i + 1} of 2 have migrated`, i === 0 ? { 'shard-2': renamed } : {});
    }
    if (outcome === 'followed') expect(await rig.jobs()).toEqual([]);
    await rig.expectVerified();
  });
});

describe('edges', () => edgeTests(servers));
describe('guards', () => guardTests(servers));
describe('backfills and verify', () => repairTests(servers));
