// A statement may keep a table's rows and still change what one subscription gets of them.
import { findColumn, parseWhere } from '../match/where.ts';
import type { ShownTable } from '../model/shown.ts';
import type { TableDefinition } from '../model/table.ts';
import { type Rules, treatmentsOf } from './treatments.ts';
import { type View, viewOf } from './view.ts';

/** Whether `where` may now pick other rows. */
function picksOthers({ where }: Rules, real: TableDefinition): boolean {
  if (where === undefined) return false;
  return parseWhere(where).columns.some(({ name }) => {
    const column = findColumn(real, name);
    return column?.from?.toLowerCase() !== name.toLowerCase() || column.respelt;
  });
}

/** The columns that a new name has brought under another rule. What the copy has under the old one is of no use. */
function newlyTreated(rules: Rules, real: TableDefinition, { treatments }: View): Set<string> {
  const renamed = real.columns.filter(({ name, from = name }) => from !== name);
  if (renamed.length === 0) return new Set();
  const columns = real.columns.flatMap((column) => (column.from ? { ...column, name: column.from } : []));
  const key = real.key.flatMap((name) => findColumn(real, name)?.from ?? []);
  const earlier = treatmentsOf(rules, { ...real, columns, key });
  return new Set(renamed.flatMap(({ name, from }) => (earlier.get(from!) === treatments.get(name) ? [] : name)));
}

/** The table of a `ddl`, as a copy gets it. */
export function fatedView(rules: Rules, real: TableDefinition): ShownTable {
  const view = viewOf(rules, real);
  const { table } = view;
  const unlike = newlyTreated(rules, real, view);
  const columns = table.columns.map((column) =>
    unlike.has(column.name) ? { ...column, from: undefined, respelt: undefined } : column,
  );
  const isChanged =
    table.fate === 'kept' &&
    real.columns.length > 0 &&
    (picksOthers(rules, real) || columns.some(({ name }) => unlike.has(name)));
  return { ...table, columns, fate: isChanged ? 'changed' : table.fate };
}
