// What deliver relies on, asked of each target that takes one payload a send. delivery-contract.ts has the rest.
import { existsSync, readdirSync } from 'node:fs';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { RowfanError, UsageError } from '../../lib/base/errors.ts';
import { openTarget } from '../../lib/targets/open.ts';
import { needsOf, secretsOf, TARGET_KINDS, type TargetKind } from '../../lib/targets/registry.ts';
import { load, withSubscription } from '../config/support.ts';
import { testRuntime } from '../support/runtime.ts';
import { CONSUMERS } from './consumers.ts';

afterEach(() => void vi.restoreAllMocks());

async function start(kind: TargetKind) {
  const consumer = await CONSUMERS[kind]();
  const [subscription] = load(
    withSubscription(`deliver: ${JSON.stringify({ [kind]: consumer.options })}`),
  ).subscriptions;
  async function open(env = consumer.env) {
    const target = await openTarget(subscription, consumer.store, testRuntime({ env }), { deployed: false });
    onTestFinished(() => target.close());
    return target;
  }
  const target = await open();
  const text = (id: string, padding = '') =>
    `{"id":"${id}","row":"é🙂${padding}"}${target.takes === 'lines' ? '\n' : ''}`;
  return {
    consumer,
    options: subscription.deliver,
    open,
    target,
    text,
    payload: (id: string, group = 'g0', padding = '') => ({ id, group, body: Buffer.from(text(id, padding)) }),
    bodies: async () => (await consumer.received()).map(({ body }) => body),
  };
}

test('each target is in the folder of its name, by which the bundles leave it out', () => {
  const folders = readdirSync('lib/targets').filter((name) => existsSync(`lib/targets/${name}/open.ts`));
  expect(folders.sort()).toEqual(TARGET_KINDS.toSorted());
});

describe.each(['webhook', 'queue', 'sqs', 'lambda', 'file', 'stdout'])('a send to %s', (kind) => {
  test('groups that send at once arrive each in its order, unchanged', async () => {
    const { consumer, target, payload } = await start(kind);
    const groups = ['g0', 'g1', 'g2'].map((group) => [1, 2, 3, 4].map((n) => payload(`${group}-${n}`, group)));
    await Promise.all(
      groups.map(async (payloads) => {
        for (const each of payloads) await target.send(each);
      }),
    );
    const received = await consumer.received();
    expect(received).toHaveLength(12);
    for (const sent of groups) {
      const arrived = received.filter(({ body }) => body.includes(sent[0].group));
      expect(arrived.map(({ body }) => body)).toEqual(sent.map(({ body }) => body.toString()));
      for (const [at, { id = sent[at].id, group = sent[at].group }] of arrived.entries())
        expect(sent[at]).toMatchObject({ id, group });
    }
  });

  test('a payload as large as its limit arrives whole, though its buffer is then reused', async () => {
    const { target, payload, bodies } = await start(kind);
    const largest = payload('a', 'g0', 'x'.repeat(target.mostBytes - payload('a').body.length));
    const sent = largest.body.toString();
    await target.send(largest);
    largest.body.fill('?');
    expect((await bodies()).map((body) => body === sent)).toEqual([true]);
  });

  test('a failed send says so without secrets or rows, and can be tried again', async () => {
    const { consumer, target, payload, text, bodies } = await start(kind);
    await target.send(payload('a'));
    const mend = consumer.breakDown();
    const error = await target.send(payload('b')).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RowfanError);
    for (const hidden of ['🙂', ...Object.values(consumer.env ?? {})]) expect(error.message).not.toContain(hidden);
    mend();
    await target.send(payload('b'));
    expect(await bodies()).toEqual([text('a'), text('b')]);
  });

  test('after a restart a repeat is dropped or arrives as it was, and the next one follows', async () => {
    const { consumer, open, target, payload, text, bodies } = await start(kind);
    await target.send(payload('a'));
    await target.close();
    const again = await open();
    for (const id of ['a', 'b']) await again.send(payload(id));
    expect(await bodies()).toEqual((consumer.dropsRepeats ? ['a', 'b'] : ['a', 'a', 'b']).map((id) => text(id)));
  });

  test('it takes lines, or else a refusal of a size asks for a smaller message', async () => {
    const { consumer, target, payload } = await start(kind);
    expect(target.takes).toBe(consumer.refuseSize ? 'messages' : 'lines');
    if (!consumer.refuseSize) return;
    consumer.refuseSize();
    await expect(target.send(payload('a'))).rejects.toMatchObject({ kind: 'too-large' });
  });

  test('its spec has each secret and grant that it uses, and a missing secret fails at the start', async () => {
    const { consumer, options, open, target, payload } = await start(kind);
    await target.send(payload('a'));
    const granted = (needsOf(options).grants ?? []).flatMap(({ actions, arn }) =>
      actions.map((action) => `${action} ${kind === 'lambda' ? arn : arn.split(':').at(-1)}`),
    );
    for (const { permission, resource } of consumer.calls ?? []) expect(granted).toContain(`${permission} ${resource}`);

    const variables = secretsOf(options).map(([, { env }]) => env);
    expect(variables).toEqual(Object.keys(consumer.env ?? {}));
    for (const variable of variables) {
      const error = await open({ ...consumer.env, [variable]: undefined }).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toContain(`Subscription team: The environment variable ${variable} is not set`);
    }
  });
});
