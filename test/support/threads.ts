// Decoding threads that take even the smallest run of rows, and compile a decoder for the first row of a table.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createPool, type Pool } from '../../lib/source/threads/pool.ts';
import { buildThread } from './build.ts';
import { testRuntime } from './runtime.ts';
import { scratchFolder } from './scratch.ts';
import { until } from './wait.ts';

/** An edit for a build. */
export const eagerly = (source: string) => source.replace(/(const (?:COMPILE_AFTER|LEAST_BYTES) =).*/, '$1 0;');

/** Its thread has started. `decoded` counts the rows events that it has given back. */
export async function eagerPool(edit = eagerly): Promise<Pool & { decoded: number }> {
  const file = join(scratchFolder(), 'thread.mjs');
  await buildThread(file, edit);
  const { decode } = createPool(2, pathToFileURL(file), testRuntime().log)!;
  await until('the thread', () => decode([])?.then(() => true));
  const pool = {
    leastBytes: 0,
    ahead: 0,
    decoded: 0,
    decode: (steps) => decode(steps)?.then(() => void (pool.decoded += steps.filter((step) => step.decoded).length)),
  };
  return pool;
}
