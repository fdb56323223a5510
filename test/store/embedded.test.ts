import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type Clock, systemClock } from '../../lib/base/clock.ts';
import { openEmbeddedStore } from '../../lib/store/embedded/store.ts';
import { BLOB_RETENTION, type QueueName } from '../../lib/store/store.ts';
import { memoryStore } from '../support/memory-store.ts';
import { scratchFolder } from '../support/scratch.ts';
import { until } from '../support/wait.ts';
import { bodies, outgoing, receipts } from './contract.ts';

const NOW = { most: 10, visibility: 3_600_000, wait: 0 };
const DAY = 86_400_000;

async function open(folder = scratchFolder(), clock: Clock = systemClock) {
  const store = await openEmbeddedStore(folder, clock);
  onTestFinished(() => store.close());
  return { ...store, folder };
}

/** Time moves only when `time` is set, and a sleep ends only when it is woken. */
function stoppedClock(time = Date.now()) {
  const clock = {
    time,
    sleeps: 0,
    now: () => clock.time,
    monotonic: () => clock.time,
    sleep(_: number, signal?: AbortSignal) {
      clock.sleeps++;
      return new Promise<void>((resolve) => signal?.addEventListener('abort', () => resolve()));
    },
  };
  return clock;
}

test('the queue behaves as the plain model does', async () => {
  const clock = stoppedClock();
  const { queues } = await open(scratchFolder(), clock);
  const duration = fc.constantFrom(0, 1000, 5000, 299_000, 300_000);
  const recent = fc.nat(12);
  const step = fc.oneof(
    { weight: 5, arbitrary: fc.tuple(fc.constant('send'), fc.constantFrom('a', 'ab', '~'), fc.nat(25), fc.nat(5)) },
    { weight: 3, arbitrary: fc.tuple(fc.constant('receive'), fc.integer({ min: 1, max: 10 }), duration) },
    { weight: 2, arbitrary: fc.tuple(fc.constant('delete'), recent) },
    { weight: 2, arbitrary: fc.tuple(fc.constant('hide'), recent, duration) },
    { weight: 1, arbitrary: fc.tuple(fc.constant('wait'), duration) },
  );
  let runs = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 70 }), async (steps) => {
    const name: QueueName = `outbox/${runs++}`;
    const sides = [queues, memoryStore(clock).queues].map((side) => ({ side, held: [] as string[] }));
    for (const [index, [action, a, b, c]] of (steps as never[][]).entries()) {
      if (action === 'wait') clock.time += a;
      const seen = sides.map(async ({ side, held }) => {
        if (action === 'send') await side.send(name, [outgoing(`${index}`.padEnd(c ? 1 : 9000), a, String(b))]);
        if (action === 'delete' && held[a]) await side.delete(name, [held[a]]);
        if (action === 'hide' && held[a]) await side.setVisibility(name, held[a], b);
        const messages = action === 'receive' ? await side.receive(name, { most: a, visibility: b, wait: 0 }) : [];
        held.unshift(...receipts(messages));
        const summaries = messages.map((each) => [String(each.body), each.group, each.receiveCount, each.sentAt]);
        return [summaries, await side.backlog(name)];
      });
      expect(await seen[0]).toEqual(await seen[1]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 25, endOnFailure: true });
});

test('a send, a delete and a change of visibility each wake a waiting receive, with no polling', async () => {
  const clock = stoppedClock();
  const { queues, close } = await open(scratchFolder(), clock);
  async function wokenBy(change: () => Promise<void>) {
    const before = clock.sleeps;
    const waiting = queues.receive('ingest/s', { ...NOW, most: 1, wait: 1000 });
    await until('the wait', () => clock.sleeps > before);
    await change();
    return waiting;
  }
  const [first] = await wokenBy(() => queues.send('ingest/s', [outgoing('1')]));
  await queues.send('ingest/s', [outgoing('2')]);
  const [again] = await wokenBy(() => queues.setVisibility('ingest/s', first.receipt, 0));
  expect(bodies(await wokenBy(() => queues.delete('ingest/s', [again.receipt])))).toEqual(['2']);
  expect(await wokenBy(close)).toEqual([]);
});

