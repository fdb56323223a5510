// Takes a subscription's tables one after another, and ends by naming those that were read to their end.
import { onAbort, withScope } from '../../base/abort.ts';
import { rowfan, say } from '../../base/advice.ts';
import { messageOf, textOf } from '../../base/errors.ts';
import { type Change, hasRow } from '../../model/change.ts';
import { isTimelineStart } from '../../model/ids.ts';
import type { Backfill, BackfillPlace } from '../../model/job.ts';
import { toJson } from '../../model/json.ts';
import { readBody } from '../../model/row.ts';
import { nameOnly, qualifiedName, type TableName } from '../../model/table.ts';
import { type ChunkSource, openChunkSource } from '../../source/chunks/chunks.ts';
import type { Scan } from '../../source/chunks/scan.ts';
import type { FoundTable } from '../../source/chunks/tables.ts';
import { Unreadable } from '../../source/chunks/unreadable.ts';
import { tableKey } from '../../source/transaction/table-maps.ts';
import { isCopy } from '../../targets/registry.ts';
import { jobTransactions, writeMarker, writeNotice } from '../events.ts';
import type { JobOutlet } from '../host.ts';
import type { JobContext, Runner } from '../runner.ts';
import { createRetry, turnAt } from '../waits.ts';
import { mayMoveRows } from './cascades.ts';
import {
  afterSource,
  atSource,
  FIRST_PLACE,
  fromFirstFormat,
  isSameTable,
  nameOf,
  nextSource,
  nextTable,
  readAgain,
  readSourceAgain,
} from './place.ts';
import { loadReadTables, saveReadTables, TABLES_PER_ITEM } from './read-tables.ts';
import { scopesOf } from './scope.ts';
import { createTableReader } from './table-reader.ts';
import { createWholeReader } from './whole-table.ts';

/** Looks at the statement as JSON, where white space may be escaped. Matching too much only reads a table twice. */
const RENAMES_TABLE = /rename(?!(?:\s|\\[nrt])+(?:column|index|key)\b)/i;
/** Gaps may keep coming, as from a client that logs statements, and the job must end all the same. */
const MOST_READS_FOR_GAPS = 3;
const MOST_REASONS = 3;

