import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildEvent, signedRequest, webhookHandler } from 'rowfan/consumer';
import { createCatalog, type SearchEvent } from './catalog.ts';

const secret = `whsec_${btoa('for tests only')}`;
const row = { id: '7', status: 'published', title: 'Green tea', description: null, price: '12.50' } as const;
const data = { id: '7', title: 'Green tea', text: '', price: '12.50', url: 'https://shop.example.com/products/7' };
const products = { database: 'shop', table: 'products' } as const;

await test('a product is found until it is deleted, however often it is sent', async () => {
  const { apply, search } = createCatalog();
  const receive = webhookHandler({ secret }, apply);
  const deliver = async (...events: SearchEvent[]) => (await receive(await signedRequest({ secret }, events))).status;
  const insert = buildEvent<SearchEvent>({ op: 'insert', ...products, after: row, data });

  assert.equal(await deliver(insert, insert), 204);
  assert.equal(search('gre').length, 1);
  assert.equal(await deliver(buildEvent<SearchEvent>({ op: 'delete', ...products, before: row })), 204);
  assert.equal(search('gre').length, 0);
});
