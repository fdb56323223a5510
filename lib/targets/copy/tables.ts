// A copy's table, and the origins whose rows it holds.
import { createHash } from 'node:crypto';
import type { ChangeHead, Transaction } from '../../model/change.ts';
import type { Difference, Differences, OriginName } from '../../model/copy.ts';
import type { ShownColumn } from '../../model/shown.ts';
import { qualifiedName } from '../../model/table.ts';
import type { Cell } from './cells.ts';
import type { Dialect, SqlColumn, SqlTable } from './dialect.ts';
import type { Shape } from './shapes.ts';
import { ALL, type Scope } from './sql.ts';

/** A source's column, and the `id` of the copy's that has its values. Their names differ while shards migrate. */
export interface Field {
  name: string;
  id: number;
  shape: Shape;
  treated?: ShownColumn['treated'];
}

/** How a source's table maps to the copy's. The copy's other columns are NULL in its rows. */
export interface Layout {
  fields: Field[];
  key: number[];
  /** Stands for the `where` that its rows have passed. */
  passed?: string | undefined;
  /** Another column has the name of one of its fields, so that its values must move there. */
  isMisplaced?: true;
}

export interface Findings extends Differences {
  job: string;
  keys: { is: Difference; key: string }[];
}

/** A job's reading of an origin. Each key that an event touches meanwhile goes into `seen`, and the rest are swept. */
export interface Pass {
  job: string;
  verify?: 'compare' | 'repair' | undefined;
  /** The origin's stale mark when it began. */
  mark?: number | undefined;
  /** Absent where the copy had nothing to sweep. */
  seen?: SqlTable | undefined;
  /** Set once the job has read to the end. The copy's rows are gone through, and then for `verify` those of `seen`. */
  sweep?: { of: 'rows' | 'seen'; after?: Cell[] | undefined };
}

export interface Origin extends OriginName {
  /** Its key in the table's `layouts`. */
  layout: string;
  /** Of the last row of a table without a key. */
  timeline?: string;
  /** Of its latest DDL. */
  altered?: Pick<Transaction, 'sequence' | 'time'>;
  pass?: Pass | undefined;
  /** The last `verify` that compared it to its end, and what one has found. */
  verified?: string;
  findings?: Findings;
}

export interface CopyTable extends SqlTable {
  /** The subscription's `database.table`. */
  of: string;
  origins: Origin[];
  /** Shards mostly share one. */
  layouts: Record<string, Layout>;
  /** The columns by which cascades have named rows. */
  lookups: number[][];
  /** The last `verify` that looked for rows of no origin, and the one of its streams that counts them. */
  searched?: { job: string; stream: string };
}

/** An origin, in the table that has its rows. */
export interface Place {
  table: CopyTable;
  origin: Origin;
}

export const OWN_PREFIX = '_rowfan_';
/** A source's name, and two of MySQL's. */
export const ORIGIN: SqlColumn = { id: 0, name: '_origin', shape: { kind: 'text', length: 48 + 1 + 64 + 1 + 64 } };

export const digestOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 20);

export const originText = ({ source, table }: OriginName): string => `${source}/${qualifiedName(table)}`;
export const originId = ({ stream, source, table }: Partial<OriginName>): string =>
  `${stream}\0${source}\0${table?.database}\0${table?.name}`;

export function originOf({ transaction, table }: ChangeHead, stream: string): OriginName {
  const { database, name } = table!.origin ?? table!;
  return { stream, source: transaction.source, table: { database, name } };
}

export const isMerged = ({ columns }: SqlTable): boolean => columns.some(({ id }) => id === ORIGIN.id);
export const layoutOf = ({ table, origin }: Place): Layout => table.layouts[origin.layout]!;
export const columnsOf = ({ columns }: SqlTable, ids: number[]): SqlColumn[] =>
  ids.map((id) => columns.find((column) => column.id === id)!);
export const keyOf = (place: Place): SqlColumn[] => columnsOf(place.table, layoutOf(place).key);

/** The primary key without `_origin`. Empty if there is none. */
export const primaryOf = (table: SqlTable): SqlColumn[] =>
  columnsOf(table, table.indexes.find(({ isPrimary }) => isPrimary)?.ids.filter((id) => id !== ORIGIN.id) ?? []);

/** `origin` is a value of `_origin`. */
export const scopeOf = (dialect: Dialect, table: SqlTable, origin: string): Scope => ({
  table: table.name,
  only: isMerged(table) ? `${dialect.quote(ORIGIN.name)} = ${dialect.text(origin)}` : ALL,
});
