// Events in, committed transactions out. Nothing is offered before its transaction has ended.

import { DecodeError, RowfanError } from '../../base/errors.ts';
import {
  type BinlogEvent,
  bodyOf,
  EVENT,
  isBegin,
  isIgnorable,
  isQuery,
  listsEarlierGtids,
  opensTransaction,
} from '../../binlog/event.ts';
import { writerOf } from '../../binlog/framing.ts';
import { originalTime, parseOpening } from '../../binlog/gtid-events.ts';
import { hasGtid, parseGtidSet } from '../../binlog/gtid-set.ts';
import { eventsOfPayload } from '../../binlog/payload.ts';
import { parseQuery } from '../../binlog/query.ts';
import { isRowsEvent, tableIdOf } from '../../binlog/row-events.ts';
import { parseTableMap, tableMapName } from '../../binlog/table-map.ts';
import { parseXaPrepare } from '../../binlog/xa.ts';
import type { PlacedCursor } from '../../model/cursor.ts';
import { type Position, positionText } from '../../model/position.ts';
import { factsOf, Stopped } from '../../model/stop.ts';
import { caseless, nameOnly, qualifiedName, type TableName } from '../../model/table.ts';
import type { Reach } from '../../schema/reach.ts';
import { parseStatement } from '../../schema/statement.ts';
import { isConnectionLost, Undecodable, undecodable } from '../errors.ts';
import type { Capture, Changes, Entry, Reading } from '../feed.ts';
import { createContinuity } from '../position/continuity.ts';
import { entryFor, passEvent, passTransaction, startProgress } from '../position/progress.ts';
import type { Origin } from '../position/start.ts';
import type { SchemaHistory } from '../schema/history.ts';
import { cascadeRules } from './cascade-rules.ts';
import { changesOf, gapBody, timelineGap } from './changes.ts';
import { createHeld, discard, isEmpty, undoFrom } from './held.ts';
import { transactionNamer } from './naming.ts';
import {
  addEffects,
  addNote,
  addRows,
  addSkipGap,
  addStatementGap,
  countBytes,
  noteStatement,
  type OpenTransaction,
  openTransaction,
  rollBackTo,
  SPILL_ABOVE,
  statementOf,
} from './open-transaction.ts';
import { prepare, UNSEEN_PREPARE } from './prepared.ts';
import { dropSavepoints, noSavepoints, setSavepoint } from './savepoints.ts';
import { type CapturedTable, capturedTable, isMapped, mapOf, type TableMaps, tableKey, tableOf } from './table-maps.ts';

/** A server gives a table a new id each time that it opens it, so ids pile up. */
const MOST_TABLE_MAPS = 20_000;

export interface Assembler {
  read(events: BinlogEvent[]): Promise<void>;
  /** The end of the last whole transaction, and its commit time in microseconds. */
  readonly progress: { readonly end: Position; readonly time: number };
  /** Where the unfinished transaction starts, if there is one. */
  unfinished(): Position | undefined;
  /** Drops the unfinished transaction. */
  close(): void;
}

