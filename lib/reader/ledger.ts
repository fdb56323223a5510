// What the queue has accepted, and its way into the stream's item.
import { backOff } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { awaited } from '../merge/interleaver.ts';
import type { Merge } from '../merge/merge.ts';
import type { Job } from '../model/job.ts';
import { ownValue, type StreamState } from '../model/stream-state.ts';
import type { Entry } from '../source/feed.ts';
import { CHECKPOINT_MS, type Session } from './context.ts';
import type { Outlet } from './outlet.ts';

/** Each `note` counts from when the queue has accepted all that is written so far. */
export interface Ledger {
  noteEntry(source: string, entry: Entry): void;
  noteJobs(jobs: Job[]): void;
  /** Marks at once that a transaction of this source may be sent in part. Returns what notes its end. */
  beginLarge(source: string): () => void;
  /** Saves what has been accepted, and renews the lease. */
  save(): Promise<void>;
  /** Returns once all that is written is both sent and saved, or false if that was given up. */
  settle(): Promise<boolean>;
}

export function createLedger({ lease, runtime }: Session, merge: Merge, outlet: Outlet, giveUp: AbortSignal): Ledger {
  const { clock, log } = runtime;
  const { interleaver } = merge;
  const { stopped, sources: earlier } = lease.state().status;
  /** Each source's last entry that the queue has accepted, with all before it. */
  const accepted = new Map<string, Entry>();
  let { jobs } = lease.state();
  let unfinished: { source: string } | undefined;

  /** A retry has not got past a stop until that source has moved, or has shown that it has nothing to read. */
  function isPastStop(): boolean {
    const lane = interleaver.lanes.find(({ name }) => name === stopped?.source);
    return !lane || accepted.has(lane.name) || (!lane.head && lane.completeAt > -Infinity && !merge.failure);
  }

  async function checkpoint(): Promise<Partial<StreamState>> {
    const entries = [...accepted];
    const state = {
      jobs,
      unfinished: interleaver.resuming?.name ?? unfinished?.source,
      overtaken: Object.fromEntries(
        interleaver.lanes.filter((lane) => lane.overtaken > 0).map((lane) => [lane.name, lane.overtaken]),
      ),
      status: {
        sources: Object.fromEntries(
          merge.sources.map(({ name, feed, count }) => [
            name,
            { ...feed.status, changes: count + (ownValue(earlier, name)?.changes ?? 0) },
          ]),
        ),
        waitingFor: awaited(interleaver).map(({ name }) => name),
        queueError: outlet.error(),
        stopped: isPastStop() ? undefined : stopped,
      },
    };
    const cursors = await Promise.all(entries.map(async ([source, entry]) => [source, await entry.cursor()] as const));
    return { ...state, cursors: { ...lease.state().cursors, ...Object.fromEntries(cursors) } };
  }

  return {
    noteEntry: (source, entry) => outlet.afterAccepted(source, () => accepted.set(source, entry)),
    noteJobs: (latest) => outlet.afterAccepted('/jobs', () => (jobs = latest)),
    beginLarge(source) {
      const mark = { source };
      unfinished = mark;
      return () =>
        outlet.afterAccepted('/unfinished', () => {
          if (unfinished === mark) unfinished = undefined;
        });
    },
    save: () => lease.write(checkpoint),
    async settle() {
      const isSent = await outlet.flush();
      for (let failures = 1; ; failures++) {
        try {
          await lease.write(checkpoint);
          return isSent && !lease.lost.aborted;
        } catch (error) {
          if (failures === 1) log.warn(`Cannot save the cursor, and will try again: ${messageOf(error)}`);
          if (giveUp.aborted) return false;
          await clock.sleep(backOff(failures, 100, CHECKPOINT_MS), giveUp);
        }
      }
    },
  };
}
