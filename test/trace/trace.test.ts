// Two shards, and a subscription for each state.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { eventText, recentChanges, watchChanges } from '../../lib/operate/changes.ts';
import type { Installation } from '../../lib/operate/installation.ts';
import { type TraceQuery, traceRow } from '../../lib/operate/trace.ts';
import { openEmbeddedStore } from '../../lib/store/embedded/store.ts';
import { type Workspace, workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { testRuntime } from '../support/runtime.ts';
import { reading, shopConfig } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { startWebhook, type TestWebhook, WEBHOOK_SECRET } from '../support/webhook.ts';

const SSN = '078-05-1120';
const toFile = (path: string) => ({ tables: ['shop.orders'], deliver: { file: { path } } });
const never = new AbortController().signal;

let a: TestServer;
let b: TestServer;
let webhook: TestWebhook;
let space: Workspace;
let local: Installation & { store: Awaited<ReturnType<typeof openEmbeddedStore>> };
/** As with --stack: the store is not known to be on this machine, so the reader is asked. */
let remote: Installation;

function configure(more: object = {}) {
  const hook = { tables: ['shop.orders'], deliver: { webhook: { url: webhook.url, secret: { env: 'SECRET' } } } };
  const subscriptions = {
    all: toFile('all.jsonl'),
    paid: { ...toFile('paid.jsonl'), where: "state = 'paid'" },
    tax: { ...toFile('tax.jsonl'), where: `ssn = '${SSN}'` },
    split: { ...toFile('split.jsonl'), concurrency: 8 },
    shaped: { ...toFile('shaped.jsonl'), transform: 'shape.ts' },
    paused: toFile('paused.jsonl'),
    dead: { ...hook, batch: { maxEvents: 1 }, retry: { for: '1ms' } },
    stuck: { ...hook, batch: { maxEvents: 1 } },
    ...more,
  };
  space.write('rowfan.yaml', shopConfig({ a, b }, subscriptions, { sensitive: { 'shop.orders.ssn': ['tax'] } }));
  local = { ...local, config: loadConfig(`${space.folder}/rowfan.yaml`) };
  remote = { ...local, store: { ...local.store, folder: undefined } };
}

async function trace(key: TraceQuery['key'], installation = local, table = 'shop.orders') {
  const changes: { event: ReturnType<typeof JSON.parse>; to: ReturnType<typeof JSON.parse> }[] = [];
  const notes: string[] = [];
  for await (const news of traceRow(installation, { table, key }, never)) {
    expect(JSON.stringify(news)).not.toContain(SSN);
    if ('note' in news) notes.push(news.note);
    if ('change' in news) changes.push({ event: JSON.parse(news.change.event), to: news.change.subscriptions });
  }
  return { changes, notes, states: (name: string) => changes.map(({ to }) => to[name].state) };
}

beforeAll(async () => {
  [a, b, webhook] = await Promise.all([startServer(), startServer({ gtid: false }), startWebhook()]);
  for (const shard of [a, b]) {
    await shard.sql(
      'DROP DATABASE IF EXISTS shop',
      'CREATE DATABASE shop',
      'CREATE TABLE shop.orders (id BIGINT PRIMARY KEY, state VARCHAR(9), ssn VARCHAR(11))',
      'CREATE TABLE shop.notes (id INT PRIMARY KEY)',
    );
  }
  await a.sql(`INSERT INTO shop.orders VALUES (42, 'early', '${SSN}')`, 'INSERT INTO shop.notes VALUES (1)');
  webhook.answer(400);
  space = workspace(undefined, { SECRET: WEBHOOK_SECRET });
  space.write(
    'shape.ts',
    "export default (event) => event.op === 'delete' ? null : event.op === 'insert' ? [event, event] : event;",
  );
  local = {
    store: await openEmbeddedStore(`${space.folder}/.rowfan`),
    runtime: testRuntime(),
    broken: [],
    config: undefined!,
  };
  configure();
});
afterAll(() => Promise.all([webhook.close(), local.store.close()]));

it('gives each state, with the ids that consumers saw, here and through the reader', async () => {
  expect((await trace({ id: '42' })).states('all')).toEqual(['before-start']);
  await space.ok('pause', 'paused');
  const run = space.start('run');
  await reading(run, 2);
  const watching = watchChanges(remote, { table: 'shop.orders' }, never);
  expect((await watching.next()).value).toEqual({ seen: [], passedOver: 0 });

  await a.sql("UPDATE shop.orders SET state = 'paid' WHERE id = 42", 'DELETE FROM shop.orders');
  await b.sql(
    `INSERT INTO shop.orders VALUES (42, 'new', '${SSN}'), (7, 'new', '')`,
    'UPDATE shop.orders SET id = 43 WHERE id = 42',
  );
  const [seen] = (await watching.next()).value.seen;
  expect(JSON.parse(eventText(seen))).toMatchObject({ op: 'update', after: { state: 'paid' } });
  expect(eventText(seen)).not.toContain(SSN);
  await watching.return(undefined);

  const { changes, states } = await until('all to settle', async () => {
    const found = await trace({ id: '042' });
    const last = found.changes[4]?.to ?? {};
    const isSent = ['all', 'tax', 'split', 'shaped'].every((name) => last[name]?.state === 'delivered');
    return isSent && /held behind/.test(found.changes[2]!.to.dead.why) && /400/.test(last.stuck.why)
      ? found
      : undefined;
  });
  expect(changes.map(({ event }) => `${event.source} ${event.op}`)).toEqual([
    'a insert',
    'a update',
    'a delete',
    'b insert',
    'b update',
  ]);
  expect(states('paid')).toEqual(['before-start', 'delivered', 'delivered', 'skipped', 'skipped']);
  expect(changes[3]!.to.paid.why).toContain("state = 'paid' is false");
  expect(changes[2]!.to.shaped).toEqual({ state: 'skipped', why: 'Its transform dropped it.', ids: [] });
  expect(changes[1]!.to.paused).toMatchObject({ state: 'waiting', why: expect.stringContaining('paused') });
  expect(changes[1]!.to.dead).toMatchObject({
    state: 'dead-letter',
    why: expect.stringMatching(/letter \d{8}T.* 400 /),
  });
  expect(changes[4]!.to.split.ids).toHaveLength(2);
  for (const name of ['all', 'paid', 'tax', 'split', 'shaped']) {
    const saw = space.events(`${name}.jsonl`).filter(({ after }) => after?.id !== '7');
    expect(new Set(changes.flatMap(({ to }) => to[name].ids)), name).toEqual(new Set(saw.map(({ id }) => id)));
  }

  const asked = await trace({ state: 'PAID' }, remote);
  expect(asked.changes.map(({ event, to }) => [event, to.tax])).toEqual(
    changes.slice(1, 3).map(({ event, to }) => [event, to.tax]),
  );
  const recent = await recentChanges(remote, { stream: 'shop', tables: ['shop.notes'], since: 0, most: 5 }, never);
  expect(recent.map((each) => JSON.parse(eventText(each)).after)).toEqual([{ id: 1 }]);
  await until('the questions and answers to go', async () => {
    const left = [
      ...(await local.store.meta.list('stream/shop', 'request')),
      ...(await local.store.blobs.list('answers/')),
    ];
    return left.length === 0;
  });
  await space.ok('dead-letters', 'discard', 'dead', /letter (\S+)\./.exec(changes[1]!.to.dead.why)![1]!, '--yes');
  expect((await trace({ id: '42' })).changes[1]!.to.dead).toMatchObject({
    state: 'skipped',
    why: expect.stringContaining('discarded'),
  });
  await run.stop();
});

it('calls nothing delivered that a cursor passed under other rules, or after a move', async () => {
  await a.sql("INSERT INTO shop.orders VALUES (42, 'lost', '')");
  expect((await trace({ id: '42' })).changes[5]!.to.all).toMatchObject({
    state: 'waiting',
    why: expect.stringContaining('no reader'),
  });
  await expect(trace({ id: '42' }, remote)).rejects.toThrow(/reader of stream shop does not answer/);
  for await (const news of watchChanges(remote, {}, never)) {
    expect(news).toEqual({ note: expect.stringContaining('No reader') });
    break;
  }

  await space.ok('cursor', 'set', 'a', 'now', '--yes');
  configure({ paid: toFile('paid.jsonl'), late: toFile('late.jsonl') });
  const run = space.start('run');
  await reading(run, 2);
  await a.sql('TRUNCATE shop.orders', "INSERT INTO shop.orders VALUES (42, 'again', '')");
  await b.sql("INSERT INTO shop.orders VALUES (42, 'again', '')");
  const { changes, states } = await until('the last to arrive', async () => {
    const found = await trace({ id: '42' });
    return ['all', 'paid', 'late'].every((name) => found.states(name)[8] === 'delivered') ? found : undefined;
  });
  expect(states('all').slice(0, 6)).toEqual(['before-start', ...Array(4).fill('delivered'), 'skipped']);
  expect(changes[5]!.to.all.why).toContain('moved the cursor');
  expect(space.events('all.jsonl')).toEqual(expect.arrayContaining([changes[1]!.event, changes[7]!.event]));
  expect(changes[6]!.event.op).toBe('truncate');
  expect(changes[3]!.to.paid).toMatchObject({
    state: 'before-start',
    why: expect.stringContaining('rules were different'),
  });
  expect(states('late').slice(0, 5)).toEqual(Array(5).fill('before-start'));

  await space.ok('replay', 'late', '--from', changes[3]!.event.time, '--wait');
  await until('the replay to show', async () => (await trace({ id: '42' })).states('late')[4] === 'delivered');
  expect((await trace({ id: '42' })).states('late').slice(0, 3)).toEqual(Array(3).fill('before-start'));
  await run.stop();
});

it('prints lines of JSON or a timeline, and says what is wrong with a query', async () => {
  const { stdout } = await space.ok('trace', 'shop.*', '--key', 'id=43,state=new', '--json');
  const [line] = stdout.split('\n').map((each) => each && JSON.parse(each));
  expect(Object.keys(line)).toEqual(['event', 'subscriptions']);
  expect(Object.keys(line.subscriptions.all)).toEqual(['state', 'why', 'ids']);
  const plain = await space.ok('trace', 'shop.orders', '--key', 'id=42', '--since', '2h');
  expect(plain.stdout).toMatch(/update shop.orders.*state: "early" → "paid"\n +all +delivered/s);

  expect((await trace({ id: '1' }, local, 'shop.notes')).notes).toEqual(['No subscription takes shop.notes.']);
  expect((await trace({ id: '2' }, local, 'shop.notes')).notes).toEqual([
    expect.stringContaining('No change to that row'),
  ]);
  await expect(trace({ nope: '1' })).rejects.toThrow('shop.orders has no column nope. It has id, state.');
  await expect(trace({ id: '1' }, local, 'shop.nope')).rejects.toThrow('No table that is read matches shop.nope');
  await expect(trace({ SSN: SSN })).rejects.toThrow('sensitive');
});

it('shows the cascades and drops that may have touched the row, in a folder too', async () => {
  await b.sql(
    'CREATE TABLE shop.lines (id INT PRIMARY KEY, note INT, FOREIGN KEY (note) REFERENCES shop.notes (id) ON DELETE CASCADE)',
    'INSERT INTO shop.notes VALUES (5), (6)',
    'INSERT INTO shop.lines VALUES (1, 5), (2, 6)',
    'DELETE FROM shop.notes WHERE id = 6',
    'DELETE FROM shop.notes WHERE id = 5',
    'DROP TABLE shop.lines',
  );
  const outline = ({ changes }: Awaited<ReturnType<typeof trace>>) =>
    changes.map(({ event }) => [event.op, event.match]);
  const expected = [
    ['insert', undefined],
    ['cascade', { note: 5 }],
    ['ddl', undefined],
  ];
  expect(outline(await trace({ id: '1' }, local, 'shop.lines'))).toEqual(expected);

  const [{ base }] = await b.sql('SELECT @@log_bin_basename AS base');
  const files = workspace(shopConfig({ old: { binlogs: 'binlogs' } }));
  files.write('binlogs/binlog.000001', readFileSync(`${String(base)}.000001`));
  const config = loadConfig(`${files.folder}/rowfan.yaml`);
  const store = await openEmbeddedStore(`${files.folder}/.rowfan`);
  const found = await trace({ id: '1' }, { ...local, config, store }, 'shop.lines').finally(() => store.close());
  expect(outline(found)).toEqual(expected);
  expect(found.states('all')[0]).toBe('waiting');
});

it('follows a sensitive column through a rename, and says how far the binlogs reach', async () => {
  await a.sql(
    'FLUSH BINARY LOGS',
    'ALTER TABLE shop.orders RENAME COLUMN ssn TO code',
    `UPDATE shop.orders SET code = '${SSN}'`,
  );
  await expect(trace({ code: SSN })).rejects.toThrow('sensitive');
  expect((await trace({ id: '42' })).changes.at(-1)!.event).toMatchObject({ source: 'a', op: 'update', changed: [] });

  await b.sql(
    'CREATE TABLE shop.staging (id INT PRIMARY KEY, ssn VARCHAR(11))',
    `INSERT INTO shop.staging VALUES (1, '${SSN}')`,
    'RENAME TABLE shop.orders TO shop.former, shop.staging TO shop.orders',
  );
  expect((await trace({ id: '1' }, local, 'shop.staging')).changes[0]!.event.after).toEqual({ id: 1 });
  await expect(trace({ ssn: SSN }, local, 'shop.staging')).rejects.toThrow('sensitive');

  await b.sql('FLUSH BINARY LOGS');
  await until('the purge', async () => {
    await b.sql("PURGE BINARY LOGS TO 'binlog.000002'");
    return (await b.sql('SHOW BINARY LOGS')).length === 1;
  });
  expect((await trace({ id: '42' })).notes).toEqual([expect.stringContaining('The binlogs of b reach back only to')]);
});
