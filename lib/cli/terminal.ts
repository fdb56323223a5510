// What a command has when it runs on someone's own machine.
import { systemClock } from '../base/clock.ts';
import { usableCpus } from '../base/cpus.ts';
import { terminalLog } from '../base/log.ts';
import { createMetrics } from '../base/metrics.ts';
import type { Runtime } from '../base/runtime.ts';
import { environmentSecrets } from '../base/secrets.ts';
import { createPool, type Pool } from '../source/threads/pool.ts';

export const localRuntime = (): Runtime => ({
  clock: systemClock,
  log: terminalLog,
  metrics: createMetrics(),
  secrets: environmentSecrets(process.env),
});

export const localPool = (): Pool | undefined =>
  createPool(usableCpus(), new URL('../source/threads/main.js', import.meta.url), terminalLog);

/** Aborts on SIGINT or SIGTERM, or when whatever reads stdout has gone. A second signal ends the process at once. */
export function shutdownSignal(): AbortSignal {
  const shutdown = new AbortController();
  let signals = 0;
  for (const name of ['SIGINT', 'SIGTERM'])
    process.on(name, () => (++signals > 1 ? process.exit(1) : shutdown.abort()));
  process.stdout.on('error', () => shutdown.abort());
  return shutdown.signal;
}

/** Makes room for the next line of progress. */
export const CLEAR_LINE = '\r\x1b[K';
