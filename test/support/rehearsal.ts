// Synthesizes the app, and runs what the cloud assembly holds on Node 24 against the stand-ins: each function's asset
// behind a poller, and the reader by its container's own command. Only endpoints and credentials are not the template's.
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { type Call, startAwsStandIns } from './aws-stand-ins.ts';
import { findNode24 } from './programs.ts';
import { type Invocation, serveFunctionUrl, startPoller } from './rehearsal-lambda.ts';
import { permissionsOf, type Request } from './rehearsal-policy.ts';
import { describeStacks, putObject } from './rehearsal-stack.ts';
import { NETWORK, synthesize } from './rehearsal-synth.ts';
import { ACCOUNT, type Json, REGION } from './rehearsal-template.ts';
import { owned, scratchFolder } from './scratch.ts';

export type Rehearsal = Awaited<ReturnType<typeof rehearse>>;

interface Options {
  /** Secrets Manager's contents, by name. */
  secrets?: Record<string, string>;
  /** The names of queues that teams already have. */
  queues?: string[];
  /** Those that teams already have. */
  buckets?: string[];
  /** To put beside the config, by path. */
  files?: Record<string, string>;
}

function requestOf({ service, permission: action, resource, key, region }: Call): Request {
  const arn = (rest: string) => `arn:aws:${service}:${region}:${ACCOUNT}:${rest}`;
  switch (service) {
    case 's3':
      return action === 's3:ListBucket'
        ? { action, resource: `arn:aws:s3:::${resource}`, context: { 's3:prefix': key ?? '' } }
        : { action, resource: `arn:aws:s3:::${resource}/${key}` };
    case 'dynamodb':
      return { action, resource: arn(`table/${resource}`), context: { 'dynamodb:LeadingKeys': key ?? 'any' } };
    case 'secretsmanager':
      return { action, resource: resource.startsWith('arn:') ? resource : arn(`secret:${resource}-AbC123`) };
    default:
      return { action, resource: resource.startsWith('arn:') ? resource : arn(resource) };
  }
}

