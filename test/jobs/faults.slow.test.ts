import { expect, it } from 'vitest';
import { workspace } from '../support/cli.ts';
import { type ServerOptions, startServer } from '../support/mysql.ts';
import { startProxy } from '../support/proxy.ts';
import { promote, startPair } from '../support/replica.ts';
import { afterWrites, CREATE_SHOP, copyOf, keepWriting, reading, selectItems, shopConfig } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { checkChunks } from './chunks.ts';
import { churn, drained, fillUnlogged, mirrorOf, ofOp, toFile, untilLines } from './support.ts';

it.each([{ kind: '5.7' }, { kind: '8.0' }, { kind: '9' }, { kind: 'mariadb' }] as ServerOptions[])(
  'chunks on $kind have values identical to the binlog’s',
  async (options) => {
    const server = await startServer(options);
    await checkChunks(server, 150);
    await server.stop();
  },
);

it.each([
  ['with GTIDs', {}, 200_000],
  ['without GTIDs', { gtid: false }, 40_000],
  ['on 5.7 without GTIDs', { kind: '5.7', gtid: false }, 40_000],
  ['on MariaDB', { kind: 'mariadb' }, 40_000],
] as const)('a backfill under writes, killed midway, leaves a mirror equal to SELECT, %s', async (_, options, rows) => {
  const server = await startServer({ ...options, flags: ['--innodb-print-all-deadlocks'] });
  await server.sql(...CREATE_SHOP);
  await fillUnlogged(server, rows);
  const copy = toFile('copy', { where: 'n < 700', mirror: true, changed: ['n', 'note'], concurrency: 4 });
  const space = workspace(shopConfig({ main: server }, { copy }));
  let run = space.start('run');
  await reading(run);
  const writer = await churn(server, 2, rows);
  const backfill = space.start('backfill', 'copy', '--rate', String(rows / 10), '--wait');
  for (const share of [0.15, 0.3]) {
    await untilLines(space, 'copy', '"op":"read"', rows * share);
    await run.stop('SIGKILL');
    await afterWrites(writer, 100);
    run = space.start('run');
    await reading(run);
  }
  expect((await backfill.done).code).toBe(0);
  await writer.stop(); // It rejects if any of its statements met a deadlock.

  const events = await drained(space, run, 'copy');
  expect(mirrorOf(events)).toEqual(await server.sql('SELECT * FROM shop.items WHERE n < 700 ORDER BY id'));
  expect(ofOp(events, 'read').length).toBeLessThan(rows);
  expect(new Set(ofOp(events, 'read').map(({ id }) => /:(\d+)\.\d+:/.exec(id)[1])).size).toBeGreaterThan(1);
  await server.stop();
});

it('a replay of two shards under writes, killed midway, ends equal to SELECT', async () => {
  const shards = await Promise.all([1, 2].map((serverId) => startServer({ serverId })));
  for (const shard of shards) await shard.sql(...CREATE_SHOP);
  const space = workspace(shopConfig({ a: shards[0], b: shards[1] }, { copy: toFile('copy') }));
  let run = space.start('run');
  await reading(run, 2);
  const from = new Date().toISOString();
  const writers = shards.map((shard, seed) => keepWriting(() => shard, seed));
  for (let i = 0; i < 4; i++) await afterWrites(writers[0], 150);
  const replay = space.start('replay', 'copy', '--from', from, '--wait');
  await untilLines(space, 'copy', '"job":"replay');
  await run.stop('SIGKILL');
  run = space.start('run');
  expect((await replay.done).code).toBe(0);
  await afterWrites(writers[0], 50);
  await Promise.all(writers.map((writer) => writer.stop()));

  const events = await drained(space, run, 'copy');
  const since = events.slice(events.findIndex(({ job }) => job));
  for (const [i, source] of ['a', 'b'].entries()) {
    const own = since.filter((event) => event.source === source && event.op !== 'done');
    // The tables were empty at `from`, so the replay alone must rebuild them.
    expect(mirrorOf(own)).toEqual(await selectItems(shards[i]));
  }
  await Promise.all(shards.map((shard) => shard.stop()));
});

