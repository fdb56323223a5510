// How far a group has come in each source. Dropping all that is at or below that absorbs every repeat from upstream.
import type { Change, Transaction } from '../model/change.ts';
import { sequenceOf } from '../model/ids.ts';

/** A repeat comes soon after its original, so only the latest jobs need their progress kept. */
const MOST_JOBS = 16;

/** `stream/source` to the last sequence that was sent, held or dead-lettered. */
type Sequences = Record<string, string>;

export interface Progress {
  live: Sequences;
  /** The most recently used comes last. */
  jobs: { stream: string; id: string; attempt: number; sequences: Sequences }[];
}

export const copyOf = ({ live, jobs }: Progress): Progress => structuredClone({ live, jobs });

/** Undefined for a straggler from an attempt that a later one has replaced. */
function sequencesFor(progress: Progress, stream: string, { job }: Transaction): Sequences | undefined {
  if (!job) return progress.live;
  const known = progress.jobs.find((other) => other.id === job.id && other.stream === stream);
  if (known && known.attempt > job.attempt) return undefined;
  const current = known?.attempt === job.attempt ? known : { stream, id: job.id, attempt: job.attempt, sequences: {} };
  if (current !== progress.jobs.at(-1)) {
    progress.jobs = [...progress.jobs.filter((other) => other !== known), current].slice(-MOST_JOBS);
  }
  return current.sequences;
}

/** Moves `progress` over changes of one transaction, and gives those that it had not passed before. */
export function advance(progress: Progress, stream: string, changes: Change[]): Change[] {
  const [first] = changes;
  const sequences = first && sequencesFor(progress, stream, first.transaction);
  if (!sequences) return [];
  const key = `${stream}/${first.transaction.source}`;
  // A stale reader's chunk, which later live changes have overtaken. The next attempt reads those rows again.
  const isChunk = first.op === 'read' || first.table?.fate === 'whole';
  if (isChunk && (progress.live[key] ?? '') > first.transaction.sequence) return [];
  const passed = sequences[key] ?? '';
  const fresh = sequenceOf(first) > passed ? changes : changes.filter((change) => sequenceOf(change) > passed);
  if (fresh.length > 0) sequences[key] = sequenceOf(fresh.at(-1)!);
  return fresh;
}

/**
 * `advance` over each of several transactions. What follows a fresh live one of its source is fresh too, so `progress`
 * need not move until the end: with small transactions, moving it for each took a tenth of deliver's time.
 */
export function advanceAll(progress: Progress, stream: string, transactions: Change[][]): Change[][] {
  const latest = new Map<string, Change>();
  const passed = transactions.map((changes) => {
    const transaction = changes[0]?.transaction;
    if (!transaction || transaction.job) return advance(progress, stream, changes);
    const before = latest.get(transaction.source);
    const follows = before && transaction.sequence > before.transaction.sequence;
    if (before && !follows) advance(progress, stream, [before]);
    const fresh = follows ? changes : advance(progress, stream, changes);
    if (fresh.length > 0) latest.set(transaction.source, fresh.at(-1)!);
    return fresh;
  });
  for (const change of latest.values()) advance(progress, stream, [change]);
  return passed;
}
