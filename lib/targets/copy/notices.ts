// The changes that alter the catalog: DDL, a truncate, a job's markers, and a gap in any table.
import { type Change, isBlank, type Transaction } from '../../model/change.ts';
import type { OriginName } from '../../model/copy.ts';
import { timelineOf } from '../../model/ids.ts';
import { readRow } from '../../model/row.ts';
import { type Draft, ownPlace, Unready } from './catalog.ts';
import type { Cell } from './cells.ts';
import { objectionTo } from './claim.ts';
import { compareWhole } from './keyless.ts';
import { isReady } from './layouts.ts';
import { beginPass, endOtherPasses, findingsOf, finishReading } from './passes.ts';
import { removeOrigin, reshape } from './reshape.ts';
import { rowsOf } from './rows.ts';
import { clearStale, markAllStale, markStale, staleOf } from './stale.ts';
import { deleteOrigin } from './steps.ts';
import { type Origin, originOf } from './tables.ts';

export function isNotice(change: Change): boolean {
  const { op, table } = change;
  return op === 'ddl' || op === 'truncate' || op === 'done' || (op === 'gap' && !table && !isBlank(change));
}

/** As after a cursor was set back. A timeline's sequences say nothing of another's. */
function mayBeRepeat(ddl: Transaction, altered: Origin['altered']): boolean {
  if (!altered) return false;
  return timelineOf(ddl) === timelineOf(altered) ? ddl.sequence <= altered.sequence : ddl.time <= altered.time;
}

async function followDdl(draft: Draft, name: OriginName, { table, transaction }: Change): Promise<void> {
  const { fate = 'changed' } = table!;
  if (fate === 'absent' || fate === 'empty') removeOrigin(draft, name);
  if (fate === 'changed') markStale(draft, name, 'DDL has given it rows or values that the binlog does not show.');
  // Two columns that have traded names would trade them back.
  if (mayBeRepeat(transaction, ownPlace(draft, name)?.origin.altered)) markStale(draft, name, 'DDL was sent twice.');
  // What cannot be copied stops the subscription only when it has a row.
  if (objectionTo(table!)) return;
  await reshape(draft, name, table!);
  ownPlace(draft, name)!.origin.altered = { sequence: transaction.sequence, time: transaction.time };
}

/** `reads` are all the rows of a table without a key. */
async function replaceWhole(draft: Draft, name: OriginName, { table, transaction }: Change, reads: Change[]) {
  const place = ownPlace(draft, name);
  if (!place || !isReady(place, table!)) throw new Unready((next) => reshape(next, name, table!));
  const job = transaction.job!;
  const mark = staleOf(draft, name)?.mark;
  const rows = rowsOf(draft.session, place);
  // A rule has withheld some.
  if (reads.some((read) => read.op === 'gap' && !isBlank(read))) {
    if (mark === undefined) markStale(draft, name, 'A rule has withheld some of its rows.');
    return;
  }
  const wanted = reads.flatMap((read) => (read.op === 'read' ? [rows.cellsOf(readRow(read).after!) as Cell[]] : []));
  const { missing, extra } = await compareWhole(rows, wanted, job.verify !== 'compare' || mark !== undefined);
  if (job.verify && mark === undefined) {
    const findings = findingsOf(place.origin, job);
    findings.missing += missing;
    findings.extra += extra;
  }
  place.origin.timeline = timelineOf(transaction);
  finishReading(draft, place.origin, job, mark);
}

/** `reads` are those of a `whole`. */
export async function applyNotice(draft: Draft, change: Change, stream: string, reads: Change[]): Promise<void> {
  const { op, table, transaction } = change;
  const { source, job } = transaction;
  if (job) endOtherPasses(draft, stream, op === 'done' ? undefined : job.id);
  if (!table) {
    if (op === 'gap') markAllStale(draft, { stream, source }, 'A gap may concern any table of its source.');
    else if (job?.verify) draft.head.awaited.push({ stream, job: job.id, repairs: job.verify === 'repair' });
    return;
  }
  const name = originOf(change, stream);
  const place = ownPlace(draft, name);
  if (op === 'truncate') {
    if (place) deleteOrigin(draft, place.table, name);
    clearStale(draft, name);
  } else if (table.fate === 'whole') await replaceWhole(draft, name, change, reads);
  else if (table.fate === 'reading') {
    if (!place || !isReady(place, table)) await reshape(draft, name, table);
    beginPass(draft, ownPlace(draft, name)!, job!, !place && !staleOf(draft, name));
  } else if (table.fate === 'read') {
    if (place?.origin.pass?.job === job!.id) place.origin.pass.sweep ??= { of: 'rows' };
  } else await followDdl(draft, name, change);
}
