// One deployment, taken through its life. The tests run in order, and the last ones judge all that came before.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { systemClock } from '../../lib/base/clock.ts';
import { listDeadLetters } from '../../lib/deliver/dead-letters.ts';
import { redriveDeadLetter } from '../../lib/deliver/orders.ts';
import { submitBackfill, submitReplay } from '../../lib/operate/jobs.ts';
import { HEALTH_FILE, openStack } from '../../lib/operate/stack.ts';
import { awsStore } from '../../lib/store/aws/store.ts';
import { workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { type Rehearsal, rehearse } from '../support/rehearsal.ts';
import type { Json } from '../support/rehearsal-template.ts';
import { testRuntime } from '../support/runtime.ts';
import { owned } from '../support/scratch.ts';
import { freePort, until } from '../support/wait.ts';
import { startWebhook, type TestWebhook, WEBHOOK_SECRET } from '../support/webhook.ts';
import { exampleUnder } from './manual.ts';

const secrets = {
  'prod/db': JSON.stringify({ username: 'cdc', password: 'cdc-password' }),
  'prod/hook': WEBHOOK_SECRET,
  'prod/token': 'Bearer a-token-for-billing',
  'prod/hash': 'a-key-for-hashing-email-addresses',
  'prod/salt': 'a-salt-for-the-transform',
};

const TRANSFORM = `import { distance } from ${JSON.stringify(resolve('node_modules/fastest-levenshtein'))};

export default (event: { key: { id: number } }, { env }) => {
  if (event.key.id === 2) throw new Error('marker-of-the-team');
  while (event.key.id === 3);
  return { ...event, data: { far: distance('kitten', 'sitting'), salted: env.SALT.length, sees: Object.keys(process.env) } };
};`;

let mysql: TestServer;
let billing: TestWebhook;
let fragile: TestWebhook;
let shaped: TestWebhook;
let rehearsal: Rehearsal;
let reader: Awaited<ReturnType<Rehearsal['startReader']>>;
let consumers: Record<'queue' | 'sqs' | 'webhook', Json[]>;

/** Runs a consumer from the manual, and collects the events that it applies. */
function consume(heading: string, env: Record<string, string>): Json[] {
  const apply = 'const apply = (event) => console.log(JSON.stringify(event));';
  const code = `${apply}\n${exampleUnder('consumers', heading, 'js')}`;
  const child = spawn(process.execPath, ['--input-type=module', '--eval', code], {
    env: { ...rehearsal.aws.env, ...env },
  });
  const events: Json[] = [];
  createInterface({ input: owned(child).stdout }).on('line', (line) => events.push(JSON.parse(line)));
  return events;
}

const operator = () => workspace(undefined, rehearsal.aws.env);
const insert = (id: number, note = '') =>
  mysql.sql(`INSERT INTO shop.orders (id, email, note) VALUES (${id}, 'ann@example.com', '${note}')`);
const arrival = (events: Json[], id: number) =>
  until(`order ${id}`, () => events.find(({ key }) => key.id === id), 120);

beforeAll(async () => {
  [mysql, billing, fragile, shaped] = await Promise.all([
    startServer(),
    startWebhook(),
    startWebhook(),
    startWebhook(),
  ]);
  await mysql.sql(
    'CREATE DATABASE shop',
    'CREATE TABLE shop.orders (id INT PRIMARY KEY, email VARCHAR(50), note LONGTEXT)',
    'CREATE TABLE shop.refunds (id INT PRIMARY KEY)',
    'CREATE TABLE shop.notes (id INT PRIMARY KEY)',
  );
  const [{ gtid }] = await mysql.sql<Json>('SELECT @@gtid_executed AS gtid');
  const port = await freePort();
  const tables = ['shop.orders'];
  const webhook = (url: string, more = {}) => ({
    webhook: { url, secret: { secretsManager: 'prod/hook' }, vpc: true, ...more },
  });
  const db = { url: `mysql://cdc@127.0.0.1:${mysql.port}`, password: { secretsManager: 'prod/db' }, start: { gtid } };
  const subscriptions = {
    billing: {
      tables,
      columns: { mask: { email: 'hash' }, hashKey: { secretsManager: 'prod/hash' } },
      deliver: webhook(billing.url, { headers: { Authorization: { secretsManager: 'prod/token' } } }),
    },
    search: { tableRegex: 'shop\\.ord.*', deliver: { queue: {} } },
    audit: { tables, deliver: { sqs: { arn: 'arn:aws:sqs:us-east-1:123456789012:audit.fifo' } } },
    manual: { tables, deliver: webhook(`http://127.0.0.1:${port}`) },
    fragile: { tables: ['shop.refunds'], retry: { for: '0s' }, deliver: webhook(fragile.url) },
    shaped: {
      tables: ['shop.notes'],
      retry: { for: '0s' },
      transform: { module: 'transforms/shape.ts', timeout: '1s', env: { SALT: { secretsManager: 'prod/salt' } } },
      deliver: webhook(shaped.url),
    },
  };
  rehearsal = await rehearse(
    { streams: { shop: { sources: { db } } }, subscriptions },
    { secrets, queues: ['audit.fifo'], files: { 'transforms/shape.ts': TRANSFORM } },
  );
  for (const [name, value] of Object.entries(rehearsal.aws.env)) vi.stubEnv(name, value);
  const poll = (queue: string) => consume('With a long-running process', { QUEUE_URL: rehearsal.aws.queueUrl(queue) });
  consumers = {
    queue: poll('rowfan-target-search.fifo'),
    sqs: poll('audit.fifo'),
    webhook: consume('A webhook', { PORT: String(port), BILLING_SECRET: WEBHOOK_SECRET }),
  };
  reader = await rehearsal.startReader('shop');
});

afterEach(({ task }) => {
  if (task.result?.state === 'fail') console.error(rehearsal.logs.filter((line) => !line.includes('_aws')).join('\n'));
});
afterAll(async () => {
  await rehearsal?.close();
  await Promise.all([billing.close(), fragile.close(), shaped.close(), mysql.stop()]);
});

test("changes reach a webhook and the manual's consumers", async () => {
  await insert(1, 'naïve 🙂 \uffff');
  for (const events of Object.values(consumers)) {
    expect((await arrival(events, 1)).after).toEqual({ id: 1, email: 'ann@example.com', note: 'naïve 🙂 \uffff' });
  }
  expect((await arrival(billing.events, 1)).after.email).not.toContain('ann');
  expect(billing.requests[0]!.headers.authorization).toBe(secrets['prod/token']);
});

test('the smoke test passes, and leaves no trace', async () => {
  const { stdout } = await operator().ok('smoke-test', '--stack', 'rowfan');
  expect(stdout.match(/^ok +shop: (reader|route to \w+|deliver to \w+)$/gm)).toHaveLength(13);
  expect(billing.requests).toHaveLength(1);
  expect(fragile.requests).toEqual([]);
  const { meta } = awsStore(rehearsal.aws.deployment);
  for (const partition of ['stream/shop', 'subscription/billing'])
    expect(await meta.list(partition, 'probe/')).toEqual([]);
});

test('the smoke test names each right that is missing', async () => {
  const missing = [
    'route-shop sqs:SendMessage rowfan-outbox-audit.fifo',
    'deliver-billing secretsmanager:GetSecretValue prod/token',
  ];
  rehearsal.aws.inject(({ accessKeyId, permission, resource }) =>
    missing.includes(`${accessKeyId} ${permission} ${resource}`) ? 'denied' : undefined,
  );
  const { code, stdout } = await operator().run('smoke-test', '--stack', 'rowfan', '--json');
  rehearsal.aws.inject();
  expect(code).toBe(1);
  expect(JSON.parse(stdout).checks.filter(({ error }) => error)).toMatchObject([
    {
      stage: 'deliver',
      subscription: 'billing',
      what: 'open the target',
      error: expect.stringContaining('prod/token'),
    },
    { stage: 'route', subscription: 'audit', error: expect.stringContaining('Allow sqs:SendMessage') },
  ]);
});

test('an oversized event arrives as a link, which leads to the whole event', async () => {
  const note = randomBytes(1_000_000).toString('hex');
  await insert(2, note);
  const { blob } = await arrival(consumers.queue, 2);
  expect(blob).not.toContain('Signature');
  const whole: Json = await (await fetch(blob)).json();
  expect(whole.after.note === note).toBe(true);
});

test('a dead letter is redriven through the stack', async () => {
  const { store } = await openStack('rowfan', testRuntime());
  fragile.answer(500);
  await mysql.sql('INSERT INTO shop.refunds VALUES (1)');
  const { id } = await until('a dead letter', async () => (await listDeadLetters(store, 'fragile'))[0]);
  fragile.answer(204);
  await redriveDeadLetter(store, 'fragile', id, systemClock);
  await arrival(fragile.events, 1);
  await until('the letter to go', async () => (await listDeadLetters(store, 'fragile')).length === 0);
  const { stdout } = await operator().ok('trace', 'shop.refunds', '--key', 'id=1', '--stack', 'rowfan', '--json');
  expect(JSON.parse(stdout).subscriptions.fragile).toMatchObject({ state: 'delivered', ids: [fragile.events[0].id] });
});

test("a transform runs from its own function's bundle, and its failures are single events", async () => {
  await mysql.sql('INSERT INTO shop.notes VALUES (1), (2), (3), (4)');
  await arrival(shaped.events, 4);
  const data = { far: 3, salted: secrets['prod/salt'].length, sees: ['SALT'] };
  expect(shaped.events).toMatchObject([1, 4].map((id) => ({ key: { id }, data })));
  const { stdout } = await operator().ok('dead-letters', 'list', 'shaped', '--stack', 'rowfan', '--json');
  expect(JSON.parse(stdout)).toMatchObject([
    { events: 1, error: expect.stringContaining('at transforms/shape.ts:4:') },
    { events: 1, error: expect.stringContaining('took longer than 1 s') },
  ]);
  const holders = readdirSync(rehearsal.assembly.folder, { recursive: true, withFileTypes: true }).filter(
    (entry) =>
      entry.isFile() && readFileSync(join(entry.parentPath, entry.name), 'utf8').includes('marker-of-the-team'),
  );
  expect(holders).toHaveLength(1);
  const { config } = JSON.parse(readFileSync(join(holders[0].parentPath, 'config.json'), 'utf8'));
  expect(config.subscriptions).toMatchObject([{ name: 'shaped', transform: { folder: '' } }]);
});

test('a standby is healthy, and takes over on SIGTERM with a new column and a prepared XA transaction', async () => {
  const standby = await rehearsal.startReader('shop');
  await until('both to be healthy', () => reader.healthy() && standby.healthy());
  await mysql.sql('ALTER TABLE shop.orders ADD paid INT DEFAULT 7');
  const session = await mysql.connect();
  const xa = ["XA START 'x'", 'INSERT INTO shop.orders (id) VALUES (4)', "XA END 'x'", "XA PREPARE 'x'"];
  for (const statement of xa) await session.query(statement);
  await insert(3);
  await arrival(billing.events, 3);

  expect(await reader.stop()).toBe(0);
  reader = standby;
  await session.query("XA COMMIT 'x'");
  await session.end();
  expect((await arrival(billing.events, 4)).after.paid).toBe(7);
});

test('a rotated password is read after the failed login', async () => {
  await mysql.sql("ALTER USER cdc@'127.0.0.1' IDENTIFIED BY 'rotated-password'");
  rehearsal.aws.secrets.set('prod/db', 'rotated-password');
  for (const { id } of await mysql.sql<Json>(
    "SELECT id AS id FROM information_schema.processlist WHERE user = 'cdc'",
  )) {
    await mysql.sql(`KILL ${id}`).catch(() => {}); // Losing one connection makes the reader close the other.
  }
  await insert(5);
  await arrival(billing.events, 5);
});

test('an outage of the outboxes delays changes and loses none', async () => {
  rehearsal.aws.inject(({ accessKeyId, permission }) =>
    accessKeyId === 'route-shop' && permission === 'sqs:SendMessage' ? 'denied' : undefined,
  );
  await insert(6);
  await until('route to fail', () => rehearsal.metrics().some(({ routeFailures }) => routeFailures > 0));
  rehearsal.aws.inject();
  await arrival(billing.events, 6);
});

test('every target got every change once, in order', async () => {
  for (const events of [billing.events, ...Object.values(consumers)]) {
    await arrival(events, 6);
    expect(events.map(({ key }) => key.id)).toEqual([1, 2, 3, 4, 5, 6]);
  }
});

test('a backfill and a replay run in the bundled reader', async () => {
  const deployment = await openStack('rowfan', testRuntime());
  const subscription = deployment.config.subscriptions.find(({ name }) => name === 'billing')!;
  const backfill = await submitBackfill(deployment, subscription, {}, Date.now());
  const span = { from: Date.parse(billing.events.at(-2).time) };
  const replay = await submitReplay(deployment.store, subscription, span, Date.now());
  await until('the replay', () => billing.events.some(({ op, job }) => op === 'done' && job === replay), 120);
  const sent = (id: string) => billing.events.filter(({ job }) => job === id).map(({ op, key }) => key?.id ?? op);
  expect(sent(backfill)).toEqual([1, 2, 3, 4, 5, 6, 'done']);
  expect(sent(replay)).toEqual([5, 6, 'done']);
});

test('the alarms and the dashboard name metrics as the bundles write them', async () => {
  expect(await reader.stop()).toBe(0);
  const nameOf = (metric: string, dimensions: string[]) => `${metric} ${dimensions.sort().join()}`;
  const directives = rehearsal
    .metrics()
    .flatMap(({ _aws, ...values }) => _aws.CloudWatchMetrics.map((each: Json) => ({ ...each, values })));
  const written = directives.flatMap(({ Metrics, Dimensions, values }) => {
    return Metrics.flatMap(({ Name }: Json) =>
      Dimensions.map((names: string[]) =>
        nameOf(
          Name,
          names.map((name) => `${name}=${values[name]}`),
        ),
      ),
    );
  });
  for (const kind of ['reader-silent', 'source-lag', 'source-failing', 'fragile/dead-letters']) {
    const alarm = rehearsal.assembly.all('CloudWatch::Alarm').find((each) => each.properties.AlarmName.endsWith(kind))!;
    const { MetricName, Dimensions } = alarm.properties;
    expect(written).toContain(
      nameOf(
        MetricName,
        Dimensions.map(({ Name, Value }: Json) => `${Name}=${Value}`),
      ),
    );
  }
  const dashboard = rehearsal.assembly.all('CloudWatch::Dashboard')[0]!.properties.DashboardBody;
  for (const { Namespace, Metrics, Dimensions } of directives) {
    for (const { Name } of Metrics) {
      const search = (names: string[]) =>
        `{${Namespace},${names.join()}} deployment=\\"rowfan\\" MetricName=\\"${Name}\\"`;
      expect(
        Dimensions.some((names: string[]) => dashboard.includes(search(names))),
        Name,
      ).toBe(true);
    }
  }
});

test('the health check fails once the reader has not reported for over a minute', () => {
  const past = new Date(Date.now() - 150_000);
  utimesSync(join(reader.temporaryFolder, HEALTH_FILE), past, past);
  expect(reader.healthy()).toBe(false);
});

test('a task that cannot fetch its code says so, and exits', async () => {
  rehearsal.aws.inject(({ accessKeyId }) => (accessKeyId === 'reader-shop' ? 'denied' : undefined));
  expect(await (await rehearsal.startReader('shop')).exited).toBe(1);
  expect(rehearsal.logs.join()).toMatch(/Fetching the reader failed: \S+ answered 403/);
});

test("every call was allowed by its role, and would not have been by another's", () => {
  const { calls } = rehearsal.aws;
  expect(rehearsal.denied()).toEqual([]);
  const made = new Set(calls.map(({ accessKeyId, permission }) => `${accessKeyId} ${permission}`));
  expect([...made]).toEqual(
    expect.arrayContaining([
      'reader-shop s3:PutObject',
      'reader-shop dynamodb:PutItem',
      'route-shop s3:PutObject',
      'route-shop sqs:ChangeMessageVisibility',
      'route-shop secretsmanager:GetSecretValue',
      'deliver-fragile s3:DeleteObject',
      'deliver-audit sqs:SendMessage',
      'poller-deliver-search sqs:DeleteMessage',
      'link s3:GetObject',
    ]),
  );
  const own = calls.filter(({ accessKeyId }) => accessKeyId === 'deliver-search');
  expect(rehearsal.denied(own.map((call) => ({ ...call, accessKeyId: 'deliver-audit' })))).toHaveLength(own.length);
});

test('no secret is in a template, an asset or a log, and no row is in a log', () => {
  const files = readdirSync(rehearsal.assembly.folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));
  expect(files.length).toBeGreaterThan(20);
  for (const secret of [...Object.values(secrets), 'cdc-password', 'rotated-password', 'ann@example.com']) {
    expect(
      [...files, ...rehearsal.logs].some((text) => text.includes(secret)),
      secret,
    ).toBe(false);
  }
});
