import { expect, it } from 'vitest';
import { streamSettings, subscriptionSettings } from '../../lib/operate/settings.ts';
import { load, withSubscription } from '../config/support.ts';

const config = () =>
  load(`
streams:
  shop:
    sources: { db: { url: "mysql://cdc:SECRET@db" } }
    exclude: [shop.audit]
    sensitive: { shop.users.email: [crm], shop.users.card: [] }
    merge: { maxWait: 5m }
subscriptions:
  crm:
    tables: [shop.users]
    where: id > 5
    columns: { mask: { shop.users.name: redact } }
    retry: { for: 90s, then: block }
    deliver: { stdout: {} }
`);

it('spells the settings as the config does', () => {
  const { rules, hidden } = subscriptionSettings(config(), 'crm');
  expect(Object.fromEntries(rules)).toMatchObject({
    tables: ['shop.users'],
    where: ['id > 5'],
    'columns.mask': ['shop.users.name: redact'],
    'retry.for': ['1m30s'],
    'retry.then': ['block'],
  });
  expect(hidden).toEqual([['shop', ['shop.users.card']]]);
  expect(streamSettings(config(), 'shop')).toEqual([
    ['exclude', ['shop.audit']],
    ['sensitive', ['shop.users.email: [crm]', 'shop.users.card: []']],
    ['merge.maxWait', ['5m']],
  ]);
});

it.each([
  'webhook: { url: "https://there:8443/SECRET@SECRET?t=SECRET", secret: { env: SECRET }, headers: { x-a: SECRET, x-b: { env: SECRET } } }',
  'mysql: { url: "mysql://SECRET:12/SECRET@SECRET#@there:8443/SECRET" }',
  'postgres: { url: "postgres://SECRET@there:8443/SECRET", password: { env: SECRET }, ca: { env: SECRET } }',
])('shows only the host of %s', (target) => {
  const settings = subscriptionSettings(load(withSubscription(`deliver: { ${target} }`)), 'team');
  expect(settings.target).toContainEqual(['url', ['there:8443 (the rest is hidden)']]);
  expect(JSON.stringify(settings)).not.toMatch(/SECRET/);
});
