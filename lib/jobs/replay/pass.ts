// A second reading of the binlogs for one subscription, from a replay's cursors until it is level with the live feed.
import { createWakeup } from '../../base/wakeup.ts';
import type { Released } from '../../merge/interleaver.ts';
import { type MergedSource, SourceStopped } from '../../merge/merge.ts';
import type { Replay } from '../../model/job.ts';
import { ownValue } from '../../model/stream-state.ts';
import type { Changes, Entry } from '../../source/feed.ts';
import type { JobOutlet } from '../host.ts';
import type { JobContext } from '../runner.ts';
import { yieldToQueues } from '../waits.ts';
import { endOf, mayWrite, type PassEnd, type Standing } from './limits.ts';
import { moveIn } from './place.ts';
import { type Rereading, reread } from './reading.ts';

/** Under steady writes the live feed is always a little ahead, so near the end it waits: this long, this often. */
const HOLD = { ms: 300, every: 2000, tick: 10 };
/** A source that was at its binlog's end this recently is near the end. */
const NEAR_MS = 2000;
/** A cancelled replay gives up what it holds back after failing this long to reach a source that the live feed reads. */
const GIVE_UP_MS = 20_000;

interface Pass extends JobContext<Replay> {
  reading: Rereading;
  /** From when it may hold the live feed up again, and when it last saw that down. */
  times: { mayHoldAt: number; liveDownAt: number };
}

function standingIn({ job, live, reading }: Pass, { name, lane, written }: MergedSource): Standing {
  const cursor = job.now().place!.cursors[name]!;
  const move = moveIn(job.now().place!, name);
  const limit = move?.from ?? live.place(name);
  const sharesServer = cursor.server === limit.server;
  return { lane, place: written?.end ?? cursor, head: reading.headOf(lane), move, limit, sharesServer };
}

/** The next entry, if it may be written now. */
function dueEntry(pass: Pass): Released<Entry> | undefined {
  const next = pass.reading.peek();
  const source = next && standingIn(pass, pass.reading.merge.sourceOf(next.lane));
  return source && mayWrite(source, next.entry, pass.job.now()) ? next : undefined;
}

function findEnd(pass: Pass): PassEnd | undefined {
  const { live, reading, times } = pass;
  const now = pass.runtime.clock.monotonic();
  if (live.isDown()) times.liveDownAt = now;
  const unreachableAt = Math.min(...reading.merge.sources.map(({ lane }) => lane.unreachableAt ?? Infinity));
  const standings = reading.merge.sources.map((source) => standingIn(pass, source));
  const end = endOf(pass, standings, now - Math.max(unreachableAt, times.liveDownAt) > GIVE_UP_MS);
  const { failure } = reading.merge;
  // What a source read before it failed goes first.
  return end ?? (failure && !reading.headOf(failure.lane) ? { error: failure.error } : undefined);
}

function mayHoldLive({ job, live, reading, times, runtime }: Pass): boolean {
  const now = runtime.clock.monotonic();
  if (job.now().to !== undefined || now < times.mayHoldAt || !live.hasCaughtUp()) return false;
  return reading.merge.sources.every(({ lane }) => now - lane.completeAt < NEAR_MS);
}

/** Returns how many changes it wrote. */
async function writeChanges({ host, job }: Pass, outlet: JobOutlet, changes: Changes, late: boolean): Promise<number> {
  const { id, subscription } = job.now();
  const transaction = { ...changes.transaction, job: { id, attempt: 0 }, only: subscription, ...(late && { late }) };
  const before = outlet.writer.count;
  const steps = changes.write(outlet.writer, transaction);
  try {
    if (!transaction.large) outlet.writeWhole(steps);
    else {
      await outlet.send();
      if (!(await outlet.writeLarge(steps, host.signal))) throw host.signal.reason;
    }
    outlet.writer.endTransaction();
    return outlet.writer.count - before;
  } catch (error) {
    throw new SourceStopped(transaction.source, error);
  }
}

async function noteProgress({ job, reading }: Pass, count: number): Promise<void> {
  const advanced = reading.merge.sources.filter(({ written }) => written);
  if (advanced.length === 0) return;
  let { reached = 0 } = job.now();
  const cursors = { ...job.now().place!.cursors };
  for (const source of advanced) {
    const cursor = (cursors[source.name] = await source.written!.cursor());
    reached = Math.max(reached, cursor.time);
    source.written = undefined;
  }
  job.update({ count, reached, trouble: undefined, place: { ...job.now().place!, cursors } });
}

/** Writes a batch at most, and returns whether that was all that was due. */
async function writeDue(pass: Pass, outlet: JobOutlet): Promise<boolean> {
  let { count } = pass.job.now();
  let startsTimeline = false;
  try {
    for (let size = 0, due; !startsTimeline && (due = dueEntry(pass)); ) {
      const { lane, entry, late } = due;
      if (size > 0 && (size > outlet.full || outlet.lacksRoomFor(entry.size))) return false;
      pass.reading.advance();
      if (entry.changes) {
        if (outlet.lacksRoomFor(entry.size)) await outlet.send();
        count += await writeChanges(pass, outlet, entry.changes, late);
        size += entry.size;
      }
      const source = pass.reading.merge.sourceOf(lane);
      source.written = entry;
      source.feed.onReleased();
      startsTimeline = entry.startsTimeline === true;
    }
    return !startsTimeline;
  } finally {
    await noteProgress(pass, count);
    if (startsTimeline) await pass.host.settle();
  }
}

/** Ends as `PassEnd` says, or on `shouldEnd`. `onLevel` runs in the very turn that found it level. */
export function runPass(
  context: JobContext<Replay>,
  shouldEnd: () => boolean,
  onLevel: (outlet: JobOutlet, isCertain: boolean) => Promise<void>,
): Promise<void> {
  const { stream, host, live, job } = context;
  const { clock } = context.runtime;
  const news = createWakeup(clock);
  const starts = stream.sources.flatMap((config) => {
    const cursor = ownValue(job.now().place!.cursors, config.name);
    return cursor ? [{ config, cursor: { ...cursor, standby: live.place(config.name).standby } }] : [];
  });

  /** Returns true if the pass has ended. */
  async function takeTurn(pass: Pass, outlet: JobOutlet): Promise<boolean> {
    if (shouldEnd()) return true;
    const holdsUntil = mayHoldLive(pass) ? clock.monotonic() + HOLD.ms : 0;
    if (holdsUntil > 0) pass.times.mayHoldAt = holdsUntil + HOLD.every;
    while (await writeDue(pass, outlet)) {
      const end = findEnd(pass);
      if (end) {
        if ('error' in end) throw end.error;
        if ('place' in end) job.update(end);
        else await onLevel(outlet, end.level === 'certain');
        return true;
      }
      if (clock.monotonic() >= holdsUntil) break;
      pass.reading.merge.askAwaited();
      await news.wait(HOLD.tick);
    }
    return false;
  }

  function onNews(): void {
    news.notify();
    host.wake();
  }
  return reread(context, starts, onNews, async (reading) => {
    const pass = { ...context, reading, times: { mayHoldAt: 0, liveDownAt: -Infinity } };
    function hasWork(): boolean {
      reading.merge.askAwaited();
      return Boolean(dueEntry(pass) || shouldEnd() || mayHoldLive(pass) || findEnd(pass));
    }
    while (!shouldEnd() && !(await host.turn((outlet) => takeTurn(pass, outlet), hasWork))) await yieldToQueues(pass);
  });
}
