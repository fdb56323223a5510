// Runs statements on one connection, and gathers their rows as JSON.
import { ByteWriter } from '../../base/byte-writer.ts';
import type { Connection } from '../protocol/connection.ts';
import type { Scan } from './scan.ts';
import { type Select, type SelectedRow, selectOn } from './select.ts';

/** Where rows turn out far wider than those before them, the chunk is cut here. */
export const MOST_CHUNK_BYTES = 4 * 1024 * 1024;

export interface Chunk {
  /** The bodies of its `read` changes, one after another. */
  bytes: Buffer;
  /** For each row, where its key starts and where it ends. */
  keyStarts: number[];
  ends: number[];
  /** For each row, the answer to what its statement asked about it. */
  marks: boolean[];
  /** The last row's key, as SQL literals. */
  last: string[] | undefined;
  /** It may hold only the first of the rows that were asked for. */
  isCut: boolean;
}

export type ChunkReader = ReturnType<typeof createChunkReader>;

export function createChunkReader(connect: () => Promise<Connection>) {
  let selectRows: Select | undefined;
  const open = async () => (selectRows ??= selectOn(await connect()));
  const run: Select = async (...given) => (await open())(...given);

  /** The chunk is cut after the row that passes `mostBytes`, or with `isStrict` before it. */
  async function select(
    scan: Scan,
    statements: string[],
    mostBytes = MOST_CHUNK_BYTES,
    isStrict = false,
  ): Promise<Chunk> {
    const out = new ByteWriter(Math.ceil(mostBytes * 0.55));
    const keyStarts: number[] = [];
    const ends: number[] = [];
    const marks: boolean[] = [];
    let last: SelectedRow | undefined;
    let isCut = false;
    function onRow(row: SelectedRow): void {
      keyStarts.push(scan.write(out, (last = row)));
      ends.push(out.length);
      marks.push(scan.isMarked(row));
      cutAbove(out.length);
    }
    function cutAbove(bytes: number): void {
      isCut = bytes > mostBytes;
      if (isCut) throw new RangeError('The chunk is full.');
    }
    let received = 0;
    try {
      for (const sql of statements)
        await run(sql, onRow, isStrict ? (count) => cutAbove((received += count)) : undefined);
    } catch (error) {
      if (!isCut) throw error;
      selectRows = undefined;
    }
    return { bytes: out.buffer, keyStarts, ends, marks, last: last && scan.literalsOf(last), isCut };
  }

  return { open, run, select };
}

export function joinChunks(chunks: Chunk[]): Chunk {
  if (chunks.length === 1) return chunks[0]!;
  const sizes = chunks.map(({ ends }) => ends.at(-1) ?? 0);
  const starts = sizes.map((_, i) => sizes.slice(0, i).reduce((sum, size) => sum + size, 0));
  const moved = (name: 'keyStarts' | 'ends') =>
    ([] as number[]).concat(...chunks.map((chunk, i) => chunk[name].map((at) => at + starts[i]!)));
  return {
    bytes: Buffer.concat(chunks.map(({ bytes }, i) => bytes.subarray(0, sizes[i]))),
    keyStarts: moved('keyStarts'),
    ends: moved('ends'),
    marks: ([] as boolean[]).concat(...chunks.map(({ marks }) => marks)),
    last: chunks.findLast(({ last }) => last)?.last,
    isCut: chunks.at(-1)!.isCut,
  };
}
