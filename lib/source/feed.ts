// The seam between a source and whoever reads it: the reader, a replay, or `tail`.
import type { Runtime } from '../base/runtime.ts';
import type { ChangeSink, Transaction } from '../model/change.ts';
import type { PlacedCursor, SourceCursor } from '../model/cursor.ts';
import type { Position } from '../model/position.ts';
import type { SourceStatus } from '../model/stream-state.ts';
import type { TableDefinition, TableName } from '../model/table.ts';
import type { Blobs } from '../store/store.ts';
import type { Step } from './transaction/held.ts';

/** A step forward in one source: a committed transaction, or a stretch of binlog with nothing captured. */
export interface Entry {
  /** The commit time, in microseconds. */
  time: number;
  /** The binlog bytes that it may keep in memory. */
  size: number;
  end: Position;
  changes: Changes | undefined;
  /** Where to resume after this entry. It first stores whatever the cursor refers to. */
  cursor(): Promise<PlacedCursor>;
  /** The cursor starts a timeline, so it must be saved before anything later is sent. */
  startsTimeline?: true;
}

/** A transaction's captured changes, still as binlog bytes. Call either `write` or `discard`. */
export interface Changes {
  transaction: Transaction;
  /** Those that are in memory, for a thread to decode beforehand. */
  steps?: Step[];
  /** Of an XA transaction whose PREPARE this reading has passed: where and when, in milliseconds. */
  preparedAt?: (Position & { time: number }) | undefined;
  /** Decodes into `sink`, pausing between whole changes so that the caller can make room. */
  write(sink: ChangeSink, transaction: Transaction): Iterable<void>;
  discard(): void;
}

export interface Feed {
  offer(entry: Entry): void;
  /** Resolves when the source may read on. While it waits, the socket fills and the server waits too. */
  room(): Promise<void>;
  /** All is offered that the binlog held at `askedAt` (monotonic), when the server's clock read `time` (microseconds). */
  caughtUp(time: number, askedAt: number): void;
  /** Resolves when other sources are waiting for news of this one, after `ms`, or on an abort. */
  demand(ms: number, signal: AbortSignal): Promise<void>;
  report(status: SourceStatus): void;
  /** The cursor as it is stored. Without one, nothing will resume from this reading. */
  saved?(): SourceCursor | undefined;
}

/** What is taken from the binlog. All else is dropped before it is decoded. */
export interface Capture {
  table: (name: TableName) => boolean;
  /** The subscriptions' patterns. Only they can name a dropped table that the schema history does not hold. */
  globs?: string[];
  /** Whether rows carry the statement that made them. */
  statements: boolean;
}

export interface Reading {
  stream: string;
  source: string;
  capture: Capture;
  feed: Feed;
  blobs: Blobs;
  runtime: Runtime;
  signal: AbortSignal;
  /** End on reaching what was committed at the start. */
  once: boolean;
  /** Keep trying a server that has never answered, in place of taking that for a mistake in the config. */
  patient: boolean;
  /** Whether to number the columns of an unknown table, or to stop and offer that. Only `tail` has the choice. */
  positional?: boolean;
  /** Is given each table that DDL names, captured or not, for the former names that it and its columns then have. */
  onLineage?: ((table: TableDefinition) => void) | undefined;
}
