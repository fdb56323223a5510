// Backfills, verifies and replays. An operator writes the order, and the reader keeps the progress in the stream's item.
import { Advice, type AdvicePart, type Text } from '../base/advice.ts';
import { requireFormat } from '../base/errors.ts';
import type { Stale } from './copy.ts';
import type { PlacedCursor } from './cursor.ts';
import type { TableName } from './table.ts';

/** 2 added narrow jobs, which 1 would run in full, and the tables that a backfill has read. */
export const JOB_FORMAT = 2;
/** Orders are items in the stream's partition. The reader deletes each when its job has ended. */
export const JOB_PREFIX = 'job/';

interface Order {
  version: number;
  /** The same in each of the subscription's streams. */
  id: string;
  subscription: string;
  submittedAt: number;
  cancelled?: true;
}

/** What a copy has asked to have read again. */
export interface Reread extends Pick<Stale, 'mark' | 'reason'> {
  origins: Pick<Stale, 'source' | 'table'>[];
}

export interface BackfillOrder extends Order {
  /** A verify reads the same rows, and a copy compares them with its own. */
  kind: 'backfill' | 'verify';
  repair?: true | undefined;
  /** Of one that the reader ordered. `mark` is the highest that it covers. */
  reread?: Reread | undefined;
  /** Globs that narrow the subscription's tables. */
  tables?: string[] | undefined;
  /** Rows a second. */
  rate?: number | undefined;
  /** A condition in SQL. It may hold row values, so it is never shown. */
  where?: string | undefined;
  sources?: string[] | undefined;
}

export interface ReplayOrder extends Order {
  kind: 'replay';
  from: number;
  /** With an end, it sends only that span, and the live feed is not held back. */
  to?: number | undefined;
}

export type JobOrder = BackfillOrder | ReplayOrder;

interface StoredError {
  error?: string | undefined;
  /** The same, with the commands that it advises as data. */
  errorParts?: AdvicePart[] | undefined;
}

export const storedError = (text: Text | undefined): StoredError =>
  text instanceof Advice ? { error: String(text), errorParts: text.parts } : { error: text };

export const errorOf = ({ error, errorParts }: StoredError): Text | undefined =>
  errorParts ? new Advice(errorParts) : error;

export interface Ending extends StoredError {
  state: 'finished' | 'cancelled' | 'failed';
  at: number;
}

interface Progress {
  /** Rows read or changes replayed, before the subscription's filter. */
  count: number;
  /** Why it is not advancing just now. */
  trouble?: string | undefined;
  ended?: Ending | undefined;
}

/** How far a backfill is in one table. Its keys are row values, so they are never shown. */
export interface TablePlace extends TableName {
  /** Changes with whatever decides the order of the keys, which makes `after` meaningless. */
  order?: string | undefined;
  /** The last key that was read, as SQL literals. */
  after?: string[] | undefined;
  /** The table's last key when the scan began, likewise. */
  until?: string[] | undefined;
  /** The scan has reached the last key. */
  scanned?: true | undefined;
  /** The keys, as JSON, of rekeyed rows, which may have passed behind the scan. Format 1 named the field. */
  strays?: string[] | undefined;
  /** There were too many to save, so a new session reads the table again. */
  mustStartOver?: true | undefined;
}

/** Sources are read one after another, and their tables in the order of their names. */
export interface BackfillPlace {
  sourcesDone: string[];
  source?: string | undefined;
  /** The last table that was begun in that order. */
  reached?: TableName | undefined;
  table?: TablePlace | undefined;
  /** Tables that were passed in that order, and must be read once more. Format 1 gave no source. */
  again: (TableName & { source?: string })[];
  /** The latest tables that were read to their end. Earlier ones are in items of their own. Absent in format 1. */
  read?: TableName[] | undefined;
}

export interface Backfill extends BackfillOrder, Progress {
  /** Rises with each session, since rows that are read again come in other chunks. */
  attempt: number;
  /** Counted at the start. `rows` is the servers' estimate. */
  planned?: { tables: number; rows: number } | undefined;
  place?: BackfillPlace | undefined;
  /** Why a re-read has passed over tables: the first few reasons. It reads the others, and then fails. */
  passedOver?: string[] | undefined;
}

/** A place where an operator had the live feed go on from another cursor, or with another schema. */
export interface Move {
  source: string;
  from: PlacedCursor;
  /** Absent until the live feed has found it. */
  to?: PlacedCursor | undefined;
  /** It was made before the replay began. */
  isPast?: true | undefined;
}

/** While a replay without an end has this, its subscription's live feed is held back. After an error it went on from `heldAt`. */
export interface ReplayPlace extends StoredError {
  cursors: Record<string, PlacedCursor>;
  /** Where the live feed was when it was held back. */
  heldAt: Record<string, PlacedCursor>;
  /** The transactions that an operator has skipped. */
  skips?: { source: string; position: string }[] | undefined;
  /** Those that the pass has yet to come to, in order. */
  moves?: Move[] | undefined;
  /** The feed is live again, and only the closing events are left to send. */
  handedOver?: Ending | undefined;
}

export interface Replay extends ReplayOrder, Progress {
  /** The commit time that it has reached. */
  reached?: number | undefined;
  place?: ReplayPlace | undefined;
}

export type Job = Backfill | Replay;

export function readJobOrder(value: unknown): JobOrder {
  const order = value as JobOrder;
  requireFormat('A backfill or replay', order.version, JOB_FORMAT);
  return order;
}
