import { join } from 'node:path';
import { loadConfig } from '../../lib/config/load.ts';
import { readBatch } from '../../lib/model/batch.ts';
import { generationOf } from '../../lib/route/groups.ts';
import { createRouter } from '../../lib/route/router.ts';
import { batchOf, changesIn, type Draft, eventsOf, table, transaction } from '../support/changes.ts';
import { workspace } from '../support/cli.ts';

export const orders = table('shop.orders', { id: 'bigint', status: 'varchar', email: 'varchar', doc: 'json' });
export const order = (id: number, more = {}) => ({ id: `${id}`, status: 'new', email: 'a@b.c', doc: null, ...more });

type Rules = object & { sensitive?: string[] };

/** A config file's content: the stream `shop`, and subscriptions that print. A `sensitive` among the rules is the stream's. */
export function fileWith(subscriptions: Record<string, Rules>) {
  const patterns = Object.values(subscriptions).flatMap(({ sensitive = [] }) => sensitive);
  const sensitive = patterns.length > 0 ? Object.fromEntries(patterns.map((pattern) => [pattern, []])) : undefined;
  return {
    streams: { shop: { sources: { main: { url: 'mysql://cdc@127.0.0.1:9' } }, sensitive } },
    subscriptions: Object.fromEntries(
      Object.entries(subscriptions).map(([name, rules]) => [
        name,
        { deliver: { stdout: {} }, ...rules, sensitive: undefined },
      ]),
    ),
  };
}

export const configWith = (subscriptions: Record<string, object>) =>
  loadConfig(join(workspace(fileWith(subscriptions)).folder, 'rowfan.yaml'));

/** What a subscription with `rules` gets. Each event also names its `group`. */
export function routeBatch(rules: object, batch: ReturnType<typeof batchOf>) {
  const config = configWith({ team: rules });
  const [routed] = createRouter(config).route(batch, new Map([['team', 'key']]));
  const generation = generationOf(config.subscriptions[0]);
  const groups = (routed?.groups ?? []).map(({ group, batches }) => ({ name: `${generation}-${group}`, batches }));
  const changes = groups.map(({ batches }) => batches.flatMap((bytes) => changesIn(readBatch(bytes))));
  const events = groups.flatMap(({ name }, i) => eventsOf(changes[i]).map((event) => ({ ...event, group: name })));
  const bytes = groups.flatMap(({ batches }) => batches).join('');
  return {
    groups,
    bytes,
    changes: changes.flat(),
    events: events.sort((a, b) => a.sequence.localeCompare(b.sequence)),
  };
}

export const route = (rules: object, ...drafts: Draft[]) => routeBatch(rules, batchOf('shop', transaction(1, drafts)));
export const opsOf = ({ events }: ReturnType<typeof route>) => events.map(({ op }) => op).join(' ');
