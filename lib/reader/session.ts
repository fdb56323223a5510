// Sources → merge → batches → cursor, from the saved cursors until a stop, a request or the end.
import { onAbort, withScope } from '../base/abort.ts';
import { RowfanError } from '../base/errors.ts';
import { createWakeup } from '../base/wakeup.ts';
import { startJobs } from '../jobs/jobs.ts';
import { isFinished, type Released, release } from '../merge/interleaver.ts';
import { type MergedSource, type SourceStart, SourceStopped, startMerge } from '../merge/merge.ts';
import { ownValue } from '../model/stream-state.ts';
import type { Changes, Entry } from '../source/feed.ts';
import { CHECKPOINT_MS, type Session } from './context.ts';
import { createLedger } from './ledger.ts';
import { createOutlet } from './outlet.ts';
import { firstTimeline } from './requests.ts';
import { risingSequences } from './rising.ts';
import { createTurns } from './turns.ts';
import { keepSaving, recordHealth } from './upkeep.ts';

/** How long the last batches are retried once the session is ending. */
const FLUSH_MS = 10_000;
/** How often a waiting merge looks at the clock, for `maxWait`. */
const MERGE_TICK_MS = 100;

/** Resolves to true if every source came to its end. However it ends, it first sends and saves what it has written. */
export const runSession = (session: Session, signal: AbortSignal): Promise<boolean> =>
  withScope(signal, (scope) => withScope(session.lease.lost, (giveUp) => run(session, scope, giveUp)));

function savedStarts({ stream, lease }: Session): SourceStart[] {
  const state = lease.state();
  return stream.sources.map((config) => {
    const { name, start } = config;
    const saved = () => ownValue(lease.state().cursors, name);
    const cursor = saved() ?? { timeline: firstTimeline(state, name), start };
    return { config, cursor, saved, overtaken: ownValue(state.overtaken, name), resuming: state.unfinished === name };
  });
}

async function run(session: Session, scope: AbortController, giveUp: AbortController): Promise<boolean> {
  const { runtime, lease, once, onlooker } = session;
  const { clock } = runtime;
  const { signal } = scope;
  const news = createWakeup(clock);
  const onNews = () => news.notify();
  const outlet = createOutlet(session, giveUp.signal, onNews);
  const { writer } = outlet;
  const starts = savedStarts(session);
  const requireRising = risingSequences(starts);
  const merge = startMerge(session, starts, signal, onNews);
  const { interleaver } = merge;
  const ledger = createLedger(session, merge, outlet, giveUp.signal);
  const turns = createTurns(outlet, signal, onNews);
  const jobs = startJobs(session, {
    signal,
    sources: merge.sources,
    saved: () => lease.state(),
    turn: turns.take,
    wake: onNews,
    save: (latest) => ledger.noteJobs(latest),
    async settle() {
      if (await ledger.settle()) return;
      scope.abort();
      throw signal.reason;
    },
    endSession: () => scope.abort(),
  });

  /** Returns false if the session ended in mid-transaction. Whatever of it was not sent is taken back. */
  async function writeLarge(source: string, changes: Changes, steps: Iterable<void>): Promise<boolean> {
    const noteEnd = ledger.beginLarge(source);
    await outlet.send();
    // After a crash this transaction must be finished before another source's is begun.
    if (interleaver.lanes.length > 1 && !(await ledger.settle())) {
      changes.discard();
      return false;
    }
    if (!(await outlet.writeLarge(steps, signal))) return false;
    noteEnd();
    return true;
  }

  async function write(source: MergedSource, { entry, late }: Released<Entry>): Promise<void> {
    const { changes } = entry;
    requireRising(source.name, entry);
    if (changes) {
      const transaction = late ? { ...changes.transaction, late } : changes.transaction;
      const steps = jobs.writeLive(changes, onlooker?.tap(writer) ?? writer, transaction);
      const before = writer.count;
      try {
        if (!transaction.large) outlet.writeWhole(steps);
        else if (!(await writeLarge(source.name, changes, steps))) return scope.abort();
      } catch (error) {
        throw new SourceStopped(source.name, error);
      }
      writer.endTransaction();
      source.count += writer.count - before;
    }
    const last = source.written;
    source.written = entry;
    ledger.noteEntry(source.name, entry);
    if (!entry.startsTimeline) return;
    if (!(await ledger.settle())) return scope.abort();
    jobs.onTimeline(source.name);
    if (onlooker) await onlooker.onTimeline(source.name, last);
  }

  async function pump(): Promise<boolean> {
    while (!signal.aborted) {
      const released = release(interleaver);
      if (released) {
        const source = merge.sourceOf(released.lane);
        if (outlet.lacksRoomFor(released.entry.size)) await outlet.send();
        await write(source, released);
        source.feed.onReleased();
        continue;
      }
      // What a source read before it failed goes first, unless another source holds that up.
      const { failure } = merge;
      if (failure && (!failure.lane.head || clock.monotonic() - failure.at > CHECKPOINT_MS)) throw failure.error;
      if (once && isFinished(interleaver)) return true;
      const isHeldUp = merge.askAwaited();
      // Jobs write only here, when the live feed has nothing to send.
      const turn = turns.next();
      if (turn) await turn();
      else await news.wait(outlet.sendIfDue() ?? (isHeldUp || turns.isAwaited() ? MERGE_TICK_MS : undefined));
    }
    return false;
  }

  const forgetLease = onAbort(lease.lost, () => scope.abort());
  onAbort(signal, () => {
    onNews();
    void clock.sleep(FLUSH_MS, giveUp.signal).then(() => giveUp.abort());
  });
  const saving = keepSaving(session, merge, ledger, scope);
  const [outcome] = await Promise.allSettled([pump()]);
  scope.abort();
  forgetLease();
  const isSettled = await ledger.settle();
  await Promise.all([saving, jobs.done, merge.close()]);
  recordHealth(session, merge);
  if (outcome.status === 'rejected') throw outcome.reason;
  if (outcome.value && !isSettled && !lease.lost.aborted) {
    throw new RowfanError(
      `The last changes could not be queued and saved (${outlet.error() ?? 'see above'}). Nothing is lost: run it again.`,
    );
  }
  return outcome.value && isSettled;
}
