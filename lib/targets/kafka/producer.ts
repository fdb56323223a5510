// One idempotent producer, and what its errors mean.
import { findErrorBy, Producer, type ProducerOptions } from '@platformatic/kafka';
import { messageOf, RowfanError } from '../../base/errors.ts';
import type { Secrets } from '../../base/secrets.ts';
import { regionOf } from '../aws.ts';
import { Refusal } from '../target.ts';
import type { KafkaOptions } from './spec.ts';

// This is all that the client's producer lacks on Node 20.
(Promise as { withResolvers?: unknown }).withResolvers ??= () => {
  const settlers = {};
  return Object.assign(settlers, {
    promise: new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject })),
  });
};

type Settings = ProducerOptions<Buffer, Buffer, string, string>;
export type KafkaProducer = Producer<Buffer, Buffer, string, string>;

async function loginOf({ sasl, username, password, iam }: KafkaOptions, secrets: Secrets): Promise<Settings['sasl']> {
  if (iam) {
    const { generateAuthToken } = await import('aws-msk-iam-sasl-signer-js');
    // A token lasts 15 minutes.
    return { mechanism: 'OAUTHBEARER', token: async () => (await generateAuthToken({ region: regionOf(iam) })).token };
  }
  if (!sasl) return undefined;
  const mechanism = sasl.toUpperCase() as Uppercase<typeof sasl>;
  return { mechanism, username, password: await secrets.read(password!, true) };
}

export async function createProducer(
  options: KafkaOptions,
  clientId: string,
  secrets: Secrets,
): Promise<KafkaProducer> {
  const { brokers, tls, ca } = options;
  const toBytes = (text?: string) => Buffer.from(text ?? '');
  return new Producer({
    clientId,
    bootstrapBrokers: brokers,
    tls: tls ? { ca: ca && (await secrets.read(ca)) } : undefined,
    tlsServerName: tls && !brokers.some((broker) => /^[\d.]+:|^\[/.test(broker)),
    sasl: await loginOf(options, secrets),
    // Within these retries the broker drops a repeat. It also makes all replicas acknowledge.
    idempotent: true,
    retries: 20,
    retryDelay: 500,
    timeout: 10_000,
    requestTimeout: 15_000,
    autocreateTopics: true,
    serializers: { headerKey: toBytes, headerValue: toBytes },
  });
}

const FIXES: [RegExp, string][] = [
  [/UNKNOWN_TOPIC|Unknown topic/i, 'Create the topic, or let the brokers create topics.'],
  [/AUTHORIZATION/, 'Allow this login to describe and write the topic.'],
  [/SASL|authenticat/i, 'Check "sasl", "username" and "password", or "iam".'],
  [/certificate/i, 'Give the CA of the brokers in "ca".'],
  [
    /INVALID_RECORD/,
    'A compacted topic takes no row without a key. Give the table a primary key, or the topic another cleanup.policy.',
  ],
];

/** The client nests its errors, and the innermost says the most. */
function innermost(error: unknown): unknown {
  const inner = error instanceof AggregateError ? (error.errors.at(-1) as unknown) : (error as Error).cause;
  return inner ? innermost(inner) : error;
}

export function failureOf(error: unknown, { brokers }: KafkaOptions, topics: string[]): Error {
  if (error instanceof RowfanError) return error;
  const cause = innermost(error);
  const { apiId = '' } = cause as { apiId?: string };
  const reason = `${apiId && `${apiId}: `}${messageOf(cause).trim().replace(/\.$/, '')}`;
  const about = topics.length > 0 ? ` for ${topics.slice(0, 3).join(', ')}${topics.length > 3 ? ' and more' : ''}` : '';
  const what = `Kafka at ${brokers[0]} failed${about} (${reason}).`;
  if (['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'].some((id) => findErrorBy(error as Error, 'apiId', id)))
    return new Refusal('too-large', what);
  const [, fix = 'Check that the brokers are up and in reach, and whether they need "tls".'] =
    FIXES.find(([pattern]) => pattern.test(reason)) ?? [];
  return new RowfanError(`${what} ${fix}`);
}