test("closing hands back what it received, except from a team's queue, and keeps deduplication ids", async () => {
  const [names, first] = [['ingest/s', 'outbox/a', 'target/a'] as const, await open()];
  const standby = await open(first.folder);
  for (const name of names) {
    await first.queues.send(name, [outgoing(name, 'g', 'id')]);
    await first.queues.receive(name, NOW);
    expect(await standby.queues.receive(name, NOW)).toEqual([]);
  }
  await first.close();
  await expect(first.meta.list('p')).rejects.toThrow(/has been closed/);
  for (const name of names) await standby.queues.send(name, [outgoing(name, 'g', 'id')]);
  const received = await Promise.all(names.map((name) => standby.queues.receive(name, NOW)));
  expect(received.map(bodies)).toEqual([['ingest/s'], ['outbox/a'], []]);
});

test('a backlog behind a blocked group holds up no other, and never expires', async () => {
  const clock = stoppedClock();
  const { queues } = await open(scratchFolder(), clock);
  await Promise.all(Array.from({ length: 2000 }, () => queues.send('outbox/a', [outgoing('x', 'stuck')])));
  await queues.receive('outbox/a', NOW);
  await queues.send('outbox/a', [outgoing('free', 'other')]);
  expect(bodies(await queues.receive('outbox/a', NOW))).toEqual(['free']);
  const oldestSentAt = clock.time;
  clock.time += 400 * DAY;
  expect(await queues.receive('outbox/a', NOW)).toHaveLength(10);
  expect(await queues.backlog('outbox/a')).toEqual({ messages: 2001, oldestSentAt });
});

