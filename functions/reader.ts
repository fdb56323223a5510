import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parentPort } from 'node:worker_threads';
import { sharedController } from '../lib/base/abort.ts';
import { usableCpus } from '../lib/base/cpus.ts';
import { messageOf } from '../lib/base/errors.ts';
import { launchProbes } from '../lib/monitor/probe-stages.ts';
import { HEALTH_FILE } from '../lib/operate/stack.ts';
import { startReader } from '../lib/reader/reader.ts';
import { createPool } from '../lib/source/threads/pool.ts';
import { serveDecoding } from '../lib/source/threads/serve.ts';
import { startOnlooker } from '../lib/trace/onlooker.ts';
import { openHost } from './host.ts';
import { tryLogins } from './logins.ts';

/** At a quarter of this, a steady trickle costs more than twice as much: see docs/performance.md. */
const FLUSH_INTERVAL = 1000;
const HEALTH_INTERVAL = 5000;
const METRICS_INTERVAL = 20_000;

async function main(): Promise<void> {
  const host = openHost();
  const { config, store, runtime } = host;
  const stream = config.streams[0]!.name;
  const pool = createPool(usableCpus(), new URL(import.meta.url), runtime.log);
  const reader = startReader(config, stream, store, runtime, {
    flushInterval: FLUSH_INTERVAL,
    pool,
    onlooker: (lease) => startOnlooker({ config, stream: config.streams[0]!, store, runtime }, lease),
  });

  /** The health check looks at the file's age, so a blocked event loop fails it too. */
  function reportHealth(): void {
    const file = join(tmpdir(), HEALTH_FILE);
    if (reader.healthy()) writeFileSync(file, '');
    else rmSync(file, { force: true });
  }

  // The sources are tried only at the start: another task could not mend an outage of the database.
  void tryLogins(config.streams[0]!, store.meta, runtime, sharedController().signal).then(() => {
    reportHealth();
    setInterval(reportHealth, HEALTH_INTERVAL);
  });
  setInterval(() => host.flushMetrics(), METRICS_INTERVAL);
  void launchProbes(host);

  const stopped = new Promise((signalled) => process.once('SIGTERM', signalled)).then(() => reader.stop());
  try {
    await Promise.race([reader.done, stopped]);
  } catch (error) {
    runtime.log.child({ stream }).error(`The reader failed, and ECS will start another: ${messageOf(error)}`);
    process.exitCode = 1;
  }
  host.flushMetrics();
  process.stdout.write('', () => process.exit());
}

// The task has only this one file, so its decoding threads start here too.
if (parentPort) serveDecoding(parentPort);
else await main();
