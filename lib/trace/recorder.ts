// Keeps a stream's record. It writes only when a definition or a timeline is new, and a failure never stops the stream.
import { messageOf, RowfanError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { isPlaced, type SourceCursor } from '../model/cursor.ts';
import { ownValue, streamKey } from '../model/stream-state.ts';
import { type Lease, stateOf } from '../reader/lease.ts';
import type { Entry } from '../source/feed.ts';
import type { Meta } from '../store/store.ts';
import {
  definitionsAfter,
  definitionsOf,
  noteCursor,
  noteDefinitions,
  readRecord,
  recordKey,
  type StreamRecord,
} from './record.ts';
import type { StreamSetting } from './scan.ts';

/** `forget` deletes a subscription's backlog, which a later one of that name must not be taken to have sent. */
export async function noteForgotten(meta: Meta, stream: string, subscription: string, at: number): Promise<void> {
  for (;;) {
    const item = await meta.get(recordKey(stream));
    const record = readRecord(item);
    const { [subscription]: definition, ...others } = definitionsAfter(record.eras);
    if (!item || !definition) return;
    noteDefinitions(record, others, stateOf(stream, await meta.get(streamKey(stream))).cursors, { at });
    if (await meta.put(item, record, item.revision)) return;
  }
}

export function createRecorder({ config, stream, store, runtime }: StreamSetting, lease: Lease, log: Log) {
  const key = recordKey(stream.name);
  /** Doing one twice does no harm. */
  const edits: ((record: StreamRecord) => void)[] = [];
  let atStart: Record<string, SourceCursor> = {};
  let saving = Promise.resolve();
  let failing = false;

  async function write(): Promise<void> {
    const count = edits.length;
    if (count === 0 || lease.lost.aborted) return;
    try {
      const item = await store.meta.get(key);
      const record = readRecord(item);
      for (const edit of edits.slice(0, count)) edit(record);
      const isNew = JSON.stringify(record) !== JSON.stringify(item?.value);
      if (isNew && !(await store.meta.put(key, record, item?.revision)))
        throw new RowfanError('Another reader wrote it.');
      edits.splice(0, count);
      failing = false;
    } catch (error) {
      if (!failing) log.warn(`Cannot save the record for "trace", and will try again: ${messageOf(error)}`);
      failing = true;
    }
  }
  const save = () => (saving = saving.then(write));

  return {
    retry: () => void (failing && save()),
    onSession: (): Promise<void> => {
      const [{ cursors }, now] = [lease.state(), runtime.clock.now()];
      atStart = cursors;
      edits.push((record) => {
        noteDefinitions(record, definitionsOf(config, stream), cursors, { at: now, unsureUntil: lease.lapsedAt });
        for (const { name } of stream.sources) noteCursor(record, name, ownValue(cursors, name), now);
      });
      return save();
    },
    onTimeline: async (source: string, last: Entry | undefined): Promise<void> => {
      const cursor = ownValue(lease.state().cursors, source);
      const end = last ? await last.cursor().catch(() => undefined) : ownValue(atStart, source);
      const now = runtime.clock.now();
      edits.push((record) => noteCursor(record, source, cursor, now, end && isPlaced(end) ? end : undefined));
      return save();
    },
  };
}