describe('disk space', () => {
  const large = (n: number) => outgoing(Buffer.alloc(1_000_000, `${n} `), `g${n}`);

  test('comes back as messages are deleted, and what a crash left is swept', async () => {
    const { queues, folder, close } = await open();
    const files = () => fs.readdirSync(join(folder, 'bodies'));
    await queues.send('ingest/s', [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(large));
    expect(files()).toHaveLength(2);
    for (let taken; (taken = await queues.receive('ingest/s', NOW)).length > 0; )
      await queues.delete('ingest/s', receipts(taken));
    await until('the full file to go', () => files().length === 1);
    fs.writeFileSync(join(folder, 'bodies', 'orphan'), 'x');
    await close();
    expect(files()).toEqual([]);
  });

  test('a body that is sent on is stored once, and stays until its last message has gone', async () => {
    const { queues, folder, close } = await open();
    const files = () => fs.readdirSync(join(folder, 'bodies'));
    await queues.send('ingest/s', [large(1)]);
    const [message] = await queues.receive('ingest/s', NOW);
    await queues.send('outbox/a', [{ ...outgoing(''), body: message.body }]);
    await queues.delete('ingest/s', [message.receipt]);
    await close();
    expect(files()).toHaveLength(1);

    const again = await open(folder);
    const [kept] = await again.queues.receive('outbox/a', NOW);
    expect(kept.body.equals(large(1).body)).toBe(true);
    await again.queues.delete('outbox/a', [kept.receipt]);
    await (await openEmbeddedStore(folder)).close();
    expect(files()).toEqual([]);
    await again.queues.send('outbox/b', [{ ...outgoing(''), body: kept.body }]);
    expect((await again.queues.receive('outbox/b', NOW))[0].body.equals(large(1).body)).toBe(true);
  });

  test("a send is unharmed by others' sweeps of its file", async () => {
    const { queues, folder } = await open();
    let sending = true;
    const sweeps = (async () => {
      while (sending) await (await openEmbeddedStore(folder)).close();
    })();
    for (let n = 0; n < 25; n++) {
      await queues.send('ingest/s', [outgoing(`${n}`.padEnd(9000))]);
      const messages = await queues.receive('ingest/s', NOW);
      expect(bodies(messages)).toEqual([`${n}`.padEnd(9000)]);
      await queues.delete('ingest/s', receipts(messages));
    }
    sending = false;
    await sweeps;
  });

  test('expired blobs are swept, but not while a queued message could refer to them', async () => {
    const { blobs, queues, folder } = await open();
    for (const key of ['batches/a', 'queued/outbox/a/a', 'events/billing/b', 'dead-letters/c'])
      await blobs.put(key, Buffer.of(1));
    const keys = async () => (await blobs.list('')).map(({ key }) => key);
    async function sweepAfter(ms: number) {
      // Drafts are swept last.
      const draft = join(folder, 'incoming', 'draft');
      fs.writeFileSync(draft, '');
      await open(folder, stoppedClock(Date.now() + ms));
      await until('the sweep', () => !fs.existsSync(draft));
    }
    await sweepAfter(BLOB_RETENTION - DAY);
    await queues.send('outbox/a', [outgoing('Rbatches/a')]);
    await sweepAfter(BLOB_RETENTION + DAY);
    expect(await keys()).toHaveLength(4);
    await queues.delete('outbox/a', receipts(await queues.receive('outbox/a', NOW)));
    await sweepAfter(BLOB_RETENTION + DAY);
    expect(await keys()).toEqual(['dead-letters/c']);
  });
});

describe('the state folder', () => {
  async function usedFolder(folder = scratchFolder()) {
    const { queues, blobs, close } = await open(folder);
    await queues.send('ingest/s', [outgoing('small row '.repeat(9))]);
    await queues.send('outbox/a', [outgoing('large row '.repeat(9000))]);
    await blobs.put('a/b', Buffer.of(1));
    await close();
    return folder;
  }
  const openToOthers = (folder: string) =>
    ['', ...fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })].filter(
      (name) => fs.statSync(join(folder, name)).mode & 0o077,
    );
  function overwrite(path: string, change: (bytes: Buffer) => Buffer) {
    fs.writeFileSync(path, change(fs.readFileSync(path)));
  }

  test('is readable only by its owner', async () => {
    expect(openToOthers(await usedFolder(join(scratchFolder(), 'new', 'state')))).toEqual([]);
    const existing = scratchFolder();
    fs.chmodSync(existing, 0o755);
    expect(openToOthers(await usedFolder(existing))).toEqual([]);
  });

  test('keeps its permissions if it holds other things', async () => {
    const shared = scratchFolder();
    fs.chmodSync(shared, 0o755);
    fs.writeFileSync(join(shared, 'notes'), '', { mode: 0o600 });
    expect(openToOthers(await usedFolder(shared))).toEqual(['']);
  });

  test('that cannot be written is refused, with the fix', async () => {
    const file = join(scratchFolder(), 'file');
    fs.writeFileSync(file, '');
    for (const folder of [file, join(file, 'state')])
      await expect(openEmbeddedStore(folder)).rejects.toThrow(/cannot be kept in .*file.*Give --state/);
  });

  test('from a later release is refused', async () => {
    const folder = await usedFolder();
    fs.writeFileSync(join(folder, 'format'), '2\n');
    await expect(openEmbeddedStore(folder)).rejects.toThrow(/format version 2.*Upgrade/);
  });

  test.each<[string, (path: string) => void]>([
    ['missing', (path) => fs.rmSync(path)],
    ['empty', (path) => fs.truncateSync(path, 0)],
    ['cut short', (path) => fs.truncateSync(path, 16_384)],
    ['something else', (path) => overwrite(path, (bytes) => bytes.fill('text'))],
    ['without its second header', (path) => overwrite(path, (bytes) => bytes.fill('text', 100))],
    ['zeros after its headers', (path) => overwrite(path, (bytes) => bytes.fill(0, 8192))],
    ['noise after its headers', (path) => overwrite(path, (bytes) => bytes.fill('noise', 8192))],
  ])('whose database is %s is called damaged', async (_, damage) => {
    const folder = await usedFolder();
    damage(join(folder, 'store.mdb'));
    await expect(openEmbeddedStore(folder)).rejects.toThrow(/is damaged.*Restore/);
  });

  test('never gives a message whose bytes have changed or gone', async () => {
    const folder = await usedFolder();
    const segment = join(folder, 'bodies', fs.readdirSync(join(folder, 'bodies'))[0]);
    for (const path of [join(folder, 'store.mdb'), segment])
      overwrite(path, (bytes) => Buffer.from(bytes.toString('latin1').replaceAll(' row ', ' cow '), 'latin1'));
    const { queues } = await open(folder);
    await expect(queues.receive('ingest/s', NOW)).rejects.toThrow(/damaged: message 1 of the queue ingest\/s/);
    await expect(queues.receive('outbox/a', NOW)).rejects.toThrow(/damaged/);
    fs.rmSync(segment);
    await expect(queues.receive('outbox/a', NOW)).rejects.toThrow(/damaged/);
  });
});
