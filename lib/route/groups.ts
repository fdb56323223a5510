// Which of a subscription's ordered groups a row belongs to. A change to the hash reorders rows that are in flight.
import { createHash } from 'node:crypto';
import type { SubscriptionConfig } from '../config/types.ts';
import { findColumn } from '../match/where.ts';
import { SOLE } from '../model/groups.ts';
import type { Image } from '../model/row.ts';
import { fold } from '../model/same-value.ts';
import { qualifiedName, type TableDefinition } from '../model/table.ts';
import { isCopy } from '../targets/registry.ts';

type Partitioning = Pick<SubscriptionConfig, 'concurrency' | 'partitionBy'> & Parameters<typeof isCopy>[0];

/** Starts the name of each message group. */
export function generationOf({ concurrency, partitionBy }: Partitioning): string {
  if (concurrency === 1) return SOLE;
  const settings = JSON.stringify([concurrency, partitionBy]);
  return createHash('sha256').update(settings).digest('hex').slice(0, 8);
}

/** FNV-1a, then MurmurHash3's finish, without which the low bits follow the last digit of an id. */
function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return (value ^ (value >>> 16)) >>> 0;
}

export interface Grouping {
  /** The group of what concerns the whole table. */
  ofTable: number;
  /** Absent where every row is in the table's group. It gives undefined for an image that lacks a column. */
  ofRow?: (image: Image) => number | undefined;
  /** Those that `ofRow` goes by. */
  columns?: string[];
}

/** `table` and the images are as the subscriber sees them, so that a group cannot give away what is hidden. */
export function groupingOf(subscription: Partitioning, table: TableDefinition): Grouping {
  const { concurrency, partitionBy } = subscription;
  const ofTable = hash(qualifiedName(table)) % concurrency;
  const chosen = Array.isArray(partitionBy) ? partitionBy.map((name) => findColumn(table, name)?.name) : undefined;
  const names = chosen?.every((name) => name !== undefined) ? chosen : table.key;
  if (concurrency === 1 || partitionBy === 'table' || names.length === 0) return { ofTable };
  // A copy is sent the whole of a table without a key in one message.
  if (table.key.length === 0 && isCopy(subscription)) return { ofTable };

  // The table's name is left out, so that one customer's rows in several tables keep their order.
  function ofRow(image: Image): number | undefined {
    let text = '';
    for (const name of names) {
      const json = image.get(name);
      if (json === undefined) return undefined;
      text += `${fold(json)}\0`;
    }
    return hash(text) % concurrency;
  }
  return { ofTable, ofRow, columns: names };
}
