// What a run takes of memory and disk does not grow with its subscriptions or with a transaction's bookkeeping.
import { randomBytes } from 'node:crypto';
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { workspace } from '../support/cli.ts';
import { keepFilesOnDisk } from '../support/in-memory.ts';
import { MEASURED, MEMORY_LIMIT_MB, peakMegabytes } from '../support/memory.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { shopConfig } from '../support/shop.ts';

keepFilesOnDisk();

let server: TestServer;
beforeAll(async () => void (server = await startServer()));
beforeEach(async () => {
  await server.sql(
    'DROP DATABASE IF EXISTS shop',
    'CREATE DATABASE shop',
    'CREATE TABLE shop.notes (id INT PRIMARY KEY, secret INT, body LONGTEXT)',
  );
});
afterAll(() => server.stop());

async function insertLarge(id: number, bytes: number): Promise<string> {
  const body = randomBytes(0.75 * bytes).toString('base64');
  await server.sql(`INSERT INTO shop.notes VALUES (${id}, 1, '${body}')`);
  return body;
}

/** Delivers what `write` commits to `count` files, within the limit of memory. */
async function deliver<T>(count: number, rules: object, write: () => Promise<T>) {
  const files = Array.from({ length: count }, (_, i) => `team-${i}`);
  const subscriptions = Object.fromEntries(files.map((path) => [path, { ...rules, deliver: { file: { path } } }]));
  const space = workspace(shopConfig({ main: server }, subscriptions), MEASURED);
  await space.ok('run', '--once');
  const written = await write();
  await space.ok('run', '--once');
  console.info(`Resident memory peaked at ${Math.round(peakMegabytes(space))} MB.`);
  expect(peakMegabytes(space)).toBeLessThan(MEMORY_LIMIT_MB);
  return { space, files, written };
}

it.each([
  ['as it is', {}],
  ['through column rules', { columns: { exclude: ['secret'] } }],
  ["in canal's format", { format: 'canal' }],
])('a row of 10 MB goes to 40 subscriptions %s', async (_, rules) => {
  const { space, files, written } = await deliver(40, rules, () => insertLarge(1, 10e6));
  for (const file of files) expect(space.lines(file).map((line) => line.includes(written))).toEqual([true]);
});

it('100 subscriptions catch up at once', async () => {
  const { space, files } = await deliver(100, { columns: { exclude: ['secret'] } }, async () => {
    for (let id = 0; id < 1000; id++) await insertLarge(id, 12_000);
  });
  for (const file of files) expect(space.lines(file).length).toBe(1000);
});

it('a transaction has 200,000 statements and savepoints', async () => {
  const { space } = await deliver(1, { statements: true }, () =>
    server.sql(
      `CREATE PROCEDURE shop.fill() BEGIN
         DECLARE id INT DEFAULT 0;
         WHILE id < 200000 DO SAVEPOINT s; INSERT INTO shop.notes VALUES (id, 1, ''); SET id = id + 1; END WHILE;
       END`,
      'SET binlog_rows_query_log_events = ON',
      'BEGIN',
      'CALL shop.fill()',
      'ROLLBACK TO s',
      'COMMIT',
    ),
  );
  expect(space.lines('team-0').length).toBe(199_999);
});

it('large rows leave the disk once they are delivered', async () => {
  const { space } = await deliver(2, {}, async () => {
    for (let id = 0; id < 12; id++) await insertLarge(id, 10e6);
  });
  const state = join(space.folder, '.rowfan');
  const sizes = readdirSync(state, { recursive: true }).map((name) => 512 * lstatSync(join(state, name)).blocks);
  expect(space.lines('team-1').length).toBe(12);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(50e6);
});
