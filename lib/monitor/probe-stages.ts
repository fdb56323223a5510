// What each stage of a deployment does with a probe.
import { RowfanError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { streamPartition } from '../model/stream-state.ts';
import { needsHashKey, readHashKey } from '../route/hash-keys.ts';
import type { Blobs, Message, QueueName, Store } from '../store/store.ts';
import { secretsOf } from '../targets/registry.ts';
import type { Target } from '../targets/target.ts';
import type { Transform } from '../transform/transform.ts';
import { ASKED_PREFIX, answer, attempt, passOn, readProbe } from './probe.ts';

const LOOK_EVERY = 5000;
/** Longer than a stage takes over a probe, which it then deletes. */
const PUT_OFF = 180_000;

interface Stage {
  config: Config;
  store: Store;
  runtime: Runtime;
}

interface Opening {
  target(): Promise<Target>;
  transform(): Promise<Transform | undefined>;
}

/** The reader's part. It runs beside the reader for as long as the process does. */
export async function launchProbes({ config, store, runtime }: Stage): Promise<never> {
  const stream = config.streams[0]!.name;
  for (; ; await runtime.clock.sleep(LOOK_EVERY)) {
    try {
      for (const request of await store.meta.list(streamPartition(stream), ASKED_PREFIX)) {
        await store.meta.delete(request);
        const probe = readProbe(request.value);
        await answer(store, runtime, probe, { stage: 'reader' }, await passOn(store, `ingest/${stream}`, probe));
      }
    } catch {
      // The reader reports an outage of the table, and the smoke test reports the silence.
    }
  }
}

export async function routeProbe({ config, store, runtime }: Stage, message: Message): Promise<void> {
  const { blob, ...probe } = probeIn(message);
  const received = await receive(store, `ingest/${probe.stream}`, message, blob);
  const toOutbox = async (each: SubscriptionConfig) => {
    const attempts = [...received, ...(await passOn(store, `outbox/${each.name}`, probe))];
    if (needsHashKey(each)) attempts.push(await attempt('read the hash key', () => readHashKey(each, runtime.secrets)));
    await answer(store, runtime, probe, { stage: 'route', subscription: each.name }, attempts);
  };
  await Promise.all(config.subscriptions.map(toOutbox));
}

/** The answer is a conditional write beside the cursors, and so needs the right that they do. */
export async function deliverProbe({ config, store, runtime }: Stage, message: Message, open: Opening) {
  const { name, deliver, transform } = config.subscriptions[0]!;
  const { blob, ...probe } = probeIn(message);
  const file = `probe-${probe.stream}-${probe.id}`;
  // Side by side, so that a closed network path does not outlast the function's time.
  const attempts = await Promise.all([
    receive(store, `outbox/${name}`, message, blob),
    attempt('keep a large event', () => roundTrip(store.blobs, `events/${name}/${file}`)),
    attempt('hold changes back', async () => {
      const key = `held/${name}/${file}`;
      await roundTrip(store.blobs, key);
      await store.blobs.delete(key);
      await store.blobs.list(key);
    }),
    attempt('open the target', async () => {
      for (const [, secret] of secretsOf(deliver)) await runtime.secrets.read(secret, true);
      const target = await open.target();
      await Promise.resolve(target.reach?.()).finally(() => target.close());
    }),
    transform ? attempt('load the transform', async () => (await open.transform())?.close()) : [],
  ]);
  await answer(store, runtime, probe, { stage: 'deliver', subscription: name }, attempts.flat());
}

const probeIn = ({ body }: Message) => readProbe(JSON.parse(body.toString()));

/** What route and deliver both do with what they are sent. */
function receive({ queues, blobs }: Store, queue: QueueName, { receipt }: Message, blob: string | undefined) {
  const readAndEmpty = (key: string) => requireBlob(blobs, key).then(() => blobs.put(key, Buffer.alloc(0)));
  return Promise.all([
    attempt('put off a message', () => queues.setVisibility(queue, receipt, PUT_OFF)),
    ...(blob ? [attempt('read a large batch', () => readAndEmpty(blob))] : []),
  ]);
}

async function requireBlob(blobs: Blobs, key: string): Promise<void> {
  if (await blobs.get(key)) return;
  throw new RowfanError(
    `The blob ${key} was written, and is missing. Look for a rule or a job that empties the bucket.`,
  );
}

async function roundTrip(blobs: Blobs, key: string): Promise<void> {
  await blobs.put(key, Buffer.from(key));
  await requireBlob(blobs, key);
}
