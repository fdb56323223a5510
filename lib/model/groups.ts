// What route and deliver both know of a subscription's groups: their items, and the messages that are no batches.
import { hash } from 'node:crypto';
import { requireFormat } from '../base/errors.ts';
import { qualifiedName, type TableName } from './table.ts';

const VERSION = 1;

export const partitionOf = (subscription: string): string => `subscription/${subscription}`;
export const CURSOR_PREFIX = 'cursor/';

/** Starts the name of the group of a subscription with `concurrency: 1`. The others start with hex digits. */
export const SOLE = 'all';
export const isSoleGroup = (group: string): boolean => group.startsWith(SOLE);

/** Short, since an item holds thousands. Two things that share one only wait for each other. */
export const markOf = (text: string): string => hash('sha256', text, 'base64url').slice(0, 8);
export const tableMark = (table: TableName): string => markOf(qualifiedName(table).toLowerCase());

/** The number of a group's last fence: the stream sends it nothing more. */
export const LAST_FENCE = Number.MAX_SAFE_INTEGER;

/** What follows a fence waits until each of `groups` has delivered what it had before the same fence. */
export interface Fence {
  stream: string;
  number: number;
  groups: string[];
  /** The marks of the tables whose dead letters it waits for too. Absent for all. */
  tables?: string[];
  /**
   * The group takes over the cursors of `groups`, to know repeats. They may have had only a part of the batch that follows,
   * if that is a retry. Then this has its last sequence of each source, which counts only if they have passed it.
   */
  inherits?: 'all' | Record<string, string>;
}

/** With neither member it only wakes the group, which has work outside its queue. */
export interface Signal {
  fence?: Fence;
  /** The dead letter that the first release was asked to redrive. */
  id?: string;
}

export const signalBody = (signal: Signal): Buffer =>
  Buffer.from(`S${JSON.stringify({ version: VERSION, ...signal })}`);

/** No packed batch starts with S, or with the first release's D. */
export const isSignal = (body: Buffer): boolean => /[SD]/.test(body.toString('latin1', 0, 1));

export function readSignal(body: Buffer): Signal {
  const { version, ...signal } = JSON.parse(body.toString('utf8', 1)) as Signal & { version: number };
  requireFormat('A queued signal', version, VERSION);
  return signal;
}
