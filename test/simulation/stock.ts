// A table that had rows before the binlog began, for backfills. Its rows change, move and go, and SELECT can read it.
import type { Op } from '../../lib/model/change.ts';
import type { PlacedCursor } from '../../lib/model/cursor.ts';
import type { Position } from '../../lib/model/position.ts';
import type { TableDefinition } from '../../lib/model/table.ts';
import type { Chunk } from '../../lib/source/chunks/chunk.ts';
import type { ChunkSource } from '../../lib/source/chunks/chunks.ts';
import type { World } from './world.ts';

const STOCK: TableDefinition = {
  database: 'shop',
  name: 'stock',
  key: ['id'],
  columns: ['id', 'tag', 'n'].map((name) => ({ name, type: 'int', nullable: false })),
};

/** `tag` stays with a row wherever it moves. The first rows have those below KEYS. */
export interface Stock {
  id: number;
  tag: number;
  n: number;
}

export const KEYS = 24;
export const FIRST_STOCK: Stock[] = Array.from({ length: KEYS / 2 }, (_, i) => ({ id: 2 * i, tag: i, n: 0 }));

/** One transaction's changes, and the rows after them. */
export interface StockChanges {
  table: TableDefinition;
  changes: { op: Op; body: string }[];
  rows: Stock[];
}

/** Some have MINIMAL images. */
export function changeStock({ random }: World, earlier: Stock[]): StockChanges {
  const changes: StockChanges['changes'] = [];
  let rows = earlier;
  for (let i = random(5); i > 0; i--) {
    const [id, to] = [random(KEYS), random(KEYS)];
    const old = rows.find((row) => row.id === id);
    const set = random(2) && !rows.some((row) => row.id === to) ? { id: to } : { n: 1 + random(1e6) };
    const row = old ? (random(8) ? { ...old, ...set } : undefined) : { id, tag: KEYS + random(1e6), n: 0 };
    const [before = null, after = null] = old && row && random(2) ? [{ id }, set] : [old, row];
    const body = `,${JSON.stringify({ key: { id: row?.id ?? id }, before, after }).slice(1, -1)}`;
    changes.push({ op: old ? (row ? 'update' : 'delete') : 'insert', body });
    rows = [...rows.filter((other) => other !== old), ...(row ? [row] : [])].sort((a, b) => a.id - b.id);
  }
  return { table: STOCK, changes, rows };
}

function chunkOf(rows: Stock[], isMarked: (row: Stock) => boolean): Chunk {
  const chunk = { keyStarts: [] as number[], ends: [] as number[], marks: rows.map(isMarked), isCut: false };
  let text = '';
  for (const row of rows) {
    chunk.keyStarts.push((text += `,"before":null,"after":${JSON.stringify(row)},"key":`).length);
    chunk.ends.push((text += `{"id":${row.id}}`).length);
  }
  return { ...chunk, bytes: Buffer.from(text), last: rows.length > 0 ? [String(rows.at(-1)!.id)] : undefined };
}

/** The SELECT side of a shard. Its statements are JSON, and `pause` may fail as a connection does. */
export function stockSource(
  { server }: PlacedCursor,
  shard: { rows: () => Stock[]; end: () => Position; pause: () => Promise<void> },
): ChunkSource {
  async function later<T>(answer: () => T): Promise<T> {
    await shard.pause();
    const result = answer();
    await shard.pause();
    return result;
  }
  function select(rows: Stock[], [statement]: string[]): Chunk {
    const { keys, isLast, after = [-1], limit, until = [Infinity] } = JSON.parse(statement ?? '{"keys":[]}');
    if (keys)
      return chunkOf(
        rows.filter(({ id }) => keys.includes(id)),
        () => true,
      );
    const found = isLast ? rows.slice(-1) : rows.filter(({ id }) => id > Number(after[0])).slice(0, limit);
    return chunkOf(found, ({ id }) => id > Number(until[0]));
  }
  const end = () => later(shard.end);
  return {
    identity: server,
    end,
    tables: ({ wanted }) => later(() => (wanted(STOCK) ? [{ definition: STOCK, kind: undefined }] : [])),
    estimateRows: async () => FIRST_STOCK.length,
    plan: async ({ definition }) =>
      ({
        table: definition,
        order: 'id',
        only: (keys) => (keys.length > 0 ? [JSON.stringify({ keys: keys.map((key) => Number(key.get('id'))) })] : []),
      }) as Awaited<ReturnType<ChunkSource['plan']>>,
    read: (_, statements) => later(() => select(shard.rows(), statements)),
    scan: (_, stretch) =>
      later(() => {
        const chunk = select(shard.rows(), [JSON.stringify(stretch === 'last' ? { isLast: true } : stretch)]);
        return { chunk, isLast: stretch === 'last' || chunk.ends.length < stretch.limit };
      }),
    async readAsOfNow(_, statementsFor) {
      const snapshot = await later(shard.rows);
      return select(snapshot, await statementsFor(await end()));
    },
  };
}
