import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { insert, table, update } from '../support/changes.ts';
import { route } from './support.ts';

const blocks = readFileSync('docs/recipes.md', 'utf8').matchAll(/```yaml\n([^`]+)```/g);
const recipes = Object.assign({}, ...Array.from(blocks, ([, yaml]) => parse(yaml).subscriptions));

const products = table('shop.products', { id: 'int', title: 'text', price: 'decimal', status: 'varchar' });
const product = { id: 1, title: 'Tea', price: '2.50', status: 'published' };
const withdrawn = update(products, product, { ...product, status: 'withdrawn' });
const columns = { id: 'int', customer_id: 'int', partner_id: 'int', email: 'text' } as const;
const order = (name: string, partner_id = 7) =>
  insert(table(name, columns), { id: 1, customer_id: 2, partner_id, email: 'a@b.c' });

const SAMPLES = {
  search: [[withdrawn], [{ op: 'delete', before: { id: 1, title: 'Tea', price: '2.50' } }]],
  cache: [[withdrawn, update(products, product, { ...product, price: '3.00' })], [{ op: 'update', after: { id: 1 } }]],
  partner: [
    [order('shop.orders'), order('shop.orders', 8)],
    [{ after: { id: 1, email: expect.stringMatching(/^\w{64}$/) } }],
  ],
  ledger: [[order('shop.orders')], [{ op: 'begin' }, { op: 'insert' }, { op: 'commit' }]],
  outbox: [[order('shop.outbox'), update(table('shop.outbox', columns), { id: 1 }, { id: 2 })], [{ op: 'insert' }]],
  orders: [[order('shop_1.orders_2'), order('shop_test.orders_2')], [{ table: 'orders', origin: 'shop_1.orders_2' }]],
};

test.each(Object.keys({ ...SAMPLES, ...recipes }))('the recipe %s routes its sample', (name) => {
  const [drafts, expected] = SAMPLES[name];
  expect(route(recipes[name], ...drafts).events).toEqual(expected.map((event) => expect.objectContaining(event)));
});
