// The far end of each target, for the contract suites. A new target adds one here.
import { mkdirSync, readFileSync, renameSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { SQSClient } from '@aws-sdk/client-sqs';
import { onTestFinished, vi } from 'vitest';
import { awsStore } from '../../lib/store/aws/store.ts';
import type { Store } from '../../lib/store/store.ts';
import type { TargetKind } from '../../lib/targets/registry.ts';
import { type Call, type Fault, startAwsStandIns } from '../support/aws-stand-ins.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startWebhook, WEBHOOK_SECRET } from '../support/webhook.ts';

export interface Consumer {
  /** As they are written under `deliver: { KIND: … }`, for a subscription called `team`. */
  options: object;
  env?: Record<string, string>;
  /** What the target uses of a store. */
  store?: Partial<Store>;
  /** All that has been accepted, in order: each line, or each message with what else the target carries. */
  received(): Promise<{ body: string; id?: string; group?: string }[]>;
  /** Whether a payload that is sent again, after a restart, arrives only once. */
  dropsRepeats: boolean;
  /** Makes sends fail, and returns what mends that. */
  breakDown(): () => void;
  /** Makes it refuse every message for its size. A target of lines has none. */
  refuseSize?(): void;
  /** `choose` is asked before each call. A target on this machine has none. */
  inject?(choose: () => Fault | undefined): void;
  /** Makes it refuse for good whatever has this text. */
  reject?(text: string): void;
  /** The calls to AWS that the target's own grants must allow. */
  calls?: Call[];
}

const linesOf = (text: string) => (text.match(/.*\n/g) ?? []).map((body) => ({ body }));

export const ARNS = {
  lambda: 'arn:aws:lambda:us-east-1:123456789012:function:team',
  sns: 'arn:aws:sns:us-east-1:123456789012:team',
  fifo: 'arn:aws:sns:us-east-1:123456789012:team.fifo',
  kinesis: 'arn:aws:kinesis:us-east-1:123456789012:stream/team',
  eventbridge: 'arn:aws:events:us-east-1:123456789012:event-bus/team',
};

/** They have all of `ARNS`, and the bucket `lake`. */
export async function standIns() {
  const aws = await startAwsStandIns({ buckets: ['lake'] });
  onTestFinished(() => aws.close());
  for (const [name, value] of Object.entries(aws.env)) vi.stubEnv(name, value);
  for (const arn of Object.values(ARNS)) aws.targets.resources.set(arn, { Timeout: 3 });
  return aws;
}

export async function serviceOnAws(options: object): Promise<Consumer> {
  const aws = await standIns();
  const objects = () => [...aws.objects.get('lake')!.values()].flatMap(({ bytes }) => linesOf(bytes.toString()));
  return {
    options,
    received: async () => [...aws.targets.accepted.map(({ body }) => ({ body })), ...objects()],
    dropsRepeats: false,
    breakDown() {
      aws.inject(() => 'denied');
      return () => aws.inject();
    },
    refuseSize: () => void (aws.targets.reject = () => 'too-large'),
    inject: aws.inject,
    reject:
      'bucket' in options
        ? undefined
        : (text) => (aws.targets.reject = (body) => (body.includes(text) ? 'InvalidArgument' : undefined)),
    calls: aws.calls,
  };
}

/** The queue that the store calls `target/team`, behind the AWS stand-ins. */
async function queueOnAws() {
  const aws = await standIns();
  const arn = `arn:aws:sqs:us-east-1:123456789012:${aws.addQueue('target/team')}`;
  const store = awsStore(aws.deployment);
  const consumer = {
    async received() {
      const all = [];
      for (;;) {
        const messages = await store.queues.receive('target/team', { most: 10, visibility: 60_000, wait: 0 });
        if (messages.length === 0) return all;
        all.push(...messages.map(({ body, group }) => ({ body: body.toString(), group })));
        await store.queues.delete(
          'target/team',
          messages.map(({ receipt }) => receipt),
        );
      }
    },
    dropsRepeats: true,
    inject: aws.inject,
    breakDown() {
      aws.inject(() => 'denied');
      return () => aws.inject();
    },
    refuseSize() {
      const refusal = new Error('One or more parameters are invalid. Reason: Message must be shorter than 1024 bytes.');
      vi.spyOn(SQSClient.prototype, 'send').mockRejectedValue(refusal);
    },
  };
  return { consumer, arn, store, calls: aws.calls };
}

/** Kafka's needs Java, and is in kafka.slow.test.ts. Copies keep rows and not messages: see test/copy. */
export const CONSUMERS: Record<Exclude<TargetKind, 'kafka' | 'mysql' | 'postgres'>, () => Promise<Consumer>> = {
  lambda: () => serviceOnAws({ arn: ARNS.lambda }),
  sns: () => serviceOnAws({ arn: ARNS.fifo }),
  kinesis: () => serviceOnAws({ arn: ARNS.kinesis }),
  eventbridge: () => serviceOnAws({ arn: ARNS.eventbridge }),
  s3: () => serviceOnAws({ bucket: 'lake', every: '0s' }),

  async webhook() {
    const webhook = await startWebhook();
    onTestFinished(() => webhook.close());
    return {
      options: { url: webhook.url, secret: { env: 'SECRET' }, headers: { 'X-Key': { env: 'KEY' } } },
      env: { SECRET: WEBHOOK_SECRET, KEY: 'hunter2' },
      received: async () => webhook.requests.filter(({ status }) => status === 204),
      dropsRepeats: false,
      breakDown() {
        webhook.answer(500);
        return () => webhook.answer(204);
      },
      refuseSize: () => webhook.answer(413),
      inject: (choose) =>
        webhook.answer((request) => {
          const fault = choose();
          if (fault !== 'lost-ack') return fault === 'throttle' ? 429 : fault ? 503 : 204;
          request.status = 204;
          return 'reset';
        }),
      reject: (text) => webhook.answer(({ body }) => (body.includes(text) ? 400 : 204)),
    };
  },

  async queue() {
    const { consumer, store } = await queueOnAws();
    return { ...consumer, options: {}, store };
  },

  async sqs() {
    const { consumer, arn, calls } = await queueOnAws();
    return { ...consumer, options: { arn }, calls };
  },

  async file() {
    const path = join(scratchFolder(), 'events.jsonl');
    return {
      options: { path },
      store: { folder: scratchFolder() },
      received: async () => linesOf(readFileSync(path, 'utf8')),
      dropsRepeats: true,
      breakDown() {
        renameSync(path, `${path}.aside`);
        mkdirSync(path);
        return () => {
          rmdirSync(path);
          renameSync(`${path}.aside`, path);
        };
      },
    };
  },

  async stdout() {
    let written = '';
    let failure: Error | undefined;
    vi.spyOn(process.stdout, 'write').mockImplementation((bytes, done) => {
      setImmediate(() => {
        if (!failure) written += bytes.toString();
        done(failure);
      });
      return true;
    });
    return {
      options: {},
      received: async () => linesOf(written),
      dropsRepeats: false,
      breakDown() {
        failure = new Error('write EIO');
        return () => (failure = undefined);
      },
    };
  },
};
