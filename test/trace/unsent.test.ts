// A group's cursor can pass a change that was never sent. Trace must not call that delivered.
import { afterEach, beforeAll, beforeEach, expect, it } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { streamKey } from '../../lib/model/stream-state.ts';
import { startReader } from '../../lib/reader/reader.ts';
import { createRoute } from '../../lib/route/route.ts';
import { openEmbeddedStore } from '../../lib/store/embedded/store.ts';
import { type Workspace, workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { testRuntime } from '../support/runtime.ts';
import { CREATE_SHOP, reading, shopConfig, TO_FILE } from '../support/shop.ts';
import { until } from '../support/wait.ts';

const HASHING = { columns: { mask: { note: 'hash' }, hashKey: { env: 'KEY' } } };

let server: TestServer;
let space: Workspace;
let store: Awaited<ReturnType<typeof openEmbeddedStore>>;

const configure = (rules: object) =>
  space.write('rowfan.yaml', shopConfig({ server }, { team: { ...TO_FILE, ...rules } }));
const insert = (id: number) => server.sql(`INSERT INTO shop.items VALUES (${id}, ${id}, 'note')`);
const received = () => space.events('events.jsonl').map(({ op, after }) => after?.id ?? op);

async function outcome(id: number) {
  const { stdout } = await space.ok('trace', 'shop.items', '--key', `id=${id}`, '--json');
  return JSON.parse(stdout.trim().split('\n').at(-1)!).subscriptions.team;
}

beforeAll(async () => {
  server = await startServer();
});
beforeEach(async () => {
  await server.sql(...CREATE_SHOP);
  space = workspace(undefined, { KEY: 'a long and random hash key' });
  store = await openEmbeddedStore(`${space.folder}/.rowfan`);
});
afterEach(() => store.close());

it('knows of the gaps that route sends without a hash key, as it does on AWS', async () => {
  configure(HASHING);
  await insert(1);
  await space.ok('run', '--once');
  await insert(2);
  await space.ok('run', '--once');

  await insert(3);
  const [config, keyless] = [loadConfig(`${space.folder}/rowfan.yaml`), testRuntime()];
  await startReader(config, 'shop', store, keyless, { once: true, flushInterval: 1 }).done;
  const messages = await store.queues.receive('ingest/shop', { most: 10, visibility: 60_000, wait: 0 });
  expect(await createRoute(config, store, keyless)(messages, Infinity)).toEqual([]);
  await store.queues.delete(
    'ingest/shop',
    messages.map(({ receipt }) => receipt),
  );
  await insert(4);
  await space.ok('run', '--once');

  expect(received()).toEqual([2, 'gap', 4]);
  expect(await outcome(3)).toEqual({ state: 'skipped', why: expect.stringContaining('hash key'), ids: [] });
  for (const id of [2, 4]) expect((await outcome(id)).state).toBe('delivered');
  await space.ok('replay', 'team', '--from', space.events('events.jsonl')[1].time);
  await space.ok('run', '--once');
  expect(received()).toContain(3);
  expect(await outcome(3)).toMatchObject({ state: 'delivered', why: expect.stringContaining('replay') });
});

it('doubts what a reader may have sent past its saved cursor, if the next one has other rules', async () => {
  configure({ where: 'n > 1' });
  const run = space.start('run');
  await reading(run);
  const { cursors } = (await store.meta.get(streamKey('shop')))!.value;
  await insert(1);
  await insert(2);
  await until('the second row', () => received().includes(2));
  await run.stop('SIGKILL');
  // As if it had died before its next checkpoint.
  const item = (await store.meta.get(streamKey('shop')))!;
  await store.meta.put(streamKey('shop'), { ...item.value, cursors }, item.revision);

  configure({});
  await space.ok('run', '--once');
  expect(await outcome(1)).toMatchObject({ state: 'before-start', why: expect.stringContaining('not known') });
});

it('has no such doubt after a reader that stopped in good order', async () => {
  configure({ where: 'n > 1' });
  await space.ok('run', '--once');
  await insert(1);
  configure({});
  await space.ok('run', '--once');
  expect(received()).toEqual([1]);
  expect((await outcome(1)).state).toBe('delivered');
});
