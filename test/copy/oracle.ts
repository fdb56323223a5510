// Holds a copy against what SELECT shows on its sources. It shares no code with the product.
import type { TestServer } from '../support/mysql.ts';
import type { Copy } from './copies.ts';
import { mysqlTables, type Table } from './tables.ts';
import { spell } from './values.ts';

export interface Origin extends Table {
  source: string;
  /** The name of its table in the copy. */
  shown: string;
}

/** From a real table's `database.table` to the name that the subscription's `rename` gives it, without the database. */
export type Renames = Record<string, string>;

export async function readOrigins(sources: Record<string, TestServer>, databases: string, renames: Renames = {}) {
  const origins: Origin[] = [];
  for (const [source, server] of Object.entries(sources)) {
    const connection = await server.connect();
    for (const table of await mysqlTables(connection, databases).finally(() => connection.end()))
      origins.push({ ...table, source, shown: renames[`${table.database}.${table.name}`] ?? table.name });
  }
  return origins;
}

const labelOf = ({ source, database, name }: Origin) => `${source}/${database}.${name}`;
const listOf = (names: string[]) => JSON.stringify([...new Set(names)].sort());
const brief = (value: string | null) =>
  value !== null && value.length > 200 ? `${value.slice(0, 200)}… (${value.length})` : value;

type Row = (string | null)[];

/** The rows of `these` that are left when each of `those` has taken one. */
function surplus(these: Row[], those: Row[]): Row[] {
  const counts = new Map<string, number>();
  for (const text of those.map((row) => JSON.stringify(row))) counts.set(text, (counts.get(text) ?? 0) + 1);
  return these.filter((row) => {
    const text = JSON.stringify(row);
    const left = counts.get(text) ?? 0;
    counts.set(text, left - 1);
    return left <= 0;
  });
}

/** The first missing row beside the extra one that is most like it. */
function describe(names: string[], missing: Row[], extra: Row[]): string {
  const [wanted] = missing;
  const show = (row: Row, at: number[]) => JSON.stringify(at.map((i) => [names[i], brief(row[i])]));
  const all = names.map((_, i) => i);
  if (!wanted || extra.length === 0) return show(wanted ?? extra[0], all.slice(0, 8));
  const apart = (row: Row) => all.filter((i) => row[i] !== wanted[i]);
  const [nearest] = extra.toSorted((a, b) => apart(a).length - apart(b).length);
  return `the source has ${show(wanted, apart(nearest))}, and the copy ${show(nearest, apart(nearest))}`;
}

/** A column that only other origins have is NULL in this one's rows. */
function* rowDifferences(copy: Copy, table: Table, origin: Origin, rows: Table['rows']) {
  const columns = table.columns
    .map((column, at) => {
      const from = origin.columns.findIndex(({ name }) => copy.nameOf(name, true) === column.name);
      return { name: column.name, held: column.type, at, from, type: origin.columns[from]?.type };
    })
    .filter(({ name }) => name !== '_origin');
  const wanted = origin.rows.map((row) => columns.map(({ from, type }) => (row[from] ? spell(row[from], type) : null)));
  const found = rows.map((row) =>
    columns.map(
      ({ at, held, type }) => row[at] && (type ? copy.undo(row[at], held, type) : `(left over) ${row[at].toString()}`),
    ),
  );
  const [missing, extra] = [surplus(wanted, found), surplus(found, wanted)];
  if (missing.length + extra.length === 0) return;
  const names = columns.map(({ name, type, held }) => `${name} (${type} as ${held})`);
  yield `${labelOf(origin)} lacks ${missing.length} of ${wanted.length} rows and has ${extra.length} others: ${describe(names, missing, extra)}`;
}

function* tableDifferences(copy: Copy, table: Table, origins: Origin[]) {
  const originAt = table.columns.findIndex(({ name }) => name === '_origin');
  const found = listOf(table.columns.map(({ name }) => name).filter((name) => name !== '_origin'));
  const wanted = listOf(origins.flatMap(({ columns }) => columns.map(({ name }) => copy.nameOf(name, true))));
  if (found !== wanted) return yield `${table.name} has the columns ${found}, and needs ${wanted}`;
  if (originAt < 0 && origins.length > 1) return yield `${table.name} merges tables, and has no _origin`;
  const originOf = (row: Table['rows'][0]) => (originAt < 0 ? labelOf(origins[0]) : String(row[originAt]));
  const strangers = table.rows.map(originOf).filter((label) => !origins.map(labelOf).includes(label));
  if (strangers.length > 0) yield `${table.name} has rows of ${listOf(strangers)}`;
  for (const origin of origins) {
    const rows = table.rows.filter((row) => originOf(row) === labelOf(origin));
    yield* rowDifferences(copy, table, origin, rows);
  }
}

/** A sentence for each way in which the copy is not equal to its sources. */
export async function differences(copy: Copy, all: Origin[]): Promise<string[]> {
  const nameOf = ({ shown }: Origin) => copy.nameOf(shown);
  const opaque = all.filter(({ isOpaque }) => isOpaque).map(nameOf);
  const origins = all.filter((origin) => !opaque.includes(nameOf(origin)));
  const tables = (await copy.tables()).filter(({ name }) => !opaque.includes(name));
  const [found, wanted] = [listOf(tables.map(({ name }) => name)), listOf(origins.map(nameOf))];
  const sentences = found === wanted ? [] : [`It has the tables ${found}, and needs ${wanted}`];
  for (const table of tables) {
    const own = origins.filter((origin) => nameOf(origin) === table.name);
    if (own.length > 0) sentences.push(...tableDifferences(copy, table, own));
  }
  return sentences.map((sentence) => `${copy.kind}: ${sentence}`);
}
