// What every Store promises. Each implementation's test file runs it.
import { randomBytes, randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { type Message, MOST_MESSAGE_BYTES, type Outgoing, type QueueName, type Store } from '../../lib/store/store.ts';
import { until } from '../support/wait.ts';

export interface Subject {
  store: () => Store;
  /** Makes a queue exist, where that takes anything. */
  createQueue?: (queue: QueueName) => unknown;
  /** False for moto, which reorders after a timeout, forgets deduplication ids, honours stale receipts and takes no locks. */
  isExact?: boolean;
}

const LONG = 600_000;

export const outgoing = (body: string | Buffer, group = 'g', deduplicationId: string = randomUUID()): Outgoing => ({
  body: Buffer.from(body),
  group,
  deduplicationId,
});
export const bodies = (messages: Message[]) => messages.map(({ body }) => body.toString());
export const receipts = (messages: Message[]) => messages.map(({ receipt }) => receipt);
const unique = () => randomBytes(6).toString('hex');

export function storeContract({ store, createQueue, isExact = true }: Subject): void {
  async function newQueue(kind: 'outbox' | 'target' = 'outbox') {
    const { queues } = store();
    const name: QueueName = `${kind}/q${unique()}`;
    await createQueue?.(name);
    const receive = (most = 10, visibility = LONG) => queues.receive(name, { most, visibility, wait: 30_000 });
    return {
      queues,
      name,
      receive,
      poll: () => queues.receive(name, { most: 10, visibility: LONG, wait: 50 }),
      send: async (...messages: Outgoing[]) => {
        for (const message of messages) await queues.send(name, [message]);
      },
      /** SQS may give fewer messages than it has, so this asks until it has `count`. */
      drain: async (count: number) => {
        const all: Message[] = [];
        while (all.length < count) {
          const messages = await receive();
          expect(messages).not.toEqual([]);
          await queues.delete(name, receipts(messages));
          all.push(...messages);
        }
        return all;
      },
    };
  }

  describe.concurrent('queues', () => {
    test('a message arrives with its bytes, group, time and count', async () => {
      const { send, receive } = await newQueue();
      const text = 'tab\t line\n return\r "é" <&> \u007f \ud7ff \ue000 \ufffd 🦆';
      await send(outgoing(text, '!~{group}/1'));
      const [message] = await receive();
      expect(message).toMatchObject({ body: Buffer.from(text), group: '!~{group}/1', receiveCount: 1 });
      expect(Math.abs(message.sentAt - Date.now())).toBeLessThan(120_000);
    });

    test('each group keeps its order', async () => {
      const { queues, name, drain } = await newQueue();
      const rounds = Array.from({ length: 12 }, (_, i) => String(i));
      for (const round of rounds) await queues.send(name, [outgoing(round, 'a'), outgoing(round, 'b')]);
      const all = await drain(24);
      for (const group of 'ab') expect(bodies(all.filter((message) => message.group === group))).toEqual(rounds);
      expect(new Set(all.map(({ id }) => id)).size).toBe(24);
    });

    test('an invisible message blocks its group and no other', async () => {
      const { queues, name, send, receive, poll } = await newQueue();
      await send(outgoing('a1', 'a'), outgoing('a2', 'a'));
      const first = await receive(1);
      expect(bodies(first)).toEqual(['a1']);
      await send(outgoing('b1', 'b'));
      expect(bodies(await receive())).toEqual(['b1']);
      expect(await poll()).toEqual([]);
      await queues.delete(name, receipts(first));
      expect(bodies(await receive())).toEqual(['a2']);
    });

    test('a message comes back when its visibility runs out', async () => {
      const { send, receive } = await newQueue();
      await send(outgoing('once more'));
      const [first] = await receive(1, 300);
      const [second] = await receive();
      expect(second).toMatchObject({ id: first.id, receiveCount: 2, sentAt: first.sentAt });
      expect(second.receipt).not.toBe(first.receipt);
    });

    test('setVisibility hides a message for longer, or hands it back', async () => {
      const { queues, name, send, receive, poll } = await newQueue();
      await send(outgoing('x'));
      const [message] = await receive(1, 60_000);
      await queues.setVisibility(name, message.receipt, LONG);
      expect(await poll()).toEqual([]);
      await queues.setVisibility(name, message.receipt, 0);
      expect(bodies(await receive())).toEqual(['x']);
    });

    test('a repeated deduplication id is accepted and dropped, in that queue only', async () => {
      const [one, other] = [await newQueue(), await newQueue()];
      await one.send(outgoing('same', 'g', 'id'), outgoing('same', 'g', 'id'), outgoing('same', 'g', 'another'));
      await other.send(outgoing('same', 'g', 'id'));
      expect(await one.drain(2)).toHaveLength(2);
      expect(await one.poll()).toEqual([]);
      expect(await other.drain(1)).toHaveLength(1);
    });

    if (isExact) {
      test('a deduplication id outlives its message', async () => {
        const { send, drain } = await newQueue();
        await send(outgoing('first', 'g', 'id'));
        await drain(1);
        await send(outgoing('first', 'g', 'id'), outgoing('second'));
        expect(bodies(await drain(1))).toEqual(['second']);
      });

      test('messages that come back keep their place', async () => {
        const { send, receive, drain } = await newQueue();
        await send(outgoing('1'), outgoing('2'), outgoing('3'));
        await receive(2, 300);
        expect(bodies(await drain(3))).toEqual(['1', '2', '3']);
      });

      test('a stale receipt is no error, and never removes another message', async () => {
        const { queues, name, send, receive } = await newQueue();
        await send(outgoing('1'), outgoing('2'));
        const [first] = await receive(1);
        await queues.delete(name, [first.receipt]);
        await queues.delete(name, [first.receipt]);
        await queues.setVisibility(name, first.receipt, LONG);
        expect(bodies(await receive())).toEqual(['2']);
      });
    }

    test('one send or delete takes more than one SQS call can', async () => {
      const { queues, name, receive, poll } = await newQueue();
      const messages = Array.from({ length: 23 }, (_, i) => outgoing('é'.repeat(i < 6 ? 120_000 : 1), `g${i}`));
      await queues.send(name, messages);
      const held: Message[] = [];
      await until('all the messages', async () => held.push(...(await receive())) >= 23);
      expect(held.map(({ group }) => group).sort()).toEqual(messages.map(({ group }) => group).sort());
      await queues.delete(name, receipts(held));
      await until('an empty queue', async () => (await queues.backlog(name)).messages === 0, 100);
      expect(await poll()).toEqual([]);
    });

    test('the size limit counts bytes', async () => {
      const { send, receive } = await newQueue('target');
      const largest = 'é'.repeat(MOST_MESSAGE_BYTES / 2);
      await expect(send(outgoing(`${largest}x`))).rejects.toThrow(/1048577 bytes/);
      await send(outgoing(largest));
      expect((await receive())[0].body.equals(Buffer.from(largest))).toBe(true);
    });

    test('what SQS would refuse is refused before anything is sent', async () => {
      const { queues, name, poll } = await newQueue('target');
      const refused = [
        ...['', 'nul\0', 'escape\x1b', '\ufffe', 'x\uffff', Buffer.of(0xed, 0xa0, 0x80)].map((body) => outgoing(body)),
        ...['', 'a b', 'é', 'x'.repeat(129)].flatMap((id) => [outgoing('x', id), outgoing('x', 'g', id)]),
        outgoing('a second of the group', 'fine'),
      ];
      for (const message of refused)
        await expect(queues.send(name, [outgoing('x', 'fine'), message])).rejects.toThrow(
          new RegExp(name.replace('/', '[/-]')),
        );
      await expect(queues.receive(name, { most: 11, visibility: 0, wait: 0 })).rejects.toThrow(/1 to 10/);
      await expect(queues.setVisibility(name, 'r', 13 * 3_600_000)).rejects.toThrow(/12 hours/);
      await queues.send(name, []);
      await queues.delete(name, []);
      expect(await poll()).toEqual([]);
    });

    test('a waiting receive gets a later message, and an abort ends it', async () => {
      const { queues, name, send, receive } = await newQueue();
      const waiting = receive();
      await send(outgoing('late'));
      expect(bodies(await waiting)).toEqual(['late']);
      const signal = AbortSignal.timeout(50);
      expect(await queues.receive(name, { most: 1, visibility: LONG, wait: 3_600_000, signal })).toEqual([]);
    });

    test('the backlog counts invisible messages too', async () => {
      const { queues, name, send, receive } = await newQueue();
      expect(await queues.backlog(name)).toEqual({ messages: 0 });
      await send(outgoing('1'), outgoing('2'), outgoing('3'));
      await receive(1);
      await until('a backlog of 3', async () => (await queues.backlog(name)).messages === 3, 100);
    });
  });

  describe.concurrent('meta', () => {
    const newKey = () => ({ partition: `stream/${unique()}`, name: 'cursor' });

    test('a put needs the current revision', async () => {
      const { meta } = store();
      const key = newKey();
      expect(await meta.get(key)).toBeUndefined();
      expect(await meta.put(key, 0, 'of nothing')).toBeUndefined();
      const first = await meta.put(key, { n: 1 }, undefined);
      expect(await meta.put(key, { n: 2 }, undefined)).toBeUndefined();
      const second = await meta.put(key, { n: 1 }, first);
      expect(await meta.put(key, { n: 3 }, first)).toBeUndefined();
      expect(second).not.toBe(first);
      expect(await meta.get(key)).toEqual({ ...key, value: { n: 1 }, revision: second });
    });

    test('a revision from before a delete never matches again', async () => {
      const { meta } = store();
      const key = newKey();
      const old = await meta.put(key, 1, undefined);
      await meta.delete(key);
      await meta.delete(key);
      expect(await meta.put(key, 2, old)).toBeUndefined();
      expect(await meta.put(key, 1, undefined)).toBeDefined();
      expect(await meta.put(key, 3, old)).toBeUndefined();
    });

    if (isExact)
      test('of racing writers, one wins', async () => {
        const { meta } = store();
        const key = newKey();
        const revisions = await Promise.all([0, 1, 2, 3, 4].map((writer) => meta.put(key, writer, undefined)));
        expect(revisions.filter(Boolean)).toHaveLength(1);
        expect((await meta.get(key))?.value).toBe(revisions.findIndex(Boolean));
      });

    test('a value comes back as JSON would bring it', async () => {
      const { meta } = store();
      const key = newKey();
      const json = '{"__proto__":{"a":1},"empty":"","none":null,"odd":"\\u0000\\ud800🦆","list":[1e+300,0.1,[]]}';
      await meta.put(key, JSON.parse(json), undefined);
      expect(JSON.stringify((await meta.get(key))?.value)).toBe(json);
    });

    test('a list keeps to its partition and prefix, in order', async () => {
      const { meta } = store();
      const { partition } = newKey();
      const names = ['B', 'a', 'a/1', 'a/10', 'a/2', 'a/é', 'b'];
      for (const name of names.toReversed()) await meta.put({ partition, name }, name, undefined);
      await meta.put({ partition: `${partition}a`, name: '/3' }, 0, undefined);
      expect((await meta.list(partition)).map(({ name, value }) => [name, value])).toEqual(names.map((n) => [n, n]));
      expect((await meta.list(partition, 'a/')).map(({ name }) => name)).toEqual(names.slice(2, 6));
      expect(await meta.list(partition, 'c')).toEqual([]);
    });

    test('large items are listed across pages, and too large an item is refused', async () => {
      const { meta } = store();
      const { partition } = newKey();
      for (const name of 'abcde') await meta.put({ partition, name }, name.repeat(349 * 1024), undefined);
      expect((await meta.list(partition)).map(({ name }) => name)).toEqual('abcde'.split(''));
      await expect(meta.put({ partition, name: 'f' }, 'é'.repeat(180 * 1024), undefined)).rejects.toThrow(/at most/);
    });
  });

  describe.concurrent('blobs', () => {
    test('a blob is written, replaced, read and deleted', async () => {
      const { blobs } = store();
      const key = `dead-letters/${unique()}/A_b-1.json`;
      expect(await blobs.get(key)).toBeUndefined();
      for (const bytes of [randomBytes(3_000_000), Buffer.alloc(0), randomBytes(100).subarray(7, 20)]) {
        await blobs.put(key, bytes);
        expect((await blobs.get(key))?.equals(bytes)).toBe(true);
      }
      await blobs.delete(key);
      await blobs.delete(key);
      expect(await blobs.get(key)).toBeUndefined();
    });

    test('a list is by prefix, not by folder, and sorted', async () => {
      const { blobs } = store();
      const top = unique();
      const many = Array.from({ length: 25 }, (_, i) => `c/${100 + i}`);
      const keys = ['Z', 'a-1', 'a/deep/er', 'a/x', 'ab', ...many].map((key) => `${top}/${key}`);
      await Promise.all(keys.map((key) => blobs.put(key, Buffer.from(key))));
      const listed = await blobs.list(`${top}/`);
      expect(listed.map(({ key, size }) => [key, size])).toEqual(keys.map((key) => [key, key.length]));
      expect(Math.abs(listed[0].writtenAt - Date.now())).toBeLessThan(120_000);
      expect((await blobs.list(`${top}/a`)).map(({ key }) => key)).toEqual(keys.slice(1, 5));
      expect(await blobs.list(`${top}/none/`)).toEqual([]);
      expect(await blobs.get(`${top}/a`)).toBeUndefined();
    });

    test('a key cannot leave the store', async () => {
      const { blobs } = store();
      for (const key of ['', '../x', 'a/../b', '/a', 'a//b', 'a/', 'a b', 'a\\b']) {
        await expect(blobs.put(key, Buffer.of(1))).rejects.toThrow(/not a blob's key/);
        await expect(blobs.get(key)).rejects.toThrow(/not a blob's key/);
        await expect(blobs.delete(key)).rejects.toThrow(/not a blob's key/);
      }
    });

    test("a blob's URL leads to its bytes", async () => {
      const { blobs } = store();
      const key = `events/${unique()}.json`;
      await blobs.put(key, Buffer.from('whole event'));
      const url = new URL(await blobs.url(key));
      const fetched = {
        'file:': () => readFile(url, 'utf8'),
        'memory:': async () => String(await blobs.get(url.pathname)),
      }[url.protocol];
      expect(await (fetched?.() ?? (await fetch(url)).text())).toBe('whole event');
    });
  });
}
