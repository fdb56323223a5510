// How an operator without access to the database asks a stream's reader. A question is an item, which the operator
// writes again every few seconds. Its answer is a blob, so that rights to row values stay apart from those to items.
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { requireFormat } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import { QUESTION_PREFIX, streamPartition } from '../model/stream-state.ts';
import type { MetaKey, Store } from '../store/store.ts';
import type { Found, Search } from './search.ts';

export const QUESTION_FORMAT = 1;
const RENEW_MS = 4000;
/** The reader drops a question that it has seen unchanged for this long. */
export const STALE_MS = 20_000;
const POLL_MS = 400;

export type Question = { search: Search } | { watch: { table?: string | undefined } };

export interface Sample {
  /** Rises with each. */
  number: number;
  /** Packed. */
  changes: string;
  passedOver: number;
}

export type Answer =
  /** The reader has as many questions of this kind as it takes at once. */
  | { isQueued: true }
  | { progress: Record<string, number> }
  | { found: Found }
  | { samples: Sample[] }
  | { error: string; isUsage: boolean };

export const answerKey = (stream: string, { name }: MetaKey): string =>
  `answers/${stream}/${name.slice(QUESTION_PREFIX.length)}`;

export async function putAnswer({ blobs }: Store, stream: string, key: MetaKey, answer: Answer): Promise<void> {
  const json = JSON.stringify({ version: QUESTION_FORMAT, ...answer });
  await blobs.put(answerKey(stream, key), await promisify(gzip)(json, { level: 1 }));
}

/** The answer goes first, so that whatever is left has a question that leads to it. */
export async function dropQuestion({ blobs, meta }: Store, stream: string, key: MetaKey): Promise<void> {
  await blobs.delete(answerKey(stream, key));
  await meta.delete(key);
}

/** Gives the answer as it stands, or undefined while there is none, until the caller or `signal` ends it. */
export async function* ask(
  { store, runtime: { clock } }: { store: Store; runtime: Runtime },
  stream: string,
  question: Question,
  signal: AbortSignal,
): AsyncGenerator<Answer | undefined> {
  const key = {
    partition: streamPartition(stream),
    name: `${QUESTION_PREFIX}${Math.floor(clock.now())}-${randomUUID()}`,
  };
  let revision: string | undefined;
  try {
    for (let renewAt = -Infinity; !signal.aborted; await clock.sleep(POLL_MS, signal)) {
      if (clock.monotonic() >= renewAt) {
        // After a conflict the reader has dropped it, and it is asked anew.
        revision = await store.meta.put(key, { version: QUESTION_FORMAT, ...question }, revision);
        if (revision) renewAt = clock.monotonic() + RENEW_MS;
      }
      const bytes = await store.blobs.get(answerKey(stream, key));
      const answer = bytes && (JSON.parse(String(await promisify(gunzip)(bytes))) as Answer & { version: number });
      if (answer) requireFormat(`The answer of stream ${stream}`, answer.version, QUESTION_FORMAT);
      yield answer;
    }
  } finally {
    // If this fails, the reader drops it.
    await dropQuestion(store, stream, key).catch(() => {});
  }
}
