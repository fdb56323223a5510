// A shop on three shards. Its customers do the same things in every run, whatever the time of day.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Columns, createBinlog, type Row, type RowChange } from './binlog.ts';

const STATUSES = ['new', 'paid', 'packed', 'shipped', 'refunded'];
const TABLES: Record<string, Columns> = {
  orders: { id: 'bigint', customer: 'bigint', status: STATUSES, total: 'money', country: 'varchar', note: 'varchar' },
  customers: { id: 'bigint', name: 'varchar', email: 'varchar', tier: ['basic', 'silver', 'gold'] },
  products: { id: 'bigint', name: 'varchar', price: 'money', stock: 'bigint' },
};
const FIRST_NAMES = ['Ada', 'José', 'Mei', 'Omar', 'Priya', 'Sven', 'Tomás', 'Yuki', 'Zoë', 'Kwame'];
const LAST_NAMES = ['Okafor', 'Lindqvist', 'García', 'Chen', 'Haddad', 'Novak', 'Tanaka', 'Patel'];
const GOODS = ['Sencha', 'Assam', 'Oolong', 'Rooibos', 'Teapot', 'Cup', 'Strainer', 'Kettle', 'Caddy', 'Tray'];
const COUNTRIES = ['US', 'US', 'DE', 'JP', 'BR', 'FR', 'IN'];
const PRODUCTS = 30;

const ORDER = { customer: 7, status: 'new', total: 12_990, country: 'DE', note: '' };
/** What happens besides the daily trade, each at its fraction of the history. config.ts has webhooks that trip over it. */
const STORY: [at: number, id: number, values: Row][] = [
  [0.1, 42, ORDER],
  [0.2, 42, { note: 'A gift: no invoice in the box' }],
  [0.3, 42, { status: 'paid' }],
  [0.35, 57, { ...ORDER, total: 0, note: 'Free sample' }],
  [0.4, 58, { ...ORDER, total: 0, note: 'Replaces a broken cup' }],
  [0.45, 59, { ...ORDER, total: 0, note: 'Prize draw' }],
  [0.5, 42, { status: 'packed' }],
  [0.6, 77, { ...ORDER, status: 'paid', country: 'AQ', note: 'McMurdo Station' }],
  [0.7, 42, { status: 'shipped' }],
  [0.9, 42, { status: 'refunded', note: 'The teapot arrived broken' }],
];

/** Writes `history` milliseconds of the past into `folder`/shard-1 and so on. */
export function openShop(folder: string, history: number) {
  let time = Date.now() - history;
  const story = STORY.map(([at, id, values]) => ({ due: time + at * history, id, values }));
  const shards = [1, 2, 3].map((id) => {
    mkdirSync(join(folder, `shard-${id}`));
    return createBinlog(
      join(folder, `shard-${id}/binlog.000001`),
      { id, database: `shop_${id}`, tables: TABLES },
      time,
    );
  });

  let seed = 42;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const upTo = (most: number) => 1 + Math.floor(random() * most);
  const oneOf = <T>(things: T[]) => things[upTo(things.length) - 1]!;

  const rows = new Map<string, Row>();
  const openOrders: number[] = [];
  let [lastCustomer, lastOrder] = [0, 1000];

  const commit = (id: number, change: RowChange) => shards[id % shards.length]!.commit(time, change);

  /** Inserts or updates a row, or deletes it if there are no values. */
  function set(table: string, id: number, values?: Row): void {
    const key = `${table} ${id}`;
    const before = rows.get(key);
    const after = values && { ...before, id, ...values };
    if (after) rows.set(key, after);
    else rows.delete(key);
    commit(id, { table, before, after });
  }

  function signUp(): void {
    const id = ++lastCustomer;
    const name = `${oneOf(FIRST_NAMES)} ${oneOf(LAST_NAMES)}`;
    set('customers', id, { name, email: `customer${id}@mail.example`, tier: 'basic' });
  }

  function placeOrder(): void {
    openOrders.push(++lastOrder);
    const [customer, total] = [upTo(lastCustomer), 500 + 10 * upTo(2000)];
    set('orders', lastOrder, { ...ORDER, customer, total, country: oneOf(COUNTRIES) });
  }

  function advanceOrder(): void {
    const id = openOrders.splice(upTo(openOrders.length) - 1, 1)[0]!;
    const status = STATUSES[STATUSES.indexOf(String(rows.get(`orders ${id}`)!.status)) + 1]!;
    if (status === 'paid' && random() < 0.15) return set('orders', id);
    set('orders', id, { status });
    if (status === 'shipped') rows.delete(`orders ${id}`);
    else openOrders.push(id);
  }

  function trade(): void {
    const dice = random();
    if (dice < 0.05) signUp();
    else if (dice < 0.07) set('customers', upTo(lastCustomer), { tier: oneOf(['silver', 'gold']) });
    else if (dice < 0.2) set('products', upTo(PRODUCTS), { stock: upTo(500) });
    else if (upTo(200) > openOrders.length) placeOrder();
    else advanceOrder();
  }

  /** Writes all that has happened until now: 15 to 35 changes a second. */
  function catchUp(): void {
    for (const now = Date.now(); time < now; ) {
      if (story[0] && story[0].due <= time) set('orders', story[0].id, story.shift()!.values);
      trade();
      time += (2000 * random()) / (25 + 7 * Math.sin(time / 20_000) + 3 * Math.sin(time / 7000));
    }
    for (const shard of shards) shard.flush();
  }

  for (let id = 1; id <= PRODUCTS; id++) {
    set('products', id, {
      name: `${GOODS[id % GOODS.length]} no. ${id}`,
      price: 100 * upTo(60) - 10,
      stock: upTo(500),
    });
    signUp();
  }
  catchUp();
  return {
    catchUp,
    /** A new order, or a change to one. It is written with the next changes. */
    setOrder: (id: number, values: Row) => set('orders', id, { ...(!rows.has(`orders ${id}`) && ORDER), ...values }),
  };
}
