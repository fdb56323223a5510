// The transaction being read, and what each of its events adds to it.
import { DecodeError } from '../../base/errors.ts';
import { type BinlogEvent, EVENT } from '../../binlog/event.ts';
import type { Opening } from '../../binlog/gtid-events.ts';
import { endsStatement, rowsOf } from '../../binlog/row-events.ts';
import { hasWildcard, splitName, unquoteName } from '../../match/glob.ts';
import { toJson } from '../../model/json.ts';
import type { Position } from '../../model/position.ts';
import { nameOnly, type TableName } from '../../model/table.ts';
import type { Reach } from '../../schema/reach.ts';
import type { Capture } from '../feed.ts';
import type { Effect } from '../schema/history.ts';
import { gapBody } from './changes.ts';
import { createHeld, type Held, type NoteStep, spill, undoFrom } from './held.ts';
import { returnTo, type Savepoints } from './savepoints.ts';
import { type CapturedTable, tableKey } from './table-maps.ts';

/** Held rows keep the chunks that they arrived in, so this counts every byte read, captured or not. */
export const SPILL_ABOVE = 4 * 1024 * 1024;
/** Every row repeats its statement, and one INSERT can have thousands of rows. */
const LONGEST_STATEMENT = 16 * 1024;

export interface OpenTransaction {
  start: Position;
  opening: Opening;
  held: Held;
  /** Past BEGIN, so a statement does not end it. */
  begun: boolean;
  /** Bytes read since it last spilled. */
  size: number;
  savepoints: Savepoints | undefined;
  /** The statement behind the rows that follow. */
  statement: string | undefined;
  /** The tables given a gap so far, if an operator has ordered it skipped. */
  skipped: Set<string> | undefined;
  /** It was read before, from another server; or it changes nothing. */
  ignored: boolean;
}

export const openTransaction = ({ file, offset }: Position, opening: Opening): OpenTransaction => ({
  start: { file, offset },
  opening,
  held: createHeld(),
  begun: opening.begins,
  size: 0,
  savepoints: undefined,
  statement: undefined,
  skipped: undefined,
  ignored: opening.isVoid,
});

export function countBytes(open: OpenTransaction, size: number): void {
  open.size += size;
  if (open.size <= SPILL_ABOVE) return;
  spill(open.held);
  open.size = 0;
}

/** Ordinals advance for tables that are not captured too, so that the config does not move them. */
export function addRows(open: OpenTransaction, event: BinlogEvent, table: CapturedTable | null): void {
  const { held, statement } = open;
  const rows = rowsOf(event);
  if (table) held.steps.push({ ordinal: held.nextOrdinal, table, rows, statement, decoded: undefined });
  held.nextOrdinal += rows.end - rows.start + 1; // A row of no bytes lies at the very end.
  if (endsStatement(event)) open.statement = undefined;
}

export function rollBackTo({ held, savepoints }: OpenTransaction, name: string): void {
  // A savepoint that was set before the first change may not be logged.
  const ordinal = savepoints ? returnTo(savepoints, name) : 1;
  if (ordinal === undefined) throw new DecodeError('it rolls back to a savepoint that it does not set');
  undoFrom(held, ordinal);
}

export function statementOf({ type, bytes, start, end }: BinlogEvent): string {
  const from = type === EVENT.rowsQuery ? start + 1 : start; // MySQL puts a useless length first.
  const to = Math.min(end, from + LONGEST_STATEMENT);
  return bytes.toString('utf8', from, to) + (to < end ? '…' : '');
}

export function noteStatement(open: OpenTransaction, event: BinlogEvent): void {
  open.statement = statementOf(event);
}

/** A note without a table is for every subscription. */
export function addNote(
  { held }: OpenTransaction,
  capture: Capture,
  op: NoteStep['op'],
  table: NoteStep['table'],
  body: string,
): void {
  if (!table || capture.table(table)) held.steps.push({ ordinal: held.nextOrdinal, op, table, body });
  held.nextOrdinal++;
}

/** Only the subscriptions can name the tables that the history does not hold. A pattern matches itself as a name. */
const namesWanted = ({ globs = [] }: Capture): [name: string, isPattern: boolean][] => [
  ...new Map(
    ['*', ...globs].map((glob) => splitName(glob).at(-1)!).map((part) => [unquoteName(part), hasWildcard(part)]),
  ),
];

export function addEffects(open: OpenTransaction, capture: Capture, effects: Effect[], sql: string): void {
  const ddl = `,"sql":${toJson(sql)}`;
  for (const { op, table, reason = '', rows, recollated, after } of effects) {
    const notes = (rows ? `,"rows":"${rows}"` : '') + (recollated ? `,"recollated":${toJson(recollated)}` : '');
    const body = op === 'ddl' ? ddl + notes : op === 'gap' ? gapBody(reason) : '';
    if (table.name !== '') addNote(open, capture, op, after ?? table, body);
  }
  for (const { table, reason = '' } of effects.filter(({ table }) => table.name === '')) {
    const told = new Set(effects.map((each) => each.table.name));
    for (const [name, isPattern] of namesWanted(capture).filter(([name]) => !told.has(name))) {
      const wanted = { database: table.database, name };
      if (isPattern) addNote(open, capture, 'gap', wanted, gapBody(reason));
      else addNote(open, capture, 'ddl', { ...nameOnly(wanted), fate: 'absent' }, `${ddl},"rows":"gone"`);
    }
  }
}

/** What a statement may write without naming it is a gap for everyone, and so without its text. */
export function addStatementGap(open: OpenTransaction, capture: Capture, reach: Reach, sql: string): void {
  const { named, others, advice } = reach;
  const reason = 'The change was logged as a statement, without its rows.';
  for (const table of named) addNote(open, capture, 'gap', table, gapBody(`${reason} ${advice}`, sql));
  if (others?.every((table) => !capture.table(table))) return;
  const unseen = 'Through a trigger, a stored function or a view it may have written any table.';
  addNote(open, capture, 'gap', undefined, gapBody(`${reason} ${unseen} ${advice}`));
}

export function addSkipGap(open: OpenTransaction, capture: Capture, table: TableName | undefined): void {
  const key = table ? tableKey(table) : '';
  if (open.skipped?.has(key)) return;
  open.skipped?.add(key);
  addNote(open, capture, 'gap', table, gapBody('An operator skipped this transaction.'));
}
