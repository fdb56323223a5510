// What the reader sends for a copy, and orders for it. No target runs: test/copy has the whole way.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { systemClock } from '../../lib/base/clock.ts';
import { loadConfig } from '../../lib/config/load.ts';
import { readOrders } from '../../lib/jobs/orders.ts';
import { coveredKey, createRereads } from '../../lib/jobs/rereads.ts';
import { askedRereads } from '../../lib/local/rereads.ts';
import { copyKey, type Stale, verdictKey } from '../../lib/model/copy.ts';
import { problemsOf } from '../../lib/monitor/problems.ts';
import { describeJob, listJobs, submitBackfill, submitReplay } from '../../lib/operate/jobs.ts';
import { readStatus } from '../../lib/operate/status.ts';
import { startReader } from '../../lib/reader/reader.ts';
import { unpackFrom } from '../../lib/store/packing.ts';
import type { MetaKey } from '../../lib/store/store.ts';
import { workspace } from '../support/cli.ts';
import { memoryStore } from '../support/memory-store.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { testRuntime } from '../support/runtime.ts';
import { shopConfig } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { toFile } from './support.ts';

let server: TestServer;
beforeAll(async () => {
  server = await startServer();
  await server.sql(
    'SET sql_log_bin = 0',
    'CREATE DATABASE IF NOT EXISTS shop',
    'CREATE TABLE shop.a (id INT PRIMARY KEY)',
    'CREATE TABLE shop.`b*` (id INT PRIMARY KEY)',
    'CREATE TABLE shop.bag (n INT)',
    'CREATE TABLE shop.huge (n LONGTEXT)',
    'INSERT INTO shop.a VALUES (1), (2)',
    'INSERT INTO shop.bag VALUES (1), (1), (NULL)',
    "INSERT INTO shop.huge SELECT REPEAT('x', 6000000) FROM shop.bag",
    'CREATE TABLE shop.z LIKE shop.a',
    'SET sql_log_bin = 1',
  );
});
afterAll(() => server.stop());

const staleIn = (name: string, mark: number): Stale => ({
  stream: 'shop',
  source: 'main',
  table: { database: 'shop', name },
  mark,
  reason: 'A gap.',
});

function setUp() {
  const deliver = { mysql: { url: 'mysql://copier@127.0.0.1:9/copy' } };
  const { folder } = workspace(shopConfig({ main: server }, { copy: { deliver }, plain: toFile('plain') }));
  const config = loadConfig(join(folder, 'rowfan.yaml'));
  const [copy, plain] = ['copy', 'plain'].map((name) => config.subscriptions.find((each) => each.name === name));
  const store = memoryStore(systemClock);
  const start = (once: boolean) => startReader(config, 'shop', store, testRuntime(), { once, flushInterval: 0 });
  const put = async (key: MetaKey, value: object) =>
    store.meta.put(key, { version: 1, ...value }, (await store.meta.get(key))?.revision);

  /** Each transaction of a job, as a line. */
  async function sent(): Promise<string[]> {
    const messages = await store.queues.receive('ingest/shop', { most: 10, visibility: 60_000, wait: 0 });
    const lines: string[] = [];
    for (const { body, receipt } of messages) {
      for (const { transaction, changes } of (await unpackFrom(store, 'ingest/shop', body)).parts) {
        const words = changes.map(({ op, table }) => (table?.fate ? `${table.fate} ${table.name}` : op));
        if (transaction.job) lines.push([transaction.job.verify ?? [], words].flat().join(' '));
      }
      await store.queues.delete('ingest/shop', [receipt]);
    }
    return messages.length > 0 ? [...lines, ...(await sent())] : [];
  }

  return {
    config,
    store,
    copy,
    plain,
    start,
    sent,
    put,
    once: () => start(true).done,
    ask: () => askedRereads(store, systemClock, config.streams, [copy]),
    submit: (wish: Parameters<typeof submitBackfill>[2], subscription = copy) =>
      submitBackfill({ config, store }, subscription, wish, Date.now()),
    markStale: (...stale: Stale[]) => put(copyKey('copy'), { token: '', revision: 1, stale }),
    problems: async () =>
      problemsOf(await readStatus(config, store, systemClock), { deployed: false })
        .filter(({ subject }) => subject === 'subscription/copy')
        .map(({ message }) => String(message)),
  };
}

const TABLE_A = ['reading a', 'read read', 'read a'];

