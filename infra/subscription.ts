import { createHash } from 'node:crypto';
import { Aws, CfnOutput, Duration, NestedStack } from 'aws-cdk-lib';
import { ArnPrincipal, PolicyDocument, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { CfnAccessPoint } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { deliverSecrets } from '../lib/config/secrets.ts';
import type { SubscriptionConfig } from '../lib/config/types.ts';
import { shownName } from '../lib/operate/stored-names.ts';
import { limitsOf, needsOf } from '../lib/targets/registry.ts';
import type { OwnQueue } from '../lib/targets/spec.ts';
import type { Program } from '../lib/transform/compile.ts';
import { transformTime } from '../lib/transform/transform.ts';
import { allow, listBlobs, readSecrets, useBlobs, useItems } from './access.ts';
import { subscriptionAlarms } from './alarms.ts';
import { deliverBundleOf } from './bundles.ts';
import { fifoQueue, idleQueue } from './queue.ts';
import { inertText, type Network, type Shared } from './shared.ts';
import { StageFunction, visibilityFor } from './stage-function.ts';

const CONSUME_ACTIONS = [
  'sqs:ReceiveMessage',
  'sqs:DeleteMessage',
  'sqs:ChangeMessageVisibility',
  'sqs:GetQueueAttributes',
  'sqs:GetQueueUrl',
];

/** Room for a whole attempt at the target after a slow one. */
function timeoutFor(subscription: SubscriptionConfig): Duration {
  const attempt = limitsOf(subscription.deliver).timeout + transformTime(subscription);
  return Duration.seconds(Math.max(60, 2 * Math.ceil(attempt / 1000) + 20));
}

function descriptionOf(subscription: SubscriptionConfig): string {
  const { description, owner } = subscription;
  const parts = [description, owner && `Owner: ${owner}`].flatMap((text) => (text ? inertText(text) : []));
  // The limit is in bytes, and CloudFormation shows only ASCII.
  return [`rowfan: the subscription ${shownName(subscription)}`, ...parts].join('. ').replace(/[^ -~]/gu, '?');
}

interface SubscriptionProps {
  shared: Shared;
  subscription: SubscriptionConfig;
  transform: Program | undefined;
  network: Network | undefined;
  /** The address of the deployment's links, if it serves any. */
  links: string | undefined;
}

/** All that belongs to one subscription, in a stack of its own, so that no other team's change can touch it. */
export class Subscription extends NestedStack {
  /** Of a target that has one of its own. */
  readonly queue: IQueue | undefined;

  constructor(scope: Construct, { shared, subscription, transform, network, links }: SubscriptionProps) {
    const { name, deliver } = subscription;
    super(scope, `Subscription-${name}`, { description: descriptionOf(subscription) });
    const { grants = [], ownQueue, blobReaders } = needsOf(deliver);
    const timeout = timeoutFor(subscription);
    const outbox = fifoQueue(this, 'Outbox', shared, { name: `outbox/${name}`, visibility: visibilityFor(timeout) });
    this.queue = ownQueue && this.#teamQueue(shared, name, ownQueue);
    // A rollback deletes the queues that its deploy created. Were this one created by a change of target, that would
    // take with it what had been delivered meanwhile.
    if (!ownQueue) idleQueue(this, 'Target', shared, `target/${name}`);
    this.#shareBlobs(shared, name, blobReaders ?? []);
    const expiring = [`events/${name}/`, `queued/outbox/${name}/`];
    const kept = [`dead-letters/${name}/`, `held/${name}/`];

    const { role, function: stage } = new StageFunction(this, 'Deliver', {
      shared,
      stage: 'deliver',
      code: deliverBundleOf(subscription),
      transform,
      description: `rowfan: delivers the subscription ${name}`,
      config: { streams: [], subscriptions: [subscription] },
      queue: outbox,
      timeout,
      network,
      // Only a target with readers of its own can keep a pointer for longer than a signed URL lasts.
      environment: links && blobReaders ? { ROWFAN_LINKS_URL: links } : {},
      statements: [
        useItems(shared, `subscription/${name}`),
        // A signed URL carries the rights of its signer.
        useBlobs(shared, ['Get', 'Put'], expiring),
        useBlobs(shared, ['Get', 'Put', 'Delete'], kept),
        listBlobs(shared, [...expiring, ...kept]),
        // It wakes itself for what it has moved to blobs.
        allow(['sqs:SendMessage'], [outbox.queueArn]),
        ...(this.queue ? [allow(['sqs:SendMessage'], [this.queue.queueArn])] : []),
        ...grants.map(({ actions, arn, conditions }) =>
          allow(actions, [arn.replace(/^arn::/, `arn:${Aws.PARTITION}:`)], conditions),
        ),
        ...readSecrets(deliverSecrets(subscription).map(([, secret]) => secret)),
      ],
    });
    new CfnOutput(this, 'DeliverRole', { value: role.roleArn });
    subscriptionAlarms(this, shared, subscription, { outbox, target: this.queue }, stage);
  }

  #teamQueue(shared: Shared, name: string, { readers, visibilityTimeout }: OwnQueue): IQueue {
    const visibility = Duration.seconds(Math.ceil(visibilityTimeout / 1000));
    const principals = readers.map((arn) => new ArnPrincipal(arn));
    const grant = readers.length > 0 ? new PolicyStatement({ principals, actions: CONSUME_ACTIONS }) : undefined;
    const queue = fifoQueue(this, 'Target', shared, { name: `target/${name}`, visibility, grant });
    new CfnOutput(this, 'QueueUrl', { value: queue.queueUrl });
    new CfnOutput(this, 'QueueArn', { value: queue.queueArn });
    return queue;
  }

  /** An access point, since the bucket's own policy has room for only some 70 subscriptions. */
  #shareBlobs(shared: Shared, subscription: string, readers: string[]): void {
    if (readers.length === 0) return;
    const name = `rowfan-${createHash('sha256').update(`${shared.name}/${subscription}`).digest('hex').slice(0, 20)}`;
    const arn = `arn:${Aws.PARTITION}:s3:${Aws.REGION}:${Aws.ACCOUNT_ID}:accesspoint/${name}`;
    const statement = new PolicyStatement({
      principals: readers.map((reader) => new ArnPrincipal(reader)),
      actions: ['s3:GetObject'],
      resources: [`${arn}/object/events/${subscription}/*`],
    });
    const policy = new PolicyDocument({ statements: [statement] });
    new CfnAccessPoint(this, 'Blobs', { name, bucket: shared.bucket.bucketName, policy });
    new CfnOutput(this, 'BlobAccessPoint', { value: arn });
  }
}
