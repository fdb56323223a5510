// Batches on their way to the ingest queue: one is in flight while the next fills.
import { backOff } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import type { JobOutlet } from '../jobs/host.ts';
import { largestBatch, mostCopied, packFor } from '../store/packing.ts';
import { ingestWriter } from './conceal.ts';
import type { Session } from './context.ts';
import { roomIn, STEP } from './room.ts';

/** Route needs longer for a small batch than the send took. Sent back to back, they would pile up in its queue. */
const pauseAfter = (sendTook: number) => Math.min(2 * sendTook, 200);
const RETRY = { first: 100, longest: 5000 };

export interface Outlet extends JobOutlet {
  /** Runs `action` once the queue has accepted all that is written so far. A later one with the same key replaces it. */
  afterAccepted(key: string, action: () => void): void;
  /** Sends, and waits for that too. Returns false if it was given up, after which nothing more is sent. */
  flush(): Promise<boolean>;
  /** Sends a batch that is not full, if its turn has come. Otherwise returns how long until then, if that is known. */
  sendIfDue(): number | undefined;
  /** Why the queue takes nothing just now. */
  error(): string | undefined;
}

/** `giveUp` ends retrying. */
export function createOutlet(session: Session, giveUp: AbortSignal, onIdle: () => void): Outlet {
  const { store, runtime, lease, name, flushInterval } = session;
  const { clock, log, metrics } = runtime;
  const stream = session.stream.name;
  const queue = `ingest/${stream}` as const;
  const writer = ingestWriter(session.stream, STEP + 64 * 1024);
  const room = roomIn(writer, session.subscriptions, largestBatch(store), mostCopied(store));
  let actions = new Map<string, () => void>();
  let inFlight: Promise<void> | undefined;
  let sent = 0;
  let sentAt = -Infinity;
  let leastInterval = flushInterval;
  let abandoned = false;
  let error: string | undefined;

  async function deliver(batch: Buffer, identity: string): Promise<boolean> {
    for (let failures = 1; !lease.lost.aborted; failures++) {
      try {
        // Sends cannot be fenced. Deliver drops a stale reader's, and this keeps them few.
        if (lease.isFresh()) {
          await store.queues.send(queue, [await packFor(store, queue, batch, stream, identity)]);
          error = undefined;
          return true;
        }
      } catch (failure) {
        if (messageOf(failure) !== error)
          log.warn(`The ingest queue took no batch, and is tried again: ${messageOf(failure)}`);
        error = messageOf(failure);
      }
      if (giveUp.aborted) break;
      await clock.sleep(backOff(failures, RETRY.first, RETRY.longest), giveUp);
    }
    return false;
  }

  function start(): void {
    const batch = writer.take();
    room.reset();
    const due = actions;
    actions = new Map();
    if (abandoned) return;
    if (batch.length === 0) return due.forEach((action) => action());
    sentAt = clock.monotonic();
    inFlight = deliver(batch, `${name} ${sent++}`).then((accepted) => {
      if (accepted) due.forEach((action) => action());
      else abandoned = true;
      leastInterval = Math.max(flushInterval, pauseAfter(clock.monotonic() - sentAt));
      inFlight = undefined;
      onIdle();
    });
  }

  async function send(): Promise<void> {
    if (inFlight) {
      const blockedAt = clock.monotonic();
      await inFlight;
      metrics.record('queueWait', { stream }, (clock.monotonic() - blockedAt) / 1000);
    }
    start();
  }

  return {
    writer,
    full: STEP,
    send,
    error: () => error,
    // Rows take about three times their binlog bytes as JSON.
    lacksRoomFor: (size) => writer.out.length > 0 && !room.has(3 * size),
    afterAccepted: (key, action) => void actions.set(key, action),
    writeWhole(steps) {
      const before = writer.out.length;
      try {
        for (const _ of steps);
      } catch (error) {
        writer.rewind(before);
        throw error;
      }
    },
    async writeLarge(steps, signal) {
      try {
        for (const _ of steps) {
          if (room.has(1)) continue;
          await send();
          if (signal.aborted) return false;
        }
        return true;
      } catch (error) {
        writer.rewind(0);
        throw error;
      }
    },
    async flush() {
      await send();
      await inFlight;
      return !abandoned;
    },
    sendIfDue() {
      if (inFlight) return undefined;
      const wait = writer.out.length === 0 ? 0 : sentAt + leastInterval - clock.monotonic();
      if (wait > 0) return wait;
      start();
      return undefined;
    },
  };
}
