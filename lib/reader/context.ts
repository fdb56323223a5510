// What the parts of a session share.
import type { JobSetting } from '../jobs/host.ts';
import type { ChangeSink } from '../model/change.ts';
import type { Entry } from '../source/feed.ts';
import type { Item } from '../store/store.ts';
import type { Lease } from './lease.ts';

export const CHECKPOINT_MS = 1000;

/** Stands beside a reader while that holds the lease, for `trace` and the console. Nothing here fails. */
export interface Onlooker {
  /** Before a session reads anything. */
  onSession(): Promise<void>;
  /** The cursor that starts a timeline is saved. `last` is the session's entry before it. */
  onTimeline(source: string, last: Entry | undefined): Promise<void>;
  /** About once a second, with the questions that are in the store. */
  onPoll(questions: Item[]): void;
  /** What to write a live transaction to. It is `sink` itself while nobody watches. */
  tap(sink: ChangeSink): ChangeSink;
  close(): Promise<void>;
}

export interface Session extends JobSetting {
  onlooker: Onlooker | undefined;
  lease: Lease;
  flushInterval: number;
  /** Unique among all sessions, since a reader that starts again cuts its batches differently. */
  name: string;
}
