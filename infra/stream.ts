import { Aws, Duration } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import type { StreamConfig, SubscriptionConfig } from '../lib/config/types.ts';
import { DEPLOYMENT_TAG, queueNameOf } from '../lib/store/aws/deployment.ts';
import { allow, listBlobs, readSecrets, useBlobs } from './access.ts';
import { streamAlarms } from './alarms.ts';
import { bundleOf } from './bundles.ts';
import { grantBesideOld } from './policies.ts';
import { fifoQueue } from './queue.ts';
import { ReaderService, type ReaderSettings } from './reader-service.ts';
import type { Shared } from './shared.ts';
import { StageFunction, visibilityFor } from './stage-function.ts';

const ROUTE_TIMEOUT = Duration.seconds(60);

/**
 * By pattern, since a role's policies have no room for 200 queues. A long name may cut the deployment's name short, and
 * another deployment's may start alike, so the tag decides.
 */
function sendToOutboxes(shared: Shared, subscriptions: SubscriptionConfig[]) {
  const patterns = new Set(
    subscriptions.map(({ name }) => queueNameOf(shared.name, `outbox/${name}`).replace(/(?<=-outbox-).*/, '*')),
  );
  const arns = [...patterns].map((name) => `arn:${Aws.PARTITION}:sqs:${Aws.REGION}:${Aws.ACCOUNT_ID}:${name}`);
  const isOwn = { StringEquals: { [`aws:ResourceTag/${DEPLOYMENT_TAG}`]: shared.name } };
  return arns.length > 0 ? [allow(['sqs:SendMessage'], arns, isOwn)] : [];
}

interface StreamProps {
  shared: Shared;
  stream: StreamConfig;
  /** Those that take this stream, each with its stack. */
  subscriptions: Map<SubscriptionConfig, Construct>;
  reader: ReaderSettings;
}

/** A stream's reader, ingest queue and route function. */
export class Stream extends Construct {
  constructor(scope: Construct, { shared, stream, reader, ...props }: StreamProps) {
    super(scope, `Stream-${stream.name}`);
    const subscriptions = [...props.subscriptions.keys()];
    const config = { streams: [stream], subscriptions };
    const name = `ingest/${stream.name}` as const;
    const ingest = fifoQueue(this, 'Ingest', shared, { name, visibility: visibilityFor(ROUTE_TIMEOUT) });

    const route = new StageFunction(this, 'Route', {
      shared,
      stage: 'route',
      code: bundleOf('route'),
      description: `rowfan: routes the stream ${stream.name}`,
      config,
      queue: ingest,
      timeout: ROUTE_TIMEOUT,
      statements: [
        useBlobs(shared, ['Put'], ['queued/outbox/']),
        useBlobs(shared, ['Get', 'Put'], [`queued/${name}/`]),
        listBlobs(shared, [`queued/${name}/`]),
        // It notes each subscription's groups. A list of their partitions would not fit the policy.
        allow(['dynamodb:GetItem', 'dynamodb:PutItem', 'dynamodb:Query'], [shared.table.tableArn], {
          'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['subscription/*'] },
        }),
        ...sendToOutboxes(shared, subscriptions),
      ],
    });
    grantBesideOld(route.role, readSecrets(subscriptions.map(({ columns }) => columns?.hashKey)));
    const { service } = new ReaderService(this, shared, config, ingest, reader);

    // A deploy goes upstream: each stage is ready for what the one before it will send.
    // Route's role waits too, so that the old function keeps its rights until the new one is about to replace it.
    for (const part of [route.role.node.defaultChild!, route.function]) {
      part.node.addDependency(...props.subscriptions.values());
    }
    service.node.addDependency(route);
    // The silent-reader alarm would otherwise fire while the first deploy is still under way.
    streamAlarms(this, shared, stream, ingest, route.function).node.addDependency(service);
  }
}
