import { type FileHandle, mkdir, open as openPath, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, messageOf, RowfanError, UsageError } from '../../base/errors.ts';
import type { Traits } from '../../formats/format.ts';
import type { Open } from '../spec.ts';
import { MOST_LINE_BYTES, type Payload } from '../target.ts';
import { type FileLock, fileLock, type Write } from './lock.ts';
import { pipeAppender } from './pipe.ts';
import type { FileOptions } from './spec.ts';

const NEWLINE = 0x0a;
/** How much of the file is searched at a time. After a restart, every subscription searches its own at once. */
const PIECE = 256 * 1024;

export interface Appender {
  append(payload: Payload): Promise<void>;
  close(): Promise<void>;
}

/** The last write to each path. Groups and subscriptions that share a file take turns. */
const turns = new Map<string, Promise<unknown>>();

export const open: Open<FileOptions> = async ({ path }, { store, traits, stopping }) => {
  if (!store.folder) throw new UsageError('A file target needs a local run. Deliver to a queue or a webhook.');
  const appender = await prepare(path, fileLock(store.folder, path), traits, stopping);
  return {
    async send(payload) {
      const turn = Promise.allSettled([turns.get(path)]).then(() => appender.append(payload));
      turns.set(path, turn);
      try {
        await turn;
      } catch (error) {
        const fix = codeOf(error) === 'ENOSPC' ? ' Free some space on its disk.' : '';
        throw new RowfanError(`Cannot write to ${path}: ${messageOf(error)}.${fix}`);
      }
    },
    async close() {
      await Promise.allSettled([turns.get(path)]);
      await appender.close();
    },
  };
};

/** Creates the file if need be. */
async function prepare(
  path: string,
  takeLock: () => Promise<FileLock>,
  traits: Traits,
  stopping: AbortSignal | undefined,
): Promise<Appender> {
  try {
    const found = await stat(path).catch(() => undefined);
    if (found?.isFIFO() || found?.isCharacterDevice()) return pipeAppender(path, takeLock, stopping);
    await mkdir(dirname(path), { recursive: true });
    await (await openPath(path, 'a+')).close();
    return fileAppender(path, takeLock, traits);
  } catch (error) {
    throw new UsageError(`Cannot write to ${path}: ${messageOf(error)}. Set deliver.file.path to a writable file.`);
  }
}

/** The file is opened anew for each write, so it can be rotated by renaming or emptying it. */
function fileAppender(path: string, takeLock: () => Promise<FileLock>, { hasIds }: Traits): Appender {
  /** Where this process last wrote up to, and where the bytes of others end. Those may be a killed run's, unsaved. */
  const ends = { inode: -1, own: 0, others: 0 };
  /** Where each group last wrote a line that was new. What the file lacked then, it lacks before there. */
  const groupEnds = new Map<string, number>();

  async function append(file: FileHandle, lock: FileLock, { group, body }: Payload): Promise<void> {
    const stats = await file.stat();
    if (!stats.isFile()) throw new RowfanError('it is no longer a plain file. Restart rowfan');
    const inode = stats.ino;
    const unfinished = lock.unfinished?.inode === inode ? lock.unfinished : undefined;
    const size = await endLastLine(file, stats.size, unfinished, body);
    if (inode !== ends.inode || size < ends.own) groupEnds.clear();
    if (inode !== ends.inode || size !== ends.own) Object.assign(ends, { inode, own: size, others: size });

    // Without ids, two changes can give the same line, and to drop the second would lose it.
    const fresh = body.subarray(hasIds ? await alreadyWritten(file, groupEnds.get(group) ?? 0, ends.others, body) : 0);
    lock.announce({ inode, start: size, end: size + fresh.length });
    await writeWhole(file, fresh, size);
    if (size === 0) await syncFolder(dirname(path));
    ends.own = size + fresh.length;
    if (fresh.length > 0) groupEnds.set(group, ends.own);
  }

  return {
    async append(payload) {
      const lock = await takeLock();
      try {
        const file = await openPath(path, 'a+');
        await append(file, lock, payload).finally(() => file.close());
      } finally {
        lock.release();
      }
    },
    async close() {},
  };
}

async function readAt(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(end - start), 0, end - start, start);
  return buffer.subarray(0, bytesRead);
}

/**
 * One system call where the disk allows, unlike `appendFile`, which leaves a line torn between its chunks. A failure is
 * taken back to `size`, unless somebody has written since.
 */
async function writeWhole(file: FileHandle, bytes: Buffer, size: number): Promise<void> {
  let written = 0;
  try {
    while (written < bytes.length) written += (await file.write(bytes, written)).bytesWritten;
    await file.datasync();
  } catch (error) {
    if ((await file.stat()).size === size + written) await file.truncate(size).catch(() => {});
    throw error;
  }
}

async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return; // It cannot open a folder.
  const folder = await openPath(path, 'r');
  await folder.sync().finally(() => folder.close());
}

/**
 * Makes the file end with a whole line, and gives its new size. A line is removed only if it lies within the `unfinished`
 * write, or if `body` is about to write it again, since a power cut can take the note of that write with it.
 */
async function endLastLine(
  file: FileHandle,
  size: number,
  unfinished: Write | undefined,
  body: Buffer,
): Promise<number> {
  let whole = size;
  for (let step = 1; whole > 0; step = 65_536) {
    const start = Math.max(0, whole - step);
    const newline = (await readAt(file, start, whole)).lastIndexOf(NEWLINE);
    whole = start + newline + 1;
    if (newline >= 0) break;
  }
  if (whole === size) return size;
  const isUnfinished = unfinished && unfinished.start <= whole && size < unfinished.end;
  if (isUnfinished || (size - whole < body.length && startsLineOf(body, await readAt(file, whole, size)))) {
    await file.truncate(whole);
    return whole;
  }
  await file.write('\n');
  return size + 1;
}

const startsLineOf = (body: Buffer, text: Buffer): boolean =>
  body.subarray(0, text.length).equals(text) || body.includes(Buffer.concat([Buffer.of(NEWLINE), text]));

/** How many bytes at the start of `body` are lines that the file has between `start` and `end`, near the latter. */
async function alreadyWritten(file: FileHandle, start: number, end: number, body: Buffer): Promise<number> {
  let repeated = 0;
  for (let at = Math.max(start, end - body.length - 2 * MOST_LINE_BYTES); at < end && repeated < body.length; ) {
    const lineAt = (from: number) => body.subarray(from, body.indexOf(NEWLINE, from) + 1);
    const longest = lineAt(repeated).length;
    const piece = await readAt(file, at, Math.min(end, at + PIECE + 2 * longest));
    let from = 0;
    for (let line; repeated < body.length; repeated += line.length) {
      line = lineAt(repeated);
      const found = line.equals(piece.subarray(from, from + line.length)) ? from : piece.indexOf(line, from);
      if (found < 0) break;
      from = found + line.length;
    }
    if (piece.length === 0 || at + piece.length === end) break;
    // The next line may lie across the end of the piece.
    at += Math.max(from, piece.length - lineAt(repeated).length);
  }
  return repeated;
}
