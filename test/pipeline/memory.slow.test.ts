// Guarantee 7: memory does not grow with the size of a transaction.
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { buildCommand } from '../support/build.ts';
import { workspace } from '../support/cli.ts';
import { keepFilesOnDisk } from '../support/in-memory.ts';
import { MEASURED, MEMORY_LIMIT_MB, peakMegabytes } from '../support/memory.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { shopConfig, TO_FILE } from '../support/shop.ts';

const ROW_BYTES = 64 * 1024;
/** Half as much again as the limit, so that no build which holds the transaction can keep to it. */
const ROWS = (1.5 * MEMORY_LIMIT_MB * 2 ** 20) / ROW_BYTES;
const IDS = Array.from({ length: ROWS }, (_, id) => id);

keepFilesOnDisk();

let server: TestServer;

beforeAll(async () => {
  server = await startServer();
  await server.sql('CREATE DATABASE shop', 'CREATE TABLE shop.notes (id INT, note MEDIUMTEXT) ENGINE = BLACKHOLE');
  const inserts = IDS.map((id) => `INSERT INTO shop.notes VALUES (${id}, REPEAT('x', ${ROW_BYTES}))`);
  await server.sql('FLUSH BINARY LOGS', 'BEGIN', ...inserts, 'COMMIT');
});

/** Delivers the transaction, and returns the peak of resident memory. */
async function peakOf(build?: string): Promise<number> {
  const source = { url: server.url, start: { file: 'binlog.000002', offset: 4 } };
  const subscriptions = { all: { ...TO_FILE, columns: { include: ['id'] } } };
  const space = workspace(shopConfig({ main: source }, subscriptions), MEASURED, build);
  await space.ok('run', '--once');
  expect(space.events('events.jsonl').map(({ after }) => after.id)).toEqual(IDS);
  const peak = peakMegabytes(space);
  console.info(`Resident memory peaked at ${Math.round(peak)} MB.`);
  return peak;
}

it('guarantee 7, bounded memory: delivers a transaction that is larger than all its resident memory', async () => {
  expect(await peakOf()).toBeLessThan(MEMORY_LIMIT_MB);
});

it('catches a build that never spills', async () => {
  const build = join(process.env.ROWFAN_TEST_BUILD!, 'never-spills');
  await buildCommand(build, (source) => source.replace(/(const SPILL_ABOVE =).*/, '$1 Infinity;'));
  expect(await peakOf(build)).toBeGreaterThan(MEMORY_LIMIT_MB);
});
