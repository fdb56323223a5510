import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../lib/base/errors.ts';
import { readConfigFile } from '../../lib/config/file.ts';
import { validate } from '../../lib/config/issues.ts';
import { mainFileSchema } from '../../lib/config/schema.ts';
import { load, problems, STREAMS, SUBSCRIPTIONS, withSource, withSubscription } from './support.ts';

const URL = 'url: mysql://cdc@db';
const webhook = (more: string) => `deliver: { webhook: { url: "https://h/", secret: { env: S }, ${more} } }`;

function expectOnly(message: string, place: string, cause: string) {
  expect(message.split('\n')).toEqual([expect.stringContaining(cause)]);
  expect(message.slice(0, place.length)).toBe(place);
}

test('every problem of every file is listed at once, with its line and fix', () => {
  const message = problems({
    'rowfan.yaml': withSource('url: mysql://cdc@${DB_HOST}', 'pasword: { env: P }'),
    'subscriptions/team.yaml':
      'subscriptions:\n  team:\n    stream: shpo\n    ops:\n      - insert\n      - updat\n    mirror: true\n',
  });
  expect(message).toBe(`The config has 6 problems:
  rowfan.yaml:5: streams.shop.sources.db.url: The environment variable DB_HOST is not set. Set it, or write \${DB_HOST:-default}.
  rowfan.yaml:6: streams.shop.sources.db.pasword: Unknown key. Did you mean "password"?
  subscriptions/team.yaml:2: subscriptions.team: "deliver" is missing. Give exactly one of webhook, queue, sqs, lambda, sns, kinesis, eventbridge, s3, kafka, mysql, postgres, file, stdout, such as "deliver: { stdout: {} }".
  subscriptions/team.yaml:3: subscriptions.team.stream[0]: There is no stream "shpo". Did you mean "shop"?
  subscriptions/team.yaml:6: subscriptions.team.ops[1] is "updat": Did you mean "update"?
  subscriptions/team.yaml:7: subscriptions.team.mirror: A mirror follows rows into and out of "where". Add one, or remove "mirror".`);
});

test.each([
  [['tabels: [a.b]'], 'Did you mean "tables"?'],
  [['partition_by: row'], 'Did you mean "partitionBy"?'],
  [['filter: a = 1'], 'Did you mean "where"?'],
  [['mask: { a: hash }'], 'belongs under "columns"'],
  [['deliverr: { stdout: {} }'], 'Did you mean "deliver"?'],
  [['tableRegex: { a: b }'], 'a list of them'],
  [['tableRegex: [a, "("]'], 'not valid'],
  [['alarmEmail: "{{resolve:ssm:a}}@example.com"'], 'one email address'],
  [['tables:'], 'empty'],
  [['tables: []'], 'empty'],
  [['where:'], 'empty'],
  [['where: ""'], 'empty'],
  [['where: [a]'], 'a list'],
  [['where: a = = 1'], 'where'],
  [['tables: [orders]'], 'is "orders": A pattern needs both parts'],
  [['tables: [*.orders]'], 'single quotes'],
  [['tableRegex: "a\\.b"'], 'backslash'],
  [['tableRegex: (?!a).*'], 'linear time'],
  [['tableRegex: a', 'tables: a.b'], 'Remove one'],
  [['exclude: "*.*"'], 'leaves no table'],
  [['concurrency: 0'], 'from 1 to 1024'],
  [['concurrency: 1.5'], 'whole number'],
  [['mirror: maybe'], 'true or false'],
  [['retry: { for: 30 }'], 'its unit'],
  [['retry: { for: 15d }'], '0s to 13d'],
  [['partitionBy: tables'], 'Did you mean "table"?'],
  [['partitionBy: []'], 'empty'],
  [['ops: [insert, update]', 'mirror: true', 'where: a = 1'], 'Add delete'],
  [['where: old.a = 1', 'mirror: true'], 'Name the columns alone'],
  [['changed: a', 'ops: insert'], 'filters updates'],
  [['ops: [begin, commit]'], 'only around other events'],
  [['concurrency: 2', 'ops: [insert, commit]'], 'split a transaction'],
  [['format: canal', 'ops: [insert, begin]'], 'no message for begin'],
  [['timeZone: Asia/Shanghai'], 'format: canal'],
  [['timeZone: Mars/Olympus', 'format: canal'], 'Give a zone'],
  [['timeZone: CST', 'format: canal'], 'several zones'],
  [['columns: { mask: { a: hash } }'], 'hashKey'],
  [['columns: { mask: { a: redact, A: redact } }'], 'only in case'],
  [['columns: { include: [a], exclude: [b] }'], 'Remove one'],
  [['columns: { include: [d.t.a], exclude: [d.t.b] }'], 'Remove one'],
  [['columns: { exclude: [users.email] }'], 'database.table.column'],
  [['columns: { exclude: ["card_*"] }'], 'named in full'],
  [['statements: true', 'columns: { exclude: a }'], 'shows the values'],
  [['partitionBy: [Email]', 'columns: { exclude: "*.users.email" }'], 'hides Email'],
  [['partitionBy: [a]', 'columns: { include: b }'], 'hides a'],
  [['rename: { a.b: "c.*" }'], 'no * or ?'],
  [['deliver: { stdout: {}, queue: {} }'], 'exactly one'],
  [['deliver:'], 'exactly one'],
  [['deliver: { file: out.jsonl }'], '{ path:'],
  [['deliver: { file: { path: rowfan.yaml } }'], 'belongs to the config'],
  [['deliver: { sqs: { arn: "https://sqs.example.com/1/q" } }'], 'Give an ARN'],
  [['deliver: { webhook: { url: "https://h/" } }'], '"secret" is missing'],
  [['deliver: { webhook: { url: "h/cdc", secret: { env: S } } }'], 'whole URL'],
  [[webhook('headers: { Webhook-Id: x }')], 'sets this header itself'],
  [[webhook('headers: { "A B": x }')], 'not a header name'],
  [[webhook('headers: { A: "x\\r\\nB: y" }')], 'line breaks'],
  [[webhook('headers: { A: { evn: X } }')], 'Did you mean "env"?'],
  [[webhook('headers: { A: x, a: y }')], 'only in case'],
])('a subscription with %j is refused', (lines, cause) => {
  expectOnly(problems(withSubscription(...lines)), 'rowfan.yaml:4: ', cause);
});

