// `schema pull` and `types` on random tables of a real server. Its events must validate, and must compile as those types.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Ajv } from 'ajv';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { sliceMembers } from '../../lib/model/json.ts';
import { asEventValue } from '../../lib/values/written.ts';
import { workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { shopConfig } from '../support/shop.ts';
import { charsetsOf } from '../values/differential.ts';
import { seeded } from '../values/random.ts';
import { randomType } from '../values/random-columns.ts';

const USERS = { tables: 'shop_*.users' };
const SUBSCRIPTIONS = {
  all: { ops: ['insert', 'update', 'delete', 'truncate', 'ddl', 'begin', 'commit'], statements: true },
  narrow: {
    ...USERS,
    ops: ['update'],
    concurrency: 4,
    columns: { exclude: ['note'], mask: { email: 'hash', phone: 'redact' }, hashKey: { env: 'KEY' } },
    rename: { 'shop_*.users': 'crm.people' },
    jsonColumns: 'text',
  },
  shaped: { ...USERS, transform: 't.ts' },
};
const NAMES = Object.keys(SUBSCRIPTIONS);

let server: TestServer;
let space: ReturnType<typeof workspace>;
const types = async (name: string, ...flags: string[]) => (await space.ok('types', name, ...flags)).stdout;
const validator = async (name: string) =>
  new Ajv({ strict: true }).compile(JSON.parse(await types(name, '--json-schema')));

beforeAll(async () => {
  server = await startServer();
  const [{ version }] = await server.sql('SELECT @@version AS version');
  const [random, abilities] = [
    seeded(15),
    { flavor: 'mysql', version, charsets: (await charsetsOf(server)).map(({ name }) => name) },
  ];
  const tables = ['`*/ 1`', 'row', 'Event', '`größe`', 'orders_1', 'orders_2'].map((name) => {
    const columns = random.list(16, (i) => ({
      name: ['a"b', 'back\\slash', '1', '*/'][i] ?? `c${i}`,
      ...randomType(random, abilities),
    }));
    const rows = random.list(
      4,
      (id) => `(${id}, ${columns.map(({ value }) => (random.chance(0.1) ? 'NULL' : value())).join()})`,
    );
    return {
      create: `CREATE TABLE shop_1.${name} (id INT PRIMARY KEY, ${columns.map((each) => `\`${each.name}\` ${each.sql} NULL`).join()})`,
      fill: `INSERT IGNORE INTO shop_1.${name} VALUES ${rows.join()}`,
    };
  });
  const users = (n: number) =>
    `CREATE TABLE shop_${n}.users (id BIGINT PRIMARY KEY, email TEXT, phone INT, note TEXT, doc JSON NOT NULL, password TEXT)`;
  await server.sql(
    "SET sql_mode = ''",
    'CREATE DATABASE shop_1',
    'CREATE DATABASE shop_2',
    users(1),
    users(2),
    ...tables.map(({ create }) => create),
  );
  await server.sql(
    'CREATE TABLE shop_1.logins (user BIGINT, FOREIGN KEY (user) REFERENCES shop_1.users (id) ON DELETE CASCADE ON UPDATE CASCADE)',
  );

  const subscriptions = Object.entries(SUBSCRIPTIONS).map(([name, its]) => [
    name,
    { ...its, deliver: { file: { path: name } } },
  ]);
  space = workspace(
    shopConfig({ main: server }, Object.fromEntries(subscriptions), { sensitive: { '*.users.password': [] } }),
    { KEY: 'k' },
  );
  space.write(
    't.ts',
    'export default ({ op, database, table, after }) => ({ op, database, table, key: "k", type: "t", data: after });',
  );
  await space.ok('run', '--once');
  await server.sql("SET sql_mode = ''", ...tables.map(({ fill }) => fill));
  for (const table of ['shop_1.users', 'shop_2.users']) {
    await server.sql(
      `INSERT INTO ${table} VALUES (1, 'a@b.c', 5, 'n', '{"a": [1]}', 'p'), (2, NULL, NULL, NULL, 'null', NULL)`,
      `UPDATE ${table} SET id = id + 10`,
      `UPDATE ${table} SET phone = 6`,
      `DELETE FROM ${table} WHERE id = 11`,
    );
  }
  await server.sql(
    'TRUNCATE shop_2.users',
    'CREATE INDEX i ON shop_1.users (phone)',
    'SET binlog_format = STATEMENT',
    'DELETE FROM shop_1.logins',
    'SET binlog_format = ROW',
  );
  for (const name of NAMES) await space.ok('backfill', name, '--table', '*.users');
  await space.ok('run', '--once');
  await space.ok('schema', 'pull');
});
afterAll(() => server.stop());

it.each(NAMES)('the events of %s validate against its JSON Schema', async (name) => {
  const accepts = await validator(name);
  const events = space.events(name);
  expect(events.filter((event) => !accepts(event))).toEqual([]);
  expect(new Set(events.map(({ op }) => op)).size).toBeGreaterThanOrEqual(name === 'all' ? 11 : 5);
});

it('the schema refuses what the rules would not send', async () => {
  const accepts = await validator('narrow');
  const event = space.events('narrow').find(({ op }) => op === 'update');
  const wrongRows = [
    { note: 'n' },
    { password: 'p' },
    { email: 'a@b.c' },
    { phone: 5 },
    { doc: {} },
    { id: 1 },
    { id: undefined },
  ];
  const wrong = [
    ...wrongRows.map((row) => ({ after: { ...event.after, ...row } })),
    { table: 'users' },
    { op: 'truncate' },
    { before: null },
  ];
  expect(wrong.filter((fields) => accepts({ ...event, ...fields }))).toEqual([]);
  expect(await types('narrow')).not.toMatch(/note|password/);
});

it("they compile under strict as the printed types, and as the kit's", async () => {
  const kit = JSON.stringify(resolve('lib/consumer/index.ts'));
  for (const name of NAMES) {
    space.write(`${name}.ts`, await types(name));
    const lines = [
      `import type { Event } from './${name}.ts';`,
      ...space.lines(name).map((line, i) => `export const e${i}: Event = ${line};`),
    ];
    if (name !== 'shaped') lines.push(`export const wide = (event: Event): import(${kit}).RowfanEvent => event;`);
    space.write(`${name}-events.ts`, lines.join('\n'));
  }
  space.write(
    'use.ts',
    `import { sqsHandler, type Transform } from ${kit};
    import type { Event, RowEvent } from './narrow.ts';
    sqsHandler<Event>((event) => {
      if (event.op !== 'update') return;
      const seen: ['people', string, string | null, '[redacted]', string] = [event.table, event.key.id, event.after.email, event.after.phone, event.after.doc];
      // @ts-expect-error
      return [seen, event.after.note];
    });
    export const plain = ((event) => (event.after?.hidden ? null : { ...event, data: { title: event.after?.name } })) satisfies Transform;
    export const typed = (async (event, { env }) => [{ ...event, key: event.key.id, topic: env.TOPIC }]) satisfies Transform<RowEvent>;
    // @ts-expect-error
    export const forgetful = (() => {}) satisfies Transform;`,
  );
  const flags =
    '--strict --noEmit --allowImportingTsExtensions --skipLibCheck --module nodenext --types node --typeRoots'.split(
      ' ',
    );
  const files = ['use.ts', ...NAMES.map((name) => `${name}-events.ts`)];
  const tsc = spawnSync(resolve('node_modules/.bin/tsc'), [...flags, resolve('node_modules/@types'), ...files], {
    cwd: space.folder,
    encoding: 'utf8',
  });
  expect([tsc.stdout.slice(0, 3000), tsc.status]).toEqual(['', 0]);
});

it("a real value is already spelt as a test's would be", () => {
  const { tables } = JSON.parse(readFileSync(join(space.folder, 'rowfan.tables.json'), 'utf8'));
  const inserts = space.lines('all').filter((line) => line.includes('"op":"insert"'));
  expect(inserts.length).toBeGreaterThan(20);
  for (const line of inserts) {
    const { columns } = tables.find(({ name }) => name === JSON.parse(line).table);
    for (const [name, json] of sliceMembers(sliceMembers(line).get('after')))
      if (json !== 'null')
        expect(
          JSON.parse(
            asEventValue(
              columns.find((each) => each.name === name),
              json,
            ),
          ),
        ).toEqual(JSON.parse(json));
  }
});

it('check tells when the file is out of date, and a pull follows partial row images', async () => {
  expect((await space.run('check')).stdout).toMatch(/^ok +rowfan\.tables\.json: 9 tables$/m);
  await server.sql(
    'ALTER TABLE shop_2.users ADD age INT',
    'SET GLOBAL binlog_row_image = MINIMAL',
    'SET binlog_row_image = MINIMAL',
  );
  expect((await space.run('check')).stdout).toContain('The servers differ from it in shop_2.users.');
  await server.sql('UPDATE shop_1.users SET phone = 7');
  await space.ok('run', '--once');
  const event = space.events('narrow').findLast(({ op }) => op === 'update');
  const before = (await validator('narrow'))(event);
  await space.ok('schema', 'pull');
  expect([before, (await validator('narrow'))(event)]).toEqual([false, true]);
});
