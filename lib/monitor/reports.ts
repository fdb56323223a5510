// What `status` knows of a stream and of a subscription. Times and durations are in milliseconds.

import type { Trouble } from '../deliver/cursor.ts';
import type { GroupState } from '../deliver/state.ts';
import type { Verdict } from '../model/copy.ts';
import { type Ending } from '../model/job.ts';
import type { Start } from '../model/position.ts';
import type { SourceStatus, Stop } from '../model/stream-state.ts';
import type { Queues } from '../store/store.ts';

/** `idle` is a lease that was released, and `silent` one that is held and not renewed. */
export type ReaderState = 'new' | 'running' | 'idle' | 'died' | 'silent';

export type Backlog = Awaited<ReturnType<Queues['backlog']>>;

export interface SourceReport extends SourceStatus {
  name: string;
  inConfig: boolean;
  position?: string | undefined;
  /** In place of `position`, until the reader has found it. */
  start?: Start | undefined;
  /** How long the server will keep the oldest change that is not read yet. */
  headroom?: number | undefined;
}

export interface StreamReport {
  name: string;
  inConfig: boolean;
  reader: ReaderState;
  holder?: string | undefined;
  savedAt?: number | undefined;
  stopped?: Stop | undefined;
  waitingFor: string[];
  queueError?: string | undefined;
  ingest: Backlog;
  sources: SourceReport[];
}

export interface CopyReport {
  /** What is yet to be read again. Without `table` it is all of a source's tables, and without `source` all of a stream's. */
  stale: {
    stream: string;
    source?: string | undefined;
    table?: string | undefined;
    since: number;
    reason: string;
    isOrdered: boolean;
  }[];
  /** The latest of each stream. */
  verdicts: (Omit<Verdict, 'version' | 'tables' | 'unchecked'> & { stream: string })[];
}

export interface SubscriptionReport {
  name: string;
  streams: string[];
  owner?: string | undefined;
  description?: string | undefined;
  /** A running reader lacks it, or has another definition of it. */
  notLoaded?: 'added' | 'changed' | undefined;
  /** Why the last run could not deliver to it at all. */
  fault?: string | undefined;
  paused: boolean;
  pauseReason?: string | undefined;
  /** The commit time of the latest change that the target accepted. */
  deliveredUpTo?: number | undefined;
  /** How many changes its groups have delivered or set aside. */
  finished: number;
  /** By group, and then by `stream/source`: the last sequence sent. */
  cursors: Record<string, Record<string, string>>;
  outbox: Backlog;
  /** Of a `queue:` target. */
  queue?: Backlog | undefined;
  lastError?: Trouble | undefined;
  deadLetters: number;
  /** The groups that an event blocks, that wait for another, or that hold rows or messages outside the outbox. */
  groups: Pick<GroupState, 'group' | 'blockedBy' | 'waitsFor' | 'heldRows' | 'storedMessages'>[];
  /** Where its column rules hide nothing, or withhold a table. */
  ruleProblems: string[];
  copy?: CopyReport | undefined;
}

/** What the rules need of a job. */
export interface JobReport extends Pick<Ending, 'error' | 'errorParts'> {
  id: string;
  kind: string;
  stream: string;
  subscription: string;
  state: 'pending' | 'running' | 'cancelling' | 'finished' | 'cancelled' | 'failed';
  endedAt?: number | undefined;
  /** Of a backfill that a copy asked for. */
  reason?: string | undefined;
}

/** An error is kept until the next success, so with nothing left to send it is only history. */
export const isFailing = ({ lastError, outbox, paused }: SubscriptionReport): boolean =>
  lastError !== undefined && outbox.messages > 0 && !paused;
