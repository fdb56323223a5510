// The events, as docs/events.md describes them. `rowfan types` prints narrower ones, with a subscription's columns.

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** By column name. A column that the server did not log is absent. */
export type Row = { [column: string]: Json | undefined };

/** The fields that every event has. */
export interface Envelope {
  /** The same whenever this change is sent again. */
  id: string;
  source: string;
  /** The commit time, in UTC. */
  time: string;
  /** Strictly increases within one source, compared as text. */
  sequence: string;
  tx: string;
  position: string;
  late?: true;
  /** The backfill or replay that sent it. */
  job?: string;
}

interface OfTable extends Envelope {
  database: string;
  table: string;
  /** The real `database.table`, where the event has another name. */
  origin?: string;
}

interface OfNoTable extends Envelope {
  database: null;
  table: null;
}

/** Of an event that each of several groups gets. */
interface Copied {
  copy?: { group: number; of: number };
}

/** Only if a transform sets them. */
interface Additions {
  type?: string;
  topic?: string;
  data?: unknown;
}

interface OfRow extends OfTable, Additions {
  key: Row | null;
  sql?: string;
}

export interface InsertEvent extends OfRow {
  op: 'insert';
  before: null;
  after: Row;
}

export interface UpdateEvent extends OfRow {
  op: 'update';
  before: Row;
  after: Row;
  changed: string[];
}

export interface DeleteEvent extends OfRow {
  op: 'delete';
  before: Row;
  after: null;
}

/** A row of a backfill. */
export interface ReadEvent extends OfRow {
  op: 'read';
  before: null;
  after: Row;
}

export interface TruncateEvent extends OfTable, Copied {
  op: 'truncate';
}

/** A foreign key deleted the rows that have the values of `match`, or gave them those of `set`. */
export interface CascadeEvent extends OfTable, Copied {
  op: 'cascade';
  match: Row;
  set: Row | null;
}

export interface DdlEvent extends OfTable, Copied {
  op: 'ddl';
  sql?: string;
}

export interface BeginEvent extends OfNoTable {
  op: 'begin';
}

export interface CommitEvent extends OfNoTable {
  op: 'commit';
}

/** The end of a backfill or a replay. */
export interface DoneEvent extends OfNoTable, Copied {
  op: 'done';
  tables?: string[];
  sources?: string[];
  partial?: true;
}

/** Rows changed unseen, so a copy of the table, or of the source, needs a backfill. */
export type GapEvent = (OfTable | OfNoTable) & { op: 'gap'; reason: string; sql?: string };

export type RowEvent = InsertEvent | UpdateEvent | DeleteEvent | ReadEvent;

export type RowfanEvent =
  RowEvent | TruncateEvent | CascadeEvent | DdlEvent | BeginEvent | CommitEvent | DoneEvent | GapEvent;

/** What a transform returns. rowfan fills in the envelope. */
export interface Transformed extends Partial<Envelope>, Additions {
  op: RowEvent['op'];
  database: string;
  table: string;
  key?: object | string | number | null;
  before?: object | null;
  after?: object | null;
  changed?: string[];
}

export interface TransformContext {
  env: Record<string, string | undefined>;
}

type Returned = Transformed | Transformed[] | null;

/** Gives an event, a list of events, or `null` to drop it. `Given` may be the `RowEvent` that `rowfan types` prints. */
export type Transform<Given = RowEvent> = (event: Given, context: TransformContext) => Returned | Promise<Returned>;
