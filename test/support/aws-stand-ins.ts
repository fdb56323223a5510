// SQS, DynamoDB, S3, Secrets Manager and the targets behind one loopback port, which records every call and injects faults.
// SQS is rowfan's own server, and DynamoDB is dynalite. Nothing checks signatures or policies.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import {
  createServer,
  request as httpRequest,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import dynalite from 'dynalite';
import { type Deployment, PARTITION_KEY, queueNameOf, SORT_KEY } from '../../lib/store/aws/deployment.ts';
import { serveSqs } from '../../lib/store/embedded/sqs-server.ts';
import { openEmbeddedStore } from '../../lib/store/embedded/store.ts';
import type { QueueName } from '../../lib/store/store.ts';
import { s3Error, s3StandIn } from './aws-stand-ins-s3.ts';
import { snsError, targetStandIns } from './aws-stand-ins-targets.ts';
import { scratchFolder } from './scratch.ts';
import { until } from './wait.ts';

export interface Call {
  service: 'sqs' | 'dynamodb' | 's3' | 'secretsmanager' | (string & {});
  /** As the API names it, such as `SendMessageBatch` or `ListObjectsV2`. */
  action: string;
  /** As IAM names it, such as `sqs:SendMessage` or `s3:ListBucket`. */
  permission: string;
  /** The name of the queue, table or bucket, or the secret's id. */
  resource: string;
  /** DynamoDB's partition key, or S3's key or prefix. */
  key?: string;
  accessKeyId: string;
  region: string;
  /** The request's JSON. S3 has none. */
  input: ReturnType<typeof JSON.parse>;
  requestBytes: number;
  responseBytes: number;
  /** The message bodies sent or received, the item written or the items read, or the object: what AWS bills by. */
  bytes: number;
  status?: number;
  fault?: Fault;
}

/**
 * `throttle`, `outage` (503) and `denied` refuse the call, and `hang` never answers. `lost-ack` carries it out and then
 * cuts the connection. `partial` fails some entries of a batch, and carries out the rest.
 */
export type Fault = 'throttle' | 'outage' | 'denied' | 'hang' | 'lost-ack' | 'partial';
type Injector = (call: Call) => Fault | undefined | Promise<Fault | undefined>;

export interface Reply {
  status: number;
  headers?: Record<string, string | string[] | undefined>;
  body?: string | Buffer;
}

export interface StandInOptions {
  deployment?: Partial<Deployment>;
  /** Each is a QueueName, or a physical name (a standard queue unless it ends in `.fifo`). No others exist. */
  queues?: string[];
  /** Besides the deployment's. */
  buckets?: string[];
  /** By name. An ARN finds the secret too. */
  secrets?: Record<string, string>;
  /** Answers any other service, such as CloudFormation. */
  otherwise?: (call: Call, body: Buffer) => Reply | Promise<Reply>;
}

export type AwsStandIns = Awaited<ReturnType<typeof startAwsStandIns>>;

export const tableDefinition = (TableName: string) => ({
  TableName,
  BillingMode: 'PAY_PER_REQUEST' as const,
  AttributeDefinitions: [PARTITION_KEY, SORT_KEY].map((AttributeName) => ({
    AttributeName,
    AttributeType: 'S' as const,
  })),
  KeySchema: [
    { AttributeName: PARTITION_KEY, KeyType: 'HASH' as const },
    { AttributeName: SORT_KEY, KeyType: 'RANGE' as const },
  ],
});

/** The variables that send every AWS client to `endpoint`, and nowhere else. */
export const environmentFor = (endpoint: string, region: string) => ({
  AWS_ENDPOINT_URL: endpoint,
  AWS_ENDPOINT_URL_SQS: endpoint,
  AWS_ENDPOINT_URL_DYNAMODB: endpoint,
  AWS_ENDPOINT_URL_S3: endpoint,
  AWS_ENDPOINT_URL_SECRETS_MANAGER: endpoint,
  AWS_REGION: region,
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});

const JSON_TYPE = { 'content-type': 'application/x-amz-json-1.0' };
const json = (status: number, output: object): Reply => ({ status, headers: JSON_TYPE, body: JSON.stringify(output) });
const jsonError = (status: number, __type: string, message: string) => json(status, { __type, message });
const outputOf = (reply: Reply) => JSON.parse(String(reply.body || '{}'));

