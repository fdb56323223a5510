// A held transaction becomes changes. Rows are decoded only now, when the commit has given them their envelope.
import { DecodeError } from '../../base/errors.ts';
import type { ChangeHead, ChangeSink, Transaction } from '../../model/change.ts';
import { sliceMembers, toJson } from '../../model/json.ts';
import type { Position } from '../../model/position.ts';
import { caseless, nameOnly, qualifiedName, type TableName } from '../../model/table.ts';
import { undecodable } from '../errors.ts';
import type { Changes, Reading } from '../feed.ts';
import { writeWithCascades } from './cascades.ts';
import { createHeld, type Decoded, discard, type Held, type NoteStep, stepRuns } from './held.ts';
import { timelineStart } from './naming.ts';
import { tableKey } from './table-maps.ts';

export const gapBody = (reason: string, sql?: string): string =>
  `,"reason":${toJson(reason)}${sql === undefined ? '' : `,"sql":${toJson(sql)}`}`;

/** A gap in any table. It comes before all else on its timeline. */
export function timelineGap(reading: Reading, timeline: number, at: Position, reason: string): Changes {
  const held = createHeld();
  held.steps.push({ ordinal: 1, op: 'gap', table: undefined, body: gapBody(reason) });
  return changesOf(reading, held, timelineStart(reading, timeline, at));
}

/** `isCaseless` if the source ignores the case of table names. */
export const changesOf = (
  reading: Reading,
  held: Held,
  transaction: Transaction,
  isCaseless = false,
  preparedAt?: Changes['preparedAt'],
): Changes => ({
  transaction,
  preparedAt,
  steps: held.steps,
  write: (sink, sent) => write(reading, held, sink, sent, isCaseless),
  discard: () => discard(held),
});

function* write(
  reading: Reading,
  held: Held,
  sink: ChangeSink,
  transaction: Transaction,
  isCaseless: boolean,
): Generator<void> {
  const head: ChangeHead = {
    op: 'insert',
    transaction,
    table: undefined,
    ordinal: 0,
    serial: 0,
    firstSerial: 0,
    half: '',
    statement: undefined,
  };
  // Most transactions touch one table, and need no map.
  let serials: Map<string, number> | undefined;
  let cascadeSerials: Map<string, number> | undefined;
  let lastKey: string | undefined;
  let undone = 0;
  try {
    for (const steps of held.spill ? stepRuns(held) : [held.steps]) {
      for (const step of steps) {
        const key = 'rows' in step ? step.table.key : step.table ? tableKey(step.table) : '';
        head.ordinal = step.ordinal;
        if (lastKey !== undefined && key !== lastKey) {
          serials = (serials ?? new Map()).set(lastKey, head.serial);
          head.serial = serials.get(key) ?? 0;
        }
        lastKey = key;
        head.firstSerial = head.serial;
        if ('rows' in step) {
          while (undone < held.undone.length && held.undone[undone]![1] <= step.ordinal) undone++;
          if (undone < held.undone.length && held.undone[undone]![0] <= step.ordinal) continue;
          head.op = step.rows.op;
          head.table = isCaseless ? caseless(step.table.definition) : step.table.definition;
          head.statement = step.statement;
          if (step.table.cascades) writeWithCascades(step.table, step.rows, head, sink, (cascadeSerials ??= new Map()));
          else if (step.decoded) writeDecoded(step.decoded, head, sink);
          else step.table.decode(step.rows, head, sink);
        } else
          writeNote(reading, isCaseless && step.table ? { ...step, table: caseless(step.table) } : step, head, sink);
        yield;
      }
    }
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    throw undecodable(reading.source, transaction.position, error, head.table && qualifiedName(head.table));
  } finally {
    discard(held);
  }
}

function writeDecoded({ bytes, rows, from, to }: Decoded, head: ChangeHead, sink: ChangeSink): void {
  const base = head.ordinal;
  for (let at = from; at < to; at += 2) {
    head.ordinal = base + rows[at]!;
    sink.open(head);
    sink.out.bytes(bytes, at === 0 ? 0 : rows[at - 1], rows[at + 1]);
    sink.close();
    head.serial++;
  }
}

function writeNote(reading: Reading, { op, table, body }: NoteStep, head: ChangeHead, sink: ChangeSink): void {
  if (op === 'gap') reportGap(reading, head.transaction, table, body);
  head.op = op;
  head.table = table && ('fate' in table ? table : nameOnly(table));
  head.statement = undefined;
  sink.open(head);
  sink.out.text(body);
  sink.close();
  head.serial++;
}

/** A session in statement format makes a gap with every change, so each table is logged once a minute at most. */
const gapsLoggedAt = new WeakMap<Reading, Map<string, number>>();

function reportGap(reading: Reading, { position }: Transaction, table: TableName | undefined, body: string): void {
  const { clock, log, metrics } = reading.runtime;
  metrics.record('gaps', { stream: reading.stream }, 1);
  const loggedAt = gapsLoggedAt.get(reading) ?? new Map<string, number>();
  const subject = table ? qualifiedName(table) : 'any table';
  if (clock.monotonic() - (loggedAt.get(subject) ?? -Infinity) < 60_000) return;
  gapsLoggedAt.set(reading, loggedAt.set(subject, clock.monotonic()));
  log.warn(`A gap in ${subject} at ${position}. ${JSON.parse(sliceMembers(body).get('reason') ?? '""') as string}`);
}
