// One source straight to a stream of lines, with no queue and no state.
import type { Writable } from 'node:stream';
import { ByteWriter } from '../base/byte-writer.ts';
import { codeOf, messageOf, RowfanError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import { EventWriter } from '../model/event.ts';
import type { Capture, Changes, Feed, Reading } from '../source/feed.ts';
import type { Blobs } from '../store/store.ts';

const WRITE_BYTES = 256 * 1024;

export interface TailOptions {
  source: string;
  capture: Capture;
  once: boolean;
  positional: boolean;
  output: Writable;
  runtime: Runtime;
  signal: AbortSignal;
}

export async function tail(
  read: (reading: Reading) => Promise<void>,
  { output, ...options }: TailOptions,
): Promise<void> {
  const { runtime, signal } = options;
  const out = new ByteWriter(2 * WRITE_BYTES);
  const events = new EventWriter(out, '\n');
  const waiting: Changes[] = [];

  // The buffer is used again, so the write must be over first.
  async function flush(): Promise<void> {
    if (out.length === 0) return;
    const error = await new Promise((written) => output.write(events.finished(), written));
    out.length = 0;
    // A reader that has had enough, such as `head`, is no failure. A full disk is.
    if (error && !['EPIPE', 'ERR_STREAM_DESTROYED'].includes(codeOf(error) ?? ''))
      throw new RowfanError(`Cannot write the output (${messageOf(error)}), so it is incomplete.`);
  }

  async function print(): Promise<void> {
    let whole = 0;
    try {
      for (const changes of waiting.splice(0)) {
        for (const _ of changes.write(events, changes.transaction)) {
          if (out.length >= WRITE_BYTES) await flush();
          whole = out.length;
          if (signal.aborted) return;
        }
      }
    } finally {
      out.length = whole;
      await flush();
    }
  }

  const feed: Feed = {
    offer({ changes }) {
      if (changes) waiting.push(changes);
    },
    room: print,
    caughtUp() {},
    demand: (ms, until) => runtime.clock.sleep(ms, until),
    report() {},
  };
  try {
    await read({ ...options, stream: 'tail', feed, blobs: blobsInMemory(), patient: false });
  } finally {
    await print();
  }
}

/** The schema history is kept here, for a reconnect. */
function blobsInMemory(): Blobs {
  const blobs = new Map<string, Buffer>();
  return {
    put: async (key, bytes) => void blobs.set(key, bytes),
    get: async (key) => blobs.get(key),
    delete: async (key) => void blobs.delete(key),
    list: async () => [],
    url: async (key) => key,
  };
}
