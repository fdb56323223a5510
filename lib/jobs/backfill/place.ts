// How a backfill's place moves. No I/O.
import type { BackfillPlace } from '../../model/job.ts';
import type { TableName } from '../../model/table.ts';
import { tableKey } from '../../source/transaction/table-maps.ts';

/** The place is part of the stream's item. With more tables than this to read again, their source is. */
const MOST_AGAIN = 100;

export const FIRST_PLACE: BackfillPlace = { sourcesDone: [], again: [], read: [] };

export const isSameTable = (a: TableName, b: TableName | undefined): boolean =>
  a.name === b?.name && a.database === b.database;

export const nameOf = ({ database, name }: TableName): TableName => ({ database, name });

/** The source that is being read, or else the next with something to read. */
export function nextSource({ source, sourcesDone, again }: BackfillPlace, sources: string[]): string | undefined {
  const isDue = (name: string) => !sourcesDone.includes(name) || again.some((table) => table.source === name);
  return sources.find((name) => name === source) ?? sources.find(isDue);
}

export const atSource = (place: BackfillPlace, source: string | undefined): BackfillPlace =>
  source === place.source ? place : { ...place, source, reached: undefined, table: undefined };

export const afterSource = (place: BackfillPlace): BackfillPlace => ({
  ...atSource(place, undefined),
  sourcesDone: [...new Set(place.sourcesDone).add(place.source!)],
});

/** The place at the start of the source's next table, if there is one. */
export function nextTable(place: BackfillPlace, tables: Iterable<TableName>): BackfillPlace | undefined {
  const again = place.again.find(({ source }) => source === place.source);
  if (again) return { ...place, table: nameOf(again), again: place.again.filter((other) => other !== again) };
  if (place.sourcesDone.includes(place.source!)) return undefined;
  const reached = place.reached ? tableKey(place.reached) : '';
  let next: { key: string; table: TableName } | undefined;
  for (const table of tables) {
    const key = tableKey(table);
    if (key > reached && (!next || key < next.key)) next = { key, table: nameOf(table) };
  }
  return next && { ...place, table: next.table, reached: next.table };
}

/** The place's table is read to its end. */
export const afterTable = ({ read = [], ...place }: BackfillPlace): BackfillPlace => ({
  ...place,
  table: undefined,
  read: [...read, nameOf(place.table!)],
});

/** For a source in which anything may have happened unseen. */
export const readSourceAgain = (place: BackfillPlace, source: string): BackfillPlace => ({
  ...place,
  ...(source === place.source && { reached: undefined, table: undefined }),
  sourcesDone: place.sourcesDone.filter((name) => name !== source),
  again: place.again.filter((table) => table.source !== source),
});

/** For a name that may stand for other rows than it did. */
export function readAgain(place: BackfillPlace, source: string, table: TableName): BackfillPlace {
  const { again, reached } = place;
  const isCurrent = source === place.source;
  if (isCurrent && isSameTable(table, place.table)) return { ...place, table: nameOf(table) };
  const isBehind = place.sourcesDone.includes(source) || (isCurrent && reached && tableKey(table) <= tableKey(reached));
  if (!isBehind || again.some((other) => other.source === source && isSameTable(table, other))) return place;
  if (again.length >= MOST_AGAIN) return readSourceAgain(place, source);
  return { ...place, again: [...again, { source, ...nameOf(table) }] };
}

/**
 * Format 1 did not note which tables were read to their end, and passed over some. So all are read again but the one in
 * hand. `tables` are those of the place's source.
 */
export function fromFirstFormat(old: BackfillPlace, tables: TableName[]): BackfillPlace {
  const others = tables.filter((table) => !isSameTable(table, old.table));
  return others.reduce((place, table) => readAgain(place, old.source!, table), { ...old, ...FIRST_PLACE });
}
