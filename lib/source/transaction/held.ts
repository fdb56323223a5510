// A transaction's captured steps, held until its end. A large one spills to a file.
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, RowfanError } from '../../base/errors.ts';
import type { Rows } from '../../binlog/rows.ts';
import type { TableDefinition, TableName } from '../../model/table.ts';
import type { CapturedTable } from './table-maps.ts';

/** One rows event. */
export interface RowsStep {
  ordinal: number;
  table: CapturedTable;
  rows: Rows;
  statement: string | undefined;
  decoded: Decoded | undefined;
}

/** The bodies that a thread has made of a rows event. `rows` has, from `from` up to `to`, each one's offset and its end in `bytes`. */
export interface Decoded {
  bytes: Buffer;
  rows: Int32Array;
  from: number;
  to: number;
}

/** An event without a row. `body` is its JSON members. */
export interface NoteStep {
  ordinal: number;
  op: 'ddl' | 'truncate' | 'gap';
  /** A `ddl` has a definition, with its fate. */
  table: TableName | TableDefinition | undefined;
  body: string;
}

export type Step = RowsStep | NoteStep;

export interface Held {
  /** Those that came after the last segment. */
  steps: Step[];
  /** The file, the sizes of its segments, and the tables that they refer to by number. */
  spill: { descriptor: number; sizes: number[]; tables: CapturedTable[] } | undefined;
  /** Rows from the first ordinal up to the second were rolled back. */
  undone: [number, number][];
  nextOrdinal: number;
}

/** Ordinal 0 is `begin`. */
export const createHeld = (): Held => ({ steps: [], spill: undefined, undone: [], nextOrdinal: 1 });

export const isEmpty = ({ steps, spill }: Held): boolean => steps.length === 0 && !spill;

export function undoFrom(held: Held, ordinal: number): void {
  while ((held.undone.at(-1)?.[0] ?? 0) >= ordinal) held.undone.pop();
  held.undone.push([ordinal, held.nextOrdinal]);
}

/** Moves the steps in memory to the file. */
export function spill(held: Held): void {
  if (held.steps.length === 0) return;
  const tables = held.spill?.tables ?? [];
  appendSegment(held, encodeSegment(held.steps, tables), tables);
  held.steps = [];
}

export function appendSegment(held: Held, segment: Buffer, tables: CapturedTable[]): void {
  writeSpill(() => (held.spill ??= { descriptor: openSpillFile(), sizes: [], tables }).descriptor, segment);
  held.spill!.sizes.push(segment.length);
}

/** `open` gives the file. Without a `position` the bytes are appended. */
export function writeSpill(open: () => number, bytes: Buffer, position?: number): void {
  try {
    for (let done = 0; done < bytes.length; )
      done += writeSync(open(), bytes, done, bytes.length - done, position === undefined ? null : position + done);
  } catch (error) {
    throw new RowfanError(
      `Cannot spill a large transaction to ${tmpdir()} (${messageOf(error)}). Make room there, or point TMPDIR at a larger disk.`,
    );
  }
}

/** Unlinked at once, so that no crash leaves rows behind. */
export function openSpillFile(): number {
  const folder = mkdtempSync(join(tmpdir(), 'rowfan-'));
  const descriptor = openSync(join(folder, 'spill'), 'w+', 0o600);
  rmSync(folder, { recursive: true });
  return descriptor;
}

export function* spilledSegments({ spill }: Held): Generator<Buffer> {
  let position = 0;
  for (const size of spill?.sizes ?? []) {
    const segment = Buffer.allocUnsafe(size);
    for (let done = 0; done < size; ) done += readSync(spill!.descriptor, segment, done, size - done, position + done);
    position += size;
    yield segment;
  }
}

/** Every step in order, a segment at a time. */
export function* stepRuns(held: Held): Generator<Step[]> {
  for (const segment of spilledSegments(held)) yield decodeSegment(segment, held.spill!.tables);
  yield held.steps;
}

export function discard(held: Held): void {
  if (held.spill) closeSync(held.spill.descriptor);
  held.spill = undefined;
}

type StoredStep =
  | NoteStep
  | [ordinal: number, table: number, op: Rows['op'], partialJson: boolean, size: number, statement: string | null];

/** A segment is the size of a JSON list of steps, that list, and then each rows event's bytes. New tables join `tables`. */
export function encodeSegment(steps: Step[], tables: CapturedTable[]): Buffer {
  const bodies: Buffer[] = [];
  const stored = steps.map((step): StoredStep => {
    if (!('rows' in step)) return step;
    const { op, partialJson, bytes, start, end } = step.rows;
    bodies.push(bytes.subarray(start, end));
    const known = tables.indexOf(step.table);
    return [
      step.ordinal,
      known < 0 ? tables.push(step.table) - 1 : known,
      op,
      partialJson,
      end - start,
      step.statement ?? null,
    ];
  });
  const list = Buffer.from(`0000${JSON.stringify(stored)}`);
  list.writeUInt32LE(list.length);
  return Buffer.concat([list, ...bodies]);
}

function decodeSegment(bytes: Buffer, tables: CapturedTable[]): Step[] {
  let end = bytes.readUInt32LE(0);
  return (JSON.parse(bytes.toString('utf8', 4, end)) as StoredStep[]).map((step) => {
    if (!Array.isArray(step)) return step;
    const [ordinal, table, op, partialJson, size, statement] = step;
    const rows = { op, partialJson, bytes, start: end, end: (end += size) };
    return { ordinal, table: tables[table]!, rows, statement: statement ?? undefined, decoded: undefined };
  });
}
