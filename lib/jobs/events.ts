// The events that a job makes up itself: `read`, `done`, `gap`, and a copy's markers.
import type { BatchWriter } from '../model/batch.ts';
import type { ChangeHead, Op, Transaction } from '../model/change.ts';
import { microsecondsAsIso } from '../model/commit-time.ts';
import { jobIdentity } from '../model/ids.ts';
import { positionText } from '../model/position.ts';
import type { Fate, TableDefinition } from '../model/table.ts';
import type { JobContext } from './runner.ts';

/** Makes transactions at the live feed's place in `source`. `number` rises within the attempt, and `name` ends the id. */
export async function jobTransactions({ stream, runtime, live, job }: JobContext, source: string, attempt: number) {
  const order = job.now();
  const { id, subscription } = order;
  const verify = order.kind === 'verify' && (order.repair ? 'repair' : 'compare');
  const cursor = await live.cursor(source);
  return (number: number, name = `${attempt}.${number}`): Transaction => ({
    source,
    ...jobIdentity({ stream: stream.name, source }, cursor, { tx: `${id}:${name}`, attempt, number }),
    time: microsecondsAsIso(Math.floor(runtime.clock.now()) * 1000),
    tx: `${id}:${name}`,
    position: positionText(cursor),
    job: { id, attempt, ...(verify && { verify }) },
    only: subscription,
  });
}

export const headOf = (op: Op, transaction: Transaction, table?: TableDefinition): ChangeHead => ({
  op,
  transaction,
  table,
  ordinal: 1,
  serial: 0,
  half: '',
  statement: undefined,
});

/** It leaves the transaction open. */
export function writeMarker(writer: BatchWriter, transaction: Transaction, table: TableDefinition, fate: Fate): void {
  writer.open(headOf('ddl', transaction, { ...table, fate }));
  writer.close();
}

export function writeNotice(
  writer: BatchWriter,
  op: 'done' | 'gap',
  transaction: Transaction,
  body = '',
  table?: TableDefinition,
): void {
  writer.open(headOf(op, transaction, table));
  writer.out.text(body);
  writer.close();
  writer.endTransaction();
}
