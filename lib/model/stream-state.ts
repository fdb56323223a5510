// What the meta store holds in the partition of a stream.
import { type Text } from '../base/advice.ts';
import { requireFormat } from '../base/errors.ts';
import type { SourceCursor } from './cursor.ts';
import type { Job } from './job.ts';
import type { Start } from './position.ts';
import { type StopFacts, stopText } from './stop.ts';
import type { TableName } from './table.ts';

/** Version 1 is read as it is, and written as 2 by the next reader. */
export const STREAM_FORMAT = 2;
/** A standby takes over when it has seen the item unchanged for this long. */
export const LEASE_MS = 10_000;

export const streamPartition = (stream: string): string => `stream/${stream}`;
export const streamKey = (stream: string) => ({ partition: streamPartition(stream), name: 'cursor' });
/** The partition with an item for each stream that a state folder has seen. */
export const KNOWN_STREAMS = 'streams';
export const REQUEST_PREFIX = 'request/';
/** Of an operator's question, which changes nothing. One listing of `INBOX_PREFIX` finds both kinds. */
export const QUESTION_PREFIX = 'request-to-look/';
export const INBOX_PREFIX = 'request';

/** The lease and every source's cursor are one item, so that one conditional write both fences and commits. */
export interface StreamState {
  version: number;
  /** Null once released. `process` lets a reader on the same machine tell that the holder is dead. */
  owner: {
    id: string;
    host: string;
    process?: string | undefined;
    /** Of a local run: a digest of each subscription's definition, by its name. */
    loaded?: Record<string, string> | undefined;
  } | null;
  /** Rises with each new holder. */
  epoch: number;
  /** The holder's wall clock. It is shown, and never decides anything. */
  updatedAt: number;
  cursors: Record<string, SourceCursor>;
  /** The last timeline of each forgotten source, so that its name can be used again without its sequences going back. */
  forgotten: Record<string, number>;
  /** The commit time up to which the merge went on without a source. What it sends from before then is `late`. */
  overtaken: Record<string, number>;
  /** The source whose next transaction may have been sent in part. */
  unfinished?: string | undefined;
  /** The last request that was carried out, so that a crash before its deletion does not repeat it. */
  lastRequest?: string | undefined;
  /** Those that are running, and the last few that ended. */
  jobs?: Job[] | undefined;
  status: StreamStatus;
}

/** For people: what the reader saw when it last wrote. */
export interface StreamStatus {
  sources: Record<string, SourceStatus>;
  /** The sources that the merge is waiting for. */
  waitingFor: string[];
  /** Why the ingest queue takes nothing. */
  queueError?: string | undefined;
  stopped?: Stop | undefined;
}

export interface SourceStatus {
  /** The address or the folder being read. */
  server?: string;
  version?: string;
  connected?: boolean;
  /** Milliseconds. */
  lag?: number;
  /** A running total, for a rate. */
  changes?: number;
  /** The creation of the oldest binlog file, and how long the server keeps one (null: for ever; absent: unknown), in ms. */
  oldestBinlog?: number;
  retention?: number | null;
  /** Files before the oldest have been purged, so nothing earlier can be read. */
  purged?: boolean;
  /** Why changes do not reach the server, although it answers. */
  cutOff?: string[];
  lastError?: { message: string; at: number };
}

/** Version 1 has no code and no finding. */
export interface Stop extends Partial<StopFacts> {
  /** The finding and the way out, as one text. */
  message: string;
  at: number;
}

export const textOfStop = ({ finding, message, ...facts }: Stop): Text =>
  finding === undefined ? message : stopText({ ...facts, finding });

/** An operator's order. The lease holder carries it out, so the operator needs no access to the database. */
export type Request = { version: number; source: string } & (
  | { kind: 'set'; start: Start }
  | { kind: 'skip'; position: string }
  | { kind: 'forget' }
  | { kind: 'reload-schema'; tables: TableName[] | 'all' }
);

export function readStreamState(stream: string, value: unknown): StreamState {
  const state = value as StreamState;
  requireFormat(`The cursor of stream ${stream}`, state.version, STREAM_FORMAT);
  return state;
}

/** A source may be named `constructor`. */
export const ownValue = <T>(record: Record<string, T>, name: string): T | undefined =>
  Object.hasOwn(record, name) ? record[name] : undefined;
