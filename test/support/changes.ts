// Builds changes and batches as the reader does, for tests of the stages after it.
import { ByteWriter } from '../../lib/base/byte-writer.ts';
import { type Batch, BatchWriter, readBatch } from '../../lib/model/batch.ts';
import { type Change, copyChange, type Op, type Transaction } from '../../lib/model/change.ts';
import { EventWriter } from '../../lib/model/event.ts';
import { toJson } from '../../lib/model/json.ts';
import type { Column, ColumnType, TableDefinition } from '../../lib/model/table.ts';

type Values = Record<string, unknown>;

/** `table('shop.orders', { id: 'bigint', total: { type: 'decimal', scale: 2 } })`. The key defaults to the first column. */
export function table(
  qualified: string,
  types: Record<string, ColumnType | Partial<Column>>,
  key = Object.keys(types).slice(0, 1),
): TableDefinition {
  const [database, name] = qualified.split('.');
  const columns = Object.entries(types).map(([column, type]) => ({
    name: column,
    nullable: !key.includes(column),
    ...(typeof type === 'string' ? { type } : type),
  }));
  return { database, name, columns, key } as TableDefinition;
}

/** A change that has no place in a transaction yet. */
export interface Draft {
  op: Op;
  table?: TableDefinition;
  body: string;
  statement?: string;
}

export const draft = (op: Op, definition?: TableDefinition, members: Values = {}): Draft => ({
  op,
  table: definition,
  body: Object.keys(members).length > 0 ? `,${toJson(members).slice(1, -1)}` : '',
});

function rowDraft(op: Op, definition: TableDefinition, before: Values | null, after: Values | null): Draft {
  const both = { ...before, ...after };
  const hasKey = definition.key.length > 0 && definition.key.every((name) => name in both);
  const key = hasKey ? Object.fromEntries(definition.key.map((name) => [name, both[name]])) : null;
  const differs = (name: string) => !(name in before!) || toJson(before![name]) !== toJson(after![name]);
  const changed = op === 'update' ? { changed: Object.keys(after!).filter(differs) } : {};
  return draft(op, definition, { before, after, ...changed, key });
}

export const insert = (definition: TableDefinition, row: Values) => rowDraft('insert', definition, null, row);
export const read = (definition: TableDefinition, row: Values) => rowDraft('read', definition, null, row);
export const remove = (definition: TableDefinition, row: Values) => rowDraft('delete', definition, row, null);
export const update = (definition: TableDefinition, before: Values, after: Values) =>
  rowDraft('update', definition, before, after);

/** The changes of a source's nth transaction. */
export function transaction(n: number, drafts: Draft[], more: Partial<Transaction> = {}): Change[] {
  const source = more.source ?? 'main';
  const shared: Transaction = {
    source,
    id: `${source}:${n}`,
    sequence: n.toString(16).padStart(20, '0'),
    time: new Date(Date.UTC(2026, 2, 1, 10, 0, n)).toISOString().replace('Z', '000Z'),
    tx: `binlog.000001:${n}`,
    position: `binlog.000001:${n}`,
    ...more,
  };
  return drafts.map(({ op, table: definition, body, statement }, index) => {
    const bytes = Buffer.from(body);
    const head = { op, transaction: shared, table: definition, ordinal: index + 1, serial: index, statement };
    return { ...head, half: '', bytes, start: 0, end: bytes.length };
  });
}

/** A batch of whole transactions. */
export function batchBytes(stream: string, ...transactions: Change[][]): Buffer {
  const writer = new BatchWriter(stream);
  for (const changes of transactions) {
    for (const change of changes) copyChange(change, writer);
    writer.endTransaction();
  }
  return writer.take();
}

export const batchOf = (stream: string, ...transactions: Change[][]): Batch =>
  readBatch(batchBytes(stream, ...transactions));

export const changesIn = (batch: Batch): Change[] => batch.parts.flatMap((part) => part.changes);

/** The changes as a subscriber sees them. */
export function eventsOf(changes: Change[]) {
  const writer = new EventWriter(new ByteWriter(), '\n');
  for (const change of changes) copyChange(change, writer);
  const lines = writer.finished().toString().split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
