// What the copy asks of a database. lib/targets/mysql and lib/targets/postgres each answer it.
import { messageOf, RowfanError } from '../../base/errors.ts';
import { Refusal } from '../target.ts';
import type { Cell } from './cells.ts';
import type { Shape } from './shapes.ts';
import { TIMEOUT } from './spec.ts';

export interface SqlColumn {
  /** It stays through a rename. */
  id: number;
  name: string;
  shape: Shape;
  /** Rows are found by it, so that text must compare byte by byte. */
  isExact?: boolean;
  isRequired?: boolean;
}

export interface SqlIndex {
  name: string;
  /** Empty for one that was found in the database, which is made anew. */
  ids: number[];
  isPrimary: boolean;
}

export interface SqlTable {
  name: string;
  columns: SqlColumn[];
  indexes: SqlIndex[];
}

/** What differs between two versions of a table. */
export interface Alteration {
  before: SqlTable;
  after: SqlTable;
  kept: [before: SqlColumn, after: SqlColumn][];
  dropped: SqlColumn[];
  /** Each with the value of the rows that exist. */
  added: [SqlColumn, Cell][];
  droppedIndexes: SqlIndex[];
  addedIndexes: SqlIndex[];
}

export interface Outline {
  columns: string[];
  indexes: Omit<SqlIndex, 'ids'>[];
}

/** A function that gives a string gives SQL, unless it says otherwise. */
export interface Dialect {
  /** Not SQL: what a source's table or column is called here. */
  nameOf(name: string): string;
  quote(this: void, name: string): string;
  table(this: void, name: string): string;
  text(this: void, value: string): string;
  literal(shape: Shape): (cell: string) => string;
  /** The two sides of a comparison that holds only for that very value. */
  compared(column: SqlColumn): string;
  comparand(shape: Shape): (cell: string) => string;
  selected(column: SqlColumn): string;
  /** Not SQL: from what `selected` gives to a cell. */
  reader(shape: Shape): (text: string) => string;
  /** Where a column of this shape must be loosened for some cells, this tells those. */
  refuser(shape: Shape): ((cell: string) => boolean) | undefined;
  /** True for ASCII text that folds to another value than any of `folded`, as lib/model/same-value.ts folds. */
  foldsOtherwise(column: SqlColumn, folded: string[]): string;

  mostKeyBytes: number;
  /** The same columns, widened where the table would not hold them otherwise. */
  fitted(columns: SqlColumn[]): SqlColumn[];
  /** Whether a new column of this shape can be given a value in the statement that adds it. */
  takesDefault(shape: Shape): boolean;
  /** Each of these two takes effect whole, together with the comment, or not at all. */
  create(table: SqlTable, comment: string): string;
  alter(alteration: Alteration, comment: string): string;
  /** Ends an INSERT. With no `others`, a row that exists stays as it is. */
  onConflict(key: string[], others: string[]): string;
  deleteOne(table: string, condition: string): string;
}

/** One connection. Its errors hold no row values. */
export interface Session {
  dialect: Dialect;
  query(this: void, sql: string): Promise<Cell[][]>;
  /** Undefined if there is no such table. */
  commentOf(table: string): Promise<string | undefined>;
  outlineOf(table: string): Promise<Outline>;
  /** Makes STATE, if it is not there. */
  prepare(): Promise<void>;
  /** Begins a transaction that holds the subscription's catalog, and gives the value of its row `REVISION`. */
  begin(subscription: string, isExclusive: boolean): Promise<string | undefined>;
  /** A lock that outlasts transactions, and a statement whose client has gone. */
  lock(subscription: string): Promise<unknown>;
  unlock(subscription: string): Promise<unknown>;
  isOpen(): boolean;
  close(): void;
}

/** The table of all that rowfan keeps in the copy's database: `subscription`, `name` and `value`. */
export const STATE = '_rowfan_state';
export const REVISION = 'revision';
/** How long a statement waits for a lock. An ALTER that waits holds up the copy's readers. */
export const LOCK_SECONDS = 10;
/** The server ends a session that is silent for this long, so that a client which was cut off frees its locks. */
export const IDLE_SECONDS = 60;

export class MissingTable extends RowfanError {}

/** The database's answer to a statement, where trying again will not change it. */
class Rejected extends RowfanError {}

/** Adds the way out to what the database has rejected. */
export function failIn(table: string, error: unknown): never {
  if (!(error instanceof Rejected)) throw error;
  throw new RowfanError(
    `The copy's table ${table} cannot be changed. ${error.message} Mend that, or drop the table: rowfan then makes it anew, and reads its rows again.`,
  );
}

export const timedOut = (address: string): Error =>
  new Refusal(
    'timeout',
    `${address} has not answered in ${TIMEOUT / 1000} s. A large table may take that long to alter.`,
  );

/** For a failure that may pass by itself. */
export const interrupted = (address: string, error: unknown): Error =>
  new RowfanError(`${address} could not go on: ${messageOf(error)}.`);

/** A server quotes the values that it names, so the message ends at its first quote unless it `namesOnly`. */
export const rejected = (address: string, code: string, message: string, namesOnly: boolean): Error =>
  new Rejected(`${address} answered ${code}: ${namesOnly ? message : message.replace(/\s*['"].*/s, ' …')}.`);
