// Real servers under writes and DDL. Each test ends with the consumer's copy equal to SELECT.
import { type ChildProcess, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { beforeAll, beforeEach, expect, it } from 'vitest';
import { openDatabase } from '../../lib/store/embedded/database.ts';
import { buildCommand } from '../support/build.ts';
import { workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { startProxy } from '../support/proxy.ts';
import {
  afterWrites,
  CREATE_SHOP,
  catchUp,
  copyOf,
  keepWriting,
  reading,
  seededRandom,
  selectItems,
  shopConfig,
} from '../support/shop.ts';
import { eagerly } from '../support/threads.ts';
import { until } from '../support/wait.ts';

let server: TestServer;

// Without the sync, a replica can be sent a transaction that the crash then rolls back.
beforeAll(
  async () => void (server = await startServer({ flags: ['--sync-binlog=1', '--innodb-flush-log-at-trx-commit=1'] })),
);
beforeEach(() => server.sql(...CREATE_SHOP).then(() => {}));

async function begin(seed: number, source: object = server, env = {}, build?: string) {
  const space = workspace(shopConfig({ main: source }), env, build);
  await space.ok('run', '--once');
  const writer = keepWriting(() => server, seed);
  const events = () => space.events('events.jsonl');
  async function expectExact(run: ReturnType<typeof space.start>) {
    await writer.stop();
    await catchUp(server, events);
    expect(await run.stop()).toMatchObject({ code: 0 });
    expect(copyOf(events())).toEqual(await selectItems(server));
  }
  return { space, writer, events, expectExact };
}

const expectNoRepeats = (events: { id: string }[]) =>
  expect(new Set(events.map(({ id }) => id)).size).toBe(events.length);

it.each([1, 3])('twenty SIGKILLs of rowfan run, on %i vCPUs', async (cpus) => {
  const build = join(process.env.ROWFAN_TEST_BUILD!, `eager-${cpus}`);
  await buildCommand(build, eagerly);
  const { space, writer, expectExact } = await begin(1, server, { ROWFAN_CPUS: String(cpus) }, build);
  const random = seededRandom(1);
  for (let kills = 0; kills < 20; kills++) {
    const run = space.start('run');
    if (random(5) > 0) await reading(run);
    await afterWrites(writer, random(120));
    await run.stop('SIGKILL');
  }
  await expectExact(space.start('run'));
});

it('a kill of MySQL, and a restart in good order', async () => {
  const { space, writer, events, expectExact } = await begin(2);
  const run = space.start('run');
  await reading(run);
  for (const signal of ['SIGKILL', 'SIGTERM', 'SIGKILL'] as const) {
    await afterWrites(writer, 100);
    await server.kill(signal);
    await server.start();
    await catchUp(server, events);
  }
  await expectExact(run);
  expectNoRepeats(events());
});

it('connections that are cut in mid-transaction, or go silent', async () => {
  const proxy = await startProxy(server.port);
  const { space, writer, events, expectExact } = await begin(3, { url: proxy.url });
  const random = seededRandom(3);
  const run = space.start('run');
  await reading(run);
  for (let cuts = 0; cuts < 10; cuts++) {
    proxy.cutAfter = random(400_000);
    await until('the cut', () => proxy.cutAfter === Infinity);
  }
  await catchUp(server, events);
  proxy.freeze();
  await afterWrites(writer, 50);
  await expectExact(run);
  expect(run.output.stderr).toMatch(/no (event or heartbeat|answer) for 10 s/);
  expectNoRepeats(events());
});

/** A process that is paused inside a write keeps the local store's lock from all others. So this holds the lock meanwhile. */
async function pauseBetweenWrites(child: ChildProcess, folder: string) {
  const threads = () => execFileSync('ps', ['-L', '-o', 'state=', '-p', String(child.pid)], { encoding: 'utf8' });
  const database = await openDatabase(join(folder, '.rowfan'));
  await database.write(() => {
    child.kill('SIGSTOP');
    return until('every thread to stop', () => /^[T\s]+$/.test(threads()));
  });
  await database.close();
}

it('a standby that takes over after SIGTERM, after SIGKILL, and from a paused reader that then wakes up', async () => {
  const { space, writer, expectExact } = await begin(4);
  let holder = space.start('run');
  await reading(holder);
  for (const signal of ['SIGTERM', 'SIGKILL', 'SIGSTOP'] as const) {
    const standby = space.start('run');
    await until('the standby', () => standby.output.stderr.includes('Standing by'));
    await afterWrites(writer, 50);
    if (signal === 'SIGSTOP') await pauseBetweenWrites(holder.child, space.folder);
    else holder.child.kill(signal);
    await reading(standby);
    if (signal === 'SIGSTOP') {
      await afterWrites(writer, 50);
      holder.child.kill('SIGCONT');
      await until('the old reader to notice', () =>
        holder.output.stderr.includes('Another reader has taken the lease'),
      );
      await holder.stop();
    }
    holder = standby;
  }
  await expectExact(holder);
});

it('does not take its own back-pressure for a dead connection', async () => {
  await server.sql('SET GLOBAL net_write_timeout = 1');
  const tail = workspace().start('tail', server.url);
  await reading(tail);
  tail.child.stdout.pause();
  await server.sql(
    ...Array.from({ length: 500 }, (_, id) => `INSERT INTO shop.items VALUES (${id}, 0, REPEAT('x', 60000))`),
  );
  const { stdout } = tail.child;
  await until('the pipe to fill', () => stdout.readableLength >= stdout.readableHighWaterMark);

  // The deadline has passed once a connection that went silent later than this one is given up.
  const proxy = await startProxy(server.port);
  const silenced = workspace().start('tail', proxy.url);
  await reading(silenced);
  await server.sql("INSERT INTO shop.items VALUES (500, 0, '')");
  await until('its binlog connection to be open', () => silenced.output.stdout.includes('"id":500'));
  proxy.freeze();
  await until('the silent connection to be lost', () => silenced.output.stderr.includes('Lost'));
  await silenced.stop();

  await server.sql('SET GLOBAL net_write_timeout = DEFAULT');
  stdout.resume();
  await until('every row', () => tail.output.stdout.includes('"id":499'));
  expect((await tail.stop()).stderr).not.toContain('Lost');
});