/** ECS's credentials endpoint. The path is the access key id. */
async function serveCredentials() {
  const server = createServer(({ url }, response) => {
    const Expiration = new Date(Date.now() + 6 * 3_600_000).toISOString();
    response.end(JSON.stringify({ AccessKeyId: url!.slice(1), SecretAccessKey: 'test', Token: 'test', Expiration }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, server };
}

/**
 * Deploys `config`, whose `aws` section may be left out. The functions start at once, and a reader with `startReader`.
 * In `aws.calls`, the access key id is the caller: `reader-STREAM`, `route-STREAM`, `deliver-SUBSCRIPTION`, `link`, or
 * `poller-` and a function.
 */
export async function rehearse(config: object, { secrets, queues, buckets = [], files }: Options = {}) {
  const assembly = synthesize({ aws: NETWORK, ...config }, { files });
  const { outputs } = assembly;
  const assetsBucket = new URL(outputs.RowfanConfig!).hostname;
  const aws = await startAwsStandIns({
    deployment: JSON.parse(outputs.RowfanDeployment!),
    buckets: [assetsBucket, ...buckets],
    secrets,
    queues,
    otherwise: (call) => describeStacks(new Map([[assembly.stackName, outputs]]), call),
  });
  for (const { properties } of assembly.all('SQS::Queue')) {
    aws.addQueue(properties.QueueName, properties.VisibilityTimeout * 1000);
  }
  const publish = (address: string) =>
    putObject(
      aws.endpoint,
      assetsBucket,
      address.split('/').at(-1)!,
      readFileSync(assembly.assetPath(address), 'utf8'),
    );
  await publish(outputs.RowfanConfig!);

  const credentials = await serveCredentials();
  const roles = new Map<string, string>();
  const invocations: Invocation[] = [];
  /** Every line that would reach CloudWatch, metrics included. */
  const logs: string[] = [];
  const stops: (() => Promise<unknown>)[] = [];

  function watch({ stdout, stderr }: ChildProcess): void {
    for (const input of [stdout!, stderr!]) createInterface({ input }).on('line', (line) => logs.push(line));
  }

  const link = assembly.all('Lambda::Function').find(({ properties }) => /pointer/.test(properties.Description));
  const links =
    link &&
    (await serveFunctionUrl({
      caller: 'link',
      lambda: link.properties,
      folder: assembly.assetPath(link.properties.Code.S3Key),
      env: aws.env,
      watch,
    }));
  if (link) roles.set('link', link.properties.Role);

  for (const { properties: source } of assembly.all('Lambda::EventSourceMapping')) {
    const lambda = assembly.resources.find(({ ref }) => ref === source.FunctionName)!.properties;
    const folder = assembly.assetPath(lambda.Code.S3Key);
    const { streams, subscriptions } = JSON.parse(readFileSync(`${folder}/config.json`, 'utf8')).config;
    const caller = streams[0] ? `route-${streams[0].name}` : `deliver-${subscriptions[0].name}`;
    const queueUrl = aws.queueUrl(source.EventSourceArn.split(':').at(-1));
    const record = (invocation: Invocation) => invocations.push(invocation);
    roles.set(caller, lambda.Role).set(`poller-${caller}`, lambda.Role);
    const env = { ...aws.env, ...(lambda.Environment.Variables.ROWFAN_LINKS_URL && { ROWFAN_LINKS_URL: links!.url }) };
    stops.push(startPoller({ caller, lambda, source, folder, queueUrl, env, watch, record }));
  }

  /** Starts one more task of a stream's service. */
  async function startReader(stream: string) {
    const task = assembly
      .all('ECS::TaskDefinition')
      .map(({ properties }) => properties)
      .find((each) => each.ContainerDefinitions[0].LogConfiguration.Options['awslogs-stream-prefix'] === stream);
    const { EntryPoint, Command, Environment, HealthCheck } = task.ContainerDefinitions[0];
    const { AWS_ACCESS_KEY_ID: _id, AWS_SECRET_ACCESS_KEY: _key, ...endpoints } = aws.env;
    const env = {
      ...endpoints,
      ...Object.fromEntries(Environment.map(({ Name, Value }: Json) => [Name, Value])),
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${credentials.url}/reader-${stream}`,
      PATH: process.env.PATH,
      HOME: scratchFolder(),
      TMPDIR: scratchFolder(),
    };
    await Promise.all([publish(env.ROWFAN_CODE_URL), publish(env.ROWFAN_CONFIG_URL)]);
    roles.set(`reader-${stream}`, task.TaskRoleArn);
    const child = owned(spawn(findNode24(), [...EntryPoint.slice(1), ...Command], { env, cwd: env.HOME }));
    watch(child);
    const exited = once(child, 'close').then(([code, signal]) => code ?? signal);
    const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
      child.kill(signal);
      return exited;
    };
    stops.unshift(() => stop('SIGKILL'));
    const healthy = () => spawnSync('/bin/sh', ['-c', HealthCheck.Command[1]], { env }).status === 0;
    return { exited, stop, healthy, temporaryFolder: env.TMPDIR };
  }

  return {
    assembly,
    aws,
    invocations,
    logs,
    startReader,
    metrics: (): Json[] => logs.filter((line) => line.startsWith('{"_aws"')).map((line) => JSON.parse(line)),
    /** Those of `calls` that the caller's role does not allow. The test's own have no role, and are passed over. */
    denied(calls = aws.calls): string[] {
      const permissions = new Map([...roles].map(([caller, role]) => [caller, permissionsOf(assembly, role)]));
      return calls
        .filter(({ accessKeyId }) => accessKeyId !== '' && accessKeyId !== aws.env.AWS_ACCESS_KEY_ID)
        .filter((call) => call.region !== REGION || !permissions.get(call.accessKeyId)?.(requestOf(call)))
        .map(({ accessKeyId, permission, resource, key = '' }) => `${accessKeyId} ${permission} ${resource} ${key}`);
    },
    async close(): Promise<void> {
      for (const stop of stops) await stop();
      credentials.server.close();
      links?.server.close();
      await aws.close();
    },
  };
}
