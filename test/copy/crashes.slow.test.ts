// Copies of two shards that are being written, while rowfan and the targets are killed.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import type { TestServer } from '../support/mysql.ts';
import { reading, seededRandom } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { series } from './repairs.ts';
import { NOTHING, type Rig, startRig, useServers } from './rig.ts';

const servers = useServers(2);
const KILLS = 20;
const IDS = 300;

const TABLES = [
  'CREATE TABLE items (id INT PRIMARY KEY, n INT NOT NULL, note TEXT)',
  // A change that is applied twice leaves a row too many here, or too few.
  'CREATE TABLE hits (page INT, note VARCHAR(9))',
];

/** Runs what `next` gives, with short pauses, up to `most` times. Without a bound, a slow machine would never catch up. */
function keepRunning(server: TestServer, next: () => string[], most: number, pause = 10) {
  const writer = { count: 0, most, stop };
  let isStopped = false;
  async function write() {
    const connection = await server.connect({ database: 'shop' });
    for (; !isStopped; await sleep(pause)) {
      if (writer.count >= writer.most) continue;
      for (const sql of next()) await connection.query(sql);
      writer.count++;
    }
    await connection.end();
  }
  const writing = write();
  function stop() {
    isStopped = true;
    return writing;
  }
  onTestFinished(stop);
  return writer;
}

/** The shards take the same migrations, each at its own time. None needs a re-read, which would mend what a kill did. */
const migration = (step: number) =>
  [
    `ADD c${step} INT NOT NULL DEFAULT ${step} FIRST`,
    `MODIFY c${step - 1} INT NOT NULL DEFAULT 0 AFTER id`,
    `MODIFY c${step - 2} BIGINT NOT NULL DEFAULT 0`,
    `DROP c${step - 3}`,
  ][step % 4];

function traffic(seed: number, hasLarge: boolean): () => string[] {
  const random = seededRandom(seed);
  let step = 0;
  const upsert = (rows: number, size: number) => {
    const values = Array.from({ length: rows }, () => `(${random(IDS)}, ${random(1e6)}, REPEAT('x', ${random(size)}))`);
    return `INSERT INTO items (id, n, note) VALUES ${values.join()} ON DUPLICATE KEY UPDATE n = VALUES(n), note = VALUES(note)`;
  };
  return () => {
    const dice = random(200);
    const hit = `INSERT INTO hits VALUES (${random(5)}, ${random(2) ? "'a'" : 'NULL'})`;
    if (dice < 1 && hasLarge) return ['BEGIN', hit, upsert(250, 12_000), hit, 'COMMIT'];
    if (dice < 5) return [`ALTER TABLE items ${migration(step++)}`];
    if (dice < 20) return ['BEGIN', hit, 'ROLLBACK'];
    if (dice < 40) return [`DELETE FROM items WHERE id = ${random(IDS)}`];
    if (dice < 60) return [`UPDATE IGNORE items SET id = ${random(IDS)} WHERE id = ${random(IDS)}`];
    if (dice < 75) return [`DELETE FROM hits WHERE page = ${random(5)} LIMIT 1`];
    if (dice < 90) return [`UPDATE hits SET page = ${random(5)} WHERE page = ${random(5)} LIMIT 2`];
    return ['BEGIN', upsert(1 + random(3), 20), hit, 'COMMIT'];
  };
}

/** Waits until each copy has taken another change, of those that `write` sets off or of earlier ones. */
async function advancing(rig: Rig, output: { stderr: string }, when: string, write: () => void) {
  const state = async () =>
    (await rig.onCopies('SELECT COUNT(*) AS hits, (SELECT SUM(n) FROM items) AS total FROM hits')).map((rows) =>
      JSON.stringify(rows),
    );
  const first = await state();
  write();
  await until(`the copies to advance ${when}`, async () => (await state()).every((now, i) => now !== first[i])).catch(
    (error: Error) => Promise.reject(new Error(`${error.message}\n${output.stderr}`)),
  );
}

async function startWithTables(options = {}): Promise<Rig> {
  const rig = await startRig(servers, options);
  for (const shard of servers.shards) await shard.sql(...TABLES);
  await rig.catchUp();
  return rig;
}

test('twenty kills of rowfan, and one of each target, leave the copies equal', async () => {
  const rig = await startWithTables({ only: { postgres: { concurrency: 4 } } });
  const writers = servers.shards.map((shard, i) => keepRunning(shard, traffic(i, true), 0));
  function write() {
    for (const writer of writers) writer.most = writer.count + 50;
  }
  const random = seededRandom(7);
  for (let kill = 1; kill <= KILLS; kill++) {
    // The two trade places halfway, which also changes their groups.
    if (kill === KILLS / 2) rig.configure({ only: { mysql: { concurrency: 4 } } });
    const run = rig.space.start('run');
    await reading(run, 2);
    if (kill % 4 === 1) write();
    else await advancing(rig, run.output, `before kill ${kill}`, write);
    const target = { 6: servers.copies[0], 14: servers.copies[1] }[kill];
    if (target) {
      await target.kill();
      await target.start();
      await advancing(rig, run.output, `after the restart of ${target.kind}`, write);
    }
    await sleep(random(300));
    expect((await run.stop('SIGKILL')).code, run.output.stderr).toBe('SIGKILL');
  }
  await Promise.all(writers.map((writer) => writer.stop()));
  await rig.expectEqual();
  // The kill before the change of groups may have a statement sent twice.
  expect((await rig.jobs()).filter(({ reason }) => reason !== 'DDL was sent twice.')).toEqual([]);
  await rig.expectVerified();
});

