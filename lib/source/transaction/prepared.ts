// XA transactions between their PREPARE and their COMMIT. Each goes to a blob before a cursor passes it.

import { createHash } from 'node:crypto';
import { requireFormat } from '../../base/errors.ts';
import type { PlacedCursor } from '../../model/cursor.ts';
import type { Flavor } from '../../model/query.ts';
import { Stopped } from '../../model/stop.ts';
import { BLOB_RETENTION } from '../../store/store.ts';
import type { Changes, Reading } from '../feed.ts';
import {
  appendSegment,
  createHeld,
  discard,
  encodeSegment,
  type Held,
  isEmpty,
  spill,
  spilledSegments,
} from './held.ts';
import { type CapturedTable, capturedTable } from './table-maps.ts';

const VERSION = 2;

export const UNSEEN_PREPARE =
  'An XA transaction committed whose rows were logged before the place where reading began.';

export interface Prepared {
  at?: Changes['preparedAt'];
  /** The blob's key, or null if nothing was captured. */
  save: () => Promise<string | null>;
  load(): Promise<Held>;
}

/** By xid. It is replaced and never changed, so that each entry can keep the one of its time. */
export type PreparedSet = ReadonlyMap<string, Prepared>;

/** The blob at the key. Segment n is at `<key>.<n>`. */
interface Stored extends Pick<Held, 'undone' | 'nextOrdinal'> {
  version: number;
  flavor: Flavor;
  segments: number;
  tables: (Pick<CapturedTable, 'definition' | 'cascades' | 'onlyCascades'> & { map: string })[];
}

const prefixOf = ({ stream, source }: Reading) => `xa/${stream}/${source}/`;

/** `name` is unique to this PREPARE. Most commit within moments, and so are never stored. */
export async function prepare(reading: Reading, name: string, held: Held, flavor: Flavor): Promise<Prepared> {
  if (isEmpty(held)) return stored(reading, null);
  if (!held.spill) {
    let key: string | undefined;
    return { save: async () => (key ??= await store(reading, name, held, flavor)), load: async () => held };
  }
  try {
    spill(held);
    return stored(reading, await store(reading, name, held, flavor));
  } finally {
    discard(held);
  }
}

async function store(reading: Reading, name: string, held: Held, flavor: Flavor): Promise<string> {
  // What is captured depends on the config, so a stale reader with another one must not write to the same key.
  const tables = held.spill?.tables ?? [];
  const small = held.spill ? undefined : encodeSegment(held.steps, tables);
  const content = JSON.stringify([
    name,
    tables.map(({ key, cascades, onlyCascades }) => [key, cascades?.map(({ half }) => half), onlyCascades]),
    held.spill?.sizes ?? small?.length,
  ]);
  const key = prefixOf(reading) + createHash('sha256').update(content).digest('hex').slice(0, 32);
  let segments = 0;
  for (const segment of small ? [small] : spilledSegments(held))
    await reading.blobs.put(`${key}.${segments++}`, segment);
  const head: Stored = {
    version: VERSION,
    flavor,
    segments,
    tables: tables.map(({ decode: _decode, key: _key, flavor: _flavor, map, ...facts }) => ({
      ...facts,
      map: map.toString('base64'),
    })),
    undone: held.undone,
    nextOrdinal: held.nextOrdinal,
  };
  await reading.blobs.put(key, Buffer.from(JSON.stringify(head)));
  return key;
}

function stored({ blobs, source }: Reading, key: string | null): Prepared {
  async function read(name: string): Promise<Buffer> {
    const bytes = await blobs.get(name);
    if (bytes) return bytes;
    const finding = `The rows of an XA transaction are in the blob ${name}, which is missing.`;
    throw new Stopped({ code: 'xa-blob-lost', finding, source });
  }
  return {
    save: async () => key,
    async load() {
      if (key === null) return createHeld();
      const { version, flavor, segments, tables, undone, nextOrdinal } = JSON.parse(String(await read(key))) as Stored;
      requireFormat('A prepared XA transaction', version, VERSION);
      const held = { ...createHeld(), undone, nextOrdinal };
      const captured = tables.map(({ map, ...facts }) => ({
        ...capturedTable(Buffer.from(map, 'base64'), facts.definition, flavor),
        ...facts,
      }));
      for (let n = 0; n < segments; n++) appendSegment(held, await read(`${key}.${n}`), captured);
      return held;
    },
  };
}

export const preparedAt = (reading: Reading, { prepared = {} }: PlacedCursor): PreparedSet =>
  new Map(Object.entries(prepared).map(([xid, key]) => [xid, stored(reading, key)]));

export async function savePrepared(set: PreparedSet): Promise<PlacedCursor['prepared']> {
  if (set.size === 0) return undefined;
  return Object.fromEntries(await Promise.all([...set].map(async ([xid, { save }]) => [xid, await save()] as const)));
}

/** Deletes the blobs of transactions that were settled long ago. */
export async function expirePrepared(reading: Reading, { prepared = {} }: PlacedCursor): Promise<void> {
  const needed = new Set(Object.values(prepared));
  for (const { key, writtenAt } of await reading.blobs.list(prefixOf(reading))) {
    const isOld = reading.runtime.clock.now() - writtenAt > BLOB_RETENTION;
    if (isOld && !needed.has(key.replace(/\.\d+$/, ''))) await reading.blobs.delete(key);
  }
}
