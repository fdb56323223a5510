// A change as an operator may see it: with no `sensitive` value, whichever subscription may have that.
import type { StreamConfig } from '../config/types.ts';
import { BatchWriter, readBatch } from '../model/batch.ts';
import { type Change, copyChange, withBody } from '../model/change.ts';
import { bodyOf, readBody } from '../model/row.ts';
import { nameOnly, qualifiedName, type TableDefinition } from '../model/table.ts';
import { hiddenColumns, withoutColumns, withoutValues } from '../reader/conceal.ts';

export interface Veil {
  /** Learns the names that a table's hidden columns had, since earlier changes are under those. */
  learn(table: TableDefinition): void;
  hidden(this: void, table: TableDefinition): Set<string>;
  /** `sql` stays only if it is asked for and the stream has nothing to hide, since a statement can show any table. */
  show(change: Change, withSql?: boolean): Change;
}

export function veilOf({ sensitive }: StreamConfig): Veil {
  const byPattern = hiddenColumns(sensitive.map(([pattern]) => pattern));
  /** By a table's name. All in lower case. */
  const learned = new Map<string, Set<string>>();
  const seen = new WeakSet<TableDefinition>();
  const keyOf = (table: Parameters<typeof qualifiedName>[0]) => qualifiedName(table).toLowerCase();

  function hidden(table: TableDefinition): Set<string> {
    const more = learned.get(keyOf(table));
    const names = table.columns.map(({ name }) => name).filter((name) => more?.has(name.toLowerCase()));
    return new Set([...byPattern(table), ...names]);
  }

  return {
    hidden,
    learn(table) {
      if (seen.has(table)) return;
      seen.add(table);
      const columns = table.columns.filter(({ name }) => byPattern(table).has(name));
      const names = columns.flatMap(({ name, formerNames = [] }) => [name, ...formerNames]);
      for (const key of [table, ...(table.formerNames ?? [])].map(keyOf))
        learned.set(key, new Set([...(learned.get(key) ?? []), ...names.map((name) => name.toLowerCase())]));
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
