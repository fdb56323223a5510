import { join } from 'node:path';
import { loadConfig } from '../../lib/config/load.ts';
import { runHost } from '../../lib/local/host.ts';
import type { Pool } from '../../lib/source/threads/pool.ts';
import { openEmbeddedStore } from '../../lib/store/embedded/store.ts';
import { workspace } from '../support/cli.ts';
import { testRuntime } from '../support/runtime.ts';

const OPS = ['insert', 'update', 'delete', 'truncate', 'ddl'];

/** One source, "main", delivered to a file. `catchUp` is `rowfan run --once`, without the cost of a process. */
export function pipeline(source: object, subscription: object = {}, pool?: Pool) {
  const space = workspace({
    streams: { shop: { sources: { main: source } } },
    subscriptions: { all: { ops: OPS, deliver: { file: { path: 'events.jsonl' } }, ...subscription } },
  });
  const config = loadConfig(join(space.folder, 'rowfan.yaml'));
  const { subscriptions } = config;
  let seen = 0;

  /** Returns the lines that no earlier call has. */
  async function catchUp(): Promise<string[]> {
    const store = await openEmbeddedStore(join(space.folder, '.rowfan'));
    const { signal } = new AbortController();
    try {
      await runHost(config, store, testRuntime(), { once: true, pool, subscriptions, sqsPort: undefined, signal });
    } finally {
      await store.close();
    }
    const lines = space.lines('events.jsonl').slice(seen);
    seen += lines.length;
    return lines;
  }

  return { space, catchUp, newEvents: async () => (await catchUp()).map((line) => JSON.parse(line)) };
}
