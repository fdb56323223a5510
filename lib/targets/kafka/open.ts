import { murmur2 } from '@platformatic/kafka';
import pLimit from 'p-limit';
import { withScope } from '../../base/abort.ts';
import type { Open } from '../spec.ts';
import { Refusal } from '../target.ts';
import { createProducer, failureOf, type KafkaProducer } from './producer.ts';
import { type KafkaRecord, recordWriter } from './records.ts';
import { type KafkaOptions, MOST_BYTES, TIMEOUT } from './spec.ts';

const MOST_PRODUCERS = 8;
const RECORD_OVERHEAD = 32;

/** As Kafka's Java client chooses. */
const partitionOf = (bytes: Buffer, count: number) => (murmur2(bytes) & 0x7fffffff) % count;

const sizeOf = ({ key, value, headers }: KafkaRecord) =>
  (key?.length ?? 0) + (value?.length ?? 0) + Buffer.byteLength(Object.entries(headers).join()) + RECORD_OVERHEAD;

/** The client never splits what it is given, and keys and tombstones come on top of what deliver has counted. */
function inRequests(records: KafkaRecord[]): KafkaRecord[][] {
  const requests: KafkaRecord[][] = [];
  let bytes = Infinity;
  for (const record of records) {
    if ((bytes += sizeOf(record)) > MOST_BYTES) {
      requests.push([]);
      bytes = sizeOf(record);
    }
    requests.at(-1)!.push(record);
  }
  return requests;
}

async function produce(producer: KafkaProducer, topics: string[], records: KafkaRecord[]): Promise<void> {
  const metadata = await producer.metadata({ topics, autocreateTopics: true });
  for (const request of inRequests(records)) {
    const messages = request.flatMap(({ partitionBy, ...record }) => {
      const count = metadata.topics.get(record.topic)!.partitionsCount;
      const partitions = partitionBy ? [partitionOf(partitionBy, count)] : Array.from({ length: count }, (_, i) => i);
      return partitions.map((partition) => ({ ...record, partition }));
    });
    await producer.send({ messages });
  }
}

export const open: Open<KafkaOptions> = async (options, context) => {
  const { clock, secrets } = context.runtime;
  const recordsOf = recordWriter(options, context);
  const create = () => createProducer(options, `rowfan-${context.subscription}`, secrets);
  const idle = [await create()];
  const limit = pLimit(MOST_PRODUCERS);
  const { signal: never } = new AbortController();

  /** A producer serves one call at a time. After a failure it is closed, so that nothing of that call is sent later. */
  async function using(topics: string[], task: (producer: KafkaProducer) => Promise<unknown>): Promise<void> {
    const producer = idle.pop() ?? (await create());
    try {
      const isDone = await withScope(never, ({ signal }) =>
        Promise.race([task(producer).then(() => true), clock.sleep(TIMEOUT, signal)]),
      );
      if (!isDone)
        throw new Refusal('timeout', `Kafka at ${options.brokers[0]} gave no answer within ${TIMEOUT / 1000} s.`);
      idle.push(producer);
    } catch (error) {
      await producer.close().catch(() => {});
      throw failureOf(error, options, topics);
    }
  }

  return {
    async sendEntries(entries) {
      const records = entries.flatMap(recordsOf);
      const topics = [...new Set(records.map(({ topic }) => topic))];
      await limit(using, topics, (producer) => produce(producer, topics, records));
      return { accepted: entries.length };
    },
    reach: () => using([], (producer) => producer.metadata({ topics: [], retries: 0 })),
    async close() {
      await Promise.all(idle.splice(0).map((producer) => producer.close()));
    },
  };
};
