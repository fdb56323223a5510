// All that is stored of a group: its progress, what it holds, and what it is failing on.
import { isDeepStrictEqual } from 'node:util';
import type { AdvicePart } from '../base/advice.ts';
import { requireFormat } from '../base/errors.ts';
import type { Op } from '../model/change.ts';
import { CURSOR_PREFIX, partitionOf } from '../model/groups.ts';
import type { Item, Meta, MetaKey } from '../store/store.ts';
import type { Holds } from './holds.ts';
import type { Progress } from './progress.ts';
import type { Reshaped } from './reshaped.ts';

const VERSION = 2;

/** A run of failed attempts with no success between them. `since` and `lastAt` are wall times in milliseconds. */
export interface Trouble {
  since: number;
  lastAt: number;
  attempts: number;
  error: string;
  /** Of an error that advises a command. */
  errorParts?: AdvicePart[];
}

/** The first event of a payload that failed. It has no row values. */
export interface Blocker {
  op: Op;
  table?: string;
  id: string;
  position: string;
  /** How many events the payload had. */
  events: number;
}

/** Trouble with the target or the transform. */
export interface Failure extends Trouble {
  /** The subscription's count of resumes when the run began. */
  resumes: number;
  timedOut: boolean;
  /** The last attempt did not get as far as the target. */
  inTransform?: true;
  /** Dead letters written since the target last accepted anything. */
  letters: number;
  /** How many changes the next attempt has. A retry has the same ones, and so the same id. */
  changes?: number;
  /** What went into the id of the payload that failed. See stride.ts. */
  link?: string;
  /** How many changes are left of a payload that is being split. The run lasts until they are finished. */
  suspects?: number;
  /** The event that fails has yet to be found. */
  willSplit?: boolean;
  blocker?: Blocker;
}

/** An entry of `Holds` that is to be gone through again. */
export interface Released {
  name: string;
  /** Wall time, in milliseconds. */
  at: number;
  /** Of a dead letter that is to be sent. Any other is held again. */
  redriven?: true;
  /** How many of its changes are finished. */
  finished: number;
}

export interface Cursor extends Progress {
  version: number;
  holds?: Holds;
  /** A group works through these, then its backlog, then its queue. */
  released?: Released[];
  /**
   * The numbers of the messages that have moved to blobs, when the queue was last given a signal for them, and how many
   * bytes of them were gathered.
   */
  backlog?: { first: number; next: number; wokenAt?: number; gathered?: number };
  /** By stream, the number of the last fence that the group has reached. */
  fences?: Record<string, number>;
  /** The group that this one waits for, and the wall time at which that began. */
  waitsFor?: string;
  waitsSince?: number;
  /** The wall time at which a stride began. While it is set, more may have been sent than the cursor says. */
  strideAt?: number;
  /** When the last change that was finished entered the outbox. */
  queuedAt?: number;
  /** Totals of changes and of dead letters. */
  finished: number;
  letters: number;
  /** Of the last live event that the target accepted. */
  commitTime?: string;
  /** For `trace`. */
  reshaped?: Reshaped;
  failure?: Failure;
  /** Trouble on rowfan's own side, such as a message that cannot be read. It never leads to a dead letter. */
  stuck?: Trouble;
}

export const cursorKey = (subscription: string, group: string): MetaKey => ({
  partition: partitionOf(subscription),
  name: CURSOR_PREFIX + group,
});

export function readCursor(item: Item | undefined): Cursor {
  if (!item) return { version: VERSION, live: {}, jobs: [], finished: 0, letters: 0 };
  const cursor = item.value as Cursor;
  requireFormat(`The item ${item.name} of ${item.partition}`, cursor.version, VERSION);
  return { ...structuredClone(cursor), version: VERSION };
}

export interface OpenCursor {
  readonly cursor: Cursor;
  /** Writes `cursor` as it is now. Throws `Overtaken` if another call has written the group's since. */
  save(): Promise<void>;
}

/** The group's messages became visible again during a call, and another call has them now. */
export class Overtaken extends Error {}

/** Gives the function that opens a group's cursor. */
export function cursorsOf(meta: Meta, subscription: string): (group: string) => Promise<OpenCursor> {
  /** Writes that threw. They are made good before the group sends again, so an outage of the store repeats nothing. */
  const unsaved = new Map<string, { value: Cursor; expected: string | undefined }>();

  async function load(key: MetaKey): Promise<{ cursor: Cursor; revision: string | undefined }> {
    const item = await meta.get(key);
    const owed = unsaved.get(key.name);
    if (!owed || owed.expected !== item?.revision) {
      unsaved.delete(key.name);
      return { cursor: readCursor(item), revision: item?.revision };
    }
    await meta.put(key, owed.value, owed.expected);
    unsaved.delete(key.name);
    return load(key);
  }

  return async (group) => {
    const key = cursorKey(subscription, group);
    const loaded = await load(key);
    const { cursor } = loaded;
    let { revision } = loaded;

    async function save(): Promise<void> {
      const value = JSON.parse(JSON.stringify(cursor)) as Cursor;
      const expected = revision;
      revision = await meta.put(key, value, expected).catch(async () => {
        unsaved.set(key.name, { value, expected });
        const stored = await load(key);
        return isDeepStrictEqual(stored.cursor, value) ? stored.revision : undefined;
      });
      if (revision === undefined) throw new Overtaken();
    }
    return { cursor, save };
  };
}
