// Gives a place to a source that is new, or that an operator has moved.

import { RowfanError } from '../../base/errors.ts';
import { gtidSetText, parseGtidSet } from '../../binlog/gtid-set.ts';
import type { PlacedCursor, UnplacedCursor } from '../../model/cursor.ts';
import { type Position, positionText } from '../../model/position.ts';
import type { Dialect } from '../../model/query.ts';
import { Stopped } from '../../model/stop.ts';
import type { Entry, Reading } from '../feed.ts';
import type { Server } from '../protocol/server.ts';
import type { Predecessor } from '../schema/carry.ts';
import { openSchemaHistory, type SchemaHistory, schemaVersionAt } from '../schema/history.ts';
import { withPositional } from '../transaction/positional.ts';
import { type BinlogFile, type Binlogs, formatOf, stillHas } from './binlogs.ts';
import { locateUnread, readGtidState } from './gtids.ts';
import { type Boundary, locateEarliest, locateGtids, locatePosition, locateTime, NotInBinlog } from './locate.ts';

/** Where events come from. Only a server has a catalog. */
export interface Origin {
  identity: string;
  dialect: Dialect;
  binlogs: Binlogs;
  server: Server | undefined;
}

/** A baseline reads the binlog from the start to its end once more, which is worth it only this close. */
const BASELINE_WITHIN = 16 * 1024 * 1024;

/** A cursor that is moved on reads the DDL that it passes, for its renames, unless that would take long. */
const FOLLOW_WITHIN = 1024 * 1024 * 1024;

export const schemaPrefix = ({ stream, source }: Pick<Reading, 'stream' | 'source'>): string =>
  `schema/${stream}/${source}/`;

export const openHistory = (
  reading: Reading,
  { dialect, identity, binlogs }: Origin,
  version: string | undefined,
): Promise<SchemaHistory> =>
  openSchemaHistory({
    blobs: reading.blobs,
    prefix: schemaPrefix(reading),
    version,
    dialect,
    server: identity,
    binlogs,
    runtime: reading.runtime,
    onLineage: reading.onLineage,
  }).then((history) => withPositional(reading, history));

/** The history for reading on from `cursor`. */
export async function historyAt(reading: Reading, origin: Origin, cursor: PlacedCursor): Promise<SchemaHistory> {
  const { file, offset, time, schema } = cursor;
  const history = await openHistory(reading, origin, schema);
  await history.survey({ position: { file, offset }, time }, origin.server);
  return history;
}

/** The version of the cursor's history, or of a new one, once it has the former names in `predecessor`. */
export async function succeeding(
  reading: Reading,
  origin: Origin,
  cursor: PlacedCursor,
  predecessor: Predecessor,
): Promise<string> {
  const { file, offset, time, schema } = cursor;
  const history = await openHistory(reading, origin, schema);
  await history.succeed(predecessor, { position: { file, offset }, time });
  return history.save();
}

export const cursorAt = ({ gtids, ...boundary }: Boundary, timeline: number, server: string): PlacedCursor => ({
  ...boundary,
  timeline,
  server,
  gtids: gtids && gtidSetText(gtids),
});

export async function placeStart(reading: Reading, origin: Origin, unplaced: UnplacedCursor): Promise<PlacedCursor> {
  const { start, timeline, movedFrom } = unplaced;
  const boundary = await locate(reading, origin, unplaced).catch((error: unknown) => {
    if (!(error instanceof NotInBinlog)) throw error;
    if (!movedFrom) throw new RowfanError(`${error.message} Choose another start.`, { cause: error });
    const place = positionText(movedFrom);
    throw new Stopped({ code: 'place-not-found', finding: error.message, source: reading.source, place }, error);
  });
  const cursor: PlacedCursor = { ...cursorAt(boundary, timeline, origin.identity), startedAt: boundary.time };
  if (typeof start === 'object' && 'gtid' in start) cursor.seen = start.gtid;

  // The old history holds only if no DDL can lie between it and here.
  const isSameBinlog = movedFrom?.server === origin.identity && (await stillHas(origin.binlogs, movedFrom));
  const files = await origin.binlogs.files();
  const goesBack = isSameBinlog && bytesAfter(files, cursor) >= bytesAfter(files, movedFrom);
  const at = { position: { file: cursor.file, offset: cursor.offset }, time: cursor.time, server: origin.identity };
  if (goesBack && positionText(cursor) === positionText(movedFrom)) cursor.prepared = movedFrom.prepared;
  if (goesBack && movedFrom.schema) {
    cursor.mayLackDdl = movedFrom.mayLackDdl;
    cursor.schema = await schemaVersionAt(
      { blobs: reading.blobs, prefix: schemaPrefix(reading), version: movedFrom.schema },
      at,
    );
  }
  const needsBaseline = !cursor.schema && bytesAfter(files, boundary) <= BASELINE_WITHIN;
  if (movedFrom?.schema) {
    const isNear = isSameBinlog && bytesAfter(files, movedFrom) - bytesAfter(files, cursor) <= FOLLOW_WITHIN;
    const isAhead = isSameBinlog ? goesBack : cursor.time < movedFrom.time;
    const end = isNear && !isAhead ? { file: movedFrom.file, offset: movedFrom.offset } : undefined;
    cursor.schema = await succeeding(reading, origin, cursor, { version: movedFrom.schema, isAhead, end });
  }
  if (needsBaseline && origin.server) {
    const history = await openHistory(reading, origin, cursor.schema);
    await history.baseline(at, origin.server);
    cursor.schema = await history.save();
  }
  if (movedFrom && !goesBack) cursor.gap = `An operator moved the cursor of ${reading.source}, passing over changes.`;
  return { ...cursor, gap: cursor.gap ?? movedFrom?.gap };
}

async function locate({ feed }: Reading, { binlogs, server }: Origin, unplaced: UnplacedCursor): Promise<Boundary> {
  const { start, movedFrom } = unplaced;
  if (start === 'earliest') return locateEarliest(binlogs);
  if (start !== 'now') {
    if ('time' in start) return locateTime(binlogs, start.time, { clamp: !server, readSince: movedFrom?.startedAt });
    if (!('gtid' in start)) return locatePosition(binlogs, start);
    return server ? locateUnread(server, parseGtidSet(start.gtid)) : locateGtids(binlogs, parseGtidSet(start.gtid));
  }
  if (!server) {
    const { name, size } = (await binlogs.files()).at(-1)!;
    return locatePosition(binlogs, { file: name, offset: size });
  }
  const { time, end } = await server.probe();
  // gtid_executed trails the binlog, so the exact set takes reading the last file. Only a failover needs it.
  const boundary =
    feed.saved && (await readGtidState(server))
      ? await locatePosition(binlogs, end)
      : { ...end, fileTime: (await formatOf(binlogs, end.file)).timestamp, gtids: undefined };
  return { ...boundary, time: Math.floor(time / 1000) };
}

/** It orders positions by the list of files, which their names do not always do. */
const bytesAfter = (files: BinlogFile[], { file, offset }: Position): number =>
  files.slice(files.findIndex(({ name }) => name === file)).reduce((sum, { size }) => sum + size, -offset);

/** Has the reader save a cursor that was found anew, before anything after it is sent. */
export const timelineEntry = (cursor: PlacedCursor): Entry => ({
  time: 0,
  size: 0,
  end: cursor,
  changes: undefined,
  cursor: async () => cursor,
  startsTimeline: true,
});
