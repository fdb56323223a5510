// Applies an offer to the copy, from wherever the copy's own position says.

import type { Offer } from '../../formats/format.ts';
import type { Change } from '../../model/change.ts';
import { CURSOR_PREFIX, isSoleGroup, partitionOf } from '../../model/groups.ts';
import type { ShownTable } from '../../model/shown.ts';
import { ownValue } from '../../model/stream-state.ts';
import type { Meta } from '../../store/store.ts';
import { type Catalog, type Draft, Unready } from './catalog.ts';
import { applyNotice, isNotice } from './notices.ts';
import { loseTrack } from './passes.ts';
import {
  alignPositions,
  MOST_PARKED_BYTES,
  markOfChange,
  type Position,
  park,
  positionRow,
  unpark,
} from './position.ts';
import { digestOf, originId, originOf } from './tables.ts';
import type { Visit } from './visit.ts';
import { createWriter } from './writer.ts';

export interface Applying {
  visit: Visit;
  meta: Meta;
  offer: Offer;
  group: string;
  /** Ends the sweeps and verdicts that have been put off. */
  finishChores(): Promise<unknown>;
}

/** Thrown to end the copy's transaction before the source's transaction that starts at `end`. */
class Shorter extends Error {
  readonly end: number;

  constructor(end: number) {
    super();
    this.end = end;
  }
}

/** The changes before `start` are in the copy. */
async function startOf({ visit, meta, offer, group }: Applying): Promise<{ position: Position; start: number }> {
  const take = () => visit.state.take<Position>(positionRow(group));
  const position = await take();
  const start = position ? position.finished - offer.finished : -1;
  const last = offer.changes[start - 1];
  if (position && start >= 0 && (!last || markOfChange(last) === position.last)) return { position, start };
  throw new Unready(async (draft) => {
    // A call that was taken for dead may have been first.
    if ((await take())?.finished !== position?.finished) return;
    const cursors = await meta.list(partitionOf(draft.subscription), CURSOR_PREFIX);
    if (await alignPositions(visit.state, cursors, group, offer.finished))
      loseTrack(draft, 'The copy is not at the position that rowfan left it at, as after a restore.');
  });
}

function moveTo({ visit, offer, group }: Applying, position: Position, end: number): Promise<void> {
  const last = markOfChange(offer.changes[end - 1]!);
  return visit.state.put([[positionRow(group), { ...position, finished: offer.finished + end, last }]]);
}

const isSameTransaction = ({ transaction: a }: Change, { transaction: b }: Change) =>
  a === b || (a.sequence === b.sequence && a.source === b.source && a.job?.id === b.job?.id);

/** Where the changes of the transaction at `start` end. */
function endOfTransaction(changes: Change[], start: number, limit: number, stopsAtNotice: boolean): number {
  let end = start + 1;
  while (
    end < limit &&
    isSameTransaction(changes[end]!, changes[start]!) &&
    !(stopsAtNotice && isNotice(changes[end]!))
  )
    end++;
  return end;
}

/** Writes up to `limit` or the next notice. Gives how far the copy is then, and whether a notice is next. */
async function writeRows(applying: Applying, catalog: Catalog, limit: number, tried: Map<ShownTable, Set<string>>) {
  const { visit, offer, group } = applying;
  const { changes, origins } = offer;
  const { position, start } = await startOf(applying);
  const writer = createWriter(visit.session, catalog, tried, (position.keyless ??= {}));
  let [at, hasUnparked] = [start, false];
  for (let end: number; at < limit; at = end) {
    const [change, { stream }] = [changes[at]!, origins[at]!];
    const { source, sequence, large } = change.transaction;
    end = isNotice(change) ? at : endOfTransaction(changes, at, limit, true);
    const parked = ownValue(position.parked, source);
    // Only a sole group is sent the `commit`, and a backlog may be from before a change of `concurrency`.
    const isOpen = large && isSoleGroup(group) && end > at && changes[end - 1]!.op !== 'commit';
    const waits = isOpen && (!parked || (parked.sequence === sequence && parked.bytes < MOST_PARKED_BYTES));
    try {
      // Whatever else comes from that source shows that no more of the parked transaction will.
      if (parked && !waits)
        for (const each of await unpark(visit.state, group, position, source)) writer.add(each, stream);
      hasUnparked ||= !!parked && !waits;
      if (waits) await park(visit.state, group, position, stream, changes.slice(at, end));
      else for (let next = at; next < end; next++) writer.add(changes[next]!, stream);
    } catch (error) {
      throw error instanceof Unready && at > start ? new Shorter(at) : error;
    }
    if (end === at) break;
  }
  await writer.flush();
  if (at > start) await moveTo(applying, position, at);
  else if (hasUnparked) await visit.state.put([[positionRow(group), position]]);
  return { at, hasMoved: at > start };
}

async function takeNotice(applying: Applying, draft: Draft, at: number): Promise<void> {
  const { changes, origins } = applying.offer;
  const { position, start } = await startOf(applying);
  if (start !== at) return;
  const { op, table } = changes[at]!;
  const rest =
    table?.fate === 'whole' ? changes.slice(at + 1, endOfTransaction(changes, at, changes.length, true)) : [];
  await applyNotice(draft, changes[at]!, origins[at]!.stream, rest);
  // If this is a repeat, the changes that follow it must be applied again too.
  if (op === 'truncate' || table?.fate === 'empty')
    delete position.keyless?.[digestOf(originId(originOf(changes[at]!, origins[at]!.stream)))];
  await moveTo(applying, position, at + 1 + rest.length);
}

export async function applyOffer(applying: Applying): Promise<void> {
  const { visit, offer } = applying;
  const { changes } = offer;
  const tried = new Map<ShownTable, Set<string>>();
  for (let limit = changes.length; ; visit.checkTime('applying a backlog')) {
    try {
      const { at, hasMoved } = await visit.write((catalog) => writeRows(applying, catalog, limit, tried));
      if (at >= changes.length) return;
      if (hasMoved) tried.clear();
      const isCut = at >= limit;
      limit = changes.length;
      if (isCut) continue;
      const fate = changes[at]!.table?.fate;
      if (fate === 'reading' || fate === 'whole') await applying.finishChores();
      await visit.edit((draft) => takeNotice(applying, draft, at));
    } catch (error) {
      if (error instanceof Shorter) limit = error.end;
      else if (error instanceof Unready) await visit.edit(error.edit);
      else throw error;
    }
  }
}
