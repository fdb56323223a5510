import { expect, it } from 'vitest';
import { table } from '../support/changes.ts';
import { ORDERS, pulled, repository, USERS } from './support.ts';

it('check tells of the tables that would stop a copy', async () => {
  const deliver = { mysql: { url: 'mysql://copier@127.0.0.1:9/copy' } };
  const hashKey = { env: 'HASH_KEY' };
  const space = repository({
    clashing: { deliver, tables: ['*.orders'] },
    merged: { deliver, tables: ['*.orders'], rename: { '*.orders': 'shop.orders' } },
    redacted: { deliver, tables: ['shop.users'], columns: { mask: { id: 'redact' } } },
    hashed: { deliver, tables: ['shop.users'], columns: { mask: { id: 'hash' }, hashKey } },
    keyless: { deliver, tables: ['shop.hits'] },
  });
  const hits = { ...table('shop.hits', { n: 'int' }), key: [] };
  space.write('rowfan.tables.json', pulled([ORDERS, { ...ORDERS, database: 'old' }, USERS, hits]));
  const { code, stdout } = await space.run('check', '--offline', '--json');
  const found = JSON.parse(stdout).flatMap(({ subject, problems, warnings }) => [
    ...problems.map((text) => `${subject} fails: ${text}`),
    ...warnings.map((text) => `${subject} warns: ${text}`),
  ]);
  expect([code, ...found.sort()]).toEqual([
    1,
    expect.stringMatching(/clashing fails: .*old.orders.* would share the copy's table orders/),
    expect.stringMatching(/keyless warns: There is no key in shop.hits/),
    expect.stringMatching(/redacted fails: .*part of the key of shop.users/),
  ]);
});
