// From an ingest batch to outbox batches, with no I/O.
import { RowfanError } from '../base/errors.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { tableMatcher } from '../match/tables.ts';
import type { Batch } from '../model/batch.ts';
import type { Transaction } from '../model/change.ts';
import type { TableDefinition } from '../model/table.ts';
import { rulesOf } from '../rules/treatments.ts';
import { CascadeGaps } from './cascades.ts';
import { awaitsLarge, Outbox } from './outbox.ts';
import { type Plan, planOf, type Verdict } from './plan.ts';
import type { Spreads } from './spreads.ts';

/** What one subscription gets. */
export interface Routed {
  subscription: string;
  /** A group's batches are in order. `stretch` counts the fences of `spreads` that precede them. */
  groups: { group: number; stretch: number; batches: Buffer[] }[];
  spreads: Spreads;
  gaps: string[];
}

/** By subscription name. */
export type HashKeys = ReadonlyMap<string, string>;
type Observer = (subscription: string, verdict: Verdict) => void;

export interface Router {
  /** For the subscriptions that are `among` these, or else for all. */
  route(batch: Batch, hashKeys: HashKeys, options?: { observe?: Observer; among?: Set<string> | undefined }): Routed[];
  /** The subscriptions in sets, each of which gets about `mostBytes` of the batch at most. None if all fit in one. */
  split(batch: Batch, mostBytes: number): Set<string>[];
}

/** A subscription that matches a table, by its place among the stream's. */
interface Taker {
  index: number;
  name: string;
  plan: Plan;
}

const isFor = ({ only, except }: Transaction, name: string) => (only ?? name) === name && !except?.includes(name);

function streamRouter(config: Config, stream: string): Router {
  const subscriptions = config.subscriptions.filter(({ streams }) => streams.includes(stream));
  const sourcesOf = ({ streams }: SubscriptionConfig) =>
    config.streams.filter(({ name }) => streams.includes(name)).flatMap(({ sources }) => sources);
  const subscribers = subscriptions.map((subscription) => ({
    rules: rulesOf(subscription, stream),
    hasShards: sourcesOf(subscription).length > 1,
    cascadeGaps: new CascadeGaps(),
  }));
  const matchers = subscriptions.map((subscription) => tableMatcher(subscription));
  const marking = subscriptions.flatMap((subscription, index) => {
    const { name, ops } = subscription;
    return ops.includes('begin') || ops.includes('commit') || awaitsLarge(subscription) ? [{ index, name }] : [];
  });

  const findTakers = (table: TableDefinition | undefined): Taker[] =>
    subscriptions.flatMap((subscription, index) =>
      !table || matchers[index]!(table)
        ? [{ index, name: subscription.name, plan: planOf(subscribers[index]!, table) }]
        : [],
    );
  const everyone = findTakers(undefined);
  const takersByTable = new WeakMap<TableDefinition, Taker[]>();

  function takersOf(table: TableDefinition | undefined): Taker[] {
    if (!table) return everyone;
    let takers = takersByTable.get(table);
    if (!takers) takersByTable.set(table, (takers = findTakers(table)));
    return takers;
  }

  function split({ parts, bytes }: Batch, mostBytes: number): Set<string>[] {
    if ((bytes?.length ?? 0) * subscriptions.length <= mostBytes) return [];
    const byTable = new Map<TableDefinition | undefined, number>();
    for (const { changes } of parts)
      for (const { table, start, end } of changes) byTable.set(table, (byTable.get(table) ?? 0) + end - start);
    const sizes = subscriptions.map(() => 0);
    for (const [table, size] of byTable) for (const { index } of takersOf(table)) sizes[index]! += size;
    const sets: Set<string>[] = [];
    let filled = Infinity;
    for (const [index, { name }] of subscriptions.entries()) {
      if ((filled += sizes[index]!) > mostBytes) {
        sets.push(new Set());
        filled = sizes[index]!;
      }
      sets.at(-1)!.add(name);
    }
    return sets.length > 1 ? sets : [];
  }

  const route: Router['route'] = (batch, hashKeys, { observe, among } = {}) => {
    const takes = (transaction: Transaction, name: string) => isFor(transaction, name) && (among?.has(name) ?? true);
    const outboxes = subscriptions.map((): Outbox | undefined => undefined);
    const outboxOf = (index: number, name: string) =>
      (outboxes[index] ??= new Outbox(subscriptions[index]!, hashKeys.get(name)));

    for (const part of batch.parts) {
      const { transaction } = part;
      if (transaction.large) {
        for (const { index, name } of marking) if (takes(transaction, name)) outboxOf(index, name).startLarge(part);
      }
      for (const change of part.changes) {
        for (const { index, name, plan } of takersOf(change.table)) {
          if (!takes(transaction, name)) continue;
          const verdict = plan(change, outboxOf(index, name));
          observe?.(name, verdict);
        }
      }
      if (transaction.large) for (const outbox of outboxes) outbox?.end(part);
      else for (const { index } of marking) outboxes[index]?.end(part);
    }

    const routed: Routed[] = [];
    for (const outbox of outboxes) {
      const groups = outbox?.take(batch);
      if (outbox && groups?.length)
        routed.push({ subscription: outbox.subscription.name, groups, spreads: outbox.spreads, gaps: outbox.gaps });
    }
    return routed;
  };

  return { route, split };
}

export function createRouter(config: Config): Router {
  const routers = new Map(config.streams.map(({ name }) => [name, streamRouter(config, name)]));
  function routerOf({ stream }: Batch): Router {
    const router = routers.get(stream);
    if (router) return router;
    throw new RowfanError(
      `It is from the stream ${stream}, which is not in the config. Put the stream back until its queue is empty.`,
    );
  }
  return {
    route: (batch, ...rest) => routerOf(batch).route(batch, ...rest),
    split: (batch, mostBytes) => routerOf(batch).split(batch, mostBytes),
  };
}
