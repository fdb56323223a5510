// A stage between a source and its feed. It holds runs of committed transactions while threads decode their rows, and
// passes everything on in the order in which it came. Neither side knows of it: a step that comes back without
// `decoded` is decoded when it is written, as all are on one thread.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { withScope } from '../../base/abort.ts';
import { createWakeup } from '../../base/wakeup.ts';
import type { Entry, Feed, Reading } from '../feed.ts';
import type { RowsStep } from '../transaction/held.ts';
import type { Pool } from './pool.ts';

/** Bytes of rows. */
const FULL_RUN = 256 * 1024;
/** A larger event is one huge row, which a thread would only double in memory. */
const LARGEST_EVENT = 1024 * 1024;
const MOST_AHEAD = 2 * 1024 * 1024;

interface Run {
  items: (Entry | (() => void))[];
  size: number;
  steps: RowsStep[];
  rowBytes: number;
  decoding?: Promise<void> | undefined;
}

const emptyRun = (): Run => ({ items: [], size: 0, steps: [], rowBytes: 0, decoding: undefined });

type Read = (reading: Reading) => Promise<void>;

/** Calls `read` with the stage in its feed, if there is a pool. All that it offers is passed on before this ends. */
export const readWithThreads = (pool: Pool | undefined, reading: Reading, read: Read): Promise<void> =>
  pool ? withScope(reading.signal, (scope) => readAhead(pool, reading, read, scope)) : read(reading);

async function readAhead(pool: Pool, reading: Reading, read: Read, scope: AbortController) {
  const { feed } = reading;
  const passed = createWakeup(reading.runtime.clock);
  const runs: Run[] = [];
  let open = emptyRun();
  let passing: Promise<void> | undefined;
  let sealing: NodeJS.Immediate | undefined;
  let failure: { error: unknown } | undefined;

  async function passOn(): Promise<void> {
    for (let run; (run = runs[0]); ) {
      await run.decoding;
      for (const item of run.items) {
        if (typeof item === 'function') item();
        else if (failure) item.changes?.discard();
        else feed.offer(item);
      }
      await feed.room().catch((error: unknown) => {
        failure ??= { error };
        scope.abort();
      });
      runs.shift();
      pool.ahead -= run.size;
      passed.notify();
      sealIfShort();
      // The source must get its turn to read on, or the threads would run dry.
      if (runs.length > 0) await nextTurn();
    }
    passing = undefined;
  }

  function seal(): void {
    if (open.items.length === 0) return;
    if (open.rowBytes > pool.leastBytes) open.decoding = pool.decode(open.steps);
    runs.push(open);
    open = emptyRun();
    passing ??= passOn();
  }

  /** Each message to a thread costs about 0.1 ms, so a run goes on filling while others are under way. */
  function sealIfShort(): void {
    if (runs.length < 2) seal();
  }

  function add(item: Run['items'][number]): void {
    open.items.push(item);
    sealing ??= setImmediate(() => {
      sealing = undefined;
      sealIfShort();
    });
  }

  const staged: Feed = {
    ...feed,
    offer(entry) {
      add(entry);
      open.size += entry.size;
      pool.ahead += entry.size;
      for (const step of entry.changes?.steps ?? []) {
        if (!('rows' in step) || step.table.cascades || step.rows.end - step.rows.start > LARGEST_EVENT) continue;
        open.steps.push(step);
        open.rowBytes += step.rows.end - step.rows.start;
      }
      if (open.rowBytes >= FULL_RUN || open.size >= MOST_AHEAD / 4) seal();
    },
    caughtUp: (time, askedAt) => add(() => feed.caughtUp(time, askedAt)),
    async room() {
      // A source that holds nothing here may always read on, or the merge could wait for it for ever.
      while (pool.ahead > MOST_AHEAD && runs.length > 0) await passed.wait();
    },
  };

  const [outcome] = await Promise.allSettled([read({ ...reading, feed: staged, signal: scope.signal })]);
  clearImmediate(sealing);
  seal();
  await passing;
  // What failed in the feed was read before whatever failed in the source.
  if (failure) throw failure.error;
  if (outcome.status === 'rejected') throw outcome.reason;
}
