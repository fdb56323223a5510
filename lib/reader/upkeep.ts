// What a session does every second: saves the cursor, records its health, and looks for requests.
import { messageOf } from '../base/errors.ts';
import type { Merge } from '../merge/merge.ts';
import { CHECKPOINT_MS, type Session } from './context.ts';
import type { Ledger } from './ledger.ts';
import { pendingRequests } from './requests.ts';

export function recordHealth({ stream, lease, runtime }: Session, merge: Merge): void {
  const { clock, metrics } = runtime;
  const { stopped, waitingFor } = lease.state().status;
  metrics.record('readerHeartbeats', { stream: stream.name }, 1);
  metrics.record('streamStopped', { stream: stream.name }, stopped ? 1 : 0);
  const heldUp = lease.state().jobs?.filter(({ trouble }) => trouble).length ?? 0;
  metrics.record('jobsHeldUp', { stream: stream.name }, heldUp);
  for (const source of merge.sources.values()) {
    const { name, lane, feed } = source;
    const labels = { stream: stream.name, source: name };
    const outage = lane.unreachableAt === undefined ? 0 : clock.monotonic() - lane.unreachableAt;
    const held = lane.head ? clock.monotonic() - lane.head.offeredAt : 0;
    metrics.record('sourceLag', labels, Math.max((feed.status.lag ?? 0) + outage, held) / 1000);
    metrics.record('sourceCutOff', labels, feed.status.cutOff?.length ? 1 : 0);
    metrics.record('changesRead', labels, source.count - source.recorded);
    if (waitingFor.includes(name)) metrics.record('shardWait', labels, CHECKPOINT_MS / 1000);
    source.recorded = source.count;
  }
}

/** Runs until `scope` aborts, and aborts it for a request. */
export async function keepSaving(session: Session, merge: Merge, ledger: Ledger, scope: AbortController) {
  const { clock, log } = session.runtime;
  const { signal } = scope;
  let failing = false;
  for (await clock.sleep(CHECKPOINT_MS, signal); !signal.aborted; await clock.sleep(CHECKPOINT_MS, signal)) {
    try {
      await ledger.save();
      recordHealth(session, merge);
      if ((await pendingRequests(session.store.meta, session.stream.name, session.onlooker)).length > 0) scope.abort();
      failing = false;
    } catch (error) {
      if (!failing) log.warn(`Cannot save the cursor, and will try again: ${messageOf(error)}`);
      failing = true;
    }
  }
}
