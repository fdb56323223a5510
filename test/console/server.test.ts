// Who the console's server answers, and what it refuses.
import { request } from 'node:http';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { API } from '../../lib/console/api.ts';
import { createHistory } from '../../lib/console/history.ts';
import { workspace } from '../support/cli.ts';
import { until } from '../support/wait.ts';
import { startWebhook, WEBHOOK_SECRET } from '../support/webhook.ts';

let space: ReturnType<typeof workspace>;
const started: ReturnType<typeof space.start>[] = [];
let [usual, readOnly]: URL[] = [];

async function startConsole(where: typeof space, ...flags: string[]): Promise<URL> {
  const running = where.start('console', ...flags);
  started.push(running);
  await until('the URL', () => running.output.stdout.endsWith('\n'));
  return new URL(running.output.stdout);
}

beforeAll(async () => {
  space = workspace({
    streams: { shop: { sources: { main: { binlogs: resolve('examples/shard-1') } } } },
    subscriptions: { audit: { owner: 'risk', deliver: { file: { path: 'audit.jsonl' } } } },
  });
  await space.ok('run', '--once');
  [usual, readOnly] = await Promise.all([startConsole(space), startConsole(space, '--read-only')]);
});
afterAll(async () => {
  for (const running of started) expect((await running.stop()).code).toBe(0);
});

/** fetch would not send another Host. */
function ask(url: URL, path: string, headers: Record<string, string> = {}, body?: string) {
  return new Promise<{ status: number; headers: Record<string, unknown>; body: string }>((done, fail) => {
    request(
      { host: url.hostname, port: url.port, path, headers, method: body === undefined ? 'GET' : 'POST' },
      (response) => {
        text(response).then(
          (whole) => done({ status: response.statusCode!, headers: response.headers, body: whole }),
          fail,
        );
      },
    )
      .on('error', fail)
      .end(body);
  });
}

const bearer = (url: URL) => ({ authorization: `Bearer ${url.searchParams.get('token')}` });
const call = (url: URL, name: string, input: unknown, headers = {}) =>
  ask(url, `/api/${name}`, { ...bearer(url), ...headers }, JSON.stringify(input));
const isPaused = async () => JSON.parse((await space.run('status', '--json')).stdout).subscriptions[0].paused;

test('pages need the token, or the cookie that it gave, and data needs the token itself', async () => {
  expect(usual.hostname).toBe('127.0.0.1');
  for (const path of ['/', '/?token=', '/?token=wrong', '/console.js', `/${readOnly.search}`])
    expect((await ask(usual, path)).status, path).toBe(401);
  const page = await ask(usual, `/${usual.search}`);
  expect(page.headers['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self' 'nonce-/,
  );
  expect(page.headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
  const cookie = String(page.headers['set-cookie']).split(';')[0];
  expect(cookie).not.toContain(usual.searchParams.get('token'));
  expect((await ask(usual, '/subscriptions/audit', { cookie })).body).toContain('/console.js');
  expect((await ask(usual, '/../../package.json', { cookie })).body).toContain('/console.js');
  for (const name of Object.keys(API)) {
    expect((await ask(usual, `/api/${name}`, { cookie }, '{}')).status, name).toBe(401);
    expect((await call(usual, name, {}, bearer(readOnly))).status, name).toBe(401);
  }
});

test.each([
  { host: 'shop.example' },
  { origin: 'http://shop.example' },
  { origin: 'http://127.0.0.1:1' },
  { origin: 'null' },
])('a request with %j is refused, token or not', async (headers) => {
  expect((await ask(usual, `/${usual.search}`, headers)).status).toBe(403);
  expect((await call(usual, 'setPaused', { subscription: 'audit', paused: true }, headers)).status).toBe(403);
});

test('--read-only refuses every action, and the usual console acts as the command line does', async () => {
  const actions = Object.entries(API).flatMap(([name, { kind }]) => (kind === 'action' ? name : []));
  expect(actions.sort()).toEqual(['backfill', 'cancel', 'discard', 'redrive', 'setPaused', 'skip']);
  const input = { subscription: 'audit', paused: true };
  for (const name of actions)
    expect(await call(readOnly, name, input)).toMatchObject({
      status: 403,
      body: expect.stringContaining('--read-only'),
    });
  expect(await isPaused()).toBe(false);
  expect((await call(usual, 'setPaused', input)).status).toBe(200);
  expect(await isPaused()).toBe(true);
  const { subscriptions } = JSON.parse((await call(usual, 'overview', {})).body);
  expect(subscriptions).toMatchObject([{ name: 'audit', owner: 'risk', state: ['paused', 'warning'] }]);
});

test('bad input gets a message, and the console goes on', async () => {
  const answers = [
    await ask(usual, '/api/setPaused', bearer(usual), '{'),
    await call(usual, 'setPaused', { subscription: 1 }),
    await call(usual, 'setPaused', { subscription: 'nobody', paused: true }),
    await call(usual, 'constructor', {}),
    await call(usual, 'about', {}),
  ];
  expect(answers.map(({ status }) => status)).toEqual([400, 400, 400, 404, 200]);
  expect(answers[2].body).toBe('There is no subscription named nobody. The config has audit.');
  const { code, stderr } = await space.run('console', '--port', usual.port);
  expect([code, stderr]).toEqual([1, expect.stringContaining('another program has it')]);
});

test('a dead letter and a blocking event are shown without the sensitive columns that their subscription may see', async () => {
  const webhook = await startWebhook();
  onTestFinished(() => webhook.close());
  webhook.answer(400);
  const hook = { ops: ['insert'], deliver: { webhook: { url: webhook.url, secret: { env: 'SECRET' } } } };
  const sources = { main: { binlogs: resolve('examples/shard-1') } };
  const own = workspace(
    {
      streams: { shop: { sources, sensitive: { email: ['dead', 'stuck'] } } },
      subscriptions: { dead: { ...hook, retry: { for: '1ms' } }, stuck: { ...hook, batch: { maxEvents: 1 } } },
    },
    { SECRET: WEBHOOK_SECRET },
  );
  started.push(own.start('run'));
  const url = await startConsole(own);
  await until('a letter', async () => (await own.run('dead-letters', 'show', 'dead')).stdout.includes('ada@'));
  const plan = await until('the blocking event', async () => {
    const { status, body } = await call(url, 'planSkip', { subscription: 'stuck' });
    return status === 200 && body;
  });
  for (const shown of [plan, (await call(url, 'showLetters', { subscription: 'dead', ids: [] })).body]) {
    expect(shown).toContain('Ada');
    expect(shown).not.toContain('ada@');
  }
  await call(url, 'skip', JSON.parse(plan));
  expect((await own.ok('dead-letters', 'show', 'stuck')).stdout).toContain('ada@');
});

test('a rate comes from two totals, and is not known across a restart', () => {
  const record = createHistory();
  const status = (time: number, changes: number) => ({
    time,
    jobs: [],
    streams: [
      {
        name: 's',
        reader: 'running',
        savedAt: time,
        ingest: { messages: 0 },
        sources: [{ name: 'a', changes, lag: 5 }],
      },
    ],
    subscriptions: [{ name: 'b', finished: time / 100, outbox: { messages: 2, oldestSentAt: 500 } }],
  });
  const { series } = [status(1000, 10), status(3000, 50), status(5000, 4)].map((each) => record(each as never))[2];
  expect(series['source/s/a'].rate).toEqual([null, 20, null]);
  expect(series['subscription/b']).toEqual({ rate: [null, 10, 10], lag: [500, 2500, 4500], backlog: [2, 2, 2] });
});
