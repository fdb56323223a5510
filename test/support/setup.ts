// Runs once before the tests that start servers or commands: builds the command line, and prepares the default server.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buildWeb } from '../../scripts/build-web.ts';
import { buildCommand } from './build.ts';
import { workspace } from './cli.ts';
import { startServer } from './mysql.ts';
import { findPostgres } from './programs.ts';
import { cleanUp } from './scratch.ts';
import { CREATE_SHOP, shopConfig, TO_FILE } from './shop.ts';
import { startWebhook, WEBHOOK_SECRET } from './webhook.ts';

/** V8 caches only the functions that have run, so this takes a row through all three stages. Each command adds to it. */
async function warmUp(build: string): Promise<void> {
  const [server, webhook] = await Promise.all([startServer(), startWebhook()]);
  const hook = { deliver: { webhook: { url: webhook.url, secret: { env: 'SECRET' } } } };
  const env = { ROWFAN_TEST_WARM_UP: 'true', SECRET: WEBHOOK_SECRET };
  const space = workspace(shopConfig({ main: server }, { all: TO_FILE, hook }), env, build);
  await space.run('run', '--once');
  await server.sql(...CREATE_SHOP, 'INSERT INTO shop.items (id, n) VALUES (1, 0)');
  await space.run('backfill', 'all');
  await space.run('run', '--once');
  await space.run('check');
  await space.run('status');
  await Promise.all([server.stop(), webhook.close()]);
}

export default async function setup() {
  if (process.env.ROWFAN_TEST_BUILD) return undefined; // Each project of one run asks.
  // A folder of this run's own, so that a build or another run cannot change it midway.
  mkdirSync('.build', { recursive: true });
  const folder = mkdtempSync(resolve('.build/test-'));
  findPostgres(); // Or several workers would install it at once.
  await Promise.all([buildCommand(folder), buildWeb(join(folder, 'web'))]);
  await warmUp(folder).finally(cleanUp);
  process.env.ROWFAN_TEST_BUILD = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}
