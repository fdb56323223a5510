// Origins whose rows have changed in a way that the copy was not shown. The reader reads them again.
import { randomUUID } from 'node:crypto';
import { COPY_FORMAT, type CopyItem, copyKey, type OriginName, readCopyValue, type Stale } from '../../model/copy.ts';
import type { Meta } from '../../store/store.ts';
import { type Catalog, type Draft, placeIn, placesIn, Unready } from './catalog.ts';
import { originId } from './tables.ts';

/** As many as an item holds with room to spare. */
const MOST_PUBLISHED = 400;

export function staleOf({ head }: Catalog, name: Partial<OriginName>): Stale | undefined {
  const id = head.stale.length > 0 && originId(name);
  return head.stale.find((entry) => originId(entry) === id);
}

export function clearStale(draft: Draft, name: Partial<OriginName>): void {
  const entry = staleOf(draft, name);
  draft.head.stale = draft.head.stale.filter((other) => other !== entry);
}

export function markStale(draft: Draft, { stream, source, table }: Partial<OriginName>, reason: string): void {
  clearStale(draft, { stream, source, table });
  draft.head.stale.push({ stream, source, table, mark: draft.revision, reason });
}

/** All of a source's tables, or of the subscription's: those that the copy has, and those that it has yet to hear of. */
export function markAllStale(draft: Draft, within: { stream?: string; source?: string }, reason: string): void {
  markStale(draft, within, reason);
  for (const { origin } of placesIn(draft)) {
    if (!within.source || (origin.stream === within.stream && origin.source === within.source))
      markStale(draft, origin, reason);
  }
}

/** Whether a job that begins later will read it. One that has begun may have passed the rows in question. */
export function awaitsReading(catalog: Catalog, name: OriginName): boolean {
  const entry = staleOf(catalog, name);
  return entry !== undefined && entry.mark !== placeIn(catalog, name)?.origin.pass?.mark;
}

export function requireStale(catalog: Catalog, name: OriginName, reason: string): void {
  if (!awaitsReading(catalog, name)) throw new Unready((draft) => markStale(draft, name, reason));
}

/** The item is made if need be. */
export async function readCopyItem(meta: Meta, subscription: string): Promise<{ value: CopyItem; revision: string }> {
  for (const key = copyKey(subscription); ; ) {
    const item = await meta.get(key);
    if (item) return { value: readCopyValue<CopyItem>(item)!, revision: item.revision };
    await meta.put(key, { version: COPY_FORMAT, token: randomUUID(), revision: 0, stale: [] }, undefined);
  }
}

/** Of a longer list, those that are left out give way to their sources. */
function shortened(stale: Stale[]): Stale[] {
  const rest = stale.slice(MOST_PUBLISHED).map(({ table: _table, ...entry }) => [originId(entry), entry] as const);
  return [...stale.slice(0, MOST_PUBLISHED), ...new Map(rest).values()];
}

export async function publishStale(meta: Meta, subscription: string, { revision, head }: Catalog): Promise<void> {
  for (;;) {
    const item = await readCopyItem(meta, subscription);
    if (item.value.revision >= revision) return;
    const value = JSON.parse(JSON.stringify({ ...item.value, revision, stale: shortened(head.stale) })) as CopyItem;
    if (await meta.put(copyKey(subscription), value, item.revision)) return;
  }
}
