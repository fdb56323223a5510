// Deliver on a store in memory, with a clock that only the test moves.
import type { Clock } from '../../lib/base/clock.ts';
import type { SubscriptionConfig } from '../../lib/config/types.ts';
import { createDeliver } from '../../lib/deliver/deliver.ts';
import { BatchWriter } from '../../lib/model/batch.ts';
import { type Change, copyChange, type Transaction } from '../../lib/model/change.ts';
import type { TableDefinition } from '../../lib/model/table.ts';
import { packFor } from '../../lib/store/packing.ts';
import type { Payload, Target } from '../../lib/targets/target.ts';
import type { Transform } from '../../lib/transform/transform.ts';
import { memoryStore } from '../support/memory-store.ts';
import { testRuntime } from '../support/runtime.ts';

export const HOUR = 3_600_000;
export const START = Date.parse('2026-03-01T10:00:05Z');
const OUTBOX = 'outbox/billing';

const ORDERS: TableDefinition = {
  database: 'shop',
  name: 'orders',
  key: ['id'],
  columns: [
    { name: 'id', type: 'int', nullable: false },
    { name: 'note', type: 'longtext', nullable: true },
  ],
};

export const subscriptionWith = (more: Partial<SubscriptionConfig> = {}): SubscriptionConfig => ({
  name: 'billing',
  streams: ['shop'],
  sensitive: {},
  exclude: [],
  ops: ['insert', 'update', 'delete', 'truncate'],
  mirror: false,
  rename: [],
  jsonColumns: 'embed',
  statements: false,
  format: 'rowfan',
  timeZone: 'UTC',
  concurrency: 1,
  partitionBy: 'row',
  batch: { maxEvents: 100 },
  retry: { for: 24 * HOUR, afterwards: 'dead-letter' },
  deliver: { kind: 'queue', readers: [], visibilityTimeout: 300_000 },
  ...more,
});

export const transaction = (number: number, more: Partial<Transaction> = {}): Transaction => ({
  source: 'shard-1',
  id: `${more.source ?? 'shard-1'}:${number}`,
  sequence: number.toString(16).padStart(20, '0'),
  time: '2026-03-01T10:00:00.123456Z',
  tx: `3e11fa47-71ca-11e1-9e33-c80aa9429562:${number}`,
  position: `binlog.000001:${number}`,
  ...more,
});

export function change(body: string, head: Partial<Change> = {}): Change {
  const bytes = Buffer.from(body);
  const usual = { op: 'insert', table: ORDERS, ordinal: 1, serial: 0, half: '', statement: undefined } as const;
  return { ...usual, transaction: transaction(1), bytes, start: 0, end: bytes.length, ...head };
}

/** Inserts of the rows `first` to `last`. Each ten share a transaction, so a row is the same change every time. */
export function rows(
  first: number,
  last: number,
  { note = '', ...more }: Partial<Transaction> & { note?: string } = {},
) {
  const changes: Change[] = [];
  let shared: Transaction | undefined;
  for (let id = first; id <= last; id++) {
    if (!shared || id % 10 === 0) shared = transaction(Math.floor(id / 10), more);
    const body = `,"key":{"id":${id}},"before":null,"after":${JSON.stringify({ id, note })}`;
    changes.push(change(body, { transaction: shared, ordinal: 1 + (id % 10), serial: id % 10 }));
  }
  return changes;
}

export const range = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, at) => first + at);

export const eventsOf = ({ body }: Payload) => JSON.parse(body.toString()).events;
export const keysOf = (payload: Payload): number[] => eventsOf(payload).map((event) => event.key.id);

export function harness(
  settings: Partial<SubscriptionConfig> = {},
  targetSettings: Partial<Target> = {},
  transform?: Transform,
) {
  let elapsed = 0;
  let batches = 0;
  const clock: Clock = {
    now: () => START + elapsed,
    monotonic: () => elapsed,
    sleep: async (ms) => void (elapsed += ms),
  };
  const store = memoryStore(clock);
  const runtime = testRuntime({ clock });
  const subscription = subscriptionWith(settings);
  const attempts: Payload[] = [];
  const accepted: Payload[] = [];
  const target: Target = {
    takes: 'messages',
    mostBytes: 1_048_576,
    timeout: 15_000,
    async send(given) {
      const payload = { ...given, body: Buffer.from(given.body) };
      attempts.push(payload);
      await self.onSend(payload);
      accepted.push(payload);
    },
    async close() {},
    ...targetSettings,
  };

  const self = {
    clock,
    store,
    runtime,
    subscription,
    attempts,
    accepted,
    /** Throws to refuse a payload. */
    onSend: (_payload: Payload): unknown => undefined,
    handler: createDeliver(subscription, target, store, runtime, transform),
    restart: () => void (self.handler = createDeliver(subscription, target, store, runtime, transform)),
    keys: () => accepted.flatMap(keysOf),
    metric: (name: string) => runtime.metrics.samples().find((sample) => sample.name === name)?.value,
    backlog: async () => (await store.queues.backlog(OUTBOX)).messages,

    async put(changes: Change[], { group = 'g0', stream = 'shop' } = {}) {
      const writer = new BatchWriter(stream);
      for (const each of changes) copyChange(each, writer);
      await store.queues.send(OUTBOX, [await packFor(store, OUTBOX, writer.take(), group, String(++batches))]);
    },
    receive: (most = 10, wait = 0) => store.queues.receive(OUTBOX, { most, visibility: HOUR, wait }),
    /** One call as a host makes it, waiting up to `wait` for messages. Gives how many it was handed. */
    async call({ most = 10, wait = 0, time = 600_000 } = {}) {
      const messages = await self.receive(most, wait);
      const unfinished = await self.handler(messages, elapsed + time);
      const finished = messages.filter(({ id }) => !unfinished.includes(id));
      await store.queues.delete(
        OUTBOX,
        finished.map(({ receipt }) => receipt),
      );
      return messages.length;
    },
    /** Calls until the outbox is empty or `time` has passed. */
    async run(time = 2 * HOUR) {
      const end = elapsed + time;
      while (elapsed < end && (await self.backlog()) > 0) await self.call({ wait: end - elapsed });
    },
  };
  return self;
}

export function refuse(error: Error = new Error('The consumer is down.')): never {
  throw error;
}