export function createAssembler(
  reading: Reading,
  { dialect, server }: Origin,
  cursor: PlacedCursor,
  history: SchemaHistory,
  offer: (entry: Entry) => void,
): Assembler {
  const capture: Capture = {
    ...reading.capture,
    table: (name) => reading.capture.table(history.isCaseless() ? caseless(name) : name),
  };
  const progress = startProgress(reading, cursor, history);
  const nameTransaction = transactionNamer(reading, cursor.timeline);
  const continuity = server && createContinuity(server, progress);
  const seen = parseGtidSet(cursor.seen ?? '');
  const maps: TableMaps = new Map();
  let open: OpenTransaction | undefined;
  let logsCascades = false;

  /** Before MySQL 8.0, and on MariaDB, the nearest thing to a commit time is the second in which COMMIT began. */
  const timeOf = ({ opening }: OpenTransaction, event: BinlogEvent) => opening.commitTime ?? event.timestamp * 1e6;
  const placeOf = (current: OpenTransaction, event: BinlogEvent) => ({
    position: current.start,
    time: originalTime(current.opening, event),
  });

  const childrenOf = (parents: TableName[]) =>
    parents.flatMap((parent) => cascadeRules(history, parent).map(({ child }) => nameOnly(child)));
  const capturedCascades = (parent: TableName) =>
    cascadeRules(history, parent)
      .filter(({ child }) => capture.table(child))
      .map((rule) => (history.isCaseless() ? { ...rule, child: caseless(rule.child) } : rule));

  /** Most events need no waiting, and a promise for each would cost more than reading them. */
  function accept(event: BinlogEvent): Promise<void> | void {
    const { type } = event;
    if (opensTransaction(type)) return begin(event);
    if (type === EVENT.formatDescription) beginFile(event);
    if (!open) return outsideTransaction(event);
    countBytes(open, event.end - event.start);
    if (isRowsEvent(type)) return addRows(open, event, open.ignored || open.skipped ? null : tableOf(maps, event));
    if (type === EVENT.tableMap) return !open.skipped && isMapped(maps, event) ? undefined : mapTable(open, event);
    if (type === EVENT.xid) return commit(open, event);
    if (isBegin(event)) open.begun = true;
    else if (isQuery(type)) return followQuery(open, event);
    else if (type === EVENT.rowsQuery || type === EVENT.annotateRows) {
      history.noteStatement(() => statementOf(event));
      return capture.statements ? noteStatement(open, event) : undefined;
    } else if (type === EVENT.transactionPayload) return unpack(open, event);
    else if (type === EVENT.xaPrepare) return prepareXa(open, event);
    else if (type === EVENT.incident) return incident(open, event);
    else if (open.skipped) addSkipGap(open, capture, undefined);
    else requireIgnorable(event);
  }

  function beginFile(format: BinlogEvent): void {
    close(); // A server that crashed in mid-write has rolled that transaction back.
    const { flavor, version } = writerOf(format);
    logsCascades =
      flavor === 'mysql' && version >= 90600 && server?.settings.get('innodb_native_foreign_keys') !== 'ON';
    maps.clear();
  }

  function begin(event: BinlogEvent): void {
    if (open) throw new DecodeError(`it has no end before the next one starts, at ${positionText(event)}`);
    if (maps.size > MOST_TABLE_MAPS) maps.clear();
    const opening = parseOpening(event);
    continuity?.beforeTransaction(opening);
    open = openTransaction(event, opening);
    if (seen.length > 0 && open.opening.gtid && hasGtid(seen, open.opening.gtid)) open.ignored = true;
    if (cursor.skip !== undefined && cursor.skip === positionText(event)) open.skipped = new Set();
  }

  function outsideTransaction(event: BinlogEvent): Promise<void> | void {
    const { type } = event;
    const isSkipped = cursor.skip === positionText(event);
    if (type === EVENT.incident || isSkipped) {
      open = openTransaction(event, {
        gtid: undefined,
        commitTime: undefined,
        originalCommitTime: undefined,
        begins: false,
        isVoid: false,
      });
      if (type === EVENT.incident) return incident(open, event);
      addSkipGap(open, capture, undefined);
      return commit(open, event);
    }
    if (type !== EVENT.formatDescription && !listsEarlierGtids(type)) requireIgnorable(event);
    else if (continuity) return continuity.passFileHeader(event);
    passEvent(progress, event);
  }

  function incident(current: OpenTransaction, event: BinlogEvent): void {
    addNote(
      current,
      capture,
      'gap',
      undefined,
      gapBody('The server logged an incident: it made changes that it could not log.'),
    );
    if (!current.begun) commit(current, event);
  }

  async function mapTable(current: OpenTransaction, event: BinlogEvent): Promise<void> {
    if (current.ignored) return;
    const bytes = mapOf(event);
    const name = tableMapName(bytes);
    history.noteName(name);
    if (current.skipped) {
      for (const table of [name, ...childrenOf([name])]) addSkipGap(current, capture, table);
      return;
    }
    async function decoderOf(): Promise<CapturedTable> {
      const map = parseTableMap(bytes, dialect.flavor);
      const definition = history.definitionFor(map) ?? (await history.heal(map, placeOf(current, event), server));
      return capturedTable(bytes, definition, dialect.flavor);
    }
    /** A parent that nobody takes must not stop the stream. Without its columns, its cascades name no rows. */
    function withoutColumns(error: unknown): CapturedTable {
      if (!(error instanceof RowfanError) || isConnectionLost(error)) throw error;
      return capturedTable(bytes, nameOnly(name), dialect.flavor);
    }
    try {
      const table = capture.table(name) ? await decoderOf() : null;
      const cascades = logsCascades ? [] : capturedCascades(name);
      const rows = cascades.length > 0 ? (table ?? (await decoderOf().catch(withoutColumns))) : undefined;
      maps.set(tableIdOf(event), { map: bytes, table, parent: rows && { ...rows, cascades, onlyCascades: !table } });
    } catch (error) {
      throw error instanceof DecodeError
        ? new DecodeError(`${qualifiedName(name)}: ${error.message}`, { cause: error })
        : error;
    }
  }

  async function unpack(current: OpenTransaction, payload: BinlogEvent): Promise<void> {
    try {
      for (const event of eventsOfPayload(payload)) {
        if (event.type === EVENT.transactionPayload) throw new DecodeError('a compressed transaction holds another');
        const waiting = accept(event);
        if (waiting) await waiting;
      }
    } catch (error) {
      if (!(error instanceof DecodeError && open === current && current.skipped)) throw error;
      addSkipGap(current, capture, undefined);
      commit(current, payload);
    }
    await reading.feed.room(); // One chunk from the socket can inflate to very many megabytes.
  }

  function followQuery(current: OpenTransaction, event: BinlogEvent): Promise<void> | void {
    const query = parseQuery(bodyOf(event), event.type, dialect.flavor);
    const statement = parseStatement(query, dialect);
    const { held } = current;
    switch (statement.kind) {
      case 'begin':
      case 'xa-start':
        current.begun = true;
        return;
      case 'savepoint':
        return setSavepoint((current.savepoints ??= noSavepoints()), statement.name, held.nextOrdinal);
      case 'rollback-to':
        return rollBackTo(current, statement.name);
      case 'rollback':
        // Gaps stay: a statement is logged in a transaction that rolls back only if some of it could not be undone.
        undoFrom(held, 1);
        return commit(current, event);
      case 'commit':
        return commit(current, event);
      case 'xa-commit':
      case 'xa-rollback':
        return settleXa(current, event, statement.xid, statement.kind === 'xa-commit');
      case 'dml':
        followDml(current, history.written(statement), query.sql);
        break;
      case 'ddl':
        if (statement.select) addStatementGap(current, capture, history.written(statement.select), query.sql);
        if (!current.ignored)
          addEffects(current, capture, history.follow(statement, placeOf(current, event)), query.sql);
        maps.clear();
        current.begun ||= statement.startsTransaction;
        break;
      default:
    }
    if (!current.begun) commit(current, event);
  }

  function followDml(current: OpenTransaction, reach: Reach, sql: string): void {
    addStatementGap(current, capture, reach, sql);
    const reason = 'A change that was logged as a statement may have cascaded to this table.';
    const children = new Map(childrenOf(reach.named).map((child) => [tableKey(child), child]));
    for (const table of reach.named) children.delete(tableKey(table));
    for (const child of children.values()) addNote(current, capture, 'gap', child, gapBody(reason));
  }

  async function prepareXa(current: OpenTransaction, event: BinlogEvent): Promise<void> {
    const { xid, onePhase } = parseXaPrepare(event);
    if (!onePhase && !current.ignored) {
      const name = `${cursor.timeline} ${positionText(current.start)} ${timeOf(current, event)}`;
      const prepared = await prepare(reading, name, current.held, dialect.flavor);
      const { position, time } = placeOf(current, event);
      progress.prepared = new Map(progress.prepared).set(xid, { ...prepared, at: { ...position, time } });
      current.held = createHeld();
    }
    commit(current, event);
  }

  /** The rows take their place in the sequence here, at the commit. */
  async function settleXa(current: OpenTransaction, event: BinlogEvent, xid: string, commits: boolean): Promise<void> {
    const prepared = progress.prepared.get(xid);
    if (commits && !current.ignored) {
      if (current.skipped) addSkipGap(current, capture, undefined);
      else if (prepared) current.held = await prepared.load();
      else addNote(current, capture, 'gap', undefined, gapBody(UNSEEN_PREPARE));
    }
    if (!current.ignored) progress.prepared = new Map([...progress.prepared].filter(([other]) => other !== xid));
    commit(current, event, prepared?.at);
  }

  function commit(current: OpenTransaction, event: BinlogEvent, preparedAt?: Changes['preparedAt']): void {
    const { start, opening, held } = current;
    const time = timeOf(current, event);
    const transaction = current.ignored || isEmpty(held) ? undefined : nameTransaction(start, opening, time, held);
    open = undefined;
    dropSavepoints(current.savepoints);
    passTransaction(progress, opening, event, time);
    progress.saveSchema = history.save;
    progress.size = Math.max(progress.size, current.size); // It may have been compressed.
    if (current.skipped) progress.base = { ...progress.base, skip: undefined };
    if (transaction) offer(entryFor(progress, changesOf(reading, held, transaction, history.isCaseless(), preparedAt)));
    else discard(held);
  }

  function close(): void {
    if (open) discard(open.held);
    dropSavepoints(open?.savepoints);
    open = undefined;
  }

  function explain(error: unknown, event: BinlogEvent): unknown {
    if (!(error instanceof RowfanError) || isConnectionLost(error)) return error;
    const position = positionText(open?.start ?? event);
    const { source } = reading;
    const facts = factsOf(error);
    if (open?.skipped)
      return new Stopped({ code: 'binlog-lost', finding: `Cannot skip ${position}: ${facts.finding}.`, source });
    if (error instanceof DecodeError) return undecodable(source, position, error);
    return new Undecodable({ ...facts, finding: `Stopped at ${position}. ${facts.finding}`, position }, error);
  }

  if (cursor.gap) offer(entryFor(progress, timelineGap(reading, cursor.timeline, cursor, cursor.gap)));

  return {
    progress,
    unfinished: () => open?.start,
    close,
    async read(events) {
      let i = 0;
      let size = 0;
      try {
        for (; i < events.length; i++) {
          const event = events[i]!;
          size += event.next - event.offset;
          progress.size = Math.min(SPILL_ABOVE, progress.size + event.next - event.offset);
          const waiting = accept(event);
          if (waiting) await waiting;
        }
      } catch (error) {
        throw explain(error, events[i]!);
      } finally {
        reading.runtime.metrics.record('bytesRead', { stream: reading.stream, source: reading.source }, size);
        // The cursor moves past what nobody wants too, or the binlog would be purged from under it.
        if (progress.offered !== progress.end) offer(entryFor(progress, undefined));
      }
    },
  };
}

function requireIgnorable(event: BinlogEvent): void {
  if (isIgnorable(event)) return;
  throw new DecodeError(
    `it has an event of type ${event.type}, which this release does not expect there and which may change rows`,
  );
}