test.each([
  [['url: postgres://a@b'], 'mysql://'],
  [['binlogs: here', URL], 'server or a folder'],
  [['tls: off', 'binlogs: here'], 'no use for it'],
  [['standby: mysql://other@DB:3306', URL], 'same server as db.url'],
  [['password: { env: P }', 'url: mysql://a:b@db'], 'Remove it from the URL'],
  [['password: {}', URL], '{ env: NAME }'],
  [['iam: true', 'password: { env: P }', URL], 'takes the place of a password'],
  [['tls: off', 'iam: true', URL], 'only sent over TLS'],
  [['tls: true', URL], 'verify, unverified, off'],
  [['tls: { ca: nowhere.pem }', URL], 'does not exist'],
  [['tls: { ca: rowfan.yaml }', URL], 'no certificate'],
  [['start: yesterday', URL], '{ time:'],
  [['start: { time: 2026-03-01 10:00 }', URL], 'no zone'],
  [['start: { offset: 4 }', URL], 'Give one of'],
  [['start: { gtid: 0-1-2, file: b.1 }', URL], 'Give one of'],
  [['start: { gtid: "12" }', URL], 'GTID set'],
  [['start: { file: b.1, position: 4 }', URL], 'Did you mean "offset"?'],
  [['failover: { rewind: 60 }', URL], 'unit'],
  [['\turl: x'], 'tab'],
])('a source with %j is refused', (lines, cause) => {
  expectOnly(problems(withSource(...lines)), 'rowfan.yaml:5: ', cause);
});

const sources = (text: string) => `streams: { shop: { sources: { ${text} } } }\n${SUBSCRIPTIONS}`;

