// Rows that are up to date become `read` changes.
import type { Transaction } from '../../model/change.ts';
import type { TableDefinition } from '../../model/table.ts';
import type { Chunk } from '../../source/chunks/chunk.ts';
import { headOf } from '../events.ts';
import type { JobOutlet } from '../host.ts';

/** A row is a body, or its number in `chunk`. Each batch's rows are a transaction. Returns how many rows it wrote. */
export async function writeReads(
  outlet: JobOutlet,
  { table, chunk, rows }: { table: TableDefinition; chunk: Chunk | undefined; rows: Iterable<string | number> },
  nextTransaction: () => Transaction,
): Promise<number> {
  const { writer } = outlet;
  const before = writer.count;
  const startOf = (row: number) => chunk!.ends[row - 1] ?? 0;
  let head = headOf('read', nextTransaction(), table);
  for (const row of rows) {
    const size = typeof row === 'string' ? row.length : startOf(row + 1) - startOf(row);
    if (writer.out.length > 0 && writer.out.length + size > outlet.full) {
      writer.endTransaction();
      await outlet.send();
      head = headOf('read', nextTransaction(), table);
    }
    writer.open(head);
    if (typeof row === 'string') writer.out.text(row);
    else writer.out.bytes(chunk!.bytes, startOf(row), startOf(row + 1));
    writer.close();
    head.ordinal++;
    head.serial++;
  }
  writer.endTransaction();
  return writer.count - before;
}
