// Why a config that runs locally cannot run on AWS. `check` and the construct both ask.
import rds from 'aws-ssl-profiles';
import { rowfan } from '../base/advice.ts';
import { UsageError } from '../base/errors.ts';
import type { SecretRef } from '../base/secrets.ts';
import { plural } from '../base/text.ts';
import { isOwnQueue, OWN_QUEUE } from '../config/boundaries.ts';
import { deliverSecrets } from '../config/secrets.ts';
import type { AwsConfig, Config, SourceConfig, SubscriptionConfig } from '../config/types.ts';
import { coversRegion, rdsRegionOf, rdsRemedy } from '../source/protocol/rds-authorities.ts';
import { DEPLOYABLE_KINDS, needsOf, TARGETS, textsOf } from '../targets/registry.ts';
import { IN_ASSET } from '../targets/spec.ts';

const CREDENTIAL_VARIABLE = /(^|_)(token|secret|password|passwd|api_?key|private_key)$/i;

function* secretProblems(path: string, secret: SecretRef | undefined) {
  if (secret && secret.secretsManager === undefined) {
    yield `${path} is only in the environment variable ${secret.env}. Store it in Secrets Manager, and add "secretsManager: NAME" beside "env".`;
  }
}

function* sourceProblems(path: string, source: SourceConfig) {
  if ('binlogs' in source) {
    yield `${path} reads a folder, which the reader's container does not have. Give it a "url", or read the folder with ${String(rowfan.run())}.`;
    return;
  }
  for (const key of ['url', 'standby'] as const) {
    if (source[key]?.password !== undefined) {
      yield `${path}.${key} holds a password, ${IN_ASSET}. Take it out, and set "password: { secretsManager: NAME }".`;
    }
    const region = rdsRegionOf(source[key]?.host ?? '');
    const { mode = 'verify', ca } = source.tls ?? {};
    if (region && mode === 'verify' && !ca && !coversRegion(rds.ca, region)) {
      yield `${path}.${key} is in a region whose CA is not built in. ${rdsRemedy(region)}`;
    }
  }
  yield* secretProblems(`${path}.password`, source.password);
}

function* subscriptionProblems(subscription: SubscriptionConfig, deployment: string) {
  const { name, file, deliver, columns, transform } = subscription;
  const path = `subscriptions.${name}`;
  const target = `${path}.deliver.${deliver.kind}`;
  // The loader knows only `aws.stackName`, and an app may name the deployment otherwise.
  if (file && textsOf(deliver, 'queue').some(([, arn]) => isOwnQueue(arn, deployment))) yield `${target}: ${OWN_QUEUE}`;
  if (TARGETS[deliver.kind].localOnly) {
    const others = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(DEPLOYABLE_KINDS);
    yield `${path}.deliver is a ${deliver.kind} target, which works only with ${String(rowfan.run())}. Use ${others}.`;
  }
  for (const problem of needsOf(deliver).undeployable ?? []) yield `${target}.${problem}`;
  for (const [key, secret] of deliverSecrets(subscription)) yield* secretProblems(`${path}.${key}`, secret);
  for (const [variable, value] of transform?.env ?? []) {
    if (typeof value === 'string' && CREDENTIAL_VARIABLE.test(variable)) {
      yield `${path}.transform.env.${variable} is a credential in plain text, ${IN_ASSET}. Set it to "{ secretsManager: NAME }".`;
    }
  }
  yield* secretProblems(`${path}.columns.hashKey`, columns?.hashKey);
}

export function* networkProblems(aws: AwsConfig | undefined) {
  const missing = [
    !aws?.vpcId && 'vpcId',
    !aws?.availabilityZones.length && 'availabilityZones',
    !aws?.subnetIds.length && 'subnetIds',
  ].filter(Boolean);
  if (missing.length > 0) {
    yield `aws lacks ${missing.join(', ')}, and the reader must run in a VPC that reaches the database. Add "aws: { vpcId: vpc-0abc, availabilityZones: [us-east-1a], subnetIds: [subnet-0abc] }" with your own values.`;
  }
}

function* keptQueueProblems({ streams, subscriptions, aws }: Config) {
  const queues = [
    ...streams.map(({ name, renamedFrom }) => `ingest/${renamedFrom ?? name}`),
    ...subscriptions.flatMap(({ name, renamedFrom }) =>
      ['outbox', 'target'].map((kind) => `${kind}/${renamedFrom ?? name}`),
    ),
  ];
  for (const queue of aws?.keptQueues ?? []) {
    if (queues.includes(queue)) continue;
    yield `aws.keptQueues has ${queue}, and nothing in the config uses that queue. Take it out, or give the name that its stream or subscription had first.`;
  }
}

/** All but the network, which an app may give in the construct's props. */
export const deployProblems = (config: Config, deployment: string): string[] => [
  ...config.streams.flatMap(({ name, sources }) =>
    sources.flatMap((source) => [...sourceProblems(`streams.${name}.sources.${source.name}`, source)]),
  ),
  ...config.subscriptions.flatMap((subscription) => [...subscriptionProblems(subscription, deployment)]),
  ...keptQueueProblems(config),
];

/** Refuses a config that runs locally and cannot run on AWS, with every reason at once. */
export function requireDeployable(file: string, config: Config, deployment: string, hasVpc: boolean): void {
  const problems = [...deployProblems(config, deployment), ...(hasVpc ? [] : networkProblems(config.aws))];
  if (problems.length === 0) return;
  const list = problems.map((problem) => `\n  ${problem}`).join('');
  throw new UsageError(`${file} cannot be deployed. It has ${plural(problems.length, 'problem')}:${list}`);
}
