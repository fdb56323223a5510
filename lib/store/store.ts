// The seam between the pipeline and where it runs. `embedded/` and `aws/` implement it, and one suite tests both.

export interface Store {
  queues: Queues;
  meta: Meta;
  blobs: Blobs;
  /** The state folder, where the store is on this machine. */
  folder?: string;
}

/** A stream's ingest queue, a subscription's outbox, or the queue that a `queue:` target hands to its team. */
export type QueueName = `${'ingest' | 'outbox' | 'target'}/${string}`;

/** SQS's limit on one message's body, and on all the bodies in one call. */
export const MOST_MESSAGE_BYTES = 1_048_576;

export interface Outgoing {
  /** UTF-8 text with only the characters that SQS allows. */
  body: Buffer;
  /** This and `deduplicationId` are 1 to 128 ASCII letters, digits and punctuation. */
  group: string;
  /** A repeat within five minutes is accepted and dropped, so an id must always stand for the same content. */
  deduplicationId: string;
}

export interface Message {
  id: string;
  receipt: string;
  body: Buffer;
  group: string;
  /** Wall time, in milliseconds. */
  sentAt: number;
  receiveCount: number;
}

export interface Receiving {
  most: number;
  visibility: number;
  wait: number;
  signal?: AbortSignal;
  /** A store that has `letGo` keeps the messages invisible for as long as this process lives, until their visibility is set. */
  hold?: boolean;
  /**
   * A store that can tell sizes calls this once at most, before it loads any body, with the bytes of the first message and
   * of all that it would give. It then gives no more than the answer, but always one.
   */
  admit?: ((least: number, most: number) => Promise<number>) | undefined;
}

/** FIFO queues with SQS's semantics. Durations are in milliseconds. */
export interface Queues {
  /** True where bytes cost money, so that compressing a batch is worth its CPU. */
  readonly billedBySize: boolean;
  /** Its ingest queues and outboxes take a batch of any size, so none needs a blob. */
  readonly takesAnySize?: true;
  /**
   * Resolves once every message is durable. After a failure any of them may have been accepted, and since they fail
   * separately, no two may be of one group.
   */
  send(queue: QueueName, messages: Outgoing[]): Promise<void>;
  /**
   * Up to `most` (1 to 10) messages, in order within a group, waiting up to `wait` for the first. A group gives no
   * more while one of its messages is invisible. An abort ends the wait with no messages.
   */
  receive(queue: QueueName, options: Receiving): Promise<Message[]>;
  /** Gives `visibility` to those of the messages that are still held. Only a store that sees its receivers die has it. */
  letGo?(queue: QueueName, receipts: string[], visibility: number): Promise<void>;
  delete(queue: QueueName, receipts: string[]): Promise<void>;
  /** Makes a received message visible again `visibility` from now. */
  setVisibility(queue: QueueName, receipt: string, visibility: number): Promise<void>;
  /** Counts invisible messages too. SQS's count is approximate, and it does not tell `oldestSentAt`. */
  backlog(queue: QueueName): Promise<{ messages: number; oldestSentAt?: number }>;
}

/**
 * Route or deliver, as Lambda and the local host call them. It returns the ids of the messages that it did not finish,
 * and the caller deletes the rest. `deadline` is on the monotonic clock.
 */
export type Handler = (messages: Message[], deadline: number) => Promise<string[]>;

export interface MetaKey {
  /** Items that are listed together, such as `stream/shop` or `subscription/billing`. */
  partition: string;
  name: string;
}

export interface Item<Value = unknown> extends MetaKey {
  /** Plain JSON of under 350 KB, with a `version` that the reader of the item checks. */
  value: Value;
  /** Differs after every write. */
  revision: string;
}

/** Small items, read consistently and written by compare-and-set. */
export interface Meta {
  get(key: MetaKey): Promise<Item | undefined>;
  /**
   * Writes if the item's revision is `expected` (undefined: if there is no item), and returns the new revision.
   * Returns undefined on a conflict. If it throws, the write may have happened.
   */
  put(key: MetaKey, value: unknown, expected: string | undefined): Promise<string | undefined>;
  delete(key: MetaKey): Promise<void>;
  /** A partition's items whose names start with `prefix`, sorted by name. */
  list(partition: string, prefix?: string): Promise<Item[]>;
}

/**
 * Whatever is too large for a message or an item. Keys are paths of ASCII letters, digits and `._-`.
 * Blobs under EXPIRING_PREFIXES expire after BLOB_RETENTION; all others stay until they are deleted.
 */
export interface Blobs {
  /** Resolves once the blob is durable. A reader never sees part of one. */
  put(key: string, bytes: Buffer): Promise<void>;
  get(key: string): Promise<Buffer | undefined>;
  delete(key: string): Promise<void>;
  /** Sorted by key. */
  list(prefix: string): Promise<{ key: string; size: number; writtenAt: number }[]>;
  /** Where a subscriber fetches the blob. */
  url(key: string): Promise<string>;
}

/** A message can spend 14 days in ingest and 14 more in an outbox or a team's queue, and its blob must outlive it. */
export const BLOB_RETENTION = 30 * 86_400_000;
/** Only the first release wrote under `batches/`. */
export const EXPIRING_PREFIXES = ['queued/', 'batches/', 'events/'];
