// Deleting what a stream or a subscription that has left the config still has.
import { rowfan, say } from '../base/advice.ts';
import type { Clock } from '../base/clock.ts';
import { RowfanError, UsageError } from '../base/errors.ts';
import { coveredKey } from '../jobs/rereads.ts';
import { ownValue, STREAM_FORMAT, type StreamState, streamKey } from '../model/stream-state.ts';
import { stateOf } from '../reader/lease.ts';
import type { OperatedStore } from '../store/inventory.ts';
import type { Store } from '../store/store.ts';
import { noteForgotten } from '../trace/recorder.ts';
import type { Installation } from './installation.ts';
import { lastGoodKey } from './last-good.ts';
import { findLeftovers, holdingsText, isStranded, type Leftover, partitionFor } from './leftovers.ts';
import { readState } from './names.ts';
import { giveOrder } from './orders.ts';
import { planned } from './plan.ts';
import { entryKey, readRegister } from './register.ts';
import { readerStateOf } from './status.ts';
import { shownName } from './stored-names.ts';

const FOLDERS = { stream: ['schema', 'xa', 'answers'], subscription: ['dead-letters', 'held'] };

export const forgetLeftover = planned(async (installation, name: string) => {
  const { store, runtime } = installation;
  const found = await leftoversNamed(installation, name);
  for (const each of found) await requireUnused(store, each, runtime.clock.now());
  const forgotten = found.map(({ kind, messages, deadLetters, cursors }) => ({ kind, messages, deadLetters, cursors }));
  return {
    input: name,
    stakes: forgotten,
    consequences: [
      ...found.map((each) => `This deletes all that the ${each.kind} ${name} has: ${holdingsText(each)}.`),
      `If it was only renamed, lose nothing: add "renamedFrom: ${name}" to its new name.`,
    ],
    async act() {
      for (const each of found) await deleteLeftover(store, runtime.clock, each);
      return { name, forgotten };
    },
  };
});

/** A stream and a subscription may have had the same name. */
async function leftoversNamed({ config, store, broken }: Installation, name: string): Promise<Leftover[]> {
  const file = broken.find(({ subscriptions }) => subscriptions.includes(name))?.file;
  if (file) throw new UsageError(`${name} belongs to ${file}, which is broken. Mend or delete that file first.`);
  const leftovers = await findLeftovers(config, store, broken);
  const found = leftovers.filter((each) => each.name === name);
  if (found.length > 0) return found;
  if ([...config.streams, ...config.subscriptions].some((each) => shownName(each) === name))
    throw new UsageError(`${name} is in the config. Take it out first.`);
  const others = leftovers.filter(isStranded).map((each) => each.name);
  const choice = others.length > 0 ? ` These have left the config: ${others.join(', ')}.` : '';
  throw new UsageError(`Nothing is kept under the name ${name}.${choice}`);
}

/** A reader that was started with an earlier config would bring it back. */
async function requireUnused(store: Store, { kind, name, storedAs }: Leftover, now: number): Promise<void> {
  const streams = kind === 'stream' ? [storedAs] : (await readRegister(store.meta, 'stream')).keys();
  const uses = ({ owner }: StreamState) => kind === 'stream' || ownValue(owner?.loaded ?? {}, storedAs);
  for (const stream of streams) {
    const state = await readState(store.meta, stream);
    if (readerStateOf(state, now) !== 'running' || !uses(state)) continue;
    throw new RowfanError(
      `The reader on ${state.owner?.host} still has the ${kind} ${name}, from an earlier config. Send it SIGHUP, or stop it.`,
    );
  }
}

/** What makes it stranded goes last, so that after a crash it still shows, and this can be run again. */
async function deleteLeftover(store: OperatedStore, clock: Clock, leftover: Leftover): Promise<void> {
  const { kind, storedAs, queues } = leftover;
  const { meta, blobs, inventory } = store;
  const streams = kind === 'subscription' ? [...(await readRegister(meta, 'stream')).keys()] : [];
  for (const stream of streams) await noteForgotten(meta, stream, storedAs, clock.now());
  for (const queue of queues) await inventory.deleteQueue(queue);
  for (const folder of FOLDERS[kind])
    for (const { key } of await blobs.list(`${folder}/${storedAs}/`)) await blobs.delete(key);
  for (const item of await meta.list(partitionFor(kind, storedAs)))
    if (kind === 'subscription' || item.name !== streamKey(storedAs).name) await meta.delete(item);
  if (kind === 'stream') await forgetCursors(store, clock, leftover);
  else {
    for (const stream of streams) await meta.delete(coveredKey(stream, storedAs));
    await meta.delete(lastGoodKey(leftover.name));
  }
  await meta.delete(entryKey(kind, storedAs));
}

/** The stream's item stays, with each source's last timeline: deliver would drop a namesake's lower sequences. */
async function forgetCursors(store: Store, clock: Clock, { name, storedAs }: Leftover): Promise<void> {
  const { meta } = store;
  for (const source of Object.keys((await readState(meta, storedAs)).cursors))
    await giveOrder(meta, clock, storedAs, { version: STREAM_FORMAT, kind: 'forget', source });
  const item = await meta.get(streamKey(storedAs));
  const state = stateOf(storedAs, item);
  if (Object.keys(state.cursors).length > 0)
    throw new RowfanError(
      say`A reader has started on the stream ${name}. Stop it, and run ${rowfan.forget(name)} again.`,
    );
  const status = { sources: {}, waitingFor: [] };
  if (item) await meta.put(item, { ...state, jobs: [], overtaken: {}, unfinished: undefined, status }, item.revision);
}
