// A group's cursor can pass a change that was never sent, and a replay can send one that was lost. What the consumer got is the oracle.
import { afterEach, beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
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
import { startWebhook, WEBHOOK_SECRET } from '../support/webhook.ts';

const HASHING = { columns: { mask: { note: 'hash' }, hashKey: { env: 'KEY' } } };

let server: TestServer;
let space: Workspace;
let store: Awaited<ReturnType<typeof openEmbeddedStore>>;

const configure = (rules = {}, stream = {}) =>
  space.write('rowfan.yaml', shopConfig({ server }, { team: { ...TO_FILE, ...rules } }, stream));
const runOnce = () => space.ok('run', '--once');
const unlogged = (sql: string) => ['SET sql_log_bin = 0', sql, 'SET sql_log_bin = 1'];
const prepare = (id: number) =>
  server.sql("XA START 'x'", `INSERT INTO shop.items VALUES (${id}, 0, '')`, "XA END 'x'", "XA PREPARE 'x'");
const insert = (id: number) => server.sql(`INSERT INTO shop.items VALUES (${id}, ${id}, 'note')`);
const received = () => space.events('events.jsonl').map(({ op, after }) => after?.id ?? op);

const trace = (id: number, ...flags: string[]) =>
  space.ok('trace', 'shop.items', '--key', `id=${id}`, '--json', ...flags);

/** Of the last change to the row. */
async function outcome(id: number) {
  const lines = (await trace(id)).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return lines.findLast(({ event }) => event.key).subscriptions.team;
}

/** A time after all that is committed, and before all that will be. */
async function nextSecond(): Promise<string> {
  const time = Math.ceil((Date.now() + 1) / 1000) * 1000;
  await until('the next second', () => Date.now() > time);
  return new Date(time).toISOString();
}

beforeAll(async () => {
  server = await startServer();
});
beforeEach(async () => {
  await server.sql('RESET BINARY LOGS AND GTIDS', ...CREATE_SHOP);
  space = workspace(undefined, { KEY: 'a long and random hash key', SECRET: WEBHOOK_SECRET });
  store = await openEmbeddedStore(`${space.folder}/.rowfan`);
});
afterEach(() => store.close());

it('knows of the gaps that route sends without a hash key, as it does on AWS', async () => {
  configure(HASHING);
  await insert(1);
  await runOnce();
  await insert(2);
  await runOnce();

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
  await runOnce();

  expect(received()).toEqual([2, 'gap', 4]);
  expect(await outcome(3)).toEqual({ state: 'skipped', why: expect.stringContaining('hash key'), ids: [] });
  for (const id of [2, 4]) expect((await outcome(id)).state).toBe('delivered');
  await space.ok('replay', 'team', '--from', space.events('events.jsonl')[1].time);
  await runOnce();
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

  configure();
  await runOnce();
  expect(await outcome(1)).toMatchObject({ state: 'before-start', why: expect.stringContaining('not known') });
});

it('has no such doubt after a reader that stopped in good order', async () => {
  configure({ where: 'n > 1' });
  await runOnce();
  await insert(1);
  configure();
  await runOnce();
  expect(received()).toEqual([1]);
  expect((await outcome(1)).state).toBe('delivered');
});

it.each([
  ['of the table itself', 'items', `INSERT INTO shop.items VALUES (9, 0, '', 0)`],
  ['of another table', 'other', 'INSERT INTO shop.other VALUES (9, 0)'],
])('goes past a transaction that was skipped for a row %s, which no replay sends', async (_, table, misfit) => {
  await server.sql('CREATE TABLE shop.other (id INT PRIMARY KEY)');
  configure();
  await runOnce();
  const from = await nextSecond();
  await server.sql(
    ...unlogged(`ALTER TABLE shop.${table} ADD extra INT`),
    'BEGIN',
    'INSERT INTO shop.items (id, n) VALUES (1, 1)',
    misfit,
    'COMMIT',
    ...unlogged(`ALTER TABLE shop.${table} DROP extra`),
  );
  await insert(2);
  expect((await space.run('run', '--once')).code).toBe(1);
  await space.ok('cursor', 'skip', 'server', '--yes');
  await space.ok('replay', 'team', '--from', from);
  await runOnce();
  expect(received()).not.toContain(1);
  expect((await trace(1)).stdout).toContain('An operator skipped');
  expect((await trace(1)).stdout).not.toContain('"delivered"');
  expect((await outcome(2)).state).toBe('delivered');
});

it('follows a schema reload, and so gives each value its own name', async () => {
  await server.sql('ALTER TABLE shop.items MODIFY n TEXT');
  configure();
  await runOnce();
  const since = await nextSecond();
  const write = (id: number) => `INSERT INTO shop.items (id, n, note) VALUES (${id}, 'of n', 'of note')`;
  for (const [id, change] of ['MODIFY note TEXT AFTER id', 'ADD extra INT'].entries()) {
    await server.sql(write(id));
    await runOnce();
    await server.sql(...unlogged(`ALTER TABLE shop.items ${change}`));
    await space.ok('schema', 'reload', 'server', '--yes');
    await runOnce();
  }
  await server.sql(write(2));
  await runOnce();
  const events = space.events('events.jsonl').filter(({ op }) => op === 'insert');
  expect(events.map(({ after }) => after.n)).toEqual(Array(3).fill('of n'));
  for (const event of events)
    expect(JSON.parse((await trace(event.key.id, '--since', since)).stdout)).toMatchObject({
      event,
      subscriptions: { team: { state: 'delivered' } },
    });
});

it('goes on from the start of the stream, past earlier rows whose columns are unknown', async () => {
  await server.sql('RESET BINARY LOGS AND GTIDS');
  await insert(1);
  await server.sql('ALTER TABLE shop.items MODIFY n BIGINT');
  configure();
  await runOnce();
  await insert(2);
  await runOnce();
  expect(await space.run('trace', 'shop.items', '--key', 'id=2')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/insert shop.items.*team +delivered/s),
    stderr: expect.stringContaining('before the stream began was not searched'),
  });
});

