// The embedded queues: transactions around the FIFO rules, waiting for messages, and noticing dead receivers.
import { crc32 } from 'node:zlib';
import type { Clock } from '../../base/clock.ts';
import { checkMessages, checkReceive, checkVisibility } from '../limits.ts';
import type { Outgoing, QueueName, Queues } from '../store.ts';
import type { Database } from './database.ts';
import { explain } from './failures.ts';
import { type Accepted, type Outcome, openFifo, type Received } from './fifo.ts';
import { openHolders } from './holders.ts';
import { createRecentBodies, type Stored } from './recent-bodies.ts';
import type { Segments } from './segments.ts';

/** How often another process's changes are looked for, while a receive waits. */
const POLL = 75;
/** How often a receive looks for a dead holder in another container. */
const PROBE_EVERY = 1000;
/** A body of up to this size goes into lmdb with its message, which saves a flush. */
const LARGEST_INLINE = 8000;

/** `Queues`, and the further detail that SQS's protocol shows. A body must not be changed once it is sent or received. */
export interface EmbeddedQueues extends Queues {
  receive(...request: Parameters<Queues['receive']>): Promise<Received[]>;
  /** Like `send`, but unchecked. */
  append(queue: QueueName, message: Outgoing): Promise<Accepted>;
  remove(queue: QueueName, receipt: string): Promise<Outcome>;
  hide(queue: QueueName, receipt: string, visibility: number): Promise<Outcome>;
  countInvisible(queue: QueueName): number;
  /** Every queue that has ever been sent a message. */
  names(): QueueName[];
  /** Deletes every message, visible or not. */
  purge(queue: QueueName): Promise<void>;
  /** When the oldest message of any queue was sent, or Infinity. */
  oldestOfAll(): number;
  /** Ends every wait, and hands back the messages that were received and not deleted. */
  close(): Promise<void>;
}