it('a backfill and a replay go on through a failover', async () => {
  const { primary, replica, replicated, stop } = await startPair({});
  for (const server of [primary, replica]) await fillUnlogged(server, 20_000);
  const subscriptions = { filled: toFile('filled'), replayed: toFile('replayed') };
  const space = workspace(shopConfig({ main: { url: primary.url, standby: replica.url } }, subscriptions));
  const run = space.start('run');
  await reading(run);
  const from = new Date().toISOString();
  await primary.sql('UPDATE shop.items SET n = n + 1');
  for (let i = 0; i < 40; i++) await primary.sql(`UPDATE shop.items SET n = n + 1 WHERE id % 4 = ${i % 4}`);
  await replicated();
  const jobs = [
    space.start('backfill', 'filled', '--rate', '2000', '--wait'),
    space.start('replay', 'replayed', '--from', from, '--wait'),
  ];
  await until('both jobs to start', () => run.output.stderr.match(/Starting the/g)?.length === 2);
  await until('the replay to read', () => run.output.stderr.split(' Reading ').length > 2);
  await primary.kill();
  await promote(replica);
  const writer = await churn(replica, 3, 20_000);
  for (const { done } of jobs) expect(await done).toMatchObject({ code: 0 });
  await writer.stop();

  const filled = await drained(space, run, 'filled');
  const reads = ofOp(filled, 'read');
  expect(reads.at(-1).sequence.slice(0, 4)).toBe('0002');
  expect(mirrorOf(filled)).toEqual(await selectItems(replica));
  const replayed = space.events('replayed.jsonl');
  expect(mirrorOf(replayed.slice(replayed.findIndex(({ job }) => job)))).toEqual(await selectItems(replica));
  await stop();
});

it('a backfill does not end before the live feed has shown where a missing table went', async () => {
  const [a, b] = await Promise.all([1, 2].map((serverId) => startServer({ serverId })));
  for (const shard of [a, b]) await shard.sql(...CREATE_SHOP);
  await fillUnlogged(a, 100);
  const proxy = await startProxy(b.port);
  const space = workspace(shopConfig({ a, b: { url: proxy.url } }, { copy: toFile('copy') }));
  const run = space.start('run');
  await reading(run, 2);
  const backfill = space.start('backfill', 'copy', '--rate', '20', '--wait');
  await untilLines(space, 'copy', '"op":"read"');
  // The silent shard holds the merge up, so the catalog shows the new name long before the live feed does.
  proxy.freeze();
  await a.sql('RENAME TABLE shop.items TO shop.earlier');
  expect((await backfill.done).code).toBe(0);
  const renamed = (await drained(space, run, 'copy')).filter(({ table }) => table === 'earlier');
  expect(mirrorOf(renamed)).toEqual(await a.sql('SELECT * FROM shop.earlier ORDER BY id'));
  await Promise.all([a.stop(), b.stop()]);
});

it.each([{}, { kind: 'mariadb' }] as ServerOptions[])(
  'jobs go on where the binlog takes another base name: %j',
  async (options) => {
    const server = await startServer({ ...options, flags: ['--log-bin-index=binlog.index'] });
    await server.sql(...CREATE_SHOP, 'CREATE TABLE shop.stock LIKE shop.items', 'FLUSH BINARY LOGS');
    await fillUnlogged(server, 200, 'shop.stock');
    const subscriptions = { filled: toFile('filled', { tables: ['shop.stock'] }), replayed: toFile('replayed') };
    const space = workspace(shopConfig({ main: server }, subscriptions));
    const run = space.start('run');
    await reading(run);
    await server.sql('DO SLEEP(1)');
    const from = new Date().toISOString();
    const writer = keepWriting(() => server, 4);
    await afterWrites(writer, 50);
    const backfill = space.start('backfill', 'filled', '--rate', '50', '--wait');
    await untilLines(space, 'filled', '"op":"read"');
    await server.restart('--log-bin=renamed');
    await afterWrites(writer, 50);
    await space.ok('replay', 'replayed', '--from', from, '--wait');
    expect(await backfill.done).toMatchObject({ code: 0 });
    await afterWrites(writer, 20);
    await writer.stop();

    expect(mirrorOf(await drained(space, run, 'filled'))).toEqual(
      await server.sql('SELECT * FROM shop.stock ORDER BY id'),
    );
    const events = space.events('replayed.jsonl');
    const since = events.slice(events.findIndex(({ job }) => job));
    expect(copyOf(since)).toEqual(await selectItems(server));
    expect(new Set(since.map(({ id }) => id)).size).toBe(since.length);
    const again = since.filter(({ job, op }) => job && op !== 'done');
    expect(new Set(again.map(({ position }) => position.split('.')[0]))).toEqual(new Set(['binlog', 'renamed']));
    const sequences = again.map(({ sequence }) => sequence);
    expect(sequences).toEqual([...new Set<string>(sequences)].sort());
    await server.stop();
  },
);
