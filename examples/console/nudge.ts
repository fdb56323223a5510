// A stream reads a folder to its end and waits. After an operator's order it reads on, so this gives one that changes nothing.
import { REQUEST_PREFIX, type Request, STREAM_FORMAT, streamPartition } from '../../lib/model/stream-state.ts';
import { openEmbeddedStore } from '../../lib/store/embedded/store.ts';

const NOTHING: Request = { version: STREAM_FORMAT, kind: 'reload-schema', source: 'no source', tables: [] };

export async function openNudger(stateFolder: string, stream: string) {
  const store = await openEmbeddedStore(stateFolder);
  const key = { partition: streamPartition(stream), name: `${REQUEST_PREFIX}demo` };
  return {
    nudge: () => store.meta.put(key, NOTHING, undefined),
    isTaken: async () => !(await store.meta.get(key)),
    close: () => store.close(),
  };
}
