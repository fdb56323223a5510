import type { SecretRef } from '../../base/secrets.ts';
import type { Grant, TargetSpec } from '../spec.ts';

export interface KafkaOptions {
  brokers: string[];
  topic: string;
  noticeTopic?: string;
  keys: 'auto' | 'plain' | 'sharded';
  tls: boolean;
  ca?: SecretRef;
  sasl?: 'plain' | 'scram-sha-256' | 'scram-sha-512';
  username?: string;
  password?: SecretRef;
  iam?: string;
  vpc: boolean;
}

export const PLACEHOLDER = /\{(\w+)\}/g;
/** By default a broker takes 1,048,588 bytes for one partition at once. */
export const MOST_BYTES = 1_000_000;
export const TIMEOUT = 30_000;

const template = (names: string[]) =>
  [
    new RegExp(`^(?=.{1,200}$)([\\w.-]|\\{(${names.join('|')})\\})+$`),
    `Use letters, digits and . - _, with any of ${names.map((name) => `{${name}}`).join(' ')}. Put it in quotes.`,
  ] as const;

export const noticeTopicOf = ({ topic, noticeTopic }: KafkaOptions): string =>
  noticeTopic ?? `${topic.replace(/[._-]*\{(?!stream).*/, '') || 'rowfan'}.notices`;

function mskGrants(options: KafkaOptions): Grant[] {
  const { iam, topic } = options;
  if (!iam) return [];
  return [
    { actions: ['kafka-cluster:Connect', 'kafka-cluster:WriteDataIdempotently'], arn: iam },
    ...[topic, noticeTopicOf(options)].map((name) => ({
      actions: ['kafka-cluster:DescribeTopic', 'kafka-cluster:CreateTopic', 'kafka-cluster:WriteData'],
      arn: `${iam.replace(':cluster/', ':topic/')}/${name.replace(PLACEHOLDER, '*')}`,
    })),
  ];
}

export const kafka: TargetSpec<KafkaOptions> = {
  description: 'Topics of a Kafka cluster.',
  options: ({ arn, flag, listOf, matching, secret, section, text, word }) =>
    section({
      brokers: listOf(
        matching(/^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i, 'Give a host and a port, such as b-1.example.com:9092.'),
        1,
      ).describe('Where to find the cluster.'),
      topic: matching(...template(['stream', 'source', 'database', 'table']))
        .default('{stream}.{database}.{table}')
        .describe("Each table's topic."),
      noticeTopic: matching(...template(['stream']))
        .optional()
        .describe("The topic of the events that have no place in a table's."),
      keys: word('auto', 'plain', 'sharded')
        .default('auto')
        .describe('Whether a key also names its source and real table.'),
      tls: flag.optional().describe('Connect with TLS. It is on where there is a login or a CA.'),
      ca: secret.optional().describe("Where the PEM of the brokers' CA is kept."),
      sasl: word('plain', 'scram-sha-256', 'scram-sha-512').optional().describe('How to log in.'),
      username: text.optional().describe('For sasl.'),
      password: secret.optional().describe('Where the password for sasl is kept.'),
      iam: arn('kafka', 'cluster/[\\w-]{1,64}/[\\w-]+', 'cluster/NAME/UUID')
        .optional()
        .describe('The ARN of an MSK cluster, to log in with IAM.'),
      vpc: flag.default(true).describe('The brokers are reached from inside the VPC.'),
    })
      .refine(
        ({ sasl, username, password }) => !sasl === !username && !sasl === !password,
        'Give all of "sasl", "username" and "password", or none.',
      )
      .refine(({ sasl, iam }) => !sasl || !iam, 'A login is by "sasl" or by "iam". Remove one.')
      .refine(({ tls, ca, iam }) => tls !== false || !(ca ?? iam), '"ca" and "iam" need TLS. Remove "tls: false".')
      .transform(({ tls, ...rest }) => ({ ...rest, tls: tls ?? !!(rest.sasl ?? rest.iam ?? rest.ca) })),
  holds: {
    topic: 'plain',
    noticeTopic: 'plain',
    keys: 'plain',
    ca: 'secret',
    sasl: 'plain',
    username: 'plain',
    password: 'secret',
    iam: 'plain',
  },
  localOnly: false,
  limits: () => ({
    takes: 'messages',
    mostBytes: MOST_BYTES,
    defaultEvents: 1,
    timeout: TIMEOUT,
    // A partition takes its records of a call all together, or not at all.
    entries: { most: 2000, areLines: true, oneFor: undefined },
    traits: { marksCopies: false, splitsKeyChanges: true },
  }),
  needs: (options) => ({
    grants: mskGrants(options),
    vpc: options.vpc,
    // A record may wait in its topic for longer than a signed URL lasts.
    blobReaders: [],
    undeployable:
      options.tls || options.vpc ? [] : ['tls is off, and the brokers are outside the VPC. Set "tls: true".'],
  }),
  packages: ({ iam }) => ['@platformatic/kafka', ...(iam ? ['aws-msk-iam-sasl-signer-js'] : [])],
  load: () => import('./open.ts'),
};