async function listen(server: Server): Promise<number> {
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

async function post(port: number, target: string, input: object, signal?: AbortSignal): Promise<Reply> {
  const authorization = 'AWS4-HMAC-SHA256 Credential=a, SignedHeaders=b, Signature=c';
  const headers = { ...JSON_TYPE, 'x-amz-target': target, 'x-amz-date': '20260101T000000Z', authorization };
  const request = httpRequest({ host: '127.0.0.1', port, method: 'POST', headers, signal });
  const [response] = await once(request.on('error', () => {}).end(JSON.stringify(input)), 'response');
  const kept = { ...JSON_TYPE, 'x-amzn-query-error': response.headers['x-amzn-query-error'] };
  return { status: response.statusCode, headers: kept, body: await buffer(response) };
}

function describeCall({ headers, method }: IncomingMessage, url: URL, body: Buffer): Call {
  const scope = /Credential=([^,]+)/.exec(headers.authorization ?? '')?.[1] ?? url.searchParams.get('X-Amz-Credential');
  const [accessKeyId = '', , region = '', service = 's3'] = scope?.split('/') ?? [];
  const common = { service, accessKeyId, region, requestBytes: body.length, responseBytes: 0, bytes: 0 };
  if (service === 's3') {
    const [, resource = '', ...path] = url.pathname.split('/').map(decodeURIComponent);
    const listing = url.searchParams.has('list-type');
    const action = listing ? 'ListObjectsV2' : `${method![0]}${method!.slice(1).toLowerCase()}Object`;
    const key = listing ? (url.searchParams.get('prefix') ?? '') : path.join('/');
    return { ...common, action, permission: `s3:${listing ? 'ListBucket' : action}`, resource, key, input: {} };
  }
  if (service === 'lambda') {
    const [, , , resource = '', part] = url.pathname.split('/').map(decodeURIComponent);
    const action = part === 'invocations' ? 'InvokeFunction' : 'GetFunctionConfiguration';
    return {
      ...common,
      action,
      permission: `lambda:${action}`,
      resource,
      input: { type: headers['x-amz-invocation-type'] },
    };
  }
  const target = headers['x-amz-target'];
  const input = target ? JSON.parse(body.toString()) : Object.fromEntries(new URLSearchParams(body.toString()));
  const action = target ? String(target).split('.').at(-1) : input.Action;
  const resource =
    input.QueueUrl?.split('/').at(-1) ??
    input.QueueName ??
    input.TableName ??
    input.SecretId ??
    input.TopicArn ??
    input.StreamARN ??
    input.Name ??
    input.Entries?.[0].EventBusName ??
    '';
  const key = ((input.Key ?? input.Item)?.[PARTITION_KEY] ?? input.ExpressionAttributeValues?.[':partition'])?.S;
  const permission = `${service.replace('monitoring', 'cloudwatch')}:${action?.replace(/Batch$/, '')}`;
  return { ...common, action, permission, resource, key, input };
}

function billedBytes({ service, input, requestBytes, responseBytes }: Call, reply: Reply): number {
  if (reply.status >= 300) return 0;
  if (service !== 'sqs' && service !== 'dynamodb') return requestBytes + responseBytes;
  const output = outputOf(reply);
  const texts: string[] =
    service === 'sqs'
      ? (output.Messages ?? input.Entries ?? [input]).map((each) => each.Body ?? each.MessageBody ?? '')
      : (output.Items ?? [input.Item ?? output.Item ?? {}]).flatMap((item) =>
          Object.entries<{ S: string }>(item).map(([name, { S }]) => name + S),
        );
  return Buffer.byteLength(texts.join(''));
}

function refusal({ service }: Call, fault: 'throttle' | 'outage' | 'denied'): Reply {
  const message = `The test injected this (${fault}).`;
  if (service === 's3') {
    const code = { throttle: 'SlowDown', outage: 'ServiceUnavailable', denied: 'AccessDenied' }[fault];
    return s3Error(fault === 'denied' ? 403 : 503, code, message);
  }
  if (service === 'sns') {
    const code = { throttle: 'Throttled', outage: 'InternalError', denied: 'AuthorizationError' }[fault];
    return snsError({ throttle: 429, outage: 503, denied: 403 }[fault], code, message);
  }
  const type = { throttle: 'ThrottlingException', outage: 'ServiceUnavailable', denied: 'AccessDeniedException' };
  return jsonError(fault === 'outage' ? 503 : 400, type[fault], message);
}

export async function startAwsStandIns(options: StandInOptions = {}) {
  const deployment: Deployment = {
    table: 'rowfan-table',
    bucket: 'rowfan-bucket',
    queuePrefix: 'rowfan',
    account: '123456789012',
    region: 'us-east-1',
    ...options.deployment,
  };
  const calls: Call[] = [];
  const secrets = new Map(Object.entries(options.secrets ?? {}));
  const s3 = s3StandIn([deployment.bucket, ...(options.buckets ?? [])]);
  const targets = targetStandIns();
  let injector: Injector | undefined;

  const served = new Map<string, { name: QueueName; visibility: number }>();
  /** Creates a queue, and returns its physical name. */
  function addQueue(queue: string, visibility = 30_000): string {
    const name = queue.includes('/') ? queueNameOf(deployment.queuePrefix, queue as QueueName) : queue;
    served.set(name, { name: `target/${name}`, visibility });
    return name;
  }
  for (const queue of options.queues ?? []) addQueue(queue);
  const backing = await openEmbeddedStore(scratchFolder());
  const sqs = await serveSqs(backing, { port: 0, queues: served });

  const dynamo: Server = dynalite({ createTableMs: 0 });
  const dynamoPort = await listen(dynamo);
  const callDynamo = (action: string, input: object) => post(dynamoPort, `DynamoDB_20120810.${action}`, input);
  await callDynamo('CreateTable', tableDefinition(deployment.table));
  await until('the table', async () => {
    const { Table } = outputOf(await callDynamo('DescribeTable', { TableName: deployment.table }));
    return Table.TableStatus === 'ACTIVE';
  });

  async function callSqs({ action, resource, fault, ...call }: Call, signal: AbortSignal): Promise<Reply> {
    const input = structuredClone(call.input);
    if (action === 'DeleteQueue' && served.delete(resource)) return json(200, {});
    if (action === 'DeleteQueue') return jsonError(400, 'QueueDoesNotExist', 'There is no such queue.');
    if (action.startsWith('SendMessage') && !resource.endsWith('.fifo')) {
      for (const entry of input.Entries ?? [input]) {
        if (entry.MessageDeduplicationId)
          return jsonError(400, 'InvalidParameterValue', 'A standard queue takes no MessageDeduplicationId.');
        entry.MessageGroupId = entry.MessageDeduplicationId = randomUUID();
      }
    }
    if (fault !== 'partial' || !input.Entries) return post(sqs.port, `AmazonSQS.${action}`, input, signal);
    const failed = { Id: input.Entries.shift().Id, SenderFault: false, Code: 'InternalError', Message: 'Injected.' };
    const rest = input.Entries.length > 0 ? outputOf(await post(sqs.port, `AmazonSQS.${action}`, input, signal)) : {};
    return json(200, { Successful: rest.Successful ?? [], Failed: [failed, ...(rest.Failed ?? [])] });
  }

  function readSecret({ resource }: Call): Reply {
    const name = resource.replace(/^arn:.*?:secret:/, '');
    const SecretString = secrets.get(resource) ?? secrets.get(name) ?? secrets.get(name.replace(/-\w{6}$/, ''));
    if (SecretString === undefined) return jsonError(400, 'ResourceNotFoundException', 'There is no such secret.');
    return json(200, { Name: name, SecretString });
  }

  async function answer(call: Call, url: URL, body: Buffer, signal: AbortSignal): Promise<Reply> {
    if (call.fault === 'throttle' || call.fault === 'outage' || call.fault === 'denied')
      return refusal(call, call.fault);
    if (call.service === 'sqs') return callSqs(call, signal);
    if (call.service === 'dynamodb') return callDynamo(call.action, call.input);
    if (call.service === 's3') return s3.answer(call.action, call.resource, call.key!, url.searchParams, body);
    if (call.service in targets.services) return targets.services[call.service](call, body);
    if (call.permission === 'secretsmanager:GetSecretValue') return readSecret(call);
    return options.otherwise?.(call, body) ?? jsonError(400, 'UnknownOperation', `No stand-in for ${call.permission}.`);
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    response.once('close', () => response.writableEnded || hangUp.abort());
    try {
      const url = new URL(request.url!, 'http://127.0.0.1');
      const body = await buffer(request);
      const call = describeCall(request, url, body);
      calls.push(call);
      call.fault = await injector?.(call);
      if (call.fault === 'hang') return;
      const reply = await answer(call, url, body, hangUp.signal);
      call.status = reply.status;
      call.responseBytes = Buffer.byteLength(reply.body ?? '');
      call.bytes = billedBytes(call, reply);
      if (call.fault === 'lost-ack') return void response.destroy();
      for (const [name, value] of Object.entries(reply.headers ?? {})) if (value) response.setHeader(name, value);
      response.statusCode = reply.status;
      response.end(reply.body);
    } catch (error) {
      if (!hangUp.signal.aborted) console.error('An AWS stand-in failed:', error);
      response.destroy();
    }
  }

  const front = createServer((request, response) => void handle(request, response));
  const endpoint = `http://127.0.0.1:${await listen(front)}`;

  return {
    endpoint,
    /** For a child process, or for `vi.stubEnv`. Give each role its own AWS_ACCESS_KEY_ID to tell them apart. */
    env: environmentFor(endpoint, deployment.region),
    deployment,
    calls,
    /** Change it to rotate a secret. */
    secrets,
    addQueue,
    targets: targets.state,
    /** By bucket and key. */
    objects: s3.contents,
    queueUrl: (name: string) => `${endpoint}/${deployment.account}/${name}`,
    /** `choose` is asked before each call, and can delay it. Give nothing to end the faults. */
    inject(this: void, choose?: Injector): void {
      injector = choose;
    },
    async close(): Promise<void> {
      const closed = [front, dynamo].map((server) => new Promise((resolve) => server.close(resolve)));
      front.closeAllConnections();
      dynamo.closeAllConnections();
      await Promise.all([...closed, sqs.close()]);
      await backing.close();
    },
  };
}
