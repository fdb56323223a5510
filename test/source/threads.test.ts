// Decoding on threads. That it gives the bytes of one thread is checked with every SQL case.
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { usableCpus } from '../../lib/base/cpus.ts';
import { createPool } from '../../lib/source/threads/pool.ts';
import { pipeline } from '../cases/pipeline.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { testRuntime } from '../support/runtime.ts';
import { scratchFolder } from '../support/scratch.ts';
import { CREATE_SHOP, copyOf, selectItems } from '../support/shop.ts';
import { eagerly, eagerPool } from '../support/threads.ts';

describe('the count of vCPUs', () => {
  const all = availableParallelism();

  test.each([
    [{ 'cpu.max': '25000 100000\n' }, 0.25],
    [{ 'cpu.max': 'max 100000\n' }, all],
    [{ 'cpu.max': '99900000 100000\n' }, all],
    [{ 'cpu/cpu.cfs_quota_us': '50000\n', 'cpu/cpu.cfs_period_us': '100000\n' }, 0.5],
    [{ 'cpu/cpu.cfs_quota_us': '-1\n', 'cpu/cpu.cfs_period_us': '100000\n' }, all],
    [{}, all],
  ])('with the limits %j is %d', (files, count) => {
    const folder = scratchFolder();
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    expect(usableCpus({}, folder)).toBe(count);
  });

  test('is ROWFAN_CPUS where that is set', () => {
    expect(usableCpus({ ROWFAN_CPUS: '4' })).toBe(4);
    expect(() => usableCpus({ ROWFAN_CPUS: 'two' })).toThrow(/"two".*number of vCPUs/);
  });

  test.each([0.25, 1])('starts no thread at %d', (cpus) => {
    expect(createPool(cpus, new URL('file:///absent.js'), testRuntime().log)).toBeUndefined();
  });
});

describe('a backlog', () => {
  let server: TestServer;
  beforeAll(async () => void (server = await startServer()));
  beforeEach(() => server.sql(...CREATE_SHOP).then(() => {}));
  afterAll(() => server.stop());

  const insert = (from: number, count: number, size: number) =>
    `INSERT INTO shop.items (id, n, note) VALUES ${Array.from({ length: count }, (_, i) => `(${from + i}, 0, REPEAT('é', ${size}))`).join()}`;

  /** Small and spilled transactions, DDL and rollbacks, read with the pool and without. Gives the former's lines. */
  async function expectSame(edit: (source: string) => string) {
    const pool = await eagerPool(edit);
    const [serial, threaded] = [pipeline({ url: server.url }), pipeline({ url: server.url }, {}, pool)];
    await Promise.all([serial.catchUp(), threaded.catchUp()]);
    await server.sql(
      ...Array.from({ length: 300 }, (_, i) => insert(3 * i, 3, 900)),
      'ALTER TABLE shop.items MODIFY n INT NOT NULL FIRST',
      'BEGIN',
      insert(1000, 200, 30_000),
      'SAVEPOINT s',
      insert(2000, 5, 1),
      'ROLLBACK TO s',
      'COMMIT',
      'UPDATE shop.items SET n = id WHERE id < 1000',
      'DELETE FROM shop.items WHERE id % 3 = 0',
    );
    const lines = await threaded.catchUp();
    expect(lines.join('\n') === (await serial.catchUp()).join('\n')).toBe(true);
    const rows = lines.map((line) => JSON.parse(line)).filter(({ op }) => op !== 'ddl');
    expect(copyOf(rows)).toEqual(await selectItems(server));
    return pool;
  }

  test('comes out the same, and leaves nothing counted as read ahead', async () => {
    const { decoded, ahead } = await expectSame(eagerly);
    expect([decoded > 0, ahead]).toEqual([true, 0]);
  });

  test('comes out the same when the thread dies with work in hand', async () => {
    const dying = (source: string) =>
      source.replace('const result = decode(order);', 'if (order.events.length > 0) process.exit(1); $&');
    expect((await expectSame(dying)).decoded).toBe(0);
  });
});
