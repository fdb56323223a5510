// Finds where in one batch a subscription's groups must wait for each other. That is wherever a table's changes are
// spread over the groups otherwise than just before, and where a key that was deleted comes back in another group.

import type { SubscriptionConfig } from '../config/types.ts';
import { type Change, hasRow } from '../model/change.ts';
import { markOf, tableMark } from '../model/groups.ts';
import { type Image, newImage, readBody, readRow } from '../model/row.ts';
import { fold } from '../model/same-value.ts';
import { qualifiedName, type TableDefinition } from '../model/table.ts';
import { isCopy, traitsOf } from '../targets/registry.ts';
import { groupingOf } from './groups.ts';

/** How a real table's changes were spread in a batch. */
interface Spread {
  /** The mark of the table, as the subscriber sees it. */
  table: string;
  first: string;
  last: string;
}

interface TableFacts {
  mark: string;
  /** Of its rows. */
  spread: string;
  /** Whether one key can be in several groups over time. */
  wanders: boolean;
  /** The real table's mark, by source. */
  ids: Map<string, string>;
}

/** Starts the spread of an event that concerns the rows of every group. */
export const EVERYWHERE = '*';

export class Spreads {
  /** By the mark of each real table. */
  readonly tables = new Map<string, Spread>();
  /** By the mark of a key: the group that it was deleted in, or undefined if it has come back. */
  readonly deleted = new Map<string, { table: string; group: number } | undefined>();
  /** The groups of inserts whose key an earlier batch may have deleted. */
  readonly inserted = new Map<string, number>();
  /** The marks of the tables that each fence is for, or undefined for all. */
  readonly fences: (string[] | undefined)[] = [];
  readonly #subscription: SubscriptionConfig;
  readonly #hashKey: string | undefined;
  readonly #facts = new Map<TableDefinition, TableFacts>();

  constructor(subscription: SubscriptionConfig, hashKey: string | undefined) {
    this.#subscription = subscription;
    this.#hashKey = hashKey;
  }

  /** Adds a fence if `change` needs one before it. */
  note(group: number, change: Change): void {
    const { concurrency, partitionBy } = this.#subscription;
    const { op, table, transaction } = change;
    if (concurrency === 1 || op === 'gap') return;
    if (op === 'done' && !traitsOf(this.#subscription).marksCopies) this.fences.push(undefined);
    if (!table || partitionBy === 'table') return;

    const facts = this.#factsOf(table);
    let id = facts.ids.get(transaction.source);
    if (!id)
      facts.ids.set(transaction.source, (id = markOf(`${transaction.source} ${qualifiedName(table.origin ?? table)}`)));
    const spread = this.#spreadOf(change, facts) ?? facts.spread;
    const known = this.tables.get(id) ?? { table: facts.mark, first: spread, last: spread };
    const comesBack = facts.wanders && hasRow(op) && this.#noteKeys(group, change, id, facts.mark);
    if (known.last !== spread || comesBack) this.fences.push([facts.mark]);
    known.last = spread;
    this.tables.set(id, known);
  }

  /** A copy ends every pass at `done`, so the next job's markers must not overtake it in another group. */
  noteAfter({ op }: Change): void {
    if (op === 'done' && this.#subscription.concurrency > 1 && isCopy(this.#subscription)) this.fences.push(undefined);
  }

  #factsOf(table: TableDefinition): TableFacts {
    let facts = this.#facts.get(table);
    if (!facts) {
      const { columns = [] } = groupingOf(this.#subscription, table);
      const types = columns.map((name) => table.columns.find((column) => column.name === name)?.type);
      const spread = markOf(JSON.stringify([table.key, columns, types, this.#hashKey]));
      const wanders = table.key.length > 0 && columns.some((name) => !table.key.includes(name));
      this.#facts.set(table, (facts = { mark: tableMark(table), spread, wanders, ids: new Map() }));
    }
    return facts;
  }

  /** Undefined for what goes to the group of its rows. */
  #spreadOf(change: Change, { wanders }: TableFacts): string | undefined {
    const { op, table, transaction, ordinal } = change;
    // A table without a key has one group, in which its rows must follow `whole` with no fence between.
    if (hasRow(op) || table?.fate === 'whole') return undefined;
    if (op === 'cascade') {
      const body = readBody(change);
      // Keys that it frees are not named, and may come back in any group.
      if (!wanders && !body.has('copy') && traitsOf(this.#subscription).marksCopies) return undefined;
      // Deletes give the same result in any order.
      if (body.get('set') === 'null') return EVERYWHERE;
    }
    return EVERYWHERE + markOf(`${transaction.sequence} ${ordinal}`);
  }

  /** Gives whether the change brings back a key that this batch has deleted in another group. */
  #noteKeys(group: number, change: Change, id: string, table: string): boolean {
    const { key } = change.table!;
    const keyOf = (image: Image | null) =>
      image && markOf(id + key.map((name) => fold(image.get(name) ?? '')).join('\0'));
    const row = readRow(change);
    const from = keyOf(row.before);
    const to = keyOf(newImage(row));
    if (from === to) return false;
    if (from) this.deleted.set(from, { table, group });
    if (!to) return false;
    const left = this.deleted.get(to);
    if (!this.deleted.has(to)) this.inserted.set(to, group);
    this.deleted.set(to, undefined);
    // The second half of an update waits by itself.
    return left !== undefined && left.group !== group && change.transaction.follows === undefined;
  }
}
