// Operators' orders. They wait as items beside the stream's, and whoever holds the lease carries them out.
import { requireFormat } from '../base/errors.ts';
import { noteRepair } from '../jobs/repairs.ts';
import { withMoveFrom, withoutSources } from '../jobs/replay/place.ts';
import { isPlaced, type SourceCursor } from '../model/cursor.ts';
import type { Job, Replay, ReplayPlace } from '../model/job.ts';
import {
  INBOX_PREFIX,
  ownValue,
  QUESTION_PREFIX,
  REQUEST_PREFIX,
  type Request,
  STREAM_FORMAT,
  type StreamState,
  streamPartition,
} from '../model/stream-state.ts';
import type { Item, Meta } from '../store/store.ts';
import type { Onlooker } from './context.ts';
import type { Lease } from './lease.ts';

/** The same listing gives `onlooker` its questions. */
export async function pendingRequests(meta: Meta, stream: string, onlooker?: Onlooker): Promise<Item[]> {
  const items = await meta.list(streamPartition(stream), INBOX_PREFIX);
  onlooker?.onPoll(items.filter(({ name }) => name.startsWith(QUESTION_PREFIX)));
  return items.filter(({ name }) => name.startsWith(REQUEST_PREFIX));
}

/** No source may be running. */
export async function carryOutRequests(meta: Meta, stream: string, lease: Lease): Promise<void> {
  for (const item of await pendingRequests(meta, stream)) {
    const request = item.value as Request;
    requireFormat(`A request to stream ${stream}`, request.version, STREAM_FORMAT);
    if (lease.state().lastRequest !== item.name) {
      const { kind, source } = request;
      const at = ownValue(lease.state().cursors, source);
      if ((kind === 'skip' || kind === 'reload-schema') && at && isPlaced(at)) {
        const skip = kind === 'skip' ? request.position : undefined;
        await noteRepair(meta, stream, { request: item.name, source, at, skip });
      }
      await lease.write(() => ({ ...applyRequest(lease.state(), request), lastRequest: item.name }));
    }
    if (lease.lost.aborted) return;
    await meta.delete(item);
  }
}

/** The timeline of a source that has no cursor. */
export const firstTimeline = ({ forgotten }: StreamState, source: string): number =>
  (ownValue(forgotten, source) ?? 0) + 1;

function applyRequest(state: StreamState, request: Request): Partial<StreamState> {
  const { source } = request;
  const cursor = ownValue(state.cursors, source);
  const timeline = cursor ? cursor.timeline + 1 : firstTimeline(state, source);
  const placed = cursor && (isPlaced(cursor) ? cursor : cursor.movedFrom);
  // This write makes the item look fresh, and an old lag in it would then overstate the headroom.
  const sources = Object.entries(state.status.sources).map(
    ([name, seen]) => [name, { ...seen, lag: undefined }] as const,
  );
  const status = { ...state.status, sources: Object.fromEntries(sources), stopped: undefined };
  const replace = (moved: SourceCursor) => ({ cursors: { ...state.cursors, [source]: moved }, status });

  /** A replay will come to the same place, and must not give up what it has held back after it. */
  const inReplays = (change: (place: ReplayPlace, replay: Replay) => ReplayPlace) =>
    state.jobs?.map(
      (job): Job => (job.kind === 'replay' && job.place ? { ...job, place: change(job.place, job) } : job),
    );

  if (request.kind === 'set') {
    // A replay with an end holds nothing back, and keeps to its span.
    const jobs = inReplays((place, { to }) =>
      placed && to === undefined ? withMoveFrom(place, source, placed) : place,
    );
    return { ...replace({ timeline, start: request.start, movedFrom: placed }), jobs };
  }
  if (request.kind === 'forget') {
    const cursors = Object.fromEntries(Object.entries(state.cursors).filter(([name]) => name !== source));
    const jobs = inReplays((place) => withoutSources(place, [source]));
    return { cursors, forgotten: { ...state.forgotten, [source]: timeline - 1 }, status, jobs };
  }
  if (!cursor || !isPlaced(cursor)) return {};
  if (request.kind === 'reload-schema') {
    const jobs = inReplays((place) => withMoveFrom(place, source, cursor));
    return { ...replace({ ...cursor, reloadSchema: request.tables }), jobs };
  }
  const { position } = request;
  const jobs = inReplays((place) => ({ ...place, skips: [...(place.skips ?? []), { source, position }] }));
  // Part of the skipped transaction may have been sent, and its gap must come after that.
  return { ...replace({ ...cursor, timeline, skip: position }), jobs };
}
