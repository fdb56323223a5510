import { type CfnResource, Duration, RemovalPolicy, Stack, Tags } from 'aws-cdk-lib';
import { AnyPrincipal, Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import {
  DeduplicationScope,
  FifoThroughputLimit,
  type IQueue,
  Queue,
  QueueEncryption,
  QueuePolicy,
} from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { DEPLOYMENT_TAG, queueNameOf } from '../lib/store/aws/deployment.ts';
import { MOST_MESSAGE_BYTES, type QueueName } from '../lib/store/store.ts';
import { departsFrom, type Shared } from './shared.ts';

interface QueueProps {
  name: QueueName;
  visibility: Duration;
  /** For the queue's own policy. */
  grant?: PolicyStatement;
}

/** A name that leaves the config leaves its messages, and its readers' right to them, until `rowfan forget`. */
const keep = (construct: Construct) =>
  (construct.node.defaultChild as CfnResource).applyRemovalPolicy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE);

function newQueue(scope: Construct, id: string, shared: Shared, props: QueueProps, enforceSSL = true): IQueue {
  const { name, visibility } = props;
  const queue = new Queue(scope, id, {
    queueName: queueNameOf(shared.name, name),
    fifo: true,
    // Together these are SQS's high-throughput mode.
    deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
    fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
    retentionPeriod: Duration.days(14),
    maxMessageSizeBytes: MOST_MESSAGE_BYTES,
    visibilityTimeout: visibility,
    encryption: shared.key ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
    encryptionMasterKey: shared.key,
    enforceSSL,
  });
  Tags.of(queue).add(DEPLOYMENT_TAG, shared.name);
  departsFrom(queue, 'SQS3', 'Moving a message aside would break the order. An alarm watches the oldest one instead.');
  keep(queue);
  return queue;
}

/** CloudFormation can neither create a queue that exists nor import one by its name, so it is used as it is. */
function keptQueue(scope: Construct, id: string, shared: Shared, { name }: QueueProps): IQueue {
  const queueArn = Stack.of(scope).formatArn({ service: 'sqs', resource: queueNameOf(shared.name, name) });
  const queue = Queue.fromQueueAttributes(scope, id, { queueArn, keyArn: shared.key?.keyArn, fifo: true });
  new QueuePolicy(queue, 'Policy', { queues: [queue] }).document.addStatements(
    new PolicyStatement({
      effect: Effect.DENY,
      principals: [new AnyPrincipal()],
      actions: ['sqs:*'],
      resources: [queueArn],
      conditions: { Bool: { 'aws:SecureTransport': 'false' } },
    }),
  );
  return queue;
}

export function fifoQueue(scope: Construct, id: string, shared: Shared, props: QueueProps): IQueue {
  const queue = (shared.keptQueues.includes(props.name) ? keptQueue : newQueue)(scope, id, shared, props);
  const policy = queue.node.findChild('Policy') as QueuePolicy;
  if (props.grant) policy.document.addStatements(props.grant.copy({ resources: [queue.queueArn] }));
  keep(policy);
  return queue;
}

/** A queue that nothing sends to. Whatever policy it had stays in force, so that its readers can drain it. */
export function idleQueue(scope: Construct, id: string, shared: Shared, name: QueueName): void {
  if (shared.keptQueues.includes(name)) return;
  const queue = newQueue(scope, id, shared, { name, visibility: Duration.minutes(5) }, false);
  departsFrom(queue, 'SQS4', 'It gets its policy with its first sender, and keeps it.');
}