test.each([
  [sources('a: { url: "mysql://a@localhost" }, b: { url: "mysql://b@127.0.0.1:3306" }'), 'same server as a.url'],
  [sources('a: { binlogs: x }, b: { binlogs: ./x/ }'), 'same folder'],
  [sources('a: { binlogs: x }, A: { binlogs: y }'), 'only in case'],
  [sources('a: { binlogs: x }, a: { binlogs: y }'), 'already on line 1'],
  [sources('a/b: { binlogs: x }'), 'ASCII letters'],
  [sources('a: { url: mysql://a@${HOST} }'), 'needs quotes'],
  [sources('a: {}'), 'needs "url'],
  [sources(''), 'no source'],
  [`${SUBSCRIPTIONS}streams: { a: &s { sources: { x: { binlogs: x } } }, b: *s }`, 'several streams (a, b)'],
  [`aws: { reader: { memory: 4096 } }\n${STREAMS}${SUBSCRIPTIONS}`, '512, 1024 or 2048'],
  [`aws: { reader: { cpu: 256 } }\n${STREAMS}${SUBSCRIPTIONS}`, 'vCPUs'],
  [`defaults: &d {}\n${STREAMS}${SUBSCRIPTIONS}`, 'starts with "x-"'],
  ['- a', 'not a YAML map'],
  [`\`\`\`yaml\n${STREAMS}`, 'Markdown fence'],
  [`aws:\u00a0x\n${STREAMS}`, 'no-break'],
])('%j is refused', (text, cause) => {
  expectOnly(problems(text), 'rowfan.yaml:1: ', cause);
});

test('what is missing is shown', () => {
  expect(problems(STREAMS)).toMatch(/no subscription[^]*deliver: \{ stdout: \{\} \}/);
  expect(problems('')).toMatch(/no stream[^]*sources:/);
  expect(problems({})).toContain('rowfan init');
});

test.each([
  [
    'subscriptions:\n  ALL: { deliver: { queue: {} } }',
    'subscriptions/a.yaml:2: subscriptions.ALL: The name is taken by "all" at rowfan.yaml:2',
  ],
  [STREAMS, 'top of the main file'],
  [
    'subscriptions: { a: { deliver: { file: { path: x } } }, b: { deliver: { file: { path: ./x } } } }',
    'belongs to "a" at subscriptions/a.yaml:1',
  ],
  ['subscriptions:\n---\nsubscriptions:', 'second YAML document'],
  [Buffer.from('\n# café', 'latin1'), 'a.yaml:2: The line is not in UTF-8'],
  [Buffer.from('\ufeff\r\n\r\n# \ud800', 'utf16le'), 'a.yaml:3: The line is not in UTF-8'],
  [Buffer.from('subscriptions:', 'utf16le'), 'UTF-16 without a byte-order mark'],
  ['x-a: &a [b]\nsubscriptions: { <<: *a }', 'a.yaml:2: Only maps can be merged'],
  ['x-a: &a subscriptions\nsubscriptions:\n*a :', 'is already on line 2'],
  [
    'x-a: &a\n  concurrency: many\nsubscriptions: { a: { <<: *a, deliver: queue } }',
    'a.yaml:2: subscriptions.a.concurrency',
  ],
  ['\nsubscriptions: { [a]: b }', 'a.yaml:2: A key is a list'],
])("a team's file %# is refused", (content, cause) => {
  expect(problems({ 'rowfan.yaml': STREAMS + SUBSCRIPTIONS, 'subscriptions/a.yaml': content })).toContain(cause);
});

test.each([
  withSource(URL, 'password: hunter2'),
  withSource(URL, 'password: { hunter2 }'),
  withSource(URL, 'password: [hunter2]'),
  withSource(URL, 'password: *hunter2'),
  withSource(URL, 'password: !hunter2'),
  withSource(URL, 'password: "\\hunter2"'),
  withSource(URL, 'password:hunter2'),
  withSource(URL, 'pasword: hunter2'),
  withSource(URL, 'password: { env: hunter2! }'),
  withSource(URL, 'password: ${PLAIN}'),
  withSource(URL, 'password: { env: "${PLAIN}" }'),
  withSource(URL, 'start: ${PLAIN}'),
  withSource('url: mysql://cdc:hunter2'),
  withSource('url: mysql://cdc:hunter2%@db'),
  withSource('url: mysql://cdc:hunter2@db:x'),
  withSource('url: cdc:${PLAIN}@db'),
  withSource('mysql://cdc:hunter2@db'),
  withSource('- mysql://cdc:hunter2@db'),
  sources('"mysql://cdc:hunter2@db"'),
  sources('a: { url: mysql://cdc:a,hunter2@db }'),
  sources('a: { url: "mysql://cdc@db", password: a,hunter2 }'),
  withSubscription("where: a = = '${API_TOKEN}'"),
  withSubscription('columns: { hashKey: hunter2 }'),
  withSubscription('deliver: { webhook: { url: "https://a:hunter2@h/", secret: hunter2 } }'),
  withSubscription('deliver: https://h/hunter2'),
  withSubscription(webhook('headers: { A: "hunter2\\n" }')),
  withSubscription(webhook('headers: { Authorization Bearer hunter2 }')),
  withSubscription(webhook('headers: [Bearer hunter2]')),
])('no secret shows in the message for mistake %#', (text) => {
  expect(problems(text, { PLAIN: 'hunter2', API_TOKEN: 'hunter2' })).not.toContain('hunter2');
});

