import type { TableDefinition } from '../../lib/model/table.ts';
import { tablesText } from '../../lib/review/tables-file.ts';
import { table } from '../support/changes.ts';
import { workspace } from '../support/cli.ts';

const text = { type: 'varchar', length: 50, charset: 'utf8mb4', collation: 'utf8mb4_0900_ai_ci' } as const;

export const ORDERS = table('shop.orders', {
  id: 'bigint',
  status: { type: 'enum', labels: ['new', 'paid'], nullable: false, charset: 'utf8mb4' },
  total: { type: 'decimal', length: 10, scale: 2, nullable: false },
  zip: text,
  email: text,
  doc: 'json',
  at: { type: 'timestamp', scale: 3 },
});
export const USERS = table('shop.users', { id: 'int', email: text, password: text });

export const pulled = (tables: TableDefinition[] = [ORDERS, USERS], stream = 'shop', source = 'main') =>
  tablesText([{ stream, source, tables }]);

/** Nothing listens at its source. */
export const configOf = (subscriptions: Record<string, object>, stream: object = {}, more: object = {}) => ({
  streams: { shop: { sources: { main: { url: 'mysql://cdc@127.0.0.1:9' } }, ...stream } },
  subscriptions: Object.fromEntries(
    Object.entries(subscriptions).map(([name, its]) => [name, { deliver: 'queue', ...its }]),
  ),
  ...more,
});

export function repository(...config: Parameters<typeof configOf>) {
  const space = workspace(configOf(...config));
  space.write('rowfan.tables.json', pulled());
  return space;
}
