// What route notes on a definition in an outbox, so that deliver knows which rules its changes have met.
import type { ChangeHead } from './change.ts';
import { type Column, qualifiedName, type TableDefinition } from './table.ts';

export interface ShownColumn extends Column {
  /** What was done to its values. */
  treated?: 'redact' | 'hash' | 'print';
}

export interface ShownTable extends TableDefinition {
  columns: ShownColumn[];
  /** Where a rule hides part of the key, and so `key` is empty. */
  realKey?: string[];
  /** Stands for the `where` that its rows have passed. */
  passed?: string;
  /** Other sources or tables may arrive under its name. */
  merged?: true;
  /** It is from a batch of version 1, which has none of these notes. */
  unnoted?: true;
}

/** A change's stream, source and real table, as in `shop.shard-1.shop_3.orders`. Only there is a key sure to mean one row. */
export const shardOf = ({ transaction, table }: ChangeHead, stream: string): string =>
  `${stream}.${transaction.source}` + (table ? `.${qualifiedName(table.origin ?? table)}` : '');
