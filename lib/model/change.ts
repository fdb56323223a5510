import type { ByteWriter } from '../base/byte-writer.ts';
import type { TableDefinition } from './table.ts';

/** A batch holds an op by its place here. */
export const OPS = [
  'insert',
  'update',
  'delete',
  'truncate',
  'ddl',
  'begin',
  'commit',
  'read',
  'done',
  'gap',
  'cascade',
] as const;
export type Op = (typeof OPS)[number];

/** What the changes of one transaction share. It is never changed in place, and none of its text needs escaping in JSON. */
export interface Transaction {
  source: string;
  /** The start of each change's id. */
  id: string;
  /** The start of each change's sequence: timeline, file number and offset, in hex. */
  sequence: string;
  time: string;
  tx: string;
  position: string;
  /**
   * May be split over batches. The binlog alone decides this, so a resend agrees with the first send:
   * a subscription that was given `begin` for it will be given `commit`.
   */
  large?: true;
  late?: true;
  /** Sent by a backfill or a replay. Each attempt has its own subscription cursor. */
  job?: {
    id: string;
    attempt: number;
    /** Its rows are to be held against a copy's. */
    verify?: 'compare' | 'repair';
  };
  /** For this subscription alone. */
  only?: string;
  /** Withheld from these subscriptions, while a replay serves them. */
  except?: string[];
  /** Of a `b` half: the number of the group whose `a` half has the same key, and must arrive first. */
  follows?: number;
}

/** A change without its body. */
export interface ChangeHead {
  op: Op;
  transaction: Transaction;
  /** Undefined for `begin`, `commit`, `done` and a gap that may concern any table. */
  table: TableDefinition | undefined;
  /** Ends the sequence: the change's byte offset among the transaction's rows, so no filter can move it. */
  ordinal: number;
  /** Ends the id: the change's number among its table's in the transaction, which a replica logs alike. */
  serial: number;
  /** The serial of the first row in the same rows event of the binlog, or else 0. Debezium numbers rows from there. */
  firstSerial?: number | undefined;
  /**
   * An update that moves a row to another group becomes a delete (`a`) and an insert (`b`). A cascade has `c` and its
   * rule's tag. In a transform's list, a dot and the event's number follow.
   */
  half: '' | 'a' | 'b' | `c${string}` | `${string}.${string}`;
  /** The statement that made this row change, where the server logs it and a subscription asks. */
  statement: string | undefined;
}

export const BEGIN_ORDINAL = 0;
export const COMMIT_ORDINAL = 2 ** 40 - 1;

/**
 * The body, `bytes[start..end)`, is the rest of the event's JSON members, each after a comma:
 * `,"before":…,"after":…,"key":…` for a row, `,"sql":…` for DDL, nothing for a truncate.
 * It holds no raw control character, U+FFFE or U+FFFF, so it fits on a line and in an SQS message.
 */
export interface Change extends ChangeHead {
  bytes: Buffer;
  start: number;
  end: number;
}

/** Takes changes with no copy in between: `open`, write the body to `out`, `close`. It does not keep `head`. */
export interface ChangeSink {
  readonly out: ByteWriter;
  open(head: ChangeHead): void;
  close(): void;
}

export function copyChange(change: Change, sink: ChangeSink): void {
  sink.open(change);
  sink.out.bytes(change.bytes, change.start, change.end);
  sink.close();
}

export function withBody(change: ChangeHead, body: string): Change {
  const { op, transaction, table, ordinal, serial, firstSerial, half, statement } = change;
  const bytes = Buffer.from(body);
  return { op, transaction, table, ordinal, serial, firstSerial, half, statement, bytes, start: 0, end: bytes.length };
}

/** Keeps the place of a queued change that is no longer the subscription's. No format sends it. */
export const asBlank = (head: ChangeHead): Change => withBody({ ...head, op: 'gap', statement: undefined }, '');
export const isBlank = ({ op, start, end }: Change): boolean => op === 'gap' && start === end;

export const hasRow = (op: Op): boolean => op === 'insert' || op === 'update' || op === 'delete' || op === 'read';