describe('limits', () => {
  const doubling = Array.from({ length: 20 }, (_, i) => `x-${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`);
  test.each([
    ['size', `# ${'x'.repeat(2 ** 20)}`, 'limit of 1 MiB'],
    ['aliases', `x-0: &a0 [x]\n${doubling.join('\n')}`, 'limit of 200,000 values'],
    ['aliases of nothing', `x-0: &a0 []\n${doubling.join('\n')}`, 'limit of 200,000 values'],
    ['merges', `x-0: &a0 {}\n${doubling.join('\n').replace(/\[.*/g, '{ <<: $& }')}`, 'limit of 200,000 values'],
    ['a map that merges itself', 'streams: &a { <<: *a }', 'limit of 32'],
    ['aliases of long text', `x-0: &a ${'x'.repeat(500_000)}\nx-1: [${'*a,'.repeat(100)}]`, 'limit of 200,000 values'],
    ['an alias in its own anchor', 'streams: &a { x: *a }', 'limit of 32'],
    ['brackets', `\nstreams: ${'['.repeat(500_000)}`, 'rowfan.yaml:2: Values are nested deeper than the limit of 32'],
    ['dashes', `${'- '.repeat(200_000)}x`, 'limit of 32'],
    ['indentation', Array.from({ length: 1000 }, (_, i) => `${' '.repeat(i)}a:`).join('\n'), 'limit of 32'],
    ['a glob', withSubscription(`tables: a.${'b'.repeat(600)}`), 'limit is 512'],
  ])('%s', (_, text, cause) => {
    const message = problems(text);
    expect(message).toContain(cause);
    expect(message.length).toBeLessThan(500);
  });
});

test('a mangled config loads or is refused, and never crashes', () => {
  const text = readFileSync('test/config/fixtures/every-key.yaml', 'utf8');
  const places = [...text.matchAll(/(?<=: ).+|[\w.]+/g), ...text.matchAll(/(?<=: )\w+|\w+(?=:)/g)];
  const pieces = fc.constantFrom(
    '',
    '~',
    '[]',
    '{}',
    '[[a]]',
    '[~]',
    '{ a: b }',
    '-1',
    '`',
    '${',
    '__proto__',
    'constructor',
    '<<',
    '"',
  );
  const survives = fc.property(fc.constantFrom(...places), pieces, (place, piece) => {
    try {
      expect(
        load(text.slice(0, place.index) + piece + text.slice(place.index + place[0].length), { DB_HOST: 'h' }).streams,
      ).toHaveLength(1);
    } catch (error) {
      expect(error).toBeInstanceOf(UsageError);
      expect((error as Error).message).not.toMatch(/undefined|Invalid input|\[object|: $/m);
    }
  });
  fc.assert(survives, { seed: 1, numRuns: 150 });
});

test('whatever stands in the place of a value, the error has words', () => {
  const whole = readConfigFile('test/config/fixtures/every-key.yaml', { DB_HOST: 'h' }, [])!;
  function spoil(parent: Record<string, unknown>): void {
    for (const [key, value] of Object.entries(parent)) {
      for (const wrong of [null, [[]], { a: [] }]) {
        parent[key] = wrong;
        const said: string[] = [];
        const report = (_: unknown, message: string) => void said.push(message);
        const isRefused = !validate({ ...whole, report, reportValue: report }, mainFileSchema);
        expect(said.length > 0).toBe(isRefused);
        for (const message of said) expect(message, key).toMatch(/\w \w/);
      }
      parent[key] = value;
      if (typeof value === 'object' && value) spoil(value as Record<string, unknown>);
    }
  }
  spoil(whole.value);
});
