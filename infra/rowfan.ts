import { Aws, CfnOutput, RemovalPolicy, Stack, Token } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import {
  Connections,
  type IConnectable,
  type ISecurityGroup,
  type IVpc,
  SecurityGroup,
  type SubnetSelection,
} from 'aws-cdk-lib/aws-ec2';
import { Cluster } from 'aws-cdk-lib/aws-ecs';
import { Key } from 'aws-cdk-lib/aws-kms';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { type ITopic, Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { UsageError } from '../lib/base/errors.ts';
import { loadConfig } from '../lib/config/load.ts';
import type { Config, SubscriptionConfig } from '../lib/config/types.ts';
import { requireDeployable } from '../lib/operate/deployable.ts';
import { OUTPUTS, writeDeployedConfig } from '../lib/operate/stack.ts';
import { shownName, underFormerNames } from '../lib/operate/stored-names.ts';
import { queueNameOf } from '../lib/store/aws/deployment.ts';
import { needsOf } from '../lib/targets/registry.ts';
import { newAlarmTopic } from './alarms.ts';
import { addDashboard } from './dashboard.ts';
import { serveLinks } from './links.ts';
import { importSecurityGroups, importVpc } from './network.ts';
import { checkQuotas, warnOfQuotas } from './quotas.ts';
import { fileAsset } from './reader-service.ts';
import { departsFrom, deploymentJson, type Shared } from './shared.ts';
import { blobBucket, metaTable } from './storage.ts';
import { Stream } from './stream.ts';
import { Subscription } from './subscription.ts';
import { compileTransforms } from './transforms.ts';

/** A stack has 200 outputs, and its owner may want some. Every queue is also an output of its own nested stack. */
const MOST_QUEUE_OUTPUTS = 100;

/** Route is bound by CPU, and this is where Lambda gives a whole vCPU. Deliver mostly waits. */
const MEMORY = { route: 1769, deliver: 1024 };

export interface RowfanProps {
  /** The path of rowfan.yaml. */
  readonly config: string;
  /**
   * Starts the names of queues and alarms. Changing it replaces the queues, and leaves their messages in the old ones.
   * @default the stack's name
   */
  readonly name?: string;
  /** @default the config's `aws.vpcId` */
  readonly vpc?: IVpc;
  /** @default the private subnets of `vpc`; without `vpc`, the config's `aws.subnetIds` */
  readonly vpcSubnets?: SubnetSelection;
  /** @default the config's `aws.securityGroupIds`, or else new groups that allow all outbound traffic */
  readonly securityGroups?: ISecurityGroup[];
  /** @default the config's `aws.alarmTopicArn`, or else a new topic */
  readonly alarmTopic?: ITopic;
  /** MB for each route function. @default the config's `aws.route.memory` */
  readonly routeMemory?: number;
  /** MB for each deliver function. @default the config's `aws.deliver.memory` */
  readonly deliverMemory?: number;
  /** GiB of disk for each reader. @default the config's `aws.reader.disk` */
  readonly readerDisk?: number;
}

function nameOf(stack: Stack, name = stack.stackName): string {
  if (!Token.isUnresolved(name) && /^[A-Za-z][A-Za-z0-9-]{0,127}$/.test(name)) return name;
  const found = Token.isUnresolved(name) ? 'not known until the deploy' : `"${name}"`;
  throw new UsageError(`Rowfan's name is ${found}. Set the "name" prop to letters, digits and hyphens.`);
}

/** A whole rowfan deployment. A stack can hold one. */
export class Rowfan extends Construct implements IConnectable {
  /** Leases, cursors and schema history. */
  readonly table: ITable;
  /** Large batches, oversized events and dead letters. */
  readonly bucket: IBucket;
  readonly alarmTopic: ITopic;
  /** The readers': `database.connections.allowDefaultPortFrom(rowfan)` lets them in. */
  readonly connections: Connections;
  readonly #queues = new Map<string, IQueue>();

  constructor(scope: Construct, id: string, props: RowfanProps) {
    super(scope, id);
    // Otherwise CDK adds a resource of its own to each nested stack, and 200 subscriptions no longer fit one deploy.
    this.node.setContext('aws:cdk:version-reporting', false);
    const stack = Stack.of(this);
    if (stack.node.findAll().some((other) => other !== this && other instanceof Rowfan && Stack.of(other) === stack)) {
      throw new UsageError(
        `${stack.node.path} already holds a Rowfan. Add streams to its config, or use another stack.`,
      );
    }
    const written = loadConfig(props.config);
    const name = nameOf(stack, props.name);
    requireDeployable(props.config, written, name, props.vpc !== undefined);
    // A queue cannot be renamed, so all that is built keeps its first name.
    const { config, programs, transformFiles } = compileTransforms(underFormerNames(written));
    const { aws } = config;

    const key = aws?.kmsKeyArn ? Key.fromKeyArn(this, 'Key', aws.kmsKeyArn) : undefined;
    this.table = metaTable(this, key);
    this.bucket = blobBucket(this, key);
    this.alarmTopic =
      props.alarmTopic ??
      (aws?.alarmTopicArn ? Topic.fromTopicArn(this, 'AlarmTopic', aws.alarmTopicArn) : newAlarmTopic(this));
    if (aws?.alarmEmail) this.alarmTopic.addSubscription(new EmailSubscription(aws.alarmEmail));
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.ONE_MONTH,
      // Kept after a failed first deploy too, since the reason is in it.
      removalPolicy: RemovalPolicy.RETAIN,
    });
    const { table, bucket, alarmTopic } = this;
    const memory = {
      route: props.routeMemory ?? aws?.route?.memory ?? MEMORY.route,
      deliver: props.deliverMemory ?? aws?.deliver?.memory ?? MEMORY.deliver,
    };
    const { stackName } = stack;
    const keptQueues = aws?.keptQueues ?? [];
    const shared: Shared = { name, stackName, table, bucket, key, logGroup, alarmTopic, memory, keptQueues };
    const links = aws?.blobLinks === false ? undefined : serveLinks(this, shared);

    const place = props.vpc ? { vpc: props.vpc, vpcSubnets: undefined } : importVpc(this, aws!);
    const { vpc } = place;
    const vpcSubnets = props.vpcSubnets ?? place.vpcSubnets;
    const given = props.securityGroups ?? importSecurityGroups(this, aws?.securityGroupIds ?? []);
    const networkFor = (user: 'Readers' | 'Webhooks') => {
      if (given.length > 0) return { vpc, vpcSubnets, securityGroups: given };
      const group = new SecurityGroup(this, user, { vpc, description: `rowfan: ${user.toLowerCase()}` });
      this.#output(`Rowfan${user}SecurityGroup`, group.securityGroupId);
      return { vpc, vpcSubnets, securityGroups: [group] };
    };

    const isInVpc = ({ deliver }: SubscriptionConfig) => needsOf(deliver).vpc;
    // The group serves every target in the VPC. Its name stays, since users have let it into their own groups.
    const targetNetwork = config.subscriptions.some(isInVpc) ? networkFor('Webhooks') : undefined;
    const stacks = config.subscriptions.map((subscription) => {
      const network = isInVpc(subscription) ? targetNetwork : undefined;
      const transform = programs.get(subscription.name);
      const nested = new Subscription(this, { shared, subscription, transform, network, links });
      if (nested.queue) this.#queues.set(shownName(subscription), nested.queue);
      return [subscription, nested] as const;
    });

    const cluster = new Cluster(this, 'Cluster', { vpc });
    departsFrom(cluster, 'ECS4', "Container Insights costs more than the reader. The service's own metrics suffice.");
    const reader = {
      ...aws?.reader,
      disk: props.readerDisk ?? aws?.reader.disk,
      cluster,
      network: networkFor('Readers'),
    };
    this.connections = new Connections({ securityGroups: reader.network.securityGroups });
    for (const stream of config.streams) {
      const subscriptions = new Map(stacks.filter(([{ streams }]) => streams.includes(stream.name)));
      new Stream(this, { shared, stream, subscriptions, reader });
    }

    addDashboard(this, name);
    this.#describe(shared, { ...config, transformFiles });
    warnOfQuotas(this, config);
    checkQuotas(this);
  }

  /** The queue of a subscription whose target is `queue:`. */
  queue(subscription: string): IQueue {
    const queue = this.#queues.get(subscription);
    if (queue) return queue;
    const others = [...this.#queues.keys()].join(', ') || 'none';
    throw new UsageError(`No subscription named ${subscription} has a "queue:" target. Those that do: ${others}.`);
  }

  #describe(shared: Shared, config: Config): void {
    this.#output(OUTPUTS.deployment, deploymentJson(this, shared));
    this.#output(OUTPUTS.config, fileAsset(this, 'Config', 'config.json', writeDeployedConfig(config)).s3ObjectUrl);
    this.#output('RowfanLogGroup', shared.logGroup.logGroupName);
    this.#output('RowfanAlarmTopic', shared.alarmTopic.topicArn);
    const queued = config.subscriptions.filter(({ deliver }) => needsOf(deliver).ownQueue);
    for (const subscription of queued.slice(0, MOST_QUEUE_OUTPUTS)) {
      const queue = queueNameOf(shared.name, `target/${subscription.name}`);
      new CfnOutput(this, `QueueUrl-${subscription.name}`, {
        description: `The queue of ${shownName(subscription)}`,
        value: `https://sqs.${Aws.REGION}.${Aws.URL_SUFFIX}/${Aws.ACCOUNT_ID}/${queue}`,
      });
    }
  }

  #output(key: string, value: string): void {
    new CfnOutput(this, key, { key, value });
  }
}
