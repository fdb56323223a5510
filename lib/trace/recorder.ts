// Keeps a stream's record. It writes only when a definition or a timeline is new, and a failure never stops the stream.
import { messageOf, RowfanError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { isPlaced, type SourceCursor } from '../model/cursor.ts';
import { ownValue } from '../model/stream-state.ts';
import type { Lease } from '../reader/lease.ts';
import type { Entry } from '../source/feed.ts';
import { definitionsOf, noteCursor, noteDefinitions, readRecord, recordKey, type StreamRecord } from './record.ts';
import type { StreamSetting } from './scan.ts';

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
        for (const { name } of stream.sources) noteCursor(record, name, ownValue(cursors, name));
      });
      return save();
    },
    onTimeline: async (source: string, last: Entry | undefined): Promise<void> => {
      const cursor = ownValue(lease.state().cursors, source);
      const end = last ? await last.cursor().catch(() => undefined) : ownValue(atStart, source);
      edits.push((record) => noteCursor(record, source, cursor, end && isPlaced(end) ? end : undefined));
      return save();
    },
  };
}