it('does not call a withheld row delivered once its rule is mended, and still knows of the others', async () => {
  configure();
  await runOnce();
  await insert(1);
  await runOnce();
  configure({ columns: { exclude: ['shop.items.note'] } });
  await runOnce();
  expect((await outcome(1)).state).toBe('delivered');
  await server.sql(...unlogged('ALTER TABLE shop.items RENAME COLUMN note TO remark'));
  await space.ok('schema', 'reload', 'server', '--yes');
  await runOnce();
  await insert(2);
  await runOnce();
  configure({ columns: { exclude: ['shop.items.remark'] } });
  await insert(3);
  await runOnce();
  expect(received().filter(Number.isInteger)).toEqual([1, 3]);
  expect([(await outcome(2)).state, (await outcome(3)).state]).toEqual(['before-start', 'delivered']);
});

it('knows that an XA transaction needs its PREPARE, in the live feed, a replay and the search itself', async () => {
  configure();
  const before = await nextSecond();
  await prepare(1);
  await runOnce();
  const between = await nextSecond();
  await server.sql("XA COMMIT 'x'");
  await insert(2);
  await space.ok('replay', 'team', '--from', between);
  await runOnce();
  expect(received()).not.toContain(1);
  expect(await outcome(1)).toMatchObject({ state: 'skipped', why: expect.stringContaining('XA') });
  expect(await trace(1, '--since', between)).toMatchObject({ stdout: '', stderr: expect.stringContaining('XA') });

  await space.ok('replay', 'team', '--from', before);
  await prepare(3);
  await runOnce();
  await server.sql("XA COMMIT 'x'");
  await runOnce();
  expect(received()).toEqual(expect.arrayContaining([1, 3]));
  for (const id of [1, 3]) expect((await outcome(id)).state).toBe('delivered');
});

