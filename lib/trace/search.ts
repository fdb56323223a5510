// Searches a stream's sources for the changes to one row, or for the latest ones. It runs in an operator's process or
// in the reader's, and what it gives is plain JSON with no sensitive value.
import { UsageError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { SourceConfig } from '../config/types.ts';
import { tableMatcher } from '../match/tables.ts';
import { isUserTable } from '../match/user-tables.ts';
import { type Change, hasRow } from '../model/change.ts';
import { isPlaced } from '../model/cursor.ts';
import { toJson } from '../model/json.ts';
import { fileNumber } from '../model/position.ts';
import { readBody } from '../model/row.ts';
import { factsOf } from '../model/stop.ts';
import { ownValue, streamKey } from '../model/stream-state.ts';
import { qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { stateOf } from '../reader/lease.ts';
import type { Changes } from '../source/feed.ts';
import { filesInFolder } from '../source/files/folder.ts';
import { UNSEEN_PREPARE } from '../source/transaction/prepared.ts';
import { type Key, keyColumn, rowMatcher } from './key.ts';
import { type Definition, definitionsOf, type Place, placeOf } from './record.ts';
import { openRouting, type Routing } from './routing.ts';
import { type StreamSetting, scanSource } from './scan.ts';
import { ownCopy, packChanges, veilOf } from './shown.ts';

const DEFAULT_SPAN = 3_600_000;
export const MOST_FOUND = 500;
/** Of changes that only may have touched the row, which must not crowd out those that did. */
const MOST_NOTICES = 100;
const MOST_BYTES = 16 * 1024 * 1024;

export interface Search {
  /** Globs. Without any, every table. */
  tables?: string[] | undefined;
  /** Without one, it finds row changes only, and does not route them. */
  key?: Key | undefined;
  /** Milliseconds since 1970. Without it, the last hour of a server and the whole of a folder. */
  since?: number | undefined;
  /** It keeps the latest. */
  most: number;
}

export interface Finding {
  /** The end of its transaction. */
  at: Place;
  preparedAt?: Changes['preparedAt'];
  /** Sorts as the merge does, in microseconds. */
  order: number;
  routings: Record<string, Routing>;
}

export interface Found {
  /** Packed, with one for each finding. */
  changes: string;
  findings: Finding[];
  /** Those that the routings went by. */
  definitions: Record<string, Definition>;
  /** The matching tables that are known, each with the key's columns that it lacks and the columns that it shows. */
  tables: { name: string; lacks: string[]; columns: string[] }[];
  /** False if a server could not list its tables. */
  isListed: boolean;
  /** Of the sources that could not be read to their end. */
  failures: string[];
  notes: string[];
}

export interface Searching {
  signal: AbortSignal;
  /** From 0 to 1. */
  onProgress(source: string, fraction: number): void;
  /** Only beside a live feed, where sources are read one after another. */
  rest?: (() => Promise<void> | undefined) | undefined;
}

interface Hit extends Pick<Finding, 'preparedAt'> {
  change: Change;
  order: number;
  at?: Place;
}

export const sensitiveKey = (column: string): UsageError =>
  new UsageError(`The column ${column} is sensitive, so rows cannot be looked up by it. Use another, such as the key.`);

/** In order, as many of the latest as the limits allow. */
function latest(hits: Hit[], most: number): Hit[] {
  const left = { rows: most, notices: MOST_NOTICES, bytes: MOST_BYTES };
  const fits = ({ change }: Hit) =>
    change.end <= left.bytes && --left[hasRow(change.op) ? 'rows' : 'notices'] >= 0 && (left.bytes -= change.end) >= 0;
  return hits
    .sort((a, b) => a.order - b.order)
    .reverse()
    .filter(fits)
    .reverse();
}

export async function search(setting: StreamSetting, query: Search, searching: Searching): Promise<Found> {
  const { config, stream, store, runtime } = setting;
  const { signal, rest = () => undefined } = searching;
  const { key } = query;
  const now = runtime.clock.now();
  const most = Math.min(query.most, MOST_FOUND);
  const { cursors } = stateOf(stream.name, await store.meta.get(streamKey(stream.name)));
  const isAsked = tableMatcher({ tables: query.tables, exclude: [] });
  const isRead = tableMatcher({ exclude: stream.exclude });
  const veil = veilOf(stream);
  const tables = new Set<TableDefinition>();
  const notes = new Set<string>();
  let hits: Hit[] = [];
  const counts = { found: 0, bytes: 0, unclear: 0 };
  const failures: string[] = [];

  function isWanted(table: TableName): boolean {
    if (!isUserTable(table) || !isAsked(table)) return false;
    if (!isRead(table)) notes.add(`${qualifiedName(table)} is not searched, because its stream excludes it.`);
    return isRead(table);
  }

  /** It throws before any row is compared by a hidden column. */
  function requireOpenKey(table: TableDefinition): void {
    const hidden = veil.hidden(table);
    const column = Object.keys(key ?? {}).find((name) => hidden.has(keyColumn(table, name)?.name ?? ''));
    if (column !== undefined) throw sensitiveKey(column);
  }

  function noteTable(table: TableDefinition | undefined): void {
    if (!table || tables.has(table) || table.columns.length === 0) return;
    tables.add(table);
    veil.learn(table);
    requireOpenKey(table);
  }

  async function searchSource(source: SourceConfig): Promise<void> {
    const files = 'binlogs' in source ? (await filesInFolder(source.binlogs)).map(fileNumber) : undefined;
    const since = query.since ?? (files ? undefined : now - DEFAULT_SPAN);
    const matches = key ? rowMatcher(key, veil.hidden) : ({ op }: Change) => hasRow(op);
    let unplaced: Hit[] = [];
    let order = 0;
    let first = 0;
    const live = ownValue(cursors, source.name);
    const startedAt = live && (isPlaced(live) ? live : live.movedFrom)?.startedAt;
    const withRows = new Set<TableDefinition>();

    /** Before the schema history begins, only earlier rows show that a `DROP … IF EXISTS` dropped anything. */
    function mayBeOfNothing(change: Change, time: number): boolean {
      const { op, table } = change;
      if (op === 'gap' && table?.name === '*') return order === 0;
      if (op !== 'ddl' || !table || time > (startedAt ?? Infinity)) return false;
      const hadRows = [...withRows].some((each) => qualifiedName(each) === qualifiedName(table));
      return !hadRows && /\bIF\s+EXISTS\b/i.test(readBody(change).get('sql') ?? '');
    }

    await scanSource(setting, {
      source,
      live,
      since,
      capture: { table: isWanted, statements: false },
      signal,
      rest,
      onLineage: veil.learn,
      onShort: (time) => notes.add(`The binlogs of ${source.name} reach back only to ${new Date(time).toISOString()}.`),
      onLeap(error) {
        const lead = `Part of what ${source.name} logged before the stream began was not searched, so changes may be missing.`;
        failures.push(`${lead} ${factsOf(error).finding}`);
        hits = hits.filter((hit) => !unplaced.includes(hit));
        unplaced = [];
      },
      onChange(change, entry) {
        if (change.op === 'gap' && readBody(change).get('reason') === toJson(UNSEEN_PREPARE))
          return void notes.add(
            `On ${source.name}, an XA transaction committed whose rows were logged earlier than this search. To see them, give an earlier time.`,
          );
        noteTable(change.table);
        const isHit = matches(change);
        if (isHit === undefined) counts.unclear++;
        if (change.table && hasRow(change.op)) withRows.add(change.table);
        if (!isHit || mayBeOfNothing(change, entry.time / 1000)) return;
        const hit = {
          change: ownCopy(change),
          order: (order = Math.max(order, entry.time)),
          preparedAt: entry.changes?.preparedAt,
        };
        hits.push(hit);
        if (key) unplaced.push(hit);
        counts.found++;
        if ((counts.bytes += hit.change.end) < MOST_BYTES && hits.length < 4 * (most + MOST_NOTICES)) return;
        hits = latest(hits, most);
        unplaced = unplaced.length > 0 ? unplaced.filter((each) => hits.includes(each)) : unplaced;
        counts.bytes = 0;
      },
      onEntry(entry) {
        const time = entry.time / 1000;
        first ||= time;
        const fraction = files
          ? files.indexOf(fileNumber(entry.end.file)) / files.length
          : (time - first) / (now - first);
        searching.onProgress(source.name, Math.max(0, Math.min(fraction || 0, 0.99)));
        if (unplaced.length === 0) return undefined;
        return entry.cursor().then((cursor) => {
          for (const hit of unplaced.splice(0)) hit.at = placeOf(cursor);
        });
      },
    });
  }

  async function trySource(source: SourceConfig): Promise<void> {
    try {
      await searchSource(source);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      failures.push(`${source.name} was not searched to its end, so changes may be missing. ${factsOf(error).finding}`);
    }
    searching.onProgress(source.name, 1);
  }

  /** Tells a mistyped name from a quiet table. Gives false if some tables may be missing. */
  async function listTables(): Promise<boolean> {
    const { readSourceCatalog } = await import('../source/tables.ts');
    let isWhole = true;
    for (const source of stream.sources) {
      const catalog = 'url' in source ? await readSourceCatalog(source, runtime).catch(() => undefined) : undefined;
      for (const table of catalog?.tables.filter(isWanted) ?? []) noteTable(table);
      isWhole &&= catalog !== undefined || 'binlogs' in source;
    }
    return isWhole;
  }

  if (searching.rest) for (const source of stream.sources) await trySource(source);
  else await Promise.all(stream.sources.map(trySource));
  signal.throwIfAborted();
  const isListed = !key || hits.some(({ change }) => hasRow(change.op)) || (await listTables());
  // Later DDL may have shown that a column was a sensitive one under an earlier name.
  tables.forEach(requireOpenKey);

  const known = [...tables].map((table) => ({
    name: qualifiedName(table),
    lacks: Object.keys(key ?? {}).filter((name) => !keyColumn(table, name)),
    columns: table.columns.map(({ name }) => name).filter((name) => !veil.hidden(table).has(name)),
  }));
  const mayHaveKey = ({ change: { table } }: Hit) => {
    const versions = known.filter(({ name }) => table && name === qualifiedName(table));
    return versions.length === 0 || versions.some(({ lacks }) => lacks.length === 0);
  };
  for (const { name, lacks } of known) {
    if (lacks.length > 0 && known.some((other) => other.name === name && other.lacks.length === 0))
      notes.add(
        `At some time or on some source, ${name} had no column ${lacks.join(' or ')}. Those changes are left out.`,
      );
  }
  hits = latest(hits, most);
  if (counts.found > hits.length && key)
    notes.add(`${plural(counts.found - hits.length, 'earlier change')} did not fit. Narrow the key or the time.`);
  if (counts.unclear > 0)
    notes.add(
      `${plural(counts.unclear, 'change')} could not be compared, because the row image lacks a column of the key (set binlog_row_image=FULL).`,
    );
  if (key) hits = hits.filter((hit) => hit.at && mayHaveKey(hit));

  const route = key && (await openRouting(setting, veil, !searching.rest));
  const findings: Finding[] = [];
  for (const { change, at, preparedAt, order } of route ? hits : []) {
    findings.push({ at: at!, preparedAt, order, routings: route!(change) });
    await rest();
  }
  return {
    changes: packChanges(hits.map(({ change }) => veil.show(change, key !== undefined))),
    findings,
    definitions: definitionsOf(config, stream),
    tables: key ? known : [],
    isListed,
    failures,
    notes: [...notes],
  };
}
