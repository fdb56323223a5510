// Reads a table without a key for a copy. No change can be matched to one of its rows, so it is read in one SELECT, while
// nothing changes it, and sent as one transaction.
import { durationText } from '../../base/durations.ts';
import type { Transaction } from '../../model/change.ts';
import type { Backfill } from '../../model/job.ts';
import { qualifiedName, type TableDefinition } from '../../model/table.ts';
import type { Chunk } from '../../source/chunks/chunk.ts';
import type { ChunkSource } from '../../source/chunks/chunks.ts';
import type { Scan } from '../../source/chunks/scan.ts';
import { Unreadable } from '../../source/chunks/unreadable.ts';
import { headOf, jobTransactions, writeMarker } from '../events.ts';
import type { JobOutlet } from '../host.ts';
import type { JobContext } from '../runner.ts';
import { turnAt, yieldToQueues } from '../waits.ts';
import { afterTable, isSameTable } from './place.ts';

/** Of its rows as JSON. Every stage holds them at once. */
const MOST_WHOLE_MB = 16;
/** It gives up after both. */
const PATIENCE = { ms: 30_000, tries: 10 };
const PAUSE_MS = 50;
const WAY_OUT = 'Add a key (a unique key of NOT NULL columns will do), or exclude the table.';

function writeRows({ writer }: JobOutlet, transaction: Transaction, table: TableDefinition, { bytes, ends }: Chunk) {
  writeMarker(writer, transaction, table, 'whole');
  const head = headOf('read', transaction, table);
  ends.forEach((end, row) => {
    head.ordinal++;
    head.serial++;
    writer.open(head);
    writer.out.bytes(bytes, ends[row - 1] ?? 0, end);
    writer.close();
  });
  writer.endTransaction();
}

export function createWholeReader(context: JobContext<Backfill>, nextNumber: () => number) {
  const { host, live, job } = context;
  const { clock } = context.runtime;
  const { rate = Infinity } = job.now();
  let hasChanged = false;
  let trying: { scan: Scan; since: number; tries: number } | undefined;
  let dueAt = 0;

  /** It may come to nothing, and be called again. */
  async function step(source: string, server: ChunkSource, scan: Scan, isStale: () => boolean): Promise<void> {
    const { table } = scan;
    const keyless = `${qualifiedName(table)} on ${source} has no key, so it must be read at one go`;
    await yieldToQueues(context);
    await clock.sleep(Math.max(0, dueAt - clock.monotonic()), host.signal);
    const startedAt = clock.monotonic();
    if (trying?.scan !== scan) trying = { scan, since: startedAt, tries: 0 };
    const cursor = await host.turn(() => {
      hasChanged = false;
      return live.cursorOn(source, server.identity);
    });
    const chunk = await server.readWhole(scan, MOST_WHOLE_MB * 1024 * 1024, cursor);
    if (chunk?.isCut) throw new Unreadable(`${keyless}, and its rows take more than ${MOST_WHOLE_MB} MB. ${WAY_OUT}`);

    async function send(outlet: JobOutlet): Promise<boolean> {
      if (!chunk || hasChanged || isStale() || !isSameTable(table, job.now().place!.table)) return false;
      // It replaces the copy's rows, so a reader that has lost its lease must not send it.
      await host.settle();
      writeRows(outlet, (await jobTransactions(context, source, job.now().attempt))(nextNumber()), table, chunk);
      job.update({
        count: job.now().count + chunk.ends.length,
        trouble: undefined,
        place: afterTable(job.now().place!),
      });
      await outlet.send();
      return true;
    }

    if (await turnAt(context, { source, timeline: cursor.timeline, end: await server.end() }, send)) {
      trying = undefined;
      dueAt = startedAt + (1000 * chunk!.ends.length) / rate;
    } else if (++trying.tries < PATIENCE.tries || clock.monotonic() - trying.since < PATIENCE.ms)
      dueAt = clock.monotonic() + Math.max(PAUSE_MS, Math.min(clock.monotonic() - startedAt, 1000));
    else
      throw new Unreadable(
        `${keyless}, and it has not stood still for that in ${durationText(PATIENCE.ms)}. ${WAY_OUT}`,
      );
  }

  return { step, onChange: () => void (hasChanged = true) };
}
