import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { runInNewContext } from 'node:vm';
import { buildSync } from 'esbuild';
import { Webhook } from 'standardwebhooks';
import { afterAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { buildEvent, signedRequest, sqsEvent, sqsHandler, webhookHandler } from '../../lib/consumer/index.ts';
import { scratchFolder } from '../support/scratch.ts';
import { WEBHOOK_SECRET as secret } from '../support/webhook.ts';

const OTHER = `whsec_${btoa('another secret')}`;
const logged = vi.spyOn(console, 'error').mockReturnValue();
afterAll(() => logged.mockRestore());

const order = (id: number) =>
  buildEvent({ op: 'insert', database: 'shop', table: 'orders', after: { id, note: 'thé 🙂' } });

/** Signed by the standardwebhooks package. */
function posted(events: object[], { key = secret, age = 0, headers = {}, edit = (body: string) => body } = {}) {
  const [body, at] = [JSON.stringify({ events }), new Date(Date.now() - age * 1000)];
  const signed = {
    'webhook-id': 'msg_1',
    'webhook-timestamp': String(Math.floor(at.getTime() / 1000)),
    'webhook-signature': new Webhook(key).sign('msg_1', at, body),
  };
  return new Request('http://localhost/', { method: 'POST', headers: { ...signed, ...headers }, body: edit(body) });
}

describe('webhookHandler', () => {
  it('applies in order what standardwebhooks has signed, one by one or all at once', async () => {
    const [events, applied] = [[order(1), order(2)], []];
    expect((await webhookHandler({ secret }, (event) => applied.push(event))(posted(events))).status).toBe(204);
    expect((await webhookHandler({ secret }, { batch: (all) => applied.push(all) })(posted(events))).status).toBe(204);
    expect(applied).toEqual([...events, events]);
  });

  it.each(
    Object.entries({
      'another secret': { key: OTHER },
      'an altered body': { edit: (body) => body.replace('orders', 'Orders') },
      'another id': { headers: { 'webhook-id': 'msg_2' } },
      'an old timestamp': { age: 310 },
      'a timestamp to come': { age: -310 },
      'a timestamp that is no number': { headers: { 'webhook-timestamp': 'now' } },
      'no signature': { headers: { 'webhook-signature': '' } },
      'a signature that is not base64': { headers: { 'webhook-signature': 'v1,%%% v1, v2,AAAA' } },
    }),
  )('answers 401 to %s, and applies nothing', async (_, fault) => {
    const apply = vi.fn();
    expect((await webhookHandler({ secret }, apply)(posted([order(1)], fault))).status).toBe(401);
    expect(apply).not.toHaveBeenCalled();
  });

  it('follows a rotation on either side', async () => {
    const both = { secret: `${OTHER} ${secret}\n` };
    expect((await webhookHandler(both, vi.fn())(posted([]))).status).toBe(204);
    expect((await webhookHandler({ secret }, vi.fn())(await signedRequest(both, []))).status).toBe(204);
  });

  it('answers 500 at the first failure, and does not say why', async () => {
    const apply = vi.fn().mockRejectedValue(new Error('private'));
    const response = await webhookHandler({ secret }, apply)(posted([order(1), order(2)]));
    expect([response.status, await response.text(), apply.mock.calls.length]).toEqual([500, '', 1]);
  });

  it.each([undefined, '', 'hunter2'])('refuses the secret %s at once, and does not repeat it', (given) => {
    expect(() => webhookHandler({ secret: given }, vi.fn())).toThrow(/^The webhook's secret is (missing|not "whsec_")/);
  });
});

describe('sqsHandler', () => {
  it('hands back a failed message and the rest of its group, and goes on with the others', async () => {
    const { Records } = sqsEvent(...[1, 2, 3, 4, 5].map((id) => [order(id)]));
    for (const [index, record] of Records.entries()) record.attributes.MessageGroupId = 'ababb'[index];
    const applied = [];
    const handler = sqsHandler(({ key }) => (key.id === 2 ? Promise.reject(new Error('no')) : applied.push(key.id)));
    const { batchItemFailures } = await handler({ Records });
    expect(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier)).toEqual(['1', '3', '4']);
    expect(applied).toEqual([1, 3]);
  });

  it.each(['not JSON', '{"data":[],"type":"INSERT"}'])('does not acknowledge the body %s', async (body) => {
    const { batchItemFailures } = await sqsHandler(vi.fn())({ Records: [{ messageId: 'm', body }] });
    expect(batchItemFailures).toEqual([{ itemIdentifier: 'm' }]);
  });
});

it('both handlers fetch a blob first, and fail if they cannot', async () => {
  const whole = order(1);
  const server = createServer(({ url }, response) =>
    response.writeHead(url === '/ok' ? 200 : 403).end(JSON.stringify(whole)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const file = join(scratchFolder(), 'event.json');
  writeFileSync(file, JSON.stringify(whole));
  const address = `http://127.0.0.1:${server.address().port}`;
  const pointers = [`${address}/ok`, pathToFileURL(file).href, `${address}/lapsed`].map((blob) => ({
    id: whole.id,
    blob,
  }));

  const applied = [];
  const response = await webhookHandler(
    { secret },
    { batch: (all) => applied.push(...all) },
  )(posted(pointers.slice(0, 2)));
  const { batchItemFailures } = await sqsHandler((event) => applied.push(event))(
    sqsEvent(...pointers.map((each) => [each])),
  );
  expect([response.status, batchItemFailures]).toEqual([204, [{ itemIdentifier: '2' }]]);
  expect(applied).toEqual([whole, whole, whole, whole]);
  expect(String(logged.mock.lastCall)).toMatch(/^Error: Fetching the whole of the event test:\d+ failed with 403\.$/);
});

it('standardwebhooks accepts what signedRequest signs', async () => {
  const events = [order(1)];
  const request = await signedRequest({ secret }, events);
  expect(new Webhook(secret).verify(await request.text(), Object.fromEntries(request.headers))).toEqual({ events });
});

it('buildEvent works out the key, what changed and a rising sequence', () => {
  const first = order(1);
  const second = buildEvent({ op: 'update', before: { id: 1, a: [1], b: 1 }, after: { id: 2, a: [1], b: 2 } });
  expect(second).toMatchObject({ key: { id: 2 }, changed: ['id', 'b'] });
  expect([second.sequence > first.sequence, second.id === first.id, first.before]).toEqual([true, false, null]);
});

it('it bundles to under 10 KB, from its own folder alone, and runs with only what a browser has', async () => {
  const { outputFiles, metafile } = buildSync({
    entryPoints: ['lib/consumer/index.ts'],
    bundle: true,
    platform: 'browser',
    globalName: 'kit',
    metafile: true,
    write: false,
  });
  expect(outputFiles[0].contents.length).toBeLessThan(10_000);
  expect(Object.keys(metafile.inputs).filter((file) => !file.startsWith('lib/consumer/'))).toEqual([]);
  const web = { crypto, Request, Response, Blob, TextDecoder, URL, atob, btoa, fetch };
  const kit = runInNewContext(`${outputFiles[0].text}; kit`, web);
  const apply = vi.fn();
  expect((await kit.webhookHandler({ secret }, apply)(posted([order(1)]))).status).toBe(204);
  expect(apply).toHaveBeenCalledOnce();
});
