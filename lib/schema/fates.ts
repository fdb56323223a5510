// What a statement has done to a table's rows, as a copy needs to know it. In doubt they have `changed`.
import { isDeepStrictEqual } from 'node:util';
import type { SqlMode } from '../model/query.ts';
import { type Column, nameOnly, type TableDefinition, type TableName } from '../model/table.ts';
import type { Altered } from './alter.ts';
import type { Alteration } from './alteration.ts';
import { fillOf } from './fills.ts';
import { type Keeping, keepsValues } from './kept-values.ts';
import { columnNamed, PRIMARY, type Table, type TableColumn } from './table.ts';
import { sameName } from './words.ts';

type Source = Pick<Column, 'from' | 'respelt' | 'fill'>;

export type Outcome =
  | { kind: 'absent' | 'created' | 'untouched' }
  /** `sources` is by each column's new name. */
  | { kind: 'altered'; keepsRows: boolean; sources: Map<string, Source> }
  /** `former` has the columns of the table that had the name. */
  | { kind: 'replaced'; former: string[] };

/** The others drop rows, or show those of other tables. */
const storesRows = ({ engine = 'innodb' }: Table) => /^(innodb|myisam|aria|rocksdb)$/.test(engine);

const typeOf = ({ type, unsigned, length, scale, charset, collate, labels }: TableColumn) =>
  [type, unsigned, length, scale, charset, collate, labels] as const;

const isInnodb = ({ engine = 'innodb' }: Table) => engine === 'innodb';

/** Whether the server may write each row anew, as against changing the table in place. */
function mayCopy(before: Table, { table: after, successors }: Altered, alteration: Alteration): boolean {
  const { copies, foreignKeys, constraints, dropIndexes } = alteration;
  if (copies || !isInnodb(before) || !isInnodb(after) || foreignKeys.length + constraints.length > 0) return true;
  if (dropIndexes.some(({ name }) => sameName(name, PRIMARY))) return true;
  return before.columns.some((old) => !isDeepStrictEqual(typeOf(old), typeOf(successors.get(old.name) ?? old)));
}

export function alteredRows(before: Table, altered: Altered, alteration: Alteration, modes: SqlMode[]): Outcome {
  const { table: after, successors, clauses } = altered;
  // Where the server does not refuse, such a copy turns an impossible date into zero, even in a column that it leaves alone.
  const zeroesDates = !(modes.includes('STRICT') && isInnodb(after)) && mayCopy(before, altered, alteration);
  /** A new primary key has made its columns NOT NULL since. */
  const final = ({ name }: TableColumn) => columnNamed(after.columns, name)!;

  /** A generated column is computed again, from what its inputs have become. */
  function hasSameInputs({ formerNames }: TableColumn): boolean {
    const named = formerNames?.map((name) => columnNamed(before.columns, name));
    return (named?.every((input) => input !== undefined) ? named : before.columns).every((input) => {
      const now = successors.get(input.name);
      return now?.name === input.name && isDeepStrictEqual(typeOf(input), typeOf(now));
    });
  }

  function keeping(old: TableColumn, now: TableColumn): Keeping {
    const clause = clauses.find(({ column }) => column === now);
    if ((old.nullable && !final(now).nullable) || clause?.rounds) return undefined;
    if (zeroesDates && (old.type === 'date' || old.type === 'datetime')) return undefined;
    if (clause || (alteration.convertTo && old.charset)) return keepsValues(old, now, modes);
    return !old.generated || hasSameInputs(old) ? 'same' : undefined;
  }

  let keepsRows =
    !alteration.gap &&
    before.versioned === after.versioned &&
    (before.engine === after.engine || (storesRows(before) && storesRows(after)));
  const sources = new Map<string, Source>();
  for (const [from, now] of successors) {
    const kept = keeping(columnNamed(before.columns, from)!, now);
    keepsRows &&= kept !== undefined;
    sources.set(now.name, kept === 'respelt' ? { from, respelt: true } : { from });
  }
  for (const clause of clauses.filter(({ replaces }) => replaces === undefined)) {
    const { column } = clause;
    const fill = alteration.newDefaults?.some((name) => sameName(name, column.name))
      ? undefined
      : fillOf(final(column), clause);
    keepsRows &&= fill !== undefined;
    sources.set(column.name, fill === undefined ? {} : { fill });
  }
  return { kind: 'altered', keepsRows, sources };
}

/** By name, and then by the latest of a column's own former names that no other has taken. */
function succeeding(columns: Column[], former: string[]): Column[] {
  const free = new Set(former.filter((name) => !columns.some((column) => sameName(column.name, name))));
  return columns.map((column) => {
    const own = (column.formerNames ?? []).filter((name) => !column.copiedNames?.includes(name)).reverse();
    const from =
      former.find((name) => sameName(name, column.name)) ??
      own.flatMap((earlier) => [...free].filter((name) => sameName(name, earlier)))[0];
    if (from === undefined) return column;
    free.delete(from);
    return { ...column, from };
  });
}

/** The table of a `ddl`. `definition` is the one after the statement, if that is known. */
export function fated(name: TableName, outcome: Outcome, definition: TableDefinition | undefined): TableDefinition {
  if (outcome.kind === 'absent') return { ...nameOnly(name), fate: 'absent' };
  if (outcome.kind === 'untouched') return { ...nameOnly(name), fate: 'kept' };
  if (!definition) return { ...nameOnly(name), fate: 'changed' };
  if (outcome.kind === 'replaced')
    return { ...definition, columns: succeeding(definition.columns, outcome.former), fate: 'changed' };
  if (outcome.kind !== 'altered') return { ...definition, fate: 'empty' };
  const { keepsRows, sources } = outcome;
  // Only the period that system versioning implies has no entry.
  const sourceOf = (column: string) => sources.get(column) ?? (keepsRows ? { from: column } : {});
  const columns = definition.columns.map((column) => ({ ...column, ...sourceOf(column.name) }));
  return { ...definition, columns, fate: keepsRows ? 'kept' : 'changed' };
}
