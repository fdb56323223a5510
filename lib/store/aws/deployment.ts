// The names that the CDK stack and the running code must agree on.
import { createHash } from 'node:crypto';
import type { QueueName } from '../store.ts';

export interface Deployment {
  table: string;
  bucket: string;
  queuePrefix: string;
  account: string;
  region: string;
}

/** The table's key attributes. Both are strings. */
export const PARTITION_KEY = 'partition';
export const SORT_KEY = 'name';

/** On a deployment's queues and functions, with its name. Policies go by it. */
export const DEPLOYMENT_TAG = 'rowfan:deployment';

const LONGEST_STEM = 80 - '.fifo'.length;

/**
 * `rowfan-outbox-billing.fifo`. A change here replaces deployed queues, with their messages.
 *
 * A name that is too long, or that another prefix could also spell, is cut short and ends in `--` and a hash.
 */
export function queueNameOf(queuePrefix: string, queue: QueueName): string {
  const plain = `${queuePrefix}-${queue.replace('/', '-')}`;
  const kinds = plain.match(/-(?=(ingest|outbox|target)-)/g)?.length;
  const hashLike = /--[0-9a-f]{12}$/.test(plain);
  if (plain.length <= LONGEST_STEM && /^[\w-]+$/.test(plain) && kinds === 1 && !hashLike) return `${plain}.fifo`;
  const hash = createHash('sha256').update(`${queuePrefix}\n${queue}`).digest('hex').slice(0, 12);
  const end = `-${queue.slice(0, 40)}--${hash}`;
  return `${`${queuePrefix.slice(0, LONGEST_STEM - end.length)}${end}`.replace(/[^\w-]/g, '-')}.fifo`;
}
