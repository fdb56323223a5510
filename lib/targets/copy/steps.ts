// Writes into the journal what takes a table from one version to the next.
import { isDeepStrictEqual } from 'node:util';
import type { OriginName } from '../../model/copy.ts';
import type { Draft } from './catalog.ts';
import type { Cell } from './cells.ts';
import type { Alteration, SqlColumn, SqlTable } from './dialect.ts';
import { assignments } from './sql.ts';
import { isMerged, type Origin, originText, primaryOf, scopeOf } from './tables.ts';

/** Starts the comment of each table that the subscription has made or adopted. */
export const ownerOf = ({ subscription }: Draft): string => `rowfan:${subscription}:`;
const nextComment = (draft: Draft) => `${ownerOf(draft)}${draft.revision}.${draft.head.journal.length}`;

export function createTable(draft: Draft, table: SqlTable): void {
  const comment = nextComment(draft);
  draft.head.journal.push({
    table: table.name,
    ddl: draft.session.dialect.create(table, comment),
    comment,
    does: 'create',
  });
}

export function dropTable({ head, session }: Draft, table: string): void {
  head.journal.push({ table, ddl: `DROP TABLE IF EXISTS ${session.dialect.table(table)}`, does: 'drop' });
}

/** `defaults` are the values of new columns, by id. */
export function alterTable(draft: Draft, before: SqlTable, after: SqlTable, defaults = new Map<number, Cell>()): void {
  const find = ({ columns }: SqlTable, { id }: SqlColumn) => columns.find((column) => column.id === id);
  const without = (a: SqlTable, b: SqlTable) =>
    a.indexes.filter((index) => !b.indexes.some((each) => isDeepStrictEqual(each, index)));
  const changes = {
    kept: after.columns.flatMap((column): Alteration['kept'] => {
      const old = find(before, column);
      return old && !isDeepStrictEqual(old, column) ? [[old, column]] : [];
    }),
    dropped: before.columns.filter((column) => !find(after, column)),
    added: after.columns.flatMap((column): Alteration['added'] =>
      find(before, column) ? [] : [[column, defaults.get(column.id) ?? null]],
    ),
    droppedIndexes: without(before, after),
    addedIndexes: without(after, before),
  };
  if (Object.values(changes).every((list) => list.length === 0)) return;
  const comment = nextComment(draft);
  draft.head.journal.push({
    table: after.name,
    ddl: draft.session.dialect.alter({ before, after, ...changes }, comment),
    comment,
  });
}

/** `origin` is a value of `_origin`. */
function forRowsOf({ head, session }: Draft, table: SqlTable, origin: string, dml: string): void {
  head.journal.push({ ...scopeOf(session.dialect, table, origin), dml, key: primaryOf(table) });
}

export const deleteWhere = (draft: Draft, table: SqlTable, origin: string): void =>
  forRowsOf(draft, table, origin, `DELETE FROM ${draft.session.dialect.table(table.name)}`);

export function deleteOrigin(draft: Draft, table: SqlTable, origin: OriginName): void {
  if (isMerged(table)) deleteWhere(draft, table, originText(origin));
  else draft.head.journal.push({ table: table.name, ddl: `TRUNCATE TABLE ${draft.session.dialect.table(table.name)}` });
}

export function updateOrigin(draft: Draft, table: SqlTable, origin: OriginName, values: [SqlColumn, Cell][]): void {
  const { dialect } = draft.session;
  forRowsOf(
    draft,
    table,
    originText(origin),
    `UPDATE ${dialect.table(table.name)} SET ${assignments(dialect, values)}`,
  );
}

export function endPass(draft: Draft, origin: Origin): void {
  if (origin.pass?.seen) dropTable(draft, origin.pass.seen.name);
  origin.pass = undefined;
}
