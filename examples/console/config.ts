// The shop's teams: what each subscribes to, and what its webhook cannot take.
import type { Row } from './binlog.ts';

/** Until they are mended, these webhooks answer 500 to a request that has such a row. */
export const TRIPS_OVER: Record<string, (row: Row) => boolean> = {
  shipping: ({ country }) => country === 'AQ',
  analytics: ({ total }) => total === '0.00',
};

const ORDERS = ['shop_*.orders'];

const SUBSCRIPTIONS = {
  analytics: {
    owner: 'data@shop.example',
    description: 'Orders for the sales dashboards, without what customers typed',
    tables: ORDERS,
    columns: { exclude: ['note'] },
    retry: { for: '5s' },
  },
  billing: {
    owner: 'payments@shop.example',
    description: 'Books each payment and each refund',
    tables: ORDERS,
    where: "status IN ('paid', 'refunded')",
    changed: ['status'],
    rename: { 'shop_*.orders': 'shop.orders' },
  },
  crm: {
    owner: 'marketing@shop.example',
    description: 'Keeps the mailing list, and alone may see addresses',
    tables: ['shop_*.customers'],
  },
  fraud: {
    owner: 'risk@shop.example',
    description: "Scores large orders, each customer's in their order",
    tables: ORDERS,
    ops: ['insert'],
    where: 'total >= 100',
    columns: { mask: { note: 'redact' } },
    concurrency: 4,
    partitionBy: ['customer'],
  },
  search: {
    owner: 'storefront@shop.example',
    description: 'Indexes the products that are well stocked',
    tables: ['shop_*.products'],
    where: 'stock >= 50',
    mirror: true,
    rename: { 'shop_*.products': 'shop.products' },
  },
  shipping: {
    owner: 'warehouse@shop.example',
    description: 'Prints a label for each paid order, and may miss none',
    tables: ORDERS,
    where: "status = 'paid'",
    // oxlint-disable-next-line unicorn/no-thenable -- it is the config's key.
    retry: { then: 'block' },
  },
};

const partner = (number: number) => ({
  owner: `partner-${number}@shop.example`,
  description: `The orders of reseller ${number}`,
  tables: ORDERS,
  where: `customer = ${1_000_000 + number}`,
});

/** `webhooks` is the origin that serves them, each under its subscription's name. */
export function shopConfig(webhooks: string, partners: number) {
  const more = Array.from({ length: partners }, (_, i) => [`partner-${i + 1}`, partner(i + 1)] as const);
  const subscriptions = [...Object.entries(SUBSCRIPTIONS), ...more].map(([name, settings]) => {
    const webhook = { url: `${webhooks}/${name}`, secret: { env: 'WEBHOOK_SECRET' } };
    return [name, { ...settings, deliver: { webhook } }] as const;
  });
  const sources = Object.fromEntries([1, 2, 3].map((id) => [`shard-${id}`, { binlogs: `./shard-${id}` }]));
  return {
    streams: { shop: { sources, sensitive: { 'shop_*.customers.email': ['crm'] } } },
    subscriptions: Object.fromEntries(subscriptions),
  };
}
