// What would stop a copy at a table's first row, or keep that table from being read.

import { qualifiedName, type TableDefinition } from '../model/table.ts';
import { listOf } from '../rules/check.ts';
import { type Rules, whyWithheld } from '../rules/treatments.ts';
import { viewOf } from '../rules/view.ts';
import { OWN_PREFIX } from '../targets/copy/tables.ts';

/** `known` has the tables that the copy takes from each source. */
export function checkCopyTables(known: { rules: Rules; tables: TableDefinition[] }[]) {
  const tables = known.flatMap(({ rules, tables }) =>
    tables
      .filter((real) => real.columns.length > 0 && !whyWithheld(rules, real))
      .map((real) => ({ real, shown: viewOf(rules, real).table })),
  );
  type Tables = typeof tables;
  const namesOf = (some: Tables) => listOf([...new Set(some.map(({ real }) => qualifiedName(real)))]);
  const naming = (some: Tables, text: (names: string) => string) => (some.length > 0 ? [text(namesOf(some))] : []);

  const byName = new Map<string, Tables>();
  for (const each of tables) {
    if (!byName.has(each.shown.name)) byName.set(each.shown.name, []);
    byName.get(each.shown.name)!.push(each);
  }
  const clashes = [...byName]
    .filter(([, same]) => same.some(({ shown }) => shown.database !== same[0]!.shown.database))
    .map(
      ([name, same]) =>
        `${namesOf(same)} would share the copy's table ${name}. With "rename", give them one database.table to merge them, or different table names to keep them apart.`,
    );
  const problems = [
    ...clashes,
    ...naming(
      tables.filter(({ shown }) => shown.realKey),
      (names) =>
        `A column rule excludes or redacts part of the key of ${names}, and a copy finds its rows by the key. Mask that column with "hash", or exclude the table.`,
    ),
    ...naming(
      tables.filter(({ shown }) => shown.name.startsWith(OWN_PREFIX)),
      (names) => `Names that start with _rowfan_ are for the copy's own tables. Exclude or rename ${names}.`,
    ),
  ];
  const warnings = naming(
    tables.filter(({ real }) => real.key.length === 0),
    (names) =>
      `There is no key in ${names}. Such a table can be backfilled and verified only while it is small and stands still. Add a key if it may not be.`,
  );
  return { problems, warnings };
}
