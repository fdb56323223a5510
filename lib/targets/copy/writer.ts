// Gathers a transaction's rows, cascades and gaps by origin, and writes them.
import { type Change, hasRow, isBlank } from '../../model/change.ts';
import type { OriginName } from '../../model/copy.ts';
import { sequenceOf, timelineOf } from '../../model/ids.ts';
import { sliceMembers } from '../../model/json.ts';
import { type Row, readBody, readRow } from '../../model/row.ts';
import type { ShownTable } from '../../model/shown.ts';
import { type Cascade, cascadeBatch } from './cascades.ts';
import { type Catalog, type Draft, ownPlace, placeIn, Unready } from './catalog.ts';
import { comparingBatch } from './compare.ts';
import { failIn, type Session } from './dialect.ts';
import { keylessBatch } from './keyless.ts';
import { isReady } from './layouts.ts';
import { reshape } from './reshape.ts';
import { type Batch, keyedBatch, type Rows, rowsOf } from './rows.ts';
import { markStale, requireStale, staleOf } from './stale.ts';
import { endPass } from './steps.ts';
import { digestOf, type Origin, originId, originOf } from './tables.ts';

/** An origin's batches, in order. The last one takes the next change, if that is of its kind. */
interface Lane {
  rows: Rows;
  /** In a position's `keyless`. */
  id: string;
  isStale: boolean;
  batches: ({ kind: 'write' | 'compare'; batch: Batch<Row> } | { kind: 'cascade'; batch: Batch<Cascade> })[];
}

/** The job has not brought the row that the gap stands for, so it must not sweep. Nor would reading again help. */
function withhold(draft: Draft, name: OriginName, reason: string): void {
  const origin = ownPlace(draft, name)?.origin;
  if (origin) endPass(draft, origin);
  if (!staleOf(draft, name)) markStale(draft, name, reason);
}

/** After a failover or a moved cursor, changes may come twice. With no key, that would show. */
function changeTimeline(draft: Draft, name: OriginName, timeline: string): void {
  const { origin } = ownPlace(draft, name)!;
  if (origin.timeline !== undefined) markStale(draft, name, 'It has no key, and its changes may have been sent twice.');
  origin.timeline = timeline;
}

/** `tried` has the definitions that the catalog has been changed for since the position last moved. `keyless` is the position's. */
export function createWriter(
  session: Session,
  catalog: Catalog,
  tried: Map<ShownTable, Set<string>>,
  keyless: Record<string, string>,
) {
  const lanes = new Map<Origin, Lane>();
  const byDefinition = new Map<ShownTable, Map<string, Lane | undefined>>();

  function laneAt(name: OriginName): Lane | undefined {
    const place = placeIn(catalog, name);
    if (place && !lanes.has(place.origin))
      lanes.set(place.origin, {
        rows: rowsOf(session, place),
        id: digestOf(originId(name)),
        isStale: !!staleOf(catalog, name),
        batches: [],
      });
    return place && lanes.get(place.origin);
  }

  function laneOf(change: Change, stream: string): Lane | undefined {
    const definition = change.table!;
    const { source } = change.transaction;
    const known = byDefinition.get(definition) ?? new Map<string, Lane | undefined>();
    const found = known.get(source);
    if (found) return found;
    const name = originOf(change, stream);
    const lane = laneAt(name);
    if (lane && isReady(lane.rows, definition)) {
      byDefinition.set(definition, known.set(source, lane));
      return lane;
    }
    const ids = tried.get(definition) ?? new Set<string>();
    // A transaction that was queued under two sets of rules has two definitions, and the table cannot have both.
    if (lane && ids.has(originId(name))) {
      requireStale(catalog, name, 'The rules for it have changed.');
      return undefined;
    }
    throw new Unready(async (draft) => {
      await reshape(draft, name, definition);
      tried.set(definition, ids.add(originId(name)));
    });
  }

  function isRepeat(change: Change, { rows, id }: Lane): boolean {
    if (rows.key.length > 0 || change.transaction.job) return false;
    if (sequenceOf(change) <= (keyless[id] ?? '')) return true;
    keyless[id] = sequenceOf(change);
    return false;
  }

  function addRow(change: Change, { rows, isStale, batches }: Lane): void {
    const { op, transaction } = change;
    const { origin, key, columns } = rows;
    const row = readRow(change);
    if (!row.before && row.after!.size < columns.length)
      requireStale(catalog, origin, 'An insert lacked columns. Set binlog_row_image=FULL on the source.');
    if (key.length === 0 && origin.timeline !== timelineOf(transaction))
      throw new Unready((draft) => changeTimeline(draft, origin, timelineOf(transaction)));
    // What is known to be stale is mended, and not counted.
    const verify = op === 'read' && transaction.job?.verify;
    const kind = verify && !isStale ? 'compare' : 'write';
    let last = batches.at(-1);
    if (last?.kind !== kind) {
      const batch =
        kind === 'compare'
          ? comparingBatch(rows, verify === 'repair')
          : key.length > 0
            ? keyedBatch(rows)
            : keylessBatch(rows);
      batches.push((last = { kind, batch }));
    }
    last.batch.add(row);
  }

  function addCascade(change: Change, { rows, batches }: Lane): void {
    const body = readBody(change);
    let last = batches.at(-1);
    if (last?.kind !== 'cascade') batches.push((last = { kind: 'cascade', batch: cascadeBatch(catalog, rows) }));
    const set = body.get('set')!;
    last.batch.add({ match: sliceMembers(body.get('match')!), set: set === 'null' ? null : sliceMembers(set) });
  }

  function addGap(change: Change, name: OriginName): void {
    const reason = JSON.parse(readBody(change).get('reason')!) as string;
    if (!change.transaction.job) return requireStale(catalog, name, reason);
    if (placeIn(catalog, name)?.origin.pass || !staleOf(catalog, name))
      throw new Unready((draft) => withhold(draft, name, reason));
  }

  return {
    /** Throws Unready. */
    add(change: Change, stream: string): void {
      const { op, table } = change;
      if (!table || isBlank(change)) return;
      if (op === 'gap') return addGap(change, originOf(change, stream));
      const lane = hasRow(op) ? laneOf(change, stream) : laneAt(originOf(change, stream));
      if (lane && !isRepeat(change, lane)) (op === 'cascade' ? addCascade : addRow)(change, lane);
    },
    async flush(): Promise<void> {
      for (const { rows, batches } of lanes.values())
        for (const { batch } of batches) await batch.flush().catch((error: unknown) => failIn(rows.table.name, error));
    },
  };
}