it('only a copy’s whole backfill has markers, and only a copy gets a table without a key', async () => {
  const { submit, once, sent, plain } = setUp();
  await submit({ tables: ['shop.a', 'shop.b*'] });
  await once();
  expect(await sent()).toEqual([...TABLE_A, 'reading b*', 'read b*', 'whole bag read read read', 'done']);
  await submit({ tables: ['shop.a'], where: 'id > 0' });
  await submit({ tables: ['shop.a'], sources: ['main'] });
  await once();
  await submit({ tables: ['shop.a'] }, plain);
  await once();
  expect(await sent()).toEqual([1, 2, 3].flatMap(() => ['read read', 'done']));

  for (const [wish, subscription] of [[{ where: 'n > 0' }], [{}, plain]] as const) {
    await submit({ tables: ['shop.bag'], ...wish }, subscription);
    await expect(once()).rejects.toThrow('no primary key in shop.bag');
  }
});

it('a re-read takes the exact names, passes over what it cannot read, and is ordered once', async () => {
  const { markStale, start, sent, ask, store, problems } = setUp();
  const now = Date.now();
  await markStale(...['b*', 'gone', 'huge', 'z'].map((name, i) => staleIn(name, now + i)));
  const reader = start(false);
  await until('the re-read to end', async () => (await listJobs(store, 'shop'))[0]?.endedAt);
  await reader.stop();
  expect(await sent()).toEqual(['reading b*', 'read b*', 'reading z', 'read z', 'absent gone', 'done']);
  expect(await listJobs(store, 'shop')).toMatchObject([
    {
      kind: 'backfill',
      state: 'failed',
      reason: 'A gap.',
      error: expect.stringMatching(/shop.huge.*16 MB. Add a key/),
    },
  ]);

  await markStale(staleIn('huge', now + 2));
  expect((await problems())[0]).toMatch(
    /stale in shop.huge on main.*did not finish. A gap. Run "rowfan backfill copy"/,
  );
  // As after a crash between the order and its note.
  await store.meta.delete(coveredKey('shop', 'copy'));
  expect((await ask()).size).toBe(0);
});

it('after a re-read the next waits four times as long', async () => {
  const { markStale, store, config, copy } = setUp();
  let now = 1000;
  const rereads = createRereads(store.meta, config.streams[0], [copy], { ...systemClock, now: () => now });
  await markStale(staleIn('a', 1));
  const [first] = await rereads.order([], []);
  await markStale(staleIn('a', 1), { mark: 2, reason: 'All.' }, { ...staleIn('a', 3), stream: 'other' });
  const job = { ...first, count: 0, attempt: 1 };
  expect([await rereads.order([first], []), await rereads.order([first], [job])]).toEqual([[], []]);
  const ended = [{ ...job, ended: { state: 'finished' as const, at: 2000 } }];
  now = 5999;
  expect(await rereads.order([], ended)).toEqual([]);
  now = 6000;
  expect(await rereads.order([], ended)).toMatchObject([{ reread: { mark: 2, origins: [{}] } }]);
  expect(await readOrders(store.meta, 'shop', () => ({}) as never)).toHaveLength(2);
});

it('a verify runs until the copy has answered it', async () => {
  const { submit, once, sent, store, put, problems, copy, plain } = setUp();
  const first = await submit({ kind: 'verify', tables: ['shop.a'] });
  await once();
  const second = await submit({ kind: 'verify', tables: ['shop.a'], repair: true });
  await once();
  expect(await sent()).toEqual(
    ['compare', 'repair'].flatMap((how) => [...TABLE_A, 'done'].map((line) => `${how} ${line}`)),
  );
  const described = async () => (await listJobs(store, 'shop')).map(describeJob);
  const answer = (job: string, repaired: boolean) =>
    put(verdictKey('copy', 'shop'), { job, at: Date.now(), repaired, missing: 1, extra: 0, different: 2 });
  const [waiting, found] = [expect.stringMatching(/^running.*waiting for the copy/), '1 missing, 0 extra, 2 different'];

  expect(await described()).toEqual([waiting, waiting]);
  await answer(first, false);
  expect(await described()).toEqual([`finished after 2 rows: ${found}`, waiting]);
  expect(await problems()).toEqual([expect.stringContaining(`${found}. Run "rowfan verify copy --repair"`)]);
  await answer(second, true);
  expect(await described()).toEqual(['finished after 2 rows', `finished after 2 rows: ${found}, all mended`]);
  expect(await problems()).toEqual([]);

  expect(() => submit({ kind: 'verify' }, plain)).toThrow('only a copy can be verified');
  await expect(submitReplay(store, copy, { from: 0 }, Date.now())).rejects.toThrow('Run "rowfan backfill copy"');
});
