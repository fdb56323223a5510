// A change as an operator may see it: with no `sensitive` value, whichever subscription may have that.
import type { StreamConfig } from '../config/types.ts';
import { BatchWriter, readBatch } from '../model/batch.ts';
import { type Change, copyChange, withBody } from '../model/change.ts';
import { bodyOf, readBody } from '../model/row.ts';
import { nameOnly, qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { hiddenColumns, withoutColumns, withoutValues } from '../reader/conceal.ts';

export interface Veil {
  /** Learns the names that a table's hidden columns had, since earlier changes are under those. */
  learn(this: void, table: TableDefinition): void;
  hidden(this: void, table: TableDefinition): Set<string>;
  /** `sql` stays only if it is asked for and the stream has nothing to hide, since a statement can show any table. */
  show(change: Change, withSql?: boolean): Change;
}

export function veilOf({ sensitive }: StreamConfig): Veil {
  const byPattern = hiddenColumns(sensitive.map(([pattern]) => pattern));
  /** By a table's name. All in lower case. */
  const learned = new Map<string, Set<string>>();
  /** The names that a table went on to have. A pattern for one of those covers it too. */
  const laterNames = new Map<string, Map<string, TableName>>();
  const keyOf = (table: TableName) => qualifiedName(table).toLowerCase();

  function hidden(table: TableDefinition): Set<string> {
    const more = learned.get(keyOf(table));
    const names = table.columns.map(({ name }) => name).filter((name) => more?.has(name.toLowerCase()));
    const later = [...(laterNames.get(keyOf(table))?.values() ?? [])];
    const named = later.length > 0 ? { ...table, formerNames: [...(table.formerNames ?? []), ...later] } : table;
    return new Set([...byPattern(named), ...names]);
  }

  return {
    hidden,
    learn(table) {
      const { database, name, caseless, formerNames = [] } = table;
      for (const key of formerNames.map(keyOf))
        laterNames.set(key, (laterNames.get(key) ?? new Map()).set(keyOf(table), { database, name, caseless }));
      const columns = table.columns.filter(({ name }) => byPattern(table).has(name));
      const names = columns.flatMap((column) => [column.name, ...(column.formerNames ?? [])]);
      for (const key of [table, ...formerNames].map(keyOf))
        learned.set(key, new Set([...(learned.get(key) ?? []), ...names.map((each) => each.toLowerCase())]));
    },
    show(change, withSql = false) {
      const real = change.table?.fate ? nameOnly(change.table) : change.table;
      const names = real ? hidden(real) : new Set<string>();
      const members = readBody(change);
      members.delete('recollated');
      const body = withSql && sensitive.length === 0 ? bodyOf(members) : withoutValues(names, bodyOf(members));
      const table = real && names.size > 0 ? withoutColumns(names, real) : real;
      return withBody({ ...change, table, statement: undefined }, body);
    },
  };
}

/** A sink lends its bytes and its head only until it is written to again. */
export function ownCopy(change: Change): Change {
  const bytes = Buffer.from(change.bytes.subarray(change.start, change.end));
  return { ...change, bytes, start: 0, end: bytes.length };
}

export function packChanges(changes: Change[], writer = new BatchWriter('shown')): string {
  for (const change of changes) copyChange(change, writer);
  return writer.take().toString();
}

export const unpackChanges = (text: string): Change[] =>
  text === '' ? [] : readBatch(Buffer.from(text)).parts.flatMap(({ changes }) => changes);
