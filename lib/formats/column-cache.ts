import type { Column, TableDefinition } from '../model/table.ts';

/** Gives what `make` makes of each of a table's columns, by name. It runs once for each definition. */
export function columnCache<Made>(make: (column: Column) => Made): (table: TableDefinition) => Map<string, Made> {
  const known = new WeakMap<TableDefinition, Map<string, Made>>();
  return (table) => {
    let made = known.get(table);
    if (!made) known.set(table, (made = new Map(table.columns.map((column) => [column.name, make(column)]))));
    return made;
  };
}
