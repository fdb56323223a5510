import { join } from 'node:path';
import { Annotations, Aws, Duration } from 'aws-cdk-lib';
import * as ecs from 'aws-cdk-lib/aws-ecs';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { AwsConfig, Config, StreamConfig } from '../lib/config/types.ts';
import { copyKey } from '../lib/model/copy.ts';
import { HEALTH_FILE, writeDeployedConfig } from '../lib/operate/stack.ts';
import { queueNameOf } from '../lib/store/aws/deployment.ts';
import { isCopy } from '../lib/targets/registry.ts';
import { allow, listBlobs, logInAs, readSecrets, useBlobs, useItems, useKey } from './access.ts';
import { bundleOf, withFiles } from './bundles.ts';
import { grantBesideOld } from './policies.ts';
import { departsFrom, deploymentJson, type Network, type Shared } from './shared.ts';

const NODE_IMAGE = 'public.ecr.aws/docker/library/node:24-slim';
const FREE_DISK = 20;
/** A statement's condition cannot be spread over policies. */
const COPIES_PER_STATEMENT = 40;

export interface ReaderSettings extends Partial<AwsConfig['reader']> {
  cluster: ecs.ICluster;
  network: Network;
}

export const fileAsset = (scope: Construct, id: string, name: string, content: string): Asset =>
  withFiles({ [name]: content }, (folder) => new Asset(scope, id, { path: join(folder, name) }));

function reachSources({ sources }: StreamConfig) {
  const servers = sources.filter((source) => 'url' in source);
  const iamUsers = servers.flatMap(({ iam, url, standby }) => (iam ? [url.user, standby?.user ?? url.user] : []));
  return [...readSecrets(servers.map(({ password }) => password)), ...[...new Set(iamUsers)].map(logInAs)];
}

/** It reads again what a copy says is stale, and holds a copy's jobs back while its outbox is full. */
function watchCopies({ name: deployment, table }: Shared, { subscriptions }: Config) {
  const names = subscriptions.filter(isCopy).map(({ name }) => name);
  const outboxOf = (name: string) =>
    `arn:${Aws.PARTITION}:sqs:${Aws.REGION}:${Aws.ACCOUNT_ID}:${queueNameOf(deployment, `outbox/${name}`)}`;
  const statements = names.length > 0 ? [allow(['sqs:GetQueueAttributes'], names.map(outboxOf))] : [];
  while (names.length > 0) {
    const partitions = names.splice(0, COPIES_PER_STATEMENT).map((name) => copyKey(name).partition);
    const isOwn = { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': partitions } };
    statements.push(allow(['dynamodb:GetItem'], [table.tableArn], isOwn));
  }
  return statements;
}

/** One stream's reader on Fargate. `config` holds that stream alone. */
export class ReaderService extends Construct {
  readonly service: ecs.FargateService;

  constructor(scope: Construct, shared: Shared, config: Config, ingest: IQueue, settings: ReaderSettings) {
    super(scope, 'Reader');
    const { cluster, network, cpu = 0.25, memory = 512, disk, image = NODE_IMAGE, standby, publicIp } = settings;
    const stream = config.streams[0]!;
    const code = fileAsset(this, 'Code', 'reader.mjs', bundleOf('reader'));
    const configFile = fileAsset(this, 'Config', 'config.json', writeDeployedConfig(config));

    const task = new ecs.FargateTaskDefinition(this, 'Task', {
      cpu: cpu * 1024,
      memoryLimitMiB: memory,
      // Fargate takes only sizes above the one that every task gets.
      ephemeralStorageGiB: disk === FREE_DISK ? undefined : disk,
      runtimePlatform: {
        cpuArchitecture: ecs.CpuArchitecture.ARM64,
        operatingSystemFamily: ecs.OperatingSystemFamily.LINUX,
      },
    });
    task.addContainer('reader', {
      image: ecs.ContainerImage.fromRegistry(image),
      // The rest of the memory is for buffers, which are outside the heap.
      entryPoint: ['node', `--max-old-space-size=${memory / 2}`, '--input-type=module', '--eval'],
      command: [bundleOf('boot')],
      user: '1000:1000',
      environment: {
        ROWFAN_DEPLOYMENT: deploymentJson(this, shared),
        ROWFAN_CODE_URL: code.httpUrl,
        ROWFAN_CONFIG_URL: configFile.httpUrl,
        ROWFAN_CPUS: String(cpu),
        AWS_REGION: Aws.REGION,
      },
      healthCheck: {
        command: ['CMD-SHELL', `find "\${TMPDIR:-/tmp}/${HEALTH_FILE}" -mmin -1 | grep -q .`],
        interval: Duration.seconds(30),
        retries: 4,
        startPeriod: Duration.minutes(2),
      },
      stopTimeout: Duration.minutes(2),
      // A CloudWatch outage must not hold up the stream.
      logging: ecs.LogDrivers.awsLogs({
        logGroup: shared.logGroup,
        streamPrefix: stream.name,
        mode: ecs.AwsLogDriverMode.NON_BLOCKING,
      }),
    });

    const kept = [`schema/${stream.name}/`, `xa/${stream.name}/`, `answers/${stream.name}/`];
    grantBesideOld(task.taskRole, [
      allow(
        ['s3:GetObject'],
        [code.bucket.arnForObjects(code.s3ObjectKey), code.bucket.arnForObjects(configFile.s3ObjectKey)],
      ),
      allow(['sqs:SendMessage', 'sqs:GetQueueAttributes'], [ingest.queueArn]),
      useItems(shared, `stream/${stream.name}`),
      useBlobs(shared, ['Put'], [`queued/ingest/${stream.name}/`]),
      useBlobs(shared, ['Get', 'Put', 'Delete'], kept),
      listBlobs(shared, kept),
      ...useKey(shared.key?.keyArn),
      ...reachSources(stream),
      ...watchCopies(shared, config),
    ]);
    grantBesideOld(task.obtainExecutionRole(), pullFromEcr(image));
    Annotations.of(task).acknowledgeWarning('@aws-cdk/aws-ecs:ecrImageRequiresPolicy', 'It is added above.');
    departsFrom(task, 'ECS2', 'The variables hold the names of resources. Secrets are read from Secrets Manager.');
    departsFrom(
      task,
      'IAM5',
      "Wildcards stand for blobs under a prefix, a secret's suffix and key, a database's resource id, and ECR's login.",
    );

    // The old task is stopped only when the new one is healthy, and releases the lease on SIGTERM.
    this.service = new ecs.FargateService(this, 'Service', {
      cluster,
      taskDefinition: task,
      desiredCount: standby ? 2 : 1,
      minHealthyPercent: 100,
      maxHealthyPercent: 200,
      circuitBreaker: { rollback: true },
      vpcSubnets: network.vpcSubnets,
      securityGroups: network.securityGroups,
      assignPublicIp: publicIp,
    });
    this.service.node.addDependency(task);
  }
}

function pullFromEcr(image: string) {
  const [, account, region, repository] = /^(\d{12})\.dkr\.ecr\.([\w-]+)\.[\w.]+\/([^:@]+)/.exec(image) ?? [];
  if (!repository) return [];
  return [
    allow(['ecr:GetAuthorizationToken'], ['*']),
    allow(
      ['ecr:BatchCheckLayerAvailability', 'ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'],
      [`arn:${Aws.PARTITION}:ecr:${region}:${account}:repository/${repository}`],
    ),
  ];
}
