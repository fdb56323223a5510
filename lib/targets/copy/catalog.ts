// What a copy knows of itself. It is kept in the copy's database, and changes in the transactions that move its position.
import { requireFormat } from '../../base/errors.ts';
import { COPY_FORMAT, type OriginName, type Stale } from '../../model/copy.ts';
import type { Cell } from './cells.ts';
import { REVISION, type Session, type SqlColumn } from './dialect.ts';
import type { Scope } from './sql.ts';
import type { State } from './state.ts';
import { type CopyTable, digestOf, originId, type Place } from './tables.ts';

/** MySQL commits before and after DDL. So the steps of a change are saved first, and are then taken by whoever comes next. */
export type Step =
  /** It has been taken if the table has this comment. Without one it can be taken twice. */
  | { table: string; ddl: string; comment?: string; does?: 'create' | 'drop' }
  /** `dml` lacks its WHERE, and is run page by page. */
  | (Scope & { dml: string; key: SqlColumn[]; after?: Cell[] | undefined });

export interface Head {
  version: number;
  /** The tokens of the stores that have written here, the present one last. */
  tokens: string[];
  journal: Step[];
  stale: Stale[];
  /** The `verify` jobs that have sent their `done`, and have no verdict yet. */
  awaited: { stream: string; job: string; repairs: boolean }[];
}

/** One that has been read or saved is shared, and never changed in place. */
export interface Catalog {
  /** About the time of its last change, in milliseconds, so that a database which is restored repeats none. */
  revision: number;
  head: Head;
  tables: Map<string, CopyTable>;
}

/** A catalog that is being changed. A table in it may be changed only as `own` gives it. */
export interface Draft extends Catalog {
  subscription: string;
  session: Session;
  /** The tables that the config lets rowfan take over. */
  adopt: string[];
  own(table: CopyTable): CopyTable;
}

/** Thrown where changes cannot be applied to the catalog as it is. They are rolled back, and tried again after `edit`. */
export class Unready extends Error {
  readonly edit: (draft: Draft) => void | Promise<void>;

  constructor(edit: Unready['edit']) {
    super();
    this.edit = edit;
  }
}

const HEAD = 'head';
const tableRow = (name: string) => `table/${digestOf(name)}`;

export async function readCatalog(state: State, revision: number): Promise<Catalog> {
  const [head = { version: COPY_FORMAT, tokens: [], journal: [], stale: [], awaited: [] }] =
    await state.list<Head>(HEAD);
  requireFormat("The copy's catalog", head.version, COPY_FORMAT);
  const tables = await state.list<CopyTable>('table/');
  return { revision, head, tables: new Map(tables.map((table) => [table.name, table])) };
}

export function draftOf(base: Catalog, now: number, rest: Pick<Draft, 'subscription' | 'session' | 'adopt'>): Draft {
  const tables = new Map(base.tables);
  function own({ name }: CopyTable): CopyTable {
    if (tables.get(name) === base.tables.get(name)) tables.set(name, structuredClone(tables.get(name)!));
    return tables.get(name)!;
  }
  return {
    ...rest,
    revision: Math.max(Math.floor(now), base.revision + 1),
    head: structuredClone(base.head),
    tables,
    own,
  };
}

export async function saveDraft(state: State, base: Catalog, { revision, head, tables }: Draft): Promise<Catalog> {
  for (const name of base.tables.keys()) if (!tables.has(name)) await state.deleteUnder(tableRow(name));
  const changed = [...tables.values()].filter((table) => table !== base.tables.get(table.name));
  await state.put([
    [REVISION, revision],
    [HEAD, head],
    ...changed.map((table): [string, unknown] => [tableRow(table.name), table]),
  ]);
  return { revision, head, tables };
}

export const placesIn = ({ tables }: Catalog): Place[] =>
  [...tables.values()].flatMap((table) => table.origins.map((origin) => ({ table, origin })));

const indexes = new WeakMap<Catalog, Map<string, Place>>();

/** In a catalog that is not a draft. */
export function placeIn(catalog: Catalog, name: OriginName): Place | undefined {
  let index = indexes.get(catalog);
  if (!index) indexes.set(catalog, (index = new Map(placesIn(catalog).map((each) => [originId(each.origin), each]))));
  return index.get(originId(name));
}

/** The place as it is now, to be changed. */
export function ownPlace(draft: Draft, { stream, source, table: { database, name } }: OriginName): Place | undefined {
  const isIt = (other: OriginName) =>
    other.table.name === name &&
    other.table.database === database &&
    other.source === source &&
    other.stream === stream;
  const found = [...draft.tables.values()].find(({ origins }) => origins.some(isIt));
  const table = found && draft.own(found);
  return table && { table, origin: table.origins.find(isIt)! };
}
