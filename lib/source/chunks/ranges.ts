// Reads a stretch of a table as several ranges of its key, side by side. Where they begin is guessed from the last stretch.
import { type Chunk, type ChunkReader, joinChunks, MOST_CHUNK_BYTES } from './chunk.ts';
import type { Scan, Stretch } from './scan.ts';

/** The share of its limit that a range is meant to fill. One that fills it all wastes those after it. */
const FILL = 0.8;
/** Fewer rows are not worth a further connection. */
const LEAST_ROWS = 512;

export interface Scanned {
  chunk: Chunk;
  /** The table has no more rows after these. */
  isLast: boolean;
}

const endsTable = ({ ends, isCut }: Chunk, limit: number) => ends.length < limit && !isCut;

export const asScanned = (chunk: Chunk | undefined, { limit }: Stretch): Scanned | undefined =>
  chunk && { chunk, isLast: endsTable(chunk, limit) };

/** The first of `readers` is relied on. The others are used for as long as the server admits them. */
export function createRanges(readers: ChunkReader[]) {
  let known: { scan: Scan; rows: number; span: bigint } | undefined;

  async function sideBySide(scan: Scan, stretch: Stretch, widthOf: (rows: number) => bigint): Promise<Scanned> {
    const opened = await Promise.allSettled(readers.slice(1).map((reader) => reader.open()));
    readers = readers.filter((_, i) => opened[i - 1]?.status !== 'rejected');
    const limit = Math.ceil(stretch.limit / readers.length);
    const edge = (range: number) => BigInt(stretch.after![0]!) + BigInt(range) * widthOf(limit);
    const chunks = await Promise.all(
      readers.map((reader, i) => {
        const bounds = [i > 0 && `> ${edge(i)}`, i < readers.length - 1 && `<= ${edge(i + 1)}`].filter(Boolean);
        const within = bounds.map((bound) => `${scan.counter} ${bound}`).join(' AND ');
        return reader.select(
          scan,
          [scan.next({ ...stretch, limit }, within)],
          (1.5 * MOST_CHUNK_BYTES) / readers.length,
          // Only one at a time may take in a huge row.
          i > 0,
        );
      }),
    );
    const unfinished = chunks.findIndex((chunk) => !endsTable(chunk, limit));
    return { chunk: joinChunks(unfinished < 0 ? chunks : chunks.slice(0, unfinished + 1)), isLast: unfinished < 0 };
  }

  return async (scan: Scan, stretch: Stretch): Promise<Scanned> => {
    const { after, limit } = stretch;
    const { rows, span } = known?.scan === scan ? known : { rows: 1, span: 0n };
    const widthOf = (wanted: number) => (span * BigInt(Math.floor(wanted * FILL))) / BigInt(rows);
    const isWide = after && limit >= LEAST_ROWS && widthOf(limit / readers.length) > 0n;
    let scanned = isWide ? await sideBySide(scan, stretch, widthOf) : undefined;
    // Ranges give nothing if the very next row is a huge one that lies past the first of them.
    if (!scanned?.isLast && !scanned?.chunk.last)
      scanned = asScanned(await readers[0]!.select(scan, [scan.next(stretch)]), stretch)!;
    const { last, ends } = scanned.chunk;
    if (scan.counter && after && last) known = { scan, rows: ends.length, span: BigInt(last[0]!) - BigInt(after[0]!) };
    return scanned;
  };
}
