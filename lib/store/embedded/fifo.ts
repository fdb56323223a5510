// SQS's FIFO rules on lmdb's tables. Every function runs inside a transaction that the caller opens.
//
// Each group with messages is listed either in `ready`, by its oldest message, or in `blocked`, by the time when its
// last message becomes visible. So a receive never walks over a blocked group's backlog.
import { randomBytes, randomUUID } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { DEDUPLICATION_WINDOW, MOST_ENTRIES } from '../limits.ts';
import type { Message, Outgoing, QueueName } from '../store.ts';
import type { Database } from './database.ts';
import { damaged } from './failures.ts';
import type { RecentBodies, Stored } from './recent-bodies.ts';
import type { Segments } from './segments.ts';

export interface Accepted {
  id: string;
  sequence: number;
}

export interface Received extends Message, Accepted {
  deduplicationId: string;
  firstReceivedAt: number;
}

/** What became of a receipt: `stale` means that its message has gone, or has been received again since. */
export type Outcome = 'done' | 'stale' | 'malformed';

export interface Taking {
  most: number;
  mostBytes: number;
  visibility: number;
  holder: string;
}

interface Entry extends Stored {
  id: string;
  sentAt: number;
  deduplicationId: string;
  receiveCount: number;
  visibleAt: number;
  firstReceivedAt?: number;
  /** Tells the latest receipt from earlier ones. */
  token?: string;
}

interface Group {
  /** The sequence of its oldest message. */
  head: number;
  /** 0 while it is ready. */
  blockedUntil: number;
  /** Who received from it last. */
  holder?: string;
}

const LAST = Number.MAX_SAFE_INTEGER;
/** The `visibleAt` of a message that only its holder, or its holder's death, makes visible. */
const HELD = LAST - 1;
/** A receive takes no more once it has this much. */
const ENOUGH_BYTES = 4 * 1024 * 1024;

