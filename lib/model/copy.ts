// What the reader, a copy's target and the operator tell each other.
import { requireFormat } from '../base/errors.ts';
import { partitionOf } from './groups.ts';
import type { TableName } from './table.ts';

export const COPY_FORMAT = 1;

/** A real table on one source. A copy's table holds the rows of one origin, or of several. */
export interface OriginName {
  stream: string;
  source: string;
  table: TableName;
}

/**
 * Rows that changed in a way that the copy was not shown, so that they must be read again. Without `table` it means all
 * of a source's, and without `source` all of the subscription's.
 */
export interface Stale extends Partial<OriginName> {
  /** Higher than every earlier one of the subscription. It is about the time in milliseconds. */
  mark: number;
  /** A sentence for people, with no row values. */
  reason: string;
}

/**
 * Deliver writes it, and the reader orders a backfill for the marks that it has not yet seen. An entry with a table goes
 * when that has been read. The others stay.
 */
export interface CopyItem {
  version: number;
  /** Tells this store's positions from those that another has left in the copy. */
  token: string;
  /** The time of the catalog that `stale` is from. */
  revision: number;
  stale: Stale[];
}

export type Difference = 'missing' | 'extra' | 'different';
export type Differences = Record<Difference, number>;

/** What a `verify` job found in one stream. The counts are of rows, and include those that it repaired. */
export interface Verdict extends Differences {
  version: number;
  job: string;
  /** Wall time, in milliseconds. */
  at: number;
  repaired: boolean;
  /** The first few that differ. `origin` is `source/database.table`, and a key is JSON text. */
  tables: (Differences & { table: string; origin: string; keys: { is: Difference; key: string }[] })[];
  /** The first few that the copy has and the job did not compare to their end. */
  unchecked: (OriginName & { isStale: boolean })[];
}

export const copyKey = (subscription: string) => ({ partition: partitionOf(subscription), name: 'copy' });

/** Only the latest is kept. */
export const verdictKey = (subscription: string, stream: string) => ({
  partition: partitionOf(subscription),
  name: `verdict/${stream}`,
});

export function readCopyValue<Value extends CopyItem | Verdict>(item: { value: unknown } | undefined) {
  const value = item?.value as Value | undefined;
  if (value) requireFormat("A copy's state", value.version, COPY_FORMAT);
  return value;
}
