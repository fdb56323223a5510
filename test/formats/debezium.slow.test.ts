// rowfan's records in a real broker, against what the real Debezium makes of the same binlog.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { statementsOf } from '../cases/script.ts';
import { workspace } from '../support/cli.ts';
import { testProgram } from '../support/java.ts';
import { startKafka, type TestKafka } from '../support/kafka.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { parseExact } from '../support/oracle-json.ts';
import { owned } from '../support/scratch.ts';

let server: TestServer;
let kafka: TestKafka;

beforeAll(async () => {
  [server, kafka] = await Promise.all([startServer(), startKafka()]);
  await server.sql(...statementsOf(readFileSync(new URL('debezium.sql', import.meta.url), 'utf8')));
  await server.sql('CREATE TABLE shop.last (id INT PRIMARY KEY)', 'INSERT INTO shop.last VALUES (1)');
}, 900_000);
afterAll(() => Promise.all([server.stop(), kafka.stop()]));

async function recordDebezium(name: string, schemas: boolean, more: string[]) {
  const { username, password } = new URL(server.url);
  const settings = `name=${name}
    connector.class=io.debezium.connector.mysql.MySqlConnector
    offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore
    schema.history.internal=io.debezium.relational.history.MemorySchemaHistory
    database.hostname=127.0.0.1
    database.port=${server.port}
    database.user=${username}
    database.password=${password}
    database.server.id=1000
    topic.prefix=${name}
    snapshot.mode=configuration_based
    snapshot.mode.configuration.based.start.stream=true
    include.schema.changes=false
    extended.headers.enabled=false
    converter.schemas.enable=${schemas}
    ${more.join('\n')}`;
  const child = owned(spawn('java', testProgram('Recorder', settings)));
  let said = '';
  child.stderr.on('data', (text) => (said += text));
  const records = [];
  for await (const line of createInterface({ input: child.stdout })) {
    records.push(parseExact(line));
    if (records.at(-1).topic.endsWith('.last')) return child.kill('SIGKILL') && records;
  }
  throw new Error(`Debezium ended early:\n${said}`);
}

async function recordRowfan(name: string, debezium: object) {
  const space = workspace({
    streams: { [name]: { sources: { db: { url: server.url, start: 'earliest' } } } },
    subscriptions: { all: { format: { debezium }, deliver: { kafka: { brokers: kafka.brokers.plain } } } },
  });
  await space.ok('run', '--once');
  const parsed = (text: string | null) => text && parseExact(text);
  return (await kafka.read(`${name}.`)).map(({ topic, key, value, headers }) => ({
    topic,
    key: parsed(key),
    value: parsed(value),
    headers: Object.fromEntries(
      Object.entries(headers)
        .filter(([header]) => header !== 'content-type')
        .map(([header, text]) => [header, parsed(text)]),
    ),
  }));
}

/** Of these only the presence counts: docs/formats.md says what they hold. */
const OWN = /^(version|ts_[mun]s|sequence|server_id|pos|thread)$/;

function steady(value, path = '') {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((each) => steady(each, path));
  // rowfan does not know a column's default.
  const members = Object.entries(value).filter(([name]) => !(name === 'default' && path.includes('schema')));
  const isEnvelope = /^\.value(\.payload)?(\.source)?$/.test(path);
  return Object.fromEntries(
    members.map(([name, each]) => [name, isEnvelope && OWN.test(name) ? 'present' : steady(each, `${path}.${name}`)]),
  );
}

/** Each key's records, in order. */
function byKey(records, skipped: string[]) {
  const lists = {};
  for (const { topic, ...record } of records) {
    if (skipped.includes(topic.split('.').at(-1))) continue;
    (lists[`${topic} ${JSON.stringify(record.key?.payload ?? record.key)}`] ??= []).push(steady(record));
  }
  return lists;
}

test.each([
  ['defaults', {}, [], []],
  ['schemas', { schemas: true }, [], []],
  // Debezium stops at a TIME outside one day in these modes.
  [
    'connect',
    { schemas: true, decimals: 'string', times: 'connect' },
    ['decimal.handling.mode=string', 'time.precision.mode=connect'],
    ['times'],
  ],
  [
    'iso',
    { schemas: true, decimals: 'double', times: 'isostring' },
    ['decimal.handling.mode=double', 'time.precision.mode=isostring'],
    ['times'],
  ],
])('topics, keys, values, headers and tombstones are the same: %s', async (name, options, settings, skipped) => {
  const excluded = skipped.map((each) => `table.exclude.list=shop.${each}`);
  const theirs = byKey(await recordDebezium(name, 'schemas' in options, [...settings, ...excluded]), skipped);
  const ours = byKey(await recordRowfan(name, options), skipped);
  expect(Object.keys(theirs).length).toBeGreaterThan(140);
  expect(Object.keys(ours).sort()).toEqual(Object.keys(theirs).sort());
  for (const [key, records] of Object.entries(theirs)) expect.soft(ours[key], key).toEqual(records);
});

test("Connect's JSON converter reads every record with a schema, those that Debezium lacks too", async () => {
  const space = workspace({
    streams: { odd: { sources: { db: { url: server.url } } } },
    subscriptions: {
      all: {
        transform: 'blank.ts',
        format: { debezium: { schemas: true } },
        deliver: { kafka: { brokers: kafka.brokers.plain } },
      },
    },
  });
  space.write(
    'blank.ts',
    'export default (e) => (e.after?.qty === 78 ? { ...e, after: { ...e.after, qty: null } } : e);',
  );
  await space.ok('run', '--once');
  await server.sql(
    'USE shop',
    'INSERT INTO cart VALUES (78, 78, NULL)',
    'INSERT INTO many (id) VALUES (18446744073709551615)',
    'SET binlog_row_image = MINIMAL',
    'UPDATE cart SET qty = 77 WHERE id = 50',
    'SET binlog_row_image = FULL',
    "INSERT INTO texts (id, lt) VALUES (9, REPEAT('x', 2000000))",
    'TRUNCATE keyless',
    'ALTER TABLE bits MODIFY flag BOOLEAN',
  );
  await space.ok('backfill', 'all', '--table', 'shop.bits');
  await space.ok('run', '--once');
  const values = (await kafka.convert('odd.')).map(({ converted }) => converted!.join(' ')).join('\n');
  for (const part of [
    'Struct{id=18446744073709551615} Struct{after=Struct{id=18446744073709551615}',
    'after=Struct{id=50,qty=77}',
    'rowfan.pointer',
    'op=t',
    'after=Struct{id=78},',
    'rowfan.done',
    'id=1,flag=true',
  ])
    expect(values).toContain(part);
  expect((await kafka.convert('schemas.')).length).toBeGreaterThan(200);
});