test('verify finds nothing while the shards are written and altered', async () => {
  const rig = await startWithTables({ only: { postgres: { concurrency: 4 } } });
  const writers = servers.shards.map((shard, i) => keepRunning(shard, traffic(i, false), 3000, 50));
  const run = rig.space.start('run');
  await until('some rows', () => writers.every(({ count }) => count > 40));
  for (let round = 0; round < 2; round++) {
    const results = await Promise.all(
      servers.copies.map(({ kind }) => rig.space.run('verify', kind, '--table', 'shop.items', '--wait', '--json')),
    );
    for (const { code, stdout, stderr } of results) {
      expect(code, stdout + stderr).toBe(0);
      expect(JSON.parse(stdout)).toMatchObject(NOTHING);
    }
  }
  expect(writers.filter(({ count, most }) => count === most)).toEqual([]);
  await Promise.all(writers.map((writer) => writer.stop()));
  await run.stop();
  await rig.expectEqual();
});

test('a backfill and a verify go on after a kill, and nothing is counted twice', async () => {
  const rows = 6000;
  const rig = await startRig(servers, {}, [
    TABLES[0],
    `SET cte_max_recursion_depth = ${rows}`,
    `INSERT INTO items ${series(rows)} SELECT n, n, MD5(n) FROM s`,
  ]);
  async function killMidway(ids: string[]) {
    const run = rig.space.start('run');
    await until('the jobs to be under way', async () => {
      const jobs = (await rig.jobs()).filter(({ id }) => ids.includes(id));
      return jobs.some(({ count }) => count > rows / 3);
    });
    await run.stop('SIGKILL');
    expect((await rig.jobs()).filter(({ id }) => ids.includes(id)).map(({ state }) => state)).toContain('running');
    await rig.catchUp();
  }
  await killMidway(await rig.submit({ rate: 3000 }));
  expect(await rig.differences()).toEqual([]);

  await rig.onCopies(
    'DELETE FROM items WHERE id % 100 = 1',
    'UPDATE items SET n = 0 WHERE id % 100 = 2',
    'INSERT INTO items (id, n, _origin) SELECT -id, 0, _origin FROM items WHERE id % 100 = 3',
  );
  await killMidway(await rig.submit({ kind: 'verify', rate: 3000 }));
  const each = (2 * rows) / 100;
  const found = { missing: each, extra: each, different: each };
  expect(await rig.verdicts()).toMatchObject([found, found]);
});

test('a reader of the copy never sees half a transaction', async () => {
  const accounts = 1000;
  const rig = await startRig(servers);
  for (const shard of servers.shards)
    await shard.sql(
      'CREATE TABLE accounts (id INT PRIMARY KEY, balance INT, padding TEXT)',
      `INSERT INTO accounts ${series(accounts)} SELECT n, 100, REPEAT(MD5(n), 64) FROM s`,
    );
  await rig.catchUp();
  const move = (amount: number, where: string) => `UPDATE accounts SET balance = balance + ${amount} WHERE ${where}`;
  const writers = servers.shards.map((shard, seed) => {
    const random = seededRandom(seed);
    let count = 0;
    // Every fiftieth logs 4 MB.
    return keepRunning(
      shard,
      () =>
        ++count % 50 === 0
          ? ['BEGIN', move(1, 'id > 1'), move(1 - accounts, 'id = 1'), 'COMMIT']
          : ['BEGIN', move(7, `id = ${1 + random(accounts)}`), move(-7, `id = ${1 + random(accounts)}`), 'COMMIT'],
      50,
    );
  });
  const run = rig.space.start('run');
  for (let large = 1; large <= 4; large++) {
    for (const writer of writers) writer.most = 50 * large;
    await until('the copies to show a large transaction of each shard', async () => {
      const sums = await rig.onCopies<{ total: string; first: string }>(
        'SELECT SUM(balance) AS total, SUM(CASE id WHEN 1 THEN balance END) AS first FROM accounts',
      );
      expect(sums.map(([{ total }]) => Number(total))).toEqual([2 * accounts * 100, 2 * accounts * 100]);
      return sums.every(([{ first }]) => Math.round(-Number(first) / accounts) === 2 * large);
    });
  }
  await Promise.all(writers.map((writer) => writer.stop()));
  await run.stop();
  await rig.expectEqual();
});