export function openFifo(database: Database, segments: Segments, recentBodies: RecentBodies) {
  const counters = database.table<{ sent: number; messages: number }, QueueName>('counters');
  const entries = database.table<Entry, [QueueName, string, number]>('entries');
  const bodies = database.table<Buffer, [QueueName, number]>('bodies', { encoding: 'binary' });
  const sentTimes = database.table<number, [QueueName, number]>('sentTimes');
  const groups = database.table<Group, [QueueName, string]>('groups');
  const ready = database.table<string, [QueueName, number]>('ready');
  const blocked = database.table<true, [QueueName, number, string]>('blocked');
  const recent = database.table<Accepted & { sentAt: number }, [QueueName, string]>('recent');
  const recentByTime = database.table<true, [number, QueueName, string]>('recentByTime');

  const countersOf = (queue: QueueName) => counters.get(queue) ?? { sent: 0, messages: 0 };
  const within = (queue: QueueName, limit?: number) => ({ start: [queue, 0], end: [queue, LAST], limit });
  /** A receive starts at a group's head, so only its first ten messages can ever be invisible. */
  const front = (queue: QueueName, group: string, limit = MOST_ENTRIES) => [
    ...entries.getRange({ start: [queue, group, 0], end: [queue, group, LAST], limit }),
  ];

  function relist(queue: QueueName, group: string, now: number, holder?: string): void {
    const before = groups.get([queue, group]);
    if (before?.blockedUntil) blocked.removeSync([queue, before.blockedUntil, group]);
    else if (before) ready.removeSync([queue, before.head]);
    const first = front(queue, group);
    if (!first[0]) return void groups.removeSync([queue, group]);
    const head = first[0].key[2];
    const hidden = first.map(({ value }) => value.visibleAt).filter((visibleAt) => visibleAt > now);
    const blockedUntil = Math.max(0, ...hidden);
    groups.putSync([queue, group], { head, blockedUntil, holder: holder ?? before?.holder });
    if (blockedUntil) blocked.putSync([queue, blockedUntil, group], true);
    else ready.putSync([queue, head], group);
  }

  /** Forgets at most `limit` ids, so that no send pays for a whole burst. */
  function forgetOldIds(now: number, limit: number): void {
    const expired = [...recentByTime.getKeys({ end: [now - DEDUPLICATION_WINDOW], limit })];
    for (const [sentAt, queue, deduplicationId] of expired) {
      recentByTime.removeSync([sentAt, queue, deduplicationId]);
      if (recent.get([queue, deduplicationId])?.sentAt === sentAt) recent.removeSync([queue, deduplicationId]);
    }
  }

  function withReceipt(
    queue: QueueName,
    receipt: string,
    act: (key: [QueueName, string, number], entry: Entry) => Outcome,
  ): Outcome {
    const parts = /^(\d{1,15}) (\w+) ([!-~]{1,128})$/.exec(Buffer.from(receipt, 'base64url').toString('latin1'));
    if (!parts) return 'malformed';
    const key: [QueueName, string, number] = [queue, parts[3]!, Number(parts[1])];
    const entry = entries.get(key);
    return entry && entry.token === parts[2] ? act(key, entry) : 'stale';
  }

  function bodyOf(queue: QueueName, sequence: number, { extent, checksum }: Entry): Buffer {
    let body = extent && recentBodies.at(extent);
    if (!body) {
      body = extent ? segments.read(extent) : bodies.get([queue, sequence]);
      if (!body || crc32(body) !== checksum)
        throw damaged(database.folder, `message ${sequence} of the queue ${queue} is missing or fails its checksum`);
    }
    recentBodies.onReceived(body, { extent, checksum });
    return body;
  }

  function drop(key: [QueueName, string, number], { extent }: Entry, now: number): void {
    const [queue, group, sequence] = key;
    const { sent, messages } = countersOf(queue);
    counters.putSync(queue, { sent, messages: messages - 1 });
    entries.removeSync(key);
    if (extent) segments.release(extent);
    else bodies.removeSync([queue, sequence]);
    sentTimes.removeSync([queue, sequence]);
    relist(queue, group, now);
  }

  /** What a receive would give, oldest group first. */
  function* nextIn(queue: QueueName, groupNames: string[], most: number, mostBytes: number) {
    let [count, bytes] = [0, 0];
    for (const group of groupNames) {
      for (const { key, value: entry } of front(queue, group, most - count)) {
        const size = entry.extent?.length ?? bodies.getBinaryFast([queue, key[2]])?.length ?? 0;
        if (count > 0 && (bytes >= ENOUGH_BYTES || bytes + size > mostBytes)) return;
        bytes += size;
        yield { key, entry, size };
        if (++count === most) return;
      }
    }
  }

  const readyIn = (queue: QueueName, limit: number) =>
    [...ready.getRange(within(queue, limit))].map(({ value }) => value);
  const dueIn = (queue: QueueName, now: number, limit: number) =>
    [...blocked.getKeys({ start: [queue, 0], end: [queue, now + 1], limit })].map(([, , group]) => group);

  function oldestSentAt(queue: QueueName): number | undefined {
    return [...sentTimes.getRange(within(queue, 1))][0]?.value;
  }

  return {
    /** Gives undefined if `extent` has been swept, so that the body must be written again. */
    append(queue: QueueName, message: Outgoing, { extent, checksum }: Stored, now: number): Accepted | undefined {
      const { body, group, deduplicationId } = message;
      forgetOldIds(now, 8);
      const earlier = recent.get([queue, deduplicationId]);
      if (earlier && now - earlier.sentAt < DEDUPLICATION_WINDOW) return earlier;
      database.requireRoom();
      const { sent, messages } = countersOf(queue);
      const [id, sequence] = [randomUUID(), sent + 1];
      if (!extent) bodies.putSync([queue, sequence], body);
      else if (!segments.retain(queue, extent)) return undefined;
      counters.putSync(queue, { sent: sequence, messages: messages + 1 });
      const entry = { id, sentAt: now, deduplicationId, checksum, extent, receiveCount: 0, visibleAt: 0 };
      entries.putSync([queue, group, sequence], entry);
      sentTimes.putSync([queue, sequence], now);
      recent.putSync([queue, deduplicationId], { id, sequence, sentAt: now });
      recentByTime.putSync([now, queue, deduplicationId], true);
      if (!groups.doesExist([queue, group])) relist(queue, group, now);
      return { id, sequence };
    },

    /** When `take` will next give something, as things stand. */
    availableAt(queue: QueueName): number {
      if ([...ready.getKeys(within(queue, 1))].length > 0) return 0;
      return [...blocked.getKeys(within(queue, 1))][0]?.[1] ?? Infinity;
    },

    /** The queues in which `take` would give something. It costs nothing for those that are empty. */
    availableNow(now: number): Set<QueueName> {
      const found = new Set<QueueName>();
      for (const table of [ready, blocked]) {
        for (let key, start; ([key] = [...table.getKeys({ start, limit: 1 })]), key; start = [key[0], LAST]) {
          if (table === ready || key[1] <= now) found.add(key[0]);
        }
      }
      return found;
    },

    /** Of each message that `take` would give. */
    sizes: (queue: QueueName, most: number, now: number): number[] =>
      Array.from(
        nextIn(queue, [...dueIn(queue, now, most), ...readyIn(queue, most)], most, Infinity),
        ({ size }) => size,
      ),

    take(queue: QueueName, { most, mostBytes, visibility, holder }: Taking, now: number): Received[] {
      for (const group of dueIn(queue, now, 1000)) relist(queue, group, now);
      const taken = [...nextIn(queue, readyIn(queue, most), most, mostBytes)].map(({ key, entry }): Received => {
        const { id, sentAt, deduplicationId, firstReceivedAt = now } = entry;
        const [, group, sequence] = key;
        const [receiveCount, token] = [entry.receiveCount + 1, randomBytes(8).toString('hex')];
        const body = bodyOf(queue, sequence, entry);
        const visibleAt = Math.min(now + visibility, HELD);
        entries.putSync(key, { ...entry, receiveCount, firstReceivedAt, token, visibleAt });
        const receipt = Buffer.from(`${sequence} ${token} ${group}`).toString('base64url');
        return { id, receipt, body, group, sentAt, receiveCount, sequence, deduplicationId, firstReceivedAt };
      });
      for (const group of new Set(taken.map((message) => message.group))) relist(queue, group, now, holder);
      return taken;
    },

    remove: (queue: QueueName, receipt: string, now: number): Outcome =>
      withReceipt(queue, receipt, (key, entry) => {
        drop(key, entry, now);
        return 'done';
      }),

    hide: (queue: QueueName, receipt: string, visibility: number, now: number, ifHeld = false): Outcome =>
      withReceipt(queue, receipt, (key, entry) => {
        if (entry.visibleAt <= now || (ifHeld && entry.visibleAt !== HELD)) return 'stale';
        entries.putSync(key, { ...entry, visibleAt: now + visibility });
        relist(queue, key[1], now);
        return 'done';
      }),

    /** Makes all that `holder` received visible. A `target/` queue's consumer is another program, which lives on. */
    release(holder: string, now: number): void {
      const held = [...blocked.getKeys({ end: ['target/'] })];
      for (const [queue, , group] of held) {
        if (groups.get([queue, group])?.holder !== holder) continue;
        for (const { key, value } of front(queue, group)) entries.putSync(key, { ...value, visibleAt: 0 });
        relist(queue, group, now);
      }
    },

    /** Deletes up to `limit` messages, visible or not, and gives their number. */
    purge(queue: QueueName, limit: number, now: number): number {
      const range = entries.getRange({ start: [queue], limit });
      const found = [...range].filter(({ key }) => key[0] === queue);
      for (const { key, value } of found) drop(key, value, now);
      return found.length;
    },

    names: (): QueueName[] => [...counters.getKeys()],

    backlog: (queue: QueueName) => ({ messages: countersOf(queue).messages, oldestSentAt: oldestSentAt(queue) }),

    countInvisible(queue: QueueName, now: number): number {
      let count = 0;
      for (const [, , group] of blocked.getKeys({ start: [queue, now + 1], end: [queue, LAST] }))
        count += front(queue, group).filter(({ value }) => value.visibleAt > now).length;
      return count;
    },

    oldestOfAll: (): number => Math.min(...Array.from(counters.getKeys(), (queue) => oldestSentAt(queue) ?? Infinity)),
  };
}