export function embeddedQueues(database: Database, segments: Segments, clock: Clock): EmbeddedQueues {
  const recentBodies = createRecentBodies();
  const fifo = openFifo(database, segments, recentBodies);
  const holders = openHolders(database);
  const waiting = new Map<QueueName, Set<AbortController>>();
  const now = () => Math.floor(clock.now());
  let waits = 0;
  let watching: Promise<void> | undefined;
  let closed = false;
  let hasReceived = false;
  let probe = { at: -Infinity, done: Promise.resolve() };

  /** One is enough: whoever takes something wakes the next. */
  function wake(queue: QueueName): void {
    const [first] = waiting.get(queue) ?? [];
    if (!first) return;
    waiting.get(queue)!.delete(first);
    first.abort(null);
  }

  /** Looks out for other processes on behalf of every waiting receive, however many there are. */
  async function watch(): Promise<void> {
    for (await clock.sleep(POLL); !closed && waits > 0; await clock.sleep(POLL)) {
      try {
        await probeHolders();
        const look = () => (holders.dead().length > 0 ? [...waiting.keys()] : fifo.availableNow(now()));
        for (const queue of database.read(look)) wake(queue);
      } catch {
        for (const queue of waiting.keys()) wake(queue); // Their own looks will fail, and say why.
      }
    }
    watching = undefined;
  }

  async function change<T>(queue: QueueName, apply: () => T): Promise<T> {
    const result = await database.write(apply);
    wake(queue);
    return result;
  }

  async function pause(queue: QueueName, ms: number, signal?: AbortSignal): Promise<void> {
    const waiter = new AbortController();
    const abort = () => waiter.abort(null);
    const waiters = waiting.get(queue) ?? new Set();
    waiting.set(queue, waiters.add(waiter));
    signal?.addEventListener('abort', abort);
    waits++;
    watching ??= watch();
    await clock.sleep(ms, waiter.signal);
    waits--;
    signal?.removeEventListener('abort', abort);
    waiters.delete(waiter);
  }

  function release(gone: string): void {
    fifo.release(gone, now());
    holders.forget(gone);
  }

  function probeHolders(): Promise<void> {
    if (clock.monotonic() - probe.at >= PROBE_EVERY) probe = { at: clock.monotonic(), done: holders.probe() };
    return probe.done;
  }

  function take(queue: QueueName, most: number, mostBytes: number, visibility: number): Received[] {
    holders.dead().forEach(release);
    holders.register();
    return fifo.take(queue, { most, mostBytes, visibility: Math.ceil(visibility), holder: holders.own }, now());
  }

  async function write(queue: QueueName, body: Buffer): Promise<Stored> {
    if (body.length <= LARGEST_INLINE) return { checksum: crc32(body) };
    try {
      const extent = await segments.write(queue, body);
      if (!extent) return await write(queue, body);
      recentBodies.onWritten(body, extent);
      return { checksum: crc32(body), extent };
    } catch (error) {
      // On a full disk, this may free enough for the next attempt.
      await segments.sweep().catch(() => {});
      throw explain(database.folder, error);
    }
  }

  async function append(queue: QueueName, message: Outgoing): Promise<Accepted> {
    for (let known = recentBodies.placeOf(message.body); ; known = undefined) {
      const stored = known ?? (await write(queue, message.body));
      const accepted = await change(queue, () => fifo.append(queue, message, stored, now()));
      if (accepted) return accepted;
    }
  }

  async function remove(queue: QueueName, receipt: string): Promise<Outcome> {
    const outcome = await change(queue, () => fifo.remove(queue, receipt, now()));
    // A file that stays is left to the next sweep.
    segments.removeEmptied().catch(() => {});
    return outcome;
  }

  const hide: EmbeddedQueues['hide'] = (queue, receipt, visibility) =>
    change(queue, () => fifo.hide(queue, receipt, Math.ceil(visibility), now()));

  return {
    billedBySize: false,
    takesAnySize: true,
    append,
    hide,
    remove,
    countInvisible: (queue) => database.read(() => fifo.countInvisible(queue, now())),
    names: () => database.read(fifo.names),
    async purge(queue) {
      while ((await change(queue, () => fifo.purge(queue, 1000, now()))) > 0);
    },
    oldestOfAll: () => database.read(fifo.oldestOfAll),
    backlog: async (queue) => database.read(() => fifo.backlog(queue)),

    async send(queue, messages) {
      // Only a team's queue is read through SQS's protocol. Checking the bytes of all took a twentieth of a run's CPU.
      checkMessages(queue, messages, { bodies: queue.startsWith('target/') });
      await Promise.all(messages.map((message) => append(queue, message)));
    },
    async receive(queue, { most, visibility, wait, signal, hold, admit }) {
      checkReceive(most, visibility);
      const deadline = clock.monotonic() + wait;
      const ended = () => closed || signal?.aborted;
      while (!ended()) {
        await probeHolders();
        if (ended()) break;
        const availableAt = database.read(() => (holders.dead().length > 0 ? 0 : fifo.availableAt(queue)));
        if (availableAt <= now()) {
          hasReceived = true;
          const sizes = admit ? database.read(() => fifo.sizes(queue, most, now())) : [];
          const mostBytes =
            (await admit?.(
              sizes[0] ?? 0,
              sizes.reduce((sum, size) => sum + size, 0),
            )) ?? Infinity;
          const taken = await database.write(() =>
            ended() ? [] : take(queue, most, mostBytes, hold ? Infinity : visibility),
          );
          if (taken.length > 0) wake(queue);
          if (taken.length > 0 || admit) return taken;
          continue;
        }
        const left = deadline - clock.monotonic();
        if (left <= 0) break;
        await pause(queue, Math.min(left, availableAt - now()), signal);
      }
      return [];
    },
    async delete(queue, receipts) {
      await Promise.all(receipts.map((receipt) => remove(queue, receipt)));
    },
    letGo: (queue, receipts, visibility) =>
      change(queue, () => receipts.forEach((receipt) => fifo.hide(queue, receipt, visibility, now(), true))),
    async setVisibility(queue, receipt, visibility) {
      checkVisibility(visibility);
      await hide(queue, receipt, visibility);
    },
    async close() {
      closed = true;
      for (const waiters of waiting.values()) for (const waiter of waiters) waiter.abort(null);
      // If the disk is full, they are handed back once this process has ended.
      if (hasReceived) await database.write(() => release(holders.own)).catch(() => {});
      await holders.close();
    },
  };
}
