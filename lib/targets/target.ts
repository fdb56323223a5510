import { RowfanError } from '../base/errors.ts';
import type { Offer, Traits } from '../formats/format.ts';
import type { Change } from '../model/change.ts';

/** One request to a webhook, one message on a queue, or one write of whole lines. */
export interface Payload {
  /** Always stands for exactly the same events. Empty for lines, which have nowhere to carry it. */
  id: string;
  group: string;
  body: Buffer;
}

/** What a transform has set of these. A key counts only if it is text or a number. */
export interface Address {
  key?: string;
  type?: string;
  topic?: string;
}

/** A payload that shares its call with others. Its events all have the same address. */
export interface Entry extends Payload {
  address: Address;
  stream: string;
  /** Its event, where no entry of the subscription can have more than one. */
  change: Change | undefined;
}

/** How many entries from the front the target has for good, and why it refused the next. */
export interface Receipt {
  accepted: number;
  error?: unknown;
}

/** Where a subscription's events go. */
export type Target = Limits & Sending;

export interface Limits {
  /** A target of `lines` takes events of any size and number, and must not keep a body after its send. */
  readonly takes: 'lines' | 'messages';
  /** Of one call. */
  readonly mostBytes: number;
  /** The default of `batch.maxEvents`. */
  readonly defaultEvents: number;
  /** How long to allow for one send, in milliseconds. */
  readonly timeout: number;
  /** Of a target that takes several messages in a call. */
  readonly entries?: EntryLimits;
  /** Changes wait for this many milliseconds, so that it gets many at once. */
  readonly gathersFor?: number;
  /** It keeps tables equal to the source's. So it gets each DDL's `fate`, and jobs tell it which table they are at. */
  readonly isCopy?: true;
  /** What it needs of any format, in place of the format's own trait. */
  readonly traits?: Partial<Traits>;
}

export interface EntryLimits {
  most: number;
  /** Each is one event, spelt as a line. */
  areLines: boolean;
  /**
   * Where entries fail one by one, a retry would put one behind its successor. So a call has only one for each group,
   * or for each row. An address's key takes the place of either.
   */
  oneFor: 'group' | 'row' | undefined;
}

export interface Connection {
  /** Throws if it cannot connect. It sends nothing. */
  reach?(): Promise<void>;
  close(): Promise<void>;
}

export interface PayloadSending extends Connection {
  send(payload: Payload): Promise<void>;
}

export interface EntrySending extends Connection {
  /** Throws if the whole call failed. */
  sendEntries(entries: Entry[]): Promise<Receipt>;
}

/** For a target that writes the changes in its own way. */
export interface ChangeSending extends Connection {
  sendChanges(offer: Offer, group: string): Promise<void>;
  /** Does a little of the work that it has put off. It is called whenever the group is woken. */
  onWake?(this: void, group: string): Promise<void>;
}

/**
 * A send resolves once the target has it for good. After a failure the target may have it all the same. Different
 * groups send at the same time.
 */
export type Sending = PayloadSending | EntrySending | ChangeSending;

/** A failed `send` that calls for more than the usual retry. */
export class Refusal extends RowfanError {
  readonly kind: 'gone' | 'too-large' | 'timeout' | 'busy';
  /** The least wait that the target asked for, in milliseconds. */
  readonly retryAfter: number;

  constructor(kind: Refusal['kind'], message: string, retryAfter = 0) {
    super(message);
    this.kind = kind;
    this.retryAfter = retryAfter;
  }
}

/** The size at which a write of lines is cut. */
export const MOST_LINE_BYTES = 16 * 1024 * 1024;

export const LINES: Limits = { takes: 'lines', mostBytes: MOST_LINE_BYTES, defaultEvents: 100, timeout: 1000 };