it('does not take a forgotten backlog for sent', async () => {
  configure();
  await runOnce();
  await space.ok('pause', 'team');
  await insert(1);
  await space.run('run', '--once');
  space.write('rowfan.yaml', shopConfig({ server }, { other: { deliver: { stdout: {} } } }));
  await space.ok('forget', 'team', '--yes');
  configure();
  await insert(2);
  await runOnce();
  expect(received()).toEqual([2]);
  expect([(await outcome(1)).state, (await outcome(2)).state]).toEqual(['before-start', 'delivered']);
});

it('sees that a replay has sent what was discarded, also after the cursor has moved', async () => {
  const webhook = await startWebhook();
  onTestFinished(() => webhook.close());
  configure({ deliver: { webhook: { url: webhook.url, secret: { env: 'SECRET' } } }, retry: { for: '1ms' } });
  await runOnce();
  const from = await nextSecond();
  webhook.answer(400);
  await insert(1);
  await space.run('run', '--once');
  webhook.answer(204);
  await space.ok('dead-letters', 'discard', 'team', /letter (\S+)\./.exec((await outcome(1)).why)![1]!, '--yes');
  await runOnce();
  expect((await outcome(1)).state).toBe('skipped');
  await space.ok('replay', 'team', '--from', from);
  await runOnce();
  await insert(2);
  await space.ok('cursor', 'set', 'server', 'now', '--yes');
  await runOnce();
  expect([(await outcome(1)).state, (await outcome(2)).state]).toEqual(['delivered', 'skipped']);

  await space.ok('replay', 'team', '--from', from);
  await runOnce();
  expect(webhook.events.map(({ after }) => after?.id)).toContain(2);
  expect((await outcome(2)).state).toBe('delivered');
});

it('gives both ids of a key change that the format splits, however many there are', async () => {
  configure({ format: 'debezium' });
  await runOnce();
  await server.sql(
    `INSERT INTO shop.items (id, n) VALUES ${Array.from({ length: 60 }, (_, id) => `(${id}, 0)`).join()}`,
    'UPDATE shop.items SET id = id + 100',
  );
  await runOnce();
  for (const id of [100, 159]) {
    expect(await outcome(id)).toEqual({
      state: 'delivered',
      why: expect.stringContaining('The target accepted it'),
      ids: [expect.stringMatching(/:\d+a$/), expect.stringMatching(/:\d+b$/)],
    });
  }
});

it.each([
  ['the column', 'shop.items.secret', ['RENAME COLUMN note TO passing', 'CHANGE passing secret TEXT AFTER id']],
  ['the table', 'shop.later.note', ['RENAME TO shop.later']],
])('hides a value from before the stream began, if %s has since got a sensitive name', async (_, pattern, changes) => {
  await server.sql("SET GLOBAL binlog_row_metadata = 'FULL'", 'RESET BINARY LOGS AND GTIDS');
  onTestFinished(() => server.sql('SET GLOBAL binlog_row_metadata = DEFAULT'));
  await server.sql(
    "INSERT INTO shop.items VALUES (1, 7, 'hidden')",
    ...changes.map((each) => `ALTER TABLE shop.items ${each}`),
  );
  configure({}, { sensitive: { [pattern]: [] } });
  await runOnce();
  expect((await trace(1)).stdout).toContain('"after":{"id":1,"n":7}');
  expect(await space.run('trace', 'shop.items', '--key', 'note=hidden')).toMatchObject({ code: 2, stdout: '' });
});

it("leaves out a transform's words, also after its right to a sensitive column has gone", async () => {
  space.write('fail.ts', "export default ({ after }) => { throw new Error('bad ' + after.n); };");
  const failing = { transform: 'fail.ts', retry: { for: '1ms' } };
  configure(failing, { sensitive: { 'shop.items.n': ['team'] } });
  await runOnce();
  await server.sql("INSERT INTO shop.items VALUES (1, 937, '')");
  await space.run('run', '--once');
  configure(failing, { sensitive: { 'shop.items.n': [] } });
  expect((await outcome(1)).why).toContain('Its transform failed.');
  expect((await trace(1)).stdout).not.toContain('bad 937');
});
