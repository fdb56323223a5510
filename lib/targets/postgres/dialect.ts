// PostgreSQL's SQL.
import type { Alteration, Dialect, SqlColumn, SqlIndex, SqlTable } from '../copy/dialect.ts';
import { keyBytes, type Shape } from '../copy/shapes.ts';
import { columnsOf, OWN_PREFIX } from '../copy/tables.ts';
import { isDated, isOffCalendar, nameOf, reader, withoutNul, writer, ZERO_DATE, ZERO_TIME } from './values.ts';

/** An entry of a B-tree has about 2,700 bytes. */
const MOST_KEY_BYTES = 2600;
const PLAIN_TYPES: Partial<Record<Shape['kind'], string>> = {
  float: 'real',
  double: 'double precision',
  year: 'smallint',
  date: 'date',
  time: 'interval',
  datetime: 'timestamp',
  timestamp: 'timestamptz',
  binary: 'bytea',
  geometry: 'bytea',
  // jsonb would refuse \u0000, and spell numbers anew.
  json: 'json',
  vector: 'real[]',
};

const quote = (name: string) => `"${name.replaceAll('"', '""')}"`;
/** The session has standard_conforming_strings on. */
const quoted = (value: string) => `'${value.replaceAll("'", "''")}'`;
const text = (value: string) => quoted(withoutNul(value));

const integerOf = (bits: number) =>
  bits <= 16 ? 'smallint' : bits <= 32 ? 'integer' : bits <= 64 ? 'bigint' : 'numeric(20)';

function typeOf(shape: Shape): string {
  if (shape.kind === 'integer') return integerOf(shape.bits + Number(shape.unsigned));
  if (shape.kind === 'bit') return integerOf(shape.length + 1);
  if (shape.kind === 'decimal') return `numeric(${shape.whole + shape.scale},${shape.scale})`;
  return ('isLoose' in shape ? undefined : PLAIN_TYPES[shape.kind]) ?? 'text';
}

function literal(shape: Shape): (cell: string) => string {
  const write = writer(shape);
  return (cell) => quoted(write(cell));
}

function converted({ shape: from }: SqlColumn, { name, shape }: SqlColumn): string {
  if (!isDated(from) || !('isLoose' in shape)) return `${quote(name)}::${typeOf(shape)}`;
  const [zero, pattern] = from.kind === 'date' ? [ZERO_DATE, 'YYYY-MM-DD'] : [ZERO_TIME, 'YYYY-MM-DD HH24:MI:SS.US'];
  return `CASE WHEN ${quote(name)} = '-infinity' THEN '${zero}' ELSE to_char(${quote(name)}, '${pattern}') END`;
}

/** Tables are named with their schema, or PostgreSQL's own would come first. */
export function postgresDialect(schema: string): Dialect {
  const table = (name: string) => `${quote(schema)}.${quote(name)}`;
  const declared = ({ name, shape, isRequired }: SqlColumn) =>
    `${quote(name)} ${typeOf(shape)}${isRequired ? ' NOT NULL' : ''}`;
  const commented = (name: string, comment: string) => `COMMENT ON TABLE ${table(name)} IS ${text(comment)}`;

  /** A hash takes a value of any length, but only one column. */
  function addIndex(of: SqlTable, { name, ids, isPrimary }: SqlIndex): string {
    const columns = columnsOf(of, ids);
    const list = columns.map((column) => quote(column.name)).join();
    if (isPrimary) return `ALTER TABLE ${table(of.name)} ADD CONSTRAINT ${quote(name)} PRIMARY KEY (${list})`;
    const sizes = columns.map(({ shape }) => keyBytes(shape));
    const longest = columns[sizes.indexOf(Math.max(...sizes))]!;
    const isShort = sizes.reduce((sum, size) => sum + size) <= MOST_KEY_BYTES;
    return `CREATE INDEX ${quote(name)} ON ${table(of.name)} ${isShort ? `(${list})` : `USING hash (${quote(longest.name)})`}`;
  }

  function alter({ after, kept, dropped, added, droppedIndexes, addedIndexes }: Alteration, comment: string): string {
    const alterTable = (clause: string) => `ALTER TABLE ${table(after.name)} ${clause}`;
    // Names may be swapped.
    const renamed = kept.filter(([old, column]) => old.name !== column.name);
    const passing = ({ id }: SqlColumn) => quote(OWN_PREFIX + id);
    const clauses = [
      ...kept.flatMap(([old, column]) => {
        const [it, type] = [`ALTER COLUMN ${quote(column.name)}`, typeOf(column.shape)];
        const isRetyped = old.shape.kind === 'foreign' || typeOf(old.shape) !== type;
        return [
          ...(isRetyped ? [`${it} DROP DEFAULT`, `${it} TYPE ${type} USING ${converted(old, column)}`] : []),
          `${it} ${column.isRequired ? 'SET' : 'DROP'} NOT NULL`,
        ];
      }),
      ...added.map(
        ([column, cell]) =>
          `ADD COLUMN ${declared(column)}${cell === null ? '' : ` DEFAULT ${literal(column.shape)(cell)}`}`,
      ),
    ];
    return [
      ...droppedIndexes.map(({ name, isPrimary }) =>
        isPrimary ? alterTable(`DROP CONSTRAINT ${quote(name)}`) : `DROP INDEX IF EXISTS ${table(name)}`,
      ),
      ...dropped.map(({ name }) => alterTable(`DROP COLUMN ${quote(name)}`)),
      ...renamed.map(([old]) => alterTable(`RENAME COLUMN ${quote(old.name)} TO ${passing(old)}`)),
      ...renamed.map(([, column]) => alterTable(`RENAME COLUMN ${passing(column)} TO ${quote(column.name)}`)),
      ...(clauses.length > 0 ? [alterTable(clauses.join(', '))] : []),
      ...addedIndexes.map((index) => addIndex(after, index)),
      commented(after.name, comment),
    ].join('; ');
  }

  return {
    nameOf,
    quote,
    table,
    text,
    literal,
    compared: ({ name, shape }) => quote(name) + (shape.kind === 'json' ? '::text' : ''),
    comparand: literal,
    selected: ({ name }) => quote(name),
    reader,
    refuser: (shape) => (isDated(shape) ? isOffCalendar : undefined),
    foldsOtherwise: ({ name }, folded) =>
      `${quote(name)} COLLATE "C" !~ '[^ -~]' AND regexp_replace(lower(rtrim(${quote(name)} COLLATE "C")), 's+', 's', 'g') NOT IN (${folded.map(text).join()})`,
    mostKeyBytes: MOST_KEY_BYTES,
    fitted: (columns) => columns,
    takesDefault: () => true,
    create: (made, comment) =>
      [
        `CREATE TABLE ${table(made.name)} (${made.columns.map(declared).join(', ')})`,
        ...made.indexes.map((index) => addIndex(made, index)),
        commented(made.name, comment),
      ].join('; '),
    alter,
    onConflict: (key, others) =>
      `ON CONFLICT (${key.map(quote).join()}) DO ${others.length > 0 ? `UPDATE SET ${others.map((name) => `${quote(name)} = EXCLUDED.${quote(name)}`).join()}` : 'NOTHING'}`,
    deleteOne: (name, condition) =>
      `DELETE FROM ${table(name)} WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM ${table(name)} WHERE ${condition} LIMIT 1)`,
  };
}
