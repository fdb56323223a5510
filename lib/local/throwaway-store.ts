// The store of `run --print`: it starts from the saved cursors, and all that it writes is thrown away.
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { streamKey } from '../model/stream-state.ts';
import { readRegister } from '../operate/register.ts';
import { stateOf } from '../reader/lease.ts';
import { type EmbeddedStore, openEmbeddedStore } from '../store/embedded/store.ts';

export async function openThrowawayStore(savedFolder: string): Promise<EmbeddedStore & { saved?: EmbeddedStore }> {
  const saved = existsSync(savedFolder) ? await openEmbeddedStore(savedFolder) : undefined;
  const folder = await mkdtemp(join(tmpdir(), 'rowfan-print-'));
  const store = await openEmbeddedStore(folder);
  for (const stream of saved ? (await readRegister(saved.meta, 'stream')).keys() : []) {
    const item = await saved?.meta.get(streamKey(stream));
    if (!item) continue;
    const state = stateOf(stream, item);
    // Only a copy has a use for these, and the trial has none.
    const jobs = state.jobs?.filter((job) => job.kind === 'replay' || (job.kind === 'backfill' && !job.reread));
    await store.meta.put(streamKey(stream), { ...state, jobs, owner: null }, undefined);
  }
  return {
    ...store,
    saved,
    // The cursors refer to schema history and prepared transactions.
    blobs: { ...store.blobs, get: async (key) => (await store.blobs.get(key)) ?? saved?.blobs.get(key) },
    async close() {
      await Promise.all([store.close(), saved?.close()]);
      await rm(folder, { recursive: true, force: true });
    },
  };
}