export function createBackfill(context: JobContext<Backfill>): Runner {
  const { stream, store, runtime, host, live, job, subscription, cancelled } = context;
  const { id, kind, where, sources: chosen, reread } = job.now();
  const scopes = scopesOf(stream, subscription, job.now());
  const folders = stream.sources.filter((source) => !('url' in source) && scopes.has(source.name));
  const sources = [...scopes.keys()].filter((name) => !folders.some((folder) => folder.name === name));
  const isWanted = (source: string, table: TableName) => scopes.get(source)?.wanted(table) ?? false;
  const takesKeyless = isCopy(subscription) && where === undefined;
  /** Nobody chose a re-read's tables, so one that cannot be read does not keep it from the others. */
  const policy = { takesKeyless, onUnreadable: reread && leaveOut };
  const retry = createRetry(context, (error) => error instanceof Unreadable, textOf);

  const place = (): BackfillPlace => job.now().place ?? FIRST_PLACE;
  const moveTo = (next: BackfillPlace) => next !== place() && job.update({ place: next });
  let transactions = 0;
  const reader = createTableReader(context, () => transactions++);
  const wholeReader = createWholeReader(context, () => transactions++);
  /** Tables of the place's source that DDL has named since the catalog was asked about them. */
  const altered = new Map<string, TableName>();
  let hasRenamed = false;
  /** Any of its tables may have changed. */
  let hasUnseenDdl = false;
  /** The catalog may have left out a table that exists. */
  let mayBeHidden = false;
  /** The tables that this session has found on any source. */
  const known = new Map<string, TableName>();
  /** How often gaps have had a table, or a whole source, read again. */
  const readsForGaps = new Map<string, number>();

  function passOver(error: unknown): void {
    const reasons = new Set(job.now().passedOver).add(messageOf(error));
    job.update({ passedOver: [...reasons].slice(0, MOST_REASONS), trouble: undefined });
  }

  function leaveOut(error: Unreadable): void {
    mayBeHidden = true;
    passOver(error);
  }

  /** In a turn. */
  function end(): Promise<void> {
    const { passedOver } = job.now();
    job.update({ passedOver: undefined });
    return passedOver ? job.end('failed', passedOver.join(' ')) : job.end('finished');
  }

  /** Rows have changed unseen, and some may have passed behind the scan. */
  function onGap({ table, transaction }: Change): void {
    const { source } = transaction;
    const isCurrent = source === place().source;
    if (table ? !isWanted(source, table) : !isCurrent && !place().sourcesDone.includes(source)) return;
    const next = table ? readAgain(place(), source, table) : readSourceAgain(place(), source);
    if (next === place()) return;
    if (!isTimelineStart(transaction)) {
      const key = toJson([source, table ? tableKey(table) : null]);
      const reads = readsForGaps.get(key) ?? 0;
      if (reads === MOST_READS_FOR_GAPS) return;
      readsForGaps.set(key, reads + 1);
    }
    hasUnseenDdl ||= isCurrent && !table;
    moveTo(next);
  }

  function onChange(change: Change): void {
    const { op, table, transaction } = change;
    const { source } = transaction;
    if (!job.now().place) return;
    const isCurrent = source === place().source;
    if (isCurrent && (table ? isSameTable(table, place().table) : op === 'gap')) wholeReader.onChange();
    if (op === 'gap' || (op === 'cascade' && mayMoveRows(change))) onGap(change);
    if (op === 'gap') return;
    if (op === 'ddl' && table && isWanted(source, table)) {
      if (isCurrent) altered.set(tableKey(table), nameOf(table));
      // A table that is created has all its rows in the live feed. One that is renamed brings older ones.
      if (RENAMES_TABLE.test(readBody(change).get('sql') ?? '')) {
        hasRenamed ||= isCurrent;
        moveTo(readAgain(place(), source, table));
      }
    }
    if (!isCurrent || !table || !isSameTable(table, place().table)) return;
    if (hasRow(op)) reader.onRow(change);
    else if (op === 'cascade') reader.onCascade(change);
    else reader.onUnseenChange();
  }

  /** Reads on the server that the live feed is reading, for as long as `task` runs. */
  function withServer<T>(name: string, task: (server: ChunkSource) => Promise<T>): Promise<T> {
    const config = stream.sources.filter((source) => 'url' in source).find((source) => source.name === name)!;
    return withScope(host.signal, async (scope) => {
      const forget = onAbort(cancelled, () => scope.abort());
      try {
        const reading = { stream: stream.name, blobs: store.blobs, runtime, signal: scope.signal };
        return await task(await openChunkSource(config, await live.cursor(name), reading, where));
      } finally {
        forget();
      }
    });
  }

  /** The tables that a re-read names. */
  const askedOn = (name: string) =>
    (reread?.origins ?? []).flatMap(({ source, table }) =>
      source === name && table && isWanted(name, table) ? table : [],
    );
  const knownOn = (source: string) => [...known.values()].filter((table) => !reread || isWanted(source, table));
  const readSoFar = async () => [...(await loadReadTables(store.meta, stream.name, id)), ...(place().read ?? [])];

  /**
   * Every source is looked at before any row is sent, so that a refusal comes at once. `done` names a table for all
   * sources, so one that any source has must be readable or absent on each.
   */
  async function plan(): Promise<void> {
    const planned = { tables: 0, rows: 0 };
    for (const name of sources) {
      await withServer(name, async (server) => {
        const { wanted, patterns } = scopes.get(name)!;
        const found = await server.tables({ ...policy, wanted, patterns, expected: knownOn(name) });
        for (const { definition } of found) known.set(tableKey(definition), nameOf(definition));
        planned.tables += found.length;
        planned.rows += await server.estimateRows(wanted);
      });
    }
    for (const name of sources.slice(0, -1))
      await withServer(name, (server) => server.tables({ ...policy, wanted: () => false, expected: knownOn(name) }));
    job.update({ planned });
  }

  /** The catalog runs ahead of the live feed, so a table that seemed gone may yet turn up under another name. */
  async function endSource(source: string, server: ChunkSource, found: TableName[]): Promise<void> {
    const { timeline } = await live.cursorOn(source, server.identity);
    await turnAt(context, { source, timeline, end: await server.end() }, async (outlet) => {
      if (hasRenamed || hasUnseenDdl) return;
      await sendAbsent(outlet, source, [...found, ...altered.values()]);
      moveTo(afterSource(place()));
    });
  }

  /** In a turn. A stale table may have been dropped unseen, and nothing else would tell the copy. */
  async function sendAbsent({ writer }: JobOutlet, source: string, present: TableName[]): Promise<void> {
    // A server may ignore case.
    const keys = new Set(present.map((table) => tableKey(table).toLowerCase()));
    const absent = askedOn(source).filter((table) => !keys.has(tableKey(table).toLowerCase()));
    if (absent.length === 0 || mayBeHidden) return;
    await host.settle();
    const numbered = await jobTransactions(context, source, job.now().attempt);
    for (const table of absent) {
      writeMarker(writer, numbered(transactions++), nameOnly(table), 'absent');
      writer.endTransaction();
    }
  }

  async function readSource(source: string, server: ChunkSource): Promise<void> {
    const tables = new Map<string, FoundTable>();
    const definitions = () => [...tables.values()].map(({ definition }) => definition);
    const { wanted, patterns } = scopes.get(source)!;
    let scan: Scan | undefined;

    async function lookUp(): Promise<void> {
      const stale = new Map(altered);
      const isAll = hasUnseenDdl;
      altered.clear();
      hasUnseenDdl = hasRenamed = false;
      const isStale = isAll ? wanted : (table: TableName) => stale.has(tableKey(table));
      for (const [key, { definition }] of tables) if (isStale(definition)) tables.delete(key);
      const { table, again } = place();
      const expected = isAll
        ? [...askedOn(source), ...knownOn(source), ...(await readSoFar()), ...again, ...(table ? [table] : [])]
        : [...stale.values()];
      const search = { ...policy, wanted: isStale, expected, ...(isAll && { patterns }) };
      for (const found of await server.tables(search, await live.cursor(source)))
        tables.set(tableKey(found.definition), found);
    }

    hasUnseenDdl = true;
    while (!cancelled.aborted && place().source === source) {
      const { table: current, read } = place();
      const found = current && tables.get(tableKey(current));
      const isStale = () => hasUnseenDdl || (current !== undefined && altered.has(tableKey(current)));
      if (isStale() || (hasRenamed && !found)) await lookUp();
      else if (!read) moveTo(fromFirstFormat(place(), definitions()));
      else if (read.length >= TABLES_PER_ITEM) {
        await saveReadTables(store.meta, stream.name, id, read);
        moveTo({ ...place(), read: [] });
      } else if (!found) {
        const next = nextTable(place(), definitions());
        if (next) moveTo(next);
        else await endSource(source, server, definitions());
      } else if (scan?.table !== found.definition) scan = await server.plan(found);
      else if (takesKeyless && scan.table.key.length === 0) await wholeReader.step(source, server, scan, isStale);
      else if (current.order === scan.order) await reader.step(source, server, scan, isStale);
      else await reader.begin(source, server, scan, isStale);
    }
  }

  async function readOrPassOver(source: string): Promise<void> {
    try {
      await withServer(source, (server) => readSource(source, server));
    } catch (error) {
      const { table } = place();
      if (!reread || !table || cancelled.aborted) throw error;
      if (await retry.after(error)) return;
      passOver(error);
      if (isSameTable(table, place().table)) moveTo({ ...place(), table: undefined });
    }
  }

  /** In a turn. Returns false if DDL has left more to read. */
  async function finish({ writer }: JobOutlet, read: TableName[]): Promise<boolean> {
    if (nextSource(place(), sources) !== undefined) return false;
    // Deliver drops the chunks of a reader that has lost its lease, and would pass on its `done`.
    await host.settle();
    const numbered = await jobTransactions(context, sources.at(-1)!, job.now().attempt);
    const tables = [...new Set(read.map(qualifiedName))].sort();
    const partial = where !== undefined || chosen ? ',"partial":true' : '';
    const body = `,"tables":${toJson(tables)},"sources":${toJson(sources)}${partial}`;
    writeNotice(writer, 'done', numbered(transactions++, 'done'), body);
    await end();
    return true;
  }

  /** In a turn. A copy notes each key that is written to the job's table until it is told. It gives no verdict on this. */
  async function releaseCopy({ writer }: JobOutlet): Promise<void> {
    const { attempt } = job.now();
    const { source } = place();
    if (!isCopy(subscription) || source === undefined || !sources.includes(source)) return;
    await host.settle();
    const transaction = (await jobTransactions(context, source, attempt))(transactions++, 'done');
    writeNotice(writer, 'done', { ...transaction, job: { id, attempt } }, ',"partial":true');
  }

  function endUnmatched(): Promise<void> {
    // Its tables may all be in the subscription's other streams, which this reader cannot see.
    if (subscription.streams.length > 1 && !chosen) return host.turn(() => job.end('finished'));
    throw new Unreadable(say`No table matched. Check --table, and the subscription's tables with ${rowfan.check()}.`);
  }

  /** Returns when the job has ended, or is cancelled. */
  async function readAll(): Promise<void> {
    if (kind === 'verify' && !isCopy(subscription))
      throw new Unreadable(`In the reader's config ${subscription.name} is no copy, so there is nothing to compare.`);
    for (const { name } of folders) {
      const error = new Unreadable(`Source ${name} is a folder of binlog files, and has no tables to read.`);
      if (!reread) throw error;
      passOver(error);
    }
    if (reread && sources.length === 0) return host.turn(end);
    if (!job.now().planned) await plan();
    if (job.now().planned!.tables === 0 && !reread) return endUnmatched();
    if (!place().read && place().source === undefined) moveTo(FIRST_PLACE);
    while (!cancelled.aborted) {
      const source = nextSource(place(), sources);
      moveTo(atSource(place(), source));
      if (source !== undefined) await readOrPassOver(source);
      else {
        const read = await readSoFar();
        if (await host.turn((outlet) => finish(outlet, read))) return;
      }
    }
  }

  async function run(): Promise<void> {
    await host.turn(() => {
      job.update({ attempt: job.now().attempt + 1 });
      return host.settle();
    });
    await retry.until(() => job.now().ended !== undefined, readAll, releaseCopy);
  }

  return {
    run,
    onChange,
    afterTransaction: () => reader.afterTransaction(),
    onTimeline: (source) => source === place().source && reader.onUnseenChange(),
  };
}
