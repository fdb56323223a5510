// The commands with --stack. The pipeline runs in this process on the AWS adapters, and the operator has no config.
import { beforeAll, expect, it, vi } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import type { Config } from '../../lib/config/types.ts';
import { createDeliver } from '../../lib/deliver/deliver.ts';
import { poll } from '../../lib/local/poller.ts';
import { writeDeployedConfig } from '../../lib/operate/stack.ts';
import { type Reader, startReader } from '../../lib/reader/reader.ts';
import { createRoute } from '../../lib/route/route.ts';
import { awsStore } from '../../lib/store/aws/store.ts';
import type { Store } from '../../lib/store/store.ts';
import { openTarget } from '../../lib/targets/open.ts';
import { startOnlooker } from '../../lib/trace/onlooker.ts';
import { exampleUnder } from '../aws/manual.ts';
import type { Call } from '../support/aws-stand-ins.ts';
import { type Workspace, workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { allowedBy } from '../support/rehearsal-policy.ts';
import { putObject, startStandInStack } from '../support/rehearsal-stack.ts';
import { testRuntime } from '../support/runtime.ts';
import { CREATE_SHOP, shopConfig } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { startWebhook, type TestWebhook } from '../support/webhook.ts';
import { advised, impatient, insert, json, outline, SECRET_ENV } from './support.ts';

const STACK = ['--stack', 'rowfan'];
const runtime = testRuntime({ env: SECRET_ENV });
let server: TestServer;
let webhook: TestWebhook;
let aws: Awaited<ReturnType<typeof startStandInStack>>;
let store: Store;
let reader: Reader;
let operator: Workspace;

function configWith(source: string): Config {
  const billing = { ...impatient(webhook), batch: { maxEvents: 1 } };
  const { folder } = workspace(shopConfig({ [source]: server }, { billing, search: { deliver: { queue: {} } } }));
  return loadConfig(`${folder}/rowfan.yaml`);
}

function read(config: Config) {
  const setting = { config, stream: config.streams[0]!, store, runtime };
  reader = startReader(config, 'shop', store, runtime, {
    flushInterval: 0,
    onlooker: (lease) => startOnlooker(setting, lease),
  });
}
const command = (...args: string[]) => operator.ok(...args, ...STACK);
const facts = (...args: string[]) => json(operator, ...args, ...STACK);

const statusSaying = (text: RegExp) =>
  until(`status to say ${text}`, async () => {
    const { stdout } = await operator.run('status', ...STACK);
    return text.test(stdout) ? stdout : undefined;
  });

/** Waits for the next events, and takes them. */
async function receives(...expected: (number | string)[]) {
  await until(`${expected.join()} to arrive`, () => webhook.events.length >= expected.length);
  expect(outline(webhook.events.splice(0))).toEqual(expected);
}

beforeAll(async () => {
  [server, webhook] = await Promise.all([startServer(), startWebhook()]);
  await server.sql(...CREATE_SHOP);
  const config = configWith('main');
  aws = await startStandInStack(config);
  for (const [name, value] of Object.entries(aws.env)) vi.stubEnv(name, value);
  operator = workspace(undefined, { ...aws.env, AWS_ACCESS_KEY_ID: 'operator' });
  store = awsStore(aws.deployment);

  const billing = config.subscriptions[0]!;
  const target = await openTarget(billing, store, runtime, { deployed: false });
  const stopping = new AbortController();
  const stages = [
    { queue: 'ingest/shop', handler: createRoute(config, store, runtime) },
    { queue: 'outbox/billing', handler: createDeliver(billing, target, store, runtime) },
  ] as const;
  const polling = stages.map((stage) =>
    poll(store.queues, runtime, { ...stage, concurrency: 1, timeout: 60_000 }, stopping.signal),
  );
  read(config);
  return async () => {
    stopping.abort();
    await Promise.all([reader.stop(), ...polling]);
    await Promise.all([target.close(), webhook.close(), aws.close()]);
  };
});

it('status, cursor show and schema show', async () => {
  await statusSaying(/Stream shop +running.*main +binlog.000001:\d+ .*Healthy/s);
  expect(await facts('cursor', 'show')).toMatchObject([{ source: 'main', cursor: { file: 'binlog.000001' } }]);
  expect(await facts('schema', 'show')).toMatchObject([{ tables: [{ name: 'items', key: ['id'] }] }]);
});

it('pause and resume', async () => {
  const { stdout } = await command('pause', 'billing');
  await server.sql(...insert(1));
  await statusSaying(/billing +paused +1 /);
  expect(webhook.requests).toEqual([]);
  await operator.ok(...advised(stdout, 'resume'));
  await receives(1);
});

it("status shows the higher of SQS's age and the stage's, and goes on without them", async () => {
  await statusSaying(/search +\w+ +(- +)?1 /);
  aws.metrics.set('AWS/SQS ApproximateAgeOfOldestMessage QueueName=rowfan-outbox-search.fifo', [90, 30]);
  await statusSaying(/search .* 1, oldest 1m(29|30)s/);
  aws.metrics.set('rowfan messageAge deployment=rowfan subscription=search', [7230]);
  await statusSaying(/subscription search\s+A message has waited 2h /);
  aws.metrics.clear();

  aws.inject(({ action }) => (action === 'GetMetricData' ? 'denied' : undefined));
  const { stdout, stderr } = await command('status');
  aws.inject();
  expect(stdout).toContain('Healthy');
  expect(stderr).toMatch(/ages of messages are missing.*Allow cloudwatch:GetMetricData/);
});

it('dead-letters', async () => {
  webhook.answer(500);
  await server.sql(...insert(2, 3));
  const [first, second] = await json(operator, ...advised(await statusSaying(/2 dead letters/), 'dead-letters list'));
  webhook.answer(204);
  expect((await command('dead-letters', 'show', 'billing', second.id)).stdout).toContain('"after":{"id":3');
  await command('dead-letters', 'redrive', 'billing', first.id);
  await command('dead-letters', 'discard', 'billing', second.id, '--yes');
  await receives(2, 'gap items');
  expect((await facts('trace', 'shop.items', '--key', 'id=3')).subscriptions.billing.why).toContain('discarded');
  await statusSaying(/Healthy/);
});

it.each([
  ['schema reload', 4, [4]],
  ['cursor skip', 5, ['gap items']],
])('%s, as status prints it', async (words, id, expected) => {
  await reader.stop();
  await server.sql('SET sql_log_bin = 0', `ALTER TABLE shop.items ADD extra${id} INT`, 'SET sql_log_bin = 1');
  await server.sql(...insert(id), `ALTER TABLE shop.items MODIFY extra${id} INT`);
  read(configWith('main'));
  const { stdout } = await operator.ok(...advised(await statusSaying(/are unknown/), words), '--yes');
  expect(stdout).toContain('The stream is running.');
  await receives(...expected);
});

it('cursor set, with no reader', async () => {
  await reader.stop();
  await server.sql(...insert(6));
  expect(await facts('cursor', 'set', 'now', '--yes')).toMatchObject({ outcome: 'saved' });
  read(configWith('main'));
  await receives('gap');
});

it('the console shows the deployment, its live changes and a trace', async () => {
  const served = operator.start('console', ...STACK);
  await until('the URL', () => served.output.stdout.endsWith('\n'));
  const { origin, searchParams } = new URL(served.output.stdout);
  const headers = { authorization: `Bearer ${searchParams.get('token')}` };
  const call = (name: string, input: object) =>
    fetch(`${origin}/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input) });
  expect(await (await call('overview', {})).json()).toMatchObject({
    streams: [{ name: 'shop', reader: 'running' }],
    subscriptions: [{ name: 'billing' }, { name: 'search' }],
  });

  const live = (await call('watch', {})).body!.pipeThrough(new TextDecoderStream()).values();
  await live.next();
  await server.sql(...insert(70));
  expect((await live.next()).value).toContain('\\"id\\":70');
  await live.return();
  await receives(70);
  const traced = async () => (await call('trace', { table: 'shop.items', key: { id: '70' } })).text();
  await until('the trace', async () => (await traced()).includes('"billing":{"state":"delivered"'));
  await server.sql('SET sql_log_bin = 0', 'DELETE FROM shop.items WHERE id = 70', 'SET sql_log_bin = 1');
  expect((await served.stop()).code).toBe(0);
});

it('backfill and replay: one of each is cancelled, and a backfill runs', async () => {
  await reader.stop();
  await command('backfill', 'billing');
  await command('replay', 'billing', '--from', new Date().toISOString());
  await statusSaying(/backfill-\S+ +billing .*pending\n +replay-\S+ +billing .*pending/);
  for (const kind of ['backfill', 'replay']) await command(kind, 'billing', '--cancel');
  read(configWith('main'));
  await command('backfill', 'billing', '--wait');
  await receives(1, 2, 3, 4, 5, 6, 'done');
  await statusSaying(/finished after 6 rows.*Healthy/s);
});

it('cursor forget, after a deploy that renames the source', async () => {
  await reader.stop();
  const config = configWith('renamed');
  await putObject(aws.endpoint, 'cdk-assets', 'config.json', writeDeployedConfig(config));
  read(config);
  await operator.ok(...advised(await statusSaying(/its old name back/), 'cursor forget'), '--yes');
  await receives('gap');
  await statusSaying(/renamed +binlog.*Healthy/s);
  await server.sql(...insert(7));
  await receives(7);
});

it('forget, after a deploy that removes a subscription and a stream', async () => {
  await reader.stop();
  const config = configWith('renamed');
  const [billing] = config.subscriptions;
  const rest = {
    streams: config.streams.map((stream) => ({ ...stream, name: 'other' })),
    subscriptions: [{ ...billing!, streams: ['other'] }],
  };
  aws.addQueue('ingest/other');
  await putObject(aws.endpoint, 'cdk-assets', 'config.json', writeDeployedConfig(rest));
  // Nothing has ever delivered to search, so its outbox is all that there is of it.
  const said = await statusSaying(/stream shop is not in the config.*search is not in the config, and has \d+ queued/s);
  for (const name of ['search', 'shop']) await operator.ok(...advised(said, `forget ${name}`), '--yes');
  expect((await operator.run('status', ...STACK)).stdout).not.toContain('not in the config');
  await expect(store.queues.backlog('outbox/search')).rejects.toThrow(/DoesNotExist/);
  expect(await store.blobs.list('schema/shop/')).toEqual([]);
});

it("the manual's policy allows every call that the operator made, and no action besides", () => {
  const { region, account, table, bucket, queuePrefix } = aws.deployment;
  const values = {
    REGION: region,
    ACCOUNT: account,
    STACK: 'rowfan',
    TABLE: table,
    BUCKET: bucket,
    PREFIX: queuePrefix,
    ASSETS: 'cdk-assets',
  };
  const text = exampleUnder('operating', "The operator's IAM policy", 'json');
  const { Statement } = JSON.parse(text.replace(/\b[A-Z]{5,}\b/g, (name) => values[name]));
  const arnOf = ({ service, action, resource, key, input }: Call) => {
    if (service === 's3') return `arn:aws:s3:::${resource}${action === 'ListObjectsV2' ? '' : `/${key}`}`;
    const path = { dynamodb: `table/${resource}`, cloudformation: `stack/${input.StackName}/an-id` }[service];
    return `arn:aws:${service}:${region}:${account}:${path ?? resource}`;
  };
  const made = aws.calls
    .filter(({ accessKeyId }) => accessKeyId === 'operator')
    .map((call) => ({ action: call.permission, resource: arnOf(call) }));
  expect(made.filter((request) => !allowedBy(Statement)(request))).toEqual([]);
  const used = new Set(made.map(({ action }) => action));
  expect(new Set(Statement.flatMap(({ Action }) => Action))).toEqual(used);
});

it('a refusal names the permission', async () => {
  aws.inject(({ accessKeyId, action }) => (accessKeyId === 'operator' && action === 'PutItem' ? 'denied' : undefined));
  expect(await operator.run('pause', 'billing', ...STACK)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Allow dynamodb:PutItem'),
  });
});
