// Every kind of target in a rehearsal, each from its own bundle and under its own role. And moto's word on the calls.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  CreateEventBusCommand,
  EventBridgeClient,
  PutRuleCommand,
  PutTargetsCommand,
} from '@aws-sdk/client-eventbridge';
import {
  CreateStreamCommand,
  GetRecordsCommand,
  GetShardIteratorCommand,
  KinesisClient,
} from '@aws-sdk/client-kinesis';
import { CreateBucketCommand, GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { CreateTopicCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { workspace } from '../support/cli.ts';
import { queryLake } from '../support/duckdb.ts';
import { KAFKA_PASSWORD, startKafka, type TestKafka } from '../support/kafka.ts';
import { startMoto } from '../support/moto.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { COPIER_PASSWORD, startPostgres, type TestPostgres } from '../support/postgres.ts';
import { type Rehearsal, rehearse } from '../support/rehearsal.ts';
import { permissionsOf } from '../support/rehearsal-policy.ts';
import { CREATE_SHOP, shopConfig } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { ARNS } from '../targets/consumers.ts';

const CLUSTER = 'arn:aws:kafka:us-east-1:123456789012:cluster/shop/abc-1';
const keysIn = (bodies: string[]) =>
  bodies
    .map((body) => JSON.parse(body))
    .flatMap((each) => each.events ?? each)
    .map(({ key }) => key.id);

let mysql: TestServer;
beforeAll(async () => {
  mysql = await startServer();
  await mysql.sql(...CREATE_SHOP.slice(1), 'INSERT INTO shop.items (id, n) VALUES (1, 0), (2, 0)');
});
afterAll(() => mysql.stop());

describe('in a rehearsal', () => {
  let kafka: TestKafka;
  let postgres: TestPostgres;
  let rehearsal: Rehearsal;

  beforeAll(async () => {
    [kafka, postgres] = await Promise.all([startKafka(), startPostgres()]);
    const secure = { brokers: kafka.brokers.secure, ca: { secretsManager: 'prod/ca' } };
    const targets = {
      lambda: { lambda: { arn: ARNS.lambda } },
      sns: { sns: { arn: ARNS.sns } },
      fifo: { sns: { arn: ARNS.fifo } },
      kinesis: { kinesis: { arn: ARNS.kinesis } },
      eventbridge: { eventbridge: { arn: ARNS.eventbridge } },
      lines: { s3: { bucket: 'lake', prefix: 'lines', every: '2s' } },
      parquet: { s3: { bucket: 'lake', prefix: 'parquet', as: 'parquet', every: '2s' } },
      scram: {
        kafka: {
          ...secure,
          topic: 'scram.{table}',
          sasl: 'scram-sha-512',
          username: 'team',
          password: { secretsManager: 'prod/kafka' },
        },
      },
      msk: { kafka: { ...secure, topic: 'msk.{table}', iam: CLUSTER } },
      copy: { postgres: { url: postgres.url, password: { secretsManager: 'prod/copy' }, vpc: false } },
    };
    const subscriptions = Object.fromEntries(Object.entries(targets).map(([name, deliver]) => [name, { deliver }]));
    const db = {
      url: `mysql://cdc@127.0.0.1:${mysql.port}`,
      password: { secretsManager: 'prod/db' },
      start: 'earliest',
    };
    const secrets = {
      'prod/db': 'cdc-password',
      'prod/ca': kafka.ca,
      'prod/kafka': KAFKA_PASSWORD,
      'prod/copy': COPIER_PASSWORD,
    };
    rehearsal = await rehearse(shopConfig({ db }, subscriptions), { secrets, buckets: ['lake'] });
    for (const arn of Object.values(ARNS)) rehearsal.aws.targets.resources.set(arn, {});
    await rehearsal.startReader('shop');
  }, 900_000);
  afterEach(({ task }) => {
    if (task.result?.state === 'fail')
      console.error(rehearsal.logs.filter((line) => !line.includes('_aws')).join('\n'));
  });
  afterAll(() => Promise.all([rehearsal.close(), kafka.stop(), postgres.stop()]));

  const both = (what: string, keys: () => number[] | Promise<number[]>) =>
    until(what, async () => (await keys()).toSorted((a, b) => a - b).join() === '1,2', 120);
  const functionOf = (name: string) =>
    rehearsal.assembly.all('Lambda::Function').find(({ id }) => id.includes(`Subscription${name}Nested`))!;

  test('each target gets the rows, by calls that its role allows', async () => {
    const { targets, objects } = rehearsal.aws;
    for (const arn of Object.values(ARNS))
      await both(arn, () => keysIn(targets.accepted.filter((each) => each.arn === arn).map(({ body }) => body)));
    for (const topic of ['scram', 'msk'])
      await both(topic, async () => keysIn((await kafka.read(topic)).map(({ value }) => value!)));
    await until('the objects', () => objects.get('lake')!.size === 2);
    const sql =
      "SELECT id FROM 's3://lake/parquet/*/*/*/*.parquet' UNION ALL SELECT after.id::INT FROM 's3://lake/lines/*/*/*/*.jsonl'";
    expect((await queryLake(objects.get('lake')!, sql)).map(({ id }) => id)).toEqual([1, 2, 1, 2]);
    await workspace(undefined, rehearsal.aws.env).ok('smoke-test', '--stack', 'rowfan');
    expect(rehearsal.denied()).toEqual([]);
  });

  test('a copy is verified with --stack', async () => {
    const ids = () => postgres.sql<{ id: number }>('SELECT id FROM items').catch(() => []);
    await both('the copy', async () => (await ids()).map(({ id }) => Number(id)));
    await postgres.sql('DELETE FROM items WHERE id = 1');
    const space = workspace(undefined, rehearsal.aws.env);
    const { code, stdout, stderr } = await space.run('verify', 'copy', '--stack', 'rowfan', '--wait', '--json');
    expect([code, JSON.parse(stdout)], stderr).toMatchObject([1, { missing: 1, extra: 0, different: 0 }]);
    expect(rehearsal.denied()).toEqual([]);
  });

  test('a role reaches no further than its own target', () => {
    const may = (name: string, action: string, resource: string, context = {}) =>
      permissionsOf(rehearsal.assembly, functionOf(name).properties.Role)({ action, resource, context });
    const topic = (name: string) => `${CLUSTER.replace('cluster', 'topic')}/${name}`;
    expect([
      may('msk', 'kafka-cluster:Connect', CLUSTER),
      may('msk', 'kafka-cluster:WriteData', topic('msk.items')),
    ]).toEqual([true, true]);
    const tags = Object.fromEntries(
      functionOf('sns').properties.Tags.map(({ Key, Value }) => [`aws:ResourceTag/${Key}`, Value]),
    );
    expect([
      may('msk', 'kafka-cluster:WriteData', topic('scram.items')),
      may('sns', 'sns:Publish', ARNS.fifo),
      may('lines', 's3:PutObject', 'arn:aws:s3:::lake/lines/asset.zip'),
      may('lines', 's3:GetObject', 'arn:aws:s3:::lake/lines/a/b/rowfan_date=1/c.jsonl'),
      may('eventbridge', 'events:PutEvents', ARNS.eventbridge, { 'events:source': 'other' }),
      may('lambda', 'lambda:InvokeFunction', ARNS.lambda, tags),
    ]).not.toContain(true);
  });

  test("a function has no other target's library", () => {
    const marks = {
      lambda: 'InvokeCommand',
      sns: 'PublishBatchCommand',
      kinesis: 'PutRecordsCommand',
      eventbridge: 'PutEventsCommand',
      parquet: 'function parquetWriteBuffer',
      scram: 'PLT_KFK_',
      copy: 'pg-protocol',
    };
    for (const name of [...Object.keys(marks), 'lines']) {
      const code = readFileSync(
        join(rehearsal.assembly.assetPath(functionOf(name).properties.Code.S3Key), 'index.mjs'),
        'utf8',
      );
      expect(Object.keys(marks).filter((each) => code.includes(marks[each]))).toEqual(name in marks ? [name] : []);
    }
  });
});

test('moto takes the calls, and passes the events on', async () => {
  const moto = await startMoto();
  const settings = {
    endpoint: moto.endpoint,
    region: moto.region,
    forcePathStyle: true,
    requestHandler: new NodeHttpHandler(),
  };
  const [sns, sqs, kinesis, events, s3] = [SNSClient, SQSClient, KinesisClient, EventBridgeClient, S3Client].map(
    (Client) => new Client(settings),
  );
  const queueArn = (name: string) => `arn:aws:sqs:us-east-1:123456789012:${name}`;
  const fifo = (name: string, key: string) => (name.endsWith('.fifo') ? { [key]: 'true' } : {});
  for (const name of ['team', 'team.fifo', 'bus'])
    await sqs.send(new CreateQueueCommand({ QueueName: name, Attributes: fifo(name, 'FifoQueue') }));
  for (const name of ['team', 'team.fifo']) {
    const { TopicArn } = await sns.send(new CreateTopicCommand({ Name: name, Attributes: fifo(name, 'FifoTopic') }));
    await sns.send(
      new SubscribeCommand({
        TopicArn,
        Protocol: 'sqs',
        Endpoint: queueArn(name),
        Attributes: { RawMessageDelivery: 'true' },
      }),
    );
  }
  await kinesis.send(new CreateStreamCommand({ StreamName: 'team', ShardCount: 1 }));
  await events.send(new CreateEventBusCommand({ Name: 'team' }));
  const EventPattern = JSON.stringify({ source: ['rowfan'], 'detail-type': ['insert'], detail: { table: ['items'] } });
  await events.send(new PutRuleCommand({ Name: 'rule', EventBusName: 'team', EventPattern }));
  await events.send(
    new PutTargetsCommand({ Rule: 'rule', EventBusName: 'team', Targets: [{ Id: '1', Arn: queueArn('bus') }] }),
  );
  await s3.send(new CreateBucketCommand({ Bucket: 'lake' }));

  const targets = [
    { sns: { arn: ARNS.sns } },
    { sns: { arn: ARNS.fifo } },
    { kinesis: { arn: ARNS.kinesis } },
    { eventbridge: { arn: ARNS.eventbridge } },
    { s3: { bucket: 'lake' } },
  ];
  const subscriptions = Object.fromEntries(targets.map((deliver, i) => [`team-${i}`, { deliver }]));
  await workspace(shopConfig({ db: { url: mysql.url, start: 'earliest' } }, subscriptions), moto.env).ok(
    'run',
    '--once',
  );

  async function received(name: string): Promise<string[]> {
    const QueueUrl = `${moto.endpoint}/${moto.account}/${name}`;
    return (await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }))).Messages.map(
      ({ Body }) => Body,
    );
  }
  const shard = { StreamName: 'team', ShardId: 'shardId-000000000000', ShardIteratorType: 'TRIM_HORIZON' };
  const { Records } = await kinesis.send(new GetRecordsCommand(await kinesis.send(new GetShardIteratorCommand(shard))));
  const [{ Key }] = (await s3.send(new ListObjectsV2Command({ Bucket: 'lake' }))).Contents;
  const object = await (await s3.send(new GetObjectCommand({ Bucket: 'lake', Key }))).Body.transformToString();
  const bodies = [
    await received('team'),
    await received('team.fifo'),
    Records.map(({ Data }) => Buffer.from(Data).toString()),
    (await received('bus')).map((body) => JSON.stringify(JSON.parse(body).detail)),
    object.trim().split('\n'),
  ];
  expect(bodies.map(keysIn)).toEqual(targets.map(() => [1, 2]));
  await moto.close();
});
