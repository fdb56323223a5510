import { describe, expect, test } from 'vitest';
import { readBatch } from '../../lib/model/batch.ts';
import { nameOnly } from '../../lib/model/table.ts';
import { createRouter } from '../../lib/route/router.ts';
import { previewPayloads } from '../../lib/targets/preview.ts';
import { batchOf, changesIn, type Draft, draft, insert, read, table, transaction } from '../support/changes.ts';
import { configWith, opsOf, route } from './support.ts';

const items = table('shop.items', { id: 'int', order_id: 'int', note: 'varchar' });
const ddl = (sql: string, rows?: string) => draft('ddl', nameOnly(items), { sql, rows });
const drop = ddl('DROP TABLE items', 'gone');
const swap = ddl('RENAME TABLE other TO items', 'replaced');
const recollation = draft('ddl', nameOnly(items), { sql: 'ALTER TABLE items …', recollated: ['note'] });
const cascade = (match: object | null, set: object | null = null) => draft('cascade', items, { match, set });
const deleted = cascade({ order_id: 1 });
const withDdl = ['insert', 'truncate', 'ddl'];

test.each<[object, Draft, string]>([
  [{}, drop, 'truncate'],
  [{}, swap, 'gap'],
  [{}, ddl('RENAME TABLE items TO _items_del, _items_gho TO items'), ''],
  [{ ops: 'insert' }, drop, 'gap'],
  [{ ops: withDdl }, drop, 'ddl'],
  [{ ops: withDdl, columns: { exclude: 'note' } }, drop, 'ddl truncate'],
  [{ where: "NOTE = 'a'", mirror: true }, recollation, 'gap'],
  [{ where: "note = 'a'", mirror: true, ops: [...withDdl, 'update', 'delete'] }, recollation, 'ddl gap'],
  [{ where: 'id = 1', mirror: true }, recollation, ''],
  [{ where: "note = 'a'", ops: withDdl }, recollation, 'ddl'],
])('removed rows are announced under %j', (rules, change, ops) => {
  const routed = route(rules, change);
  expect(opsOf(routed)).toBe(ops);
  expect(routed.events.some((event) => 'rows' in event || 'recollated' in event)).toBe(false);
  expect(new Set(routed.events.map(({ id }) => id)).size).toBe(routed.events.length);
});

function canalMessages(rules: object, sources: number, change: Draft) {
  const config = configWith({ team: { format: 'canal', ops: [...withDdl, 'delete'], ...rules } });
  const [stream] = config.streams;
  if (sources > 1) stream.sources.push({ ...stream.sources[0], name: 'second' });
  const [{ groups }] = createRouter(config).route(batchOf('shop', transaction(1, [change])), new Map());
  const changes = groups.flatMap(({ batches }) => batches.flatMap((bytes) => changesIn(readBatch(bytes))));
  return previewPayloads(config.subscriptions[0], changes).map((text) => JSON.parse(text));
}

describe.each([draft('truncate', nameOnly(items)), drop, swap, ddl('ALTER TABLE items TRUNCATE PARTITION p')])(
  "in canal's format, $op $body",
  (change) => {
    test.each<[object, number]>([
      [{}, 2],
      [{ rename: { 'sho*.items': 'all.items' } }, 1],
      [{ rename: { 'shop_2.items': 'shop.items' } }, 1],
    ])('is nothing to run on a table merged by %j from %i', (rules, sources) => {
      const messages = canalMessages(rules, sources, change);
      expect(messages.length).toBeGreaterThan(0);
      for (const message of messages) expect(message).toMatchObject({ type: 'QUERY', isDdl: false, sql: '' });
      expect(JSON.stringify(messages)).toMatch(/main/);
    });

    test('stays as it is for a table of its own', () => {
      const rules = { tables: 'shop.items', rename: { 'shop.items': 'crm.items' } };
      expect(canalMessages(rules, 1, change)).toMatchObject([{ isDdl: true }]);
    });
  },
);

describe('a cascade', () => {
  test.each<[object, Draft, string]>([
    [{ columns: { exclude: 'note' } }, deleted, 'cascade'],
    [{ ops: ['insert', 'update'] }, deleted, ''],
    [{ ops: 'update' }, cascade({ order_id: 1 }, { order_id: null }), 'cascade'],
    [{ changed: 'note' }, cascade({ order_id: 1 }, { order_id: 2 }), ''],
    [{}, cascade(null), 'gap'],
    [{ where: 'id > 0' }, deleted, 'gap'],
    [{ sensitive: ['shop.items.*'] }, deleted, 'gap'],
    [{ columns: { mask: { order_id: 'redact' } } }, deleted, 'gap'],
    [{ columns: { include: 'shop.orders.id' } }, deleted, 'gap'],
  ])('under %j', (rules, change, ops) => {
    const routed = route(rules, change);
    expect([opsOf(routed), routed.bytes.includes('"match"')]).toEqual([ops, ops === 'cascade']);
  });

  test('goes to every group that may have its rows', () => {
    const groups = (partitionBy: unknown, ...drafts: Draft[]) =>
      new Set(route({ concurrency: 4, partitionBy }, ...drafts).groups.map(({ name }) => name)).size;
    const row = insert(items, { id: 1, order_id: 1, note: '' });
    expect([groups('row', deleted), groups('table', row, deleted), groups(['order_id'], row, deleted)]).toEqual([
      4, 1, 1,
    ]);
    expect(Math.max(...[2, 3, 4].map((to) => groups(['order_id'], cascade({ order_id: 1 }, { order_id: to }))))).toBe(
      4,
    );
  });

  test('gives a gap a minute, and again on a retry or after a backfill', () => {
    const router = createRouter(configWith({ team: {} }));
    const gaps = (second: number, change = cascade(null)) =>
      router.route(batchOf('shop', transaction(second, [change])), new Map())[0]?.gaps.length ?? 0;
    expect([gaps(1), gaps(1), gaps(60), gaps(61), gaps(62)]).toEqual([1, 1, 0, 1, 0]);
    expect([gaps(63, read(items, { id: 1 })), gaps(64)]).toEqual([0, 1]);
  });

  test("has no rows and no statement in canal's format", () => {
    expect(canalMessages({ concurrency: 4 }, 1, deleted)).toMatchObject([
      { type: 'QUERY', isDdl: false, data: null, sql: '', op: 'cascade', match: { order_id: '1' }, set: null },
    ]);
  });
});
