// Writes a parent's rows, each followed by what its foreign keys did to captured tables.
import { ByteWriter } from '../../base/byte-writer.ts';
import { DecodeError } from '../../base/errors.ts';
import type { Rows } from '../../binlog/rows.ts';
import { type ChangeHead, type ChangeSink, copyChange } from '../../model/change.ts';
import { type Image, imageJson, type Row, readRow } from '../../model/row.ts';
import type { TableDefinition } from '../../model/table.ts';
import { columnNamed } from '../../schema/table.ts';
import type { CascadeRule } from './cascade-rules.ts';
import type { CapturedTable } from './table-maps.ts';

const spelledIn = ({ columns }: TableDefinition, names: string[]) =>
  names.map((name) => columnNamed(columns, name)?.name);

const unnamed = ({ does }: CascadeRule) => `,"match":null,"set":${does === 'delete' ? 'null' : '{}'}`;

/** Undefined if the change sets nothing off. */
function bodyOf(rule: CascadeRule, parent: TableDefinition, { before, after }: Row): string | undefined {
  const names = spelledIn(parent, rule.parentColumns);
  if (!names.every((name) => name !== undefined)) return unnamed(rule);
  const old = names.map((name) => before?.get(name));
  // What a partial `after` leaves out did not change.
  const now = names.map((name, i) => after?.get(name) ?? old[i]);
  if (old.includes('null') || (after && now.every((value, i) => value === old[i]))) return undefined;
  const columns = rule.columns && spelledIn(rule.child, rule.columns);
  if (!columns?.every((name) => name !== undefined) || old.includes(undefined)) return unnamed(rule);
  const image = (values: (string | undefined)[]): Image =>
    new Map(columns.map((name, i) => [name, values[i] ?? 'null']));
  const set = rule.does === 'delete' ? null : image(rule.does === 'follow' ? now : []);
  return `,"match":${imageJson(image(old))},"set":${imageJson(set)}`;
}

const scratch = new ByteWriter();

/** `serials` counts each rule's events in the transaction, so that no id depends on what else is captured. */
export function writeWithCascades(
  { definition, decode, cascades = [], onlyCascades }: CapturedTable,
  rows: Rows,
  head: ChangeHead,
  sink: ChangeSink,
  serials: Map<string, number>,
): void {
  function send({ child, half }: CascadeRule, body: string | undefined): void {
    if (body === undefined) return;
    const serial = serials.get(half) ?? 0;
    serials.set(half, serial + 1);
    sink.open({ ...head, op: 'cascade', table: child, serial, firstSerial: 0, half, statement: undefined });
    sink.out.text(body);
    sink.close();
  }

  const rules = cascades.filter(({ on }) => on === rows.op);
  const tee: ChangeSink = {
    out: scratch,
    open: () => void (scratch.length = 0),
    close() {
      const change = { ...head, bytes: scratch.buffer, start: 0, end: scratch.length };
      if (!onlyCascades) copyChange(change, sink);
      const row = readRow(change);
      for (const rule of rules) send(rule, bodyOf(rule, definition, row));
    },
  };
  const lastOrdinal = head.ordinal + rows.end - rows.start;
  try {
    decode(rows, head, tee);
  } catch (error) {
    if (!(onlyCascades && error instanceof DecodeError)) throw error;
    // A table that nobody takes must not stop the stream.
    head.ordinal = lastOrdinal;
    for (const rule of rules) send(rule, unnamed(rule));
  }
}
