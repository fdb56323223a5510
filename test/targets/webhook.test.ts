import { createServer } from 'node:net';
import { Webhook } from 'standardwebhooks';
import { describe, expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../lib/base/clock.ts';
import { UsageError } from '../../lib/base/errors.ts';
import { openTarget } from '../../lib/targets/open.ts';
import type { TargetConfig } from '../../lib/targets/registry.ts';
import { openWebhook } from '../../lib/targets/webhook/open.ts';
import { publicLookup, requirePublicUrl } from '../../lib/targets/webhook/public-address.ts';
import { subscriptionWith } from '../deliver/harness.ts';
import { memoryStore } from '../support/memory-store.ts';
import { testRuntime } from '../support/runtime.ts';
import { freePort } from '../support/wait.ts';
import { startWebhook, WEBHOOK_SECRET } from '../support/webhook.ts';

type WebhookConfig = TargetConfig<'webhook'>;

const OTHER_SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;
const PAYLOAD = { id: 'msg_1', group: 'g0', body: Buffer.from('{"events":[{"id":"é🙂"}]}') };

const configOf = (url: string, more: Partial<WebhookConfig> = {}): WebhookConfig => ({
  kind: 'webhook',
  url,
  secret: { env: 'SECRET' },
  headers: [],
  timeout: 30_000,
  vpc: false,
  ...more,
});

async function open(
  deliver: WebhookConfig,
  env: Record<string, string> = { SECRET: WEBHOOK_SECRET },
  deployed = false,
) {
  const runtime = testRuntime({ env });
  const target = await openTarget(subscriptionWith({ deliver }), memoryStore(runtime.clock), runtime, { deployed });
  onTestFinished(() => target.close());
  return target;
}

async function receiver() {
  const webhook = await startWebhook();
  onTestFinished(() => webhook.close());
  return webhook;
}

test('requests are signed with each secret, carry the headers, and reuse connections', async () => {
  const webhook = await receiver();
  webhook.answer({ status: 200, body: 'thanks' });
  const url = `${webhook.url.replace('//', '//me:p%40ss@')}?token=1`;
  const headers: WebhookConfig['headers'] = [
    ['X-Team', 'billing'],
    ['X-Key', { env: 'KEY' }],
  ];
  const target = await open(configOf(url, { headers }), { SECRET: `${OTHER_SECRET} ${WEBHOOK_SECRET}\n`, KEY: 'k\n' });
  for (let count = 0; count < 20; count++) await target.send(PAYLOAD);
  const [request] = webhook.requests;
  expect(request).toMatchObject({ id: 'msg_1', path: '/events?token=1', verified: true, events: [{ id: 'é🙂' }] });
  expect(request.headers).toMatchObject({
    'content-type': 'application/json',
    authorization: `Basic ${btoa('me:p@ss')}`,
    'x-team': 'billing',
    'x-key': 'k',
  });
  expect(new Webhook(OTHER_SECRET).verify(request.body, request.headers)).toEqual({ events: request.events });
  expect(webhook.connections).toBeLessThanOrEqual(2);
});

test.each([401, 403])('secrets are read again after a %d', async (status) => {
  const webhook = await receiver();
  const env = { SECRET: WEBHOOK_SECRET };
  const target = await open(configOf(webhook.url), env);
  webhook.answer(status);
  await expect(target.send(PAYLOAD)).rejects.toThrow('same secret');
  webhook.answer(200);
  env.SECRET = webhook.secret = OTHER_SECRET;
  await target.send(PAYLOAD);
  expect(webhook.events).toHaveLength(1);
});

test.each([200, 400, 500])(
  'a rotated secret is used after a %d too, and one that cannot be read is not missed',
  async (status) => {
    const webhook = await receiver();
    const env: Record<string, string> = { SECRET: WEBHOOK_SECRET };
    const target = await open(configOf(webhook.url), env);
    webhook.answer(status);
    await target.send(PAYLOAD).catch(() => {});
    webhook.answer(200);
    env.SECRET = webhook.secret = OTHER_SECRET;
    await target.send(PAYLOAD);
    delete env.SECRET;
    await target.send(PAYLOAD);
    expect(webhook.requests.map(({ verified }) => verified)).toEqual([true, true, true]);
  },
);

test('a process that stood still past the timeout takes the answer that came meanwhile', async () => {
  const webhook = await receiver();
  let now = 0;
  let timers = 0;
  const sleep = async (ms: number, signal?: AbortSignal) =>
    timers++ === 0 ? void (now += ms + 20_000) : systemClock.sleep(ms, signal);
  const runtime = testRuntime({
    env: { SECRET: WEBHOOK_SECRET },
    clock: { ...systemClock, monotonic: () => now, sleep },
  });
  const target = await openWebhook(configOf(webhook.url), runtime, {
    publicOnly: false,
    contentType: 'application/json',
  });
  await target.send(PAYLOAD).finally(() => target.close());
  expect(webhook.events).toHaveLength(1);
});

test.each([
  [{ status: 410 }, { kind: 'gone' }],
  [{ status: 429, headers: { 'retry-after': '7' } }, { retryAfter: 7000 }],
  [
    { status: 503, headers: { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() } },
    { retryAfter: expect.toSatisfy((ms) => ms > 3_000_000 && ms <= 3_600_000) },
  ],
  [{ status: 429, headers: { 'retry-after': 'soon' } }, { message: expect.stringContaining('429 Too Many Requests') }],
  [{ status: 307, headers: { location: '/elsewhere' } }, { message: expect.stringContaining('not followed') }],
  [{ status: 500, body: 'hunter2' }, { message: expect.stringContaining('500') }],
  ['reset' as const, { message: expect.stringContaining('cannot be reached') }],
])('the answer %j is a failure that shows no credentials and no body', async (answer, expected) => {
  const webhook = await receiver();
  webhook.answer(answer);
  const target = await open(configOf(`${webhook.url.replace('//', '//me:hunter2@')}/hunter2?key=hunter2`));
  const error = await target.send(PAYLOAD).catch((thrown) => thrown);
  expect(error).toMatchObject(expected);
  expect(error.message).not.toContain('hunter2');
  expect(webhook.requests).toHaveLength(1);
});

test('a 200 counts though its body never ends', async () => {
  const webhook = await receiver();
  const target = await open(configOf(webhook.url));
  for (const answer of ['endless', { status: 200, body: 'x'.repeat(5_000_000) }, 204] as const) {
    webhook.answer(answer);
    await target.send(PAYLOAD);
  }
  expect(webhook.events).toHaveLength(3);
});

test('a webhook that hangs times out, also in the TLS handshake', async () => {
  const webhook = await receiver();
  webhook.answer('hang');
  const port = await freePort();
  const mute = createServer((socket) => socket.resume().on('error', () => {})).listen(port, '127.0.0.1');
  onTestFinished(() => void mute.close());
  for (const url of [webhook.url, `https://127.0.0.1:${port}/`]) {
    const target = await open(configOf(url, { timeout: 100 }));
    await expect(target.send(PAYLOAD)).rejects.toMatchObject({ kind: 'timeout' });
  }
});

test('one request that hangs delays no other, and close ends it', async () => {
  const webhook = await receiver();
  webhook.answer(({ id }) => (id === 'msg_1' ? 'hang' : 200));
  const target = await open(configOf(webhook.url));
  const hung = target.send(PAYLOAD).catch(() => 'ended');
  await target.send({ ...PAYLOAD, id: 'msg_2' });
  await target.close();
  expect(await hung).toBe('ended');
});

test.each([
  [{ SECRET: '' }, /SECRET is not "whsec_"/],
  [{ SECRET: 'hunter2' }, /SECRET is not "whsec_"/],
  [{ SECRET: `${WEBHOOK_SECRET} whsec_hunter2!` }, /SECRET is not "whsec_"/],
  [{ SECRET: WEBHOOK_SECRET, KEY: 'hunter2\r\nX-Other: 1' }, /header X-Key has a line break/],
])('the environment %j is refused at the start', async (env, message) => {
  const config = configOf('http://127.0.0.1/', { headers: [['X-Key', { env: 'KEY' }]] });
  const error = await open(config, env).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hunter2');
});

describe('the guard of a deployment', () => {
  const lookUp = (addresses: string[], all: boolean) =>
    new Promise((resolve, reject) => {
      const found = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
      publicLookup(async () => found)('hook.test', { all }, (error, result) =>
        error ? reject(error) : resolve(result),
      );
    });

  const PRIVATE =
    `0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.0.1 192.0.0.8 198.18.0.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::ffff:7f00:1 ::a00:1 64:ff9b::a00:1 2002:a00:1::1 2001::1 fd00::1
    fe80::1 fec0::1 ff02::1`.split(/\s+/);

  test.each(PRIVATE)('refuses %s as a literal, and among the answers of DNS', async (address) => {
    const host = address.includes(':') ? `[${address}]` : address;
    expect(() => requirePublicUrl(new URL(`https://${host}/`))).toThrow('not a public address');
    await expect(lookUp(['93.184.216.34', address], true)).rejects.toThrow('not a public address');
  });

  test.each(['2130706433', '0x7f.1', '0177.0.0.1'])('sees through the spelling %s', (host) => {
    expect(() => requirePublicUrl(new URL(`https://${host}/`))).toThrow('127.0.0.1');
  });

  test('passes public addresses on to the socket', async () => {
    expect(await lookUp(['93.184.216.34'], false)).toBe('93.184.216.34');
    expect(await lookUp(['2606:2800:220:1::1', '::ffff:93.184.216.34'], true)).toHaveLength(2);
  });

  test('is asked at each connect', async () => {
    const webhook = await receiver();
    const resolve = async () => [{ address: '127.0.0.1', family: 4 }];
    const runtime = testRuntime({ env: { SECRET: WEBHOOK_SECRET } });
    const config = configOf(`https://localhost:${webhook.port}/`);
    const target = await openWebhook(config, runtime, { publicOnly: true, contentType: 'application/json', resolve });
    await expect(target.send(PAYLOAD)).rejects.toThrow('localhost is at 127.0.0.1, which is not a public address');
    await target.close();
    expect(webhook.connections).toBe(0);
  });

  test('refuses plain http, unless the webhook is in the VPC', async () => {
    const webhook = await receiver();
    await expect(open(configOf(webhook.url), undefined, true)).rejects.toThrow('not https:');
    await (await open(configOf(webhook.url, { vpc: true }), undefined, true)).send(PAYLOAD);
    expect(webhook.events).toHaveLength(1);
  });
});
