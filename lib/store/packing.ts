// How a batch travels in a message: as it is (it starts with B), as Z and base64 of zstd, or as R and a blob's key.
// A blob holds what a message would have, or bare zstd. It is empty once its message is finished.
import { hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { RowfanError } from '../base/errors.ts';
import { allSettled } from '../base/settled.ts';
import { isZstd, zstdCompress, zstdDecompress } from '../base/zstd.ts';
import { type Batch, readBatch } from '../model/batch.ts';
import { MOST_MESSAGE_BYTES, type Outgoing, type QueueName, type Store } from './store.ts';

/** SQS bills a call by 64 KB, and a call has up to ten messages. */
const COMPRESS_ABOVE = 6 * 1024;
/**
 * Lambda is handed up to ten messages in 6 MB, with JSON's escaping, which base64 needs none of. A blob's three
 * requests would pay for little more than that.
 */
const BLOB_ABOVE = { plain: 256 * 1024, compressed: 384 * 1024 };
/** Where the first release put the blobs of every queue. */
const SHARED_FOLDER = 'batches/';
const NOTHING = Buffer.alloc(0);

/** On AWS a large batch goes in a blob, which costs the same whatever its size. This is a second of a busy stream. */
export const largestBatch = ({ queues }: Store): number => (queues.billedBySize ? 16 : 1) * MOST_MESSAGE_BYTES;

/** What route may hold in copies of batches. On AWS it has a function's memory to itself. */
export const mostCopied = ({ queues }: Store): number => (queues.billedBySize ? 128 : 16) * MOST_MESSAGE_BYTES;

const folderOf = (queue: QueueName) => `queued/${queue}/`;
const letterOf = (body: Buffer) => body.toString('latin1', 0, 1);

/** So a batch is compressed once however many queues get it, and not at all if it arrived that way. */
const compressedForms = new WeakMap<Buffer, Buffer | undefined>();

function compressedFor({ queues }: Store, batch: Buffer): Buffer | undefined {
  if (!queues.billedBySize || batch.length <= COMPRESS_ABOVE) return undefined;
  if (!compressedForms.has(batch)) compressedForms.set(batch, zstdCompress(batch));
  return compressedForms.get(batch);
}

/** For the identity of a batch that a retry may fill otherwise. It goes by the compressed form, which is less to read. */
export const checksumOf = (store: Store, batch: Buffer): string =>
  `${batch.length} ${crc32(compressedFor(store, batch) ?? batch)}`;

/** `identity` must always stand for the same content, and a retry should repeat it. */
export async function packFor(
  store: Store,
  queue: QueueName,
  batch: Buffer,
  group: string,
  identity: string,
): Promise<Outgoing> {
  const { billedBySize, takesAnySize } = store.queues;
  const compressed = compressedFor(store, batch);
  const bytes = compressed ?? batch;
  const deduplicationId = hash('sha256', identity);
  const most = compressed ? BLOB_ABOVE.compressed : billedBySize ? BLOB_ABOVE.plain : MOST_MESSAGE_BYTES;
  if (bytes.length <= most || takesAnySize)
    return { body: compressed ? Buffer.from(`Z${bytes.toString('base64')}`, 'latin1') : bytes, group, deduplicationId };
  const key = folderOf(queue) + deduplicationId;
  await store.blobs.put(key, bytes);
  return { body: Buffer.from(`R${key}`), group, deduplicationId };
}

/** The key that `body` points to, if it is a pointer. */
const keyIn = (body: Buffer) => (letterOf(body) === 'R' ? body.toString('latin1', 1) : undefined);
const isIn = (folder: string, key: string) => key.startsWith(folder) && !key.includes('/', folder.length);
const mayRead = (queue: QueueName, key: string) => isIn(folderOf(queue), key) || isIn(SHARED_FOLDER, key);

/** What `body` points to. Undefined if it is no pointer, or one that leads to nothing of this queue's. */
export async function blobOf(store: Store, queue: QueueName, body: Buffer): Promise<Buffer | undefined> {
  const key = keyIn(body);
  return key !== undefined && mayRead(queue, key) ? store.blobs.get(key) : undefined;
}

/** What `body` stands for, in a form that needs no other blob. `unpackFrom` reads that too. */
export async function contentOf(store: Store, queue: QueueName, body: Buffer): Promise<Buffer> {
  const key = keyIn(body);
  if (key === undefined) return body;
  if (!mayRead(queue, key))
    throw new RowfanError(
      `A message in the queue ${queue} points to ${JSON.stringify(key.slice(0, 200))}, which is not under ` +
        `${folderOf(queue)}. Only rowfan may write to its ingest queues and outboxes. Delete that message.`,
    );
  const stored = await store.blobs.get(key);
  if (stored) return stored;
  throw new RowfanError(`A queued batch is in the blob ${key}, which is missing. Restore it from a backup.`);
}

/** Locally, deliver is often given the very buffer that route has just read. */
const unpacked = new WeakMap<Buffer, Batch>();

function readOnce(body: Buffer): Batch {
  let batch = unpacked.get(body);
  if (!batch) unpacked.set(body, (batch = readBatch(body)));
  return batch;
}

function readCompressed(compressed: Buffer): Batch {
  const bytes = zstdDecompress(compressed);
  compressedForms.set(bytes, compressed);
  return readBatch(bytes);
}

/** A message that was finished before, and whose blob has been emptied, gives a batch with no parts. */
export async function unpackFrom(store: Store, queue: QueueName, body: Buffer): Promise<Batch> {
  const content = await contentOf(store, queue, body);
  if (content.length === 0) return { stream: '', parts: [] };
  if (letterOf(content) === 'Z') return readCompressed(Buffer.from(content.toString('latin1', 1), 'base64'));
  return isZstd(content) ? readCompressed(content) : readOnce(content);
}

/**
 * Stops paying for the blobs of messages that are finished. They are not deleted: a message can come back after its
 * deletion seemed to succeed, and must not look as if its batch were lost.
 */
export async function emptyBlobs(store: Store, queue: QueueName, finished: { body: Buffer }[]): Promise<void> {
  const keys = finished.flatMap(({ body }) => keyIn(body) ?? []).filter((key) => isIn(folderOf(queue), key));
  await allSettled(keys.map((key) => store.blobs.put(key, NOTHING)));
}
