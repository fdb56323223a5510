// MySQL's and MariaDB's SQL.
import { escape as escaped } from 'mysql2';
import { compactJson, printJson } from '../../model/json.ts';
import { quoteName as quote } from '../../sql/quote.ts';
import { floatCell, numberCell, withFraction } from '../copy/cells.ts';
import type { Alteration, Dialect, SqlColumn, SqlIndex, SqlTable } from '../copy/dialect.ts';
import { keyBytes, type Shape, UNBOUNDED } from '../copy/shapes.ts';
import { columnsOf, ORIGIN } from '../copy/tables.ts';
import { jsonLiteral } from './json.ts';
import { isLooseTime, numberAsTime, refuser, timeAsNumber } from './loose.ts';

export interface Server {
  isMariaDb: boolean;
  hasVectors: boolean;
}

const INTEGERS: Record<number, string> = { 8: 'TINYINT', 16: 'SMALLINT', 24: 'MEDIUMINT', 32: 'INT', 64: 'BIGINT' };
const MOST_KEY_BYTES = 3072;
const MOST_KEY_PARTS = 16;
/** Of the 65,535 bytes that a row's columns may declare, this leaves room for the numbers and times. */
const MOST_DECLARED_BYTES = 48_000;
/** Of the 8,126 bytes that a row may keep in its page, this leaves room for InnoDB's own. */
const MOST_PAGE_BYTES = 7900;
/** InnoDB can move a value out of the page only if its column declares this many bytes, and it is longer than `SHORT`. */
const MOVABLE = 256;
const SHORT = 40;

const isLong = (shape: Shape) => 'length' in shape && keyBytes(shape) > MOST_DECLARED_BYTES;
const isString = ({ kind }: Shape) => kind === 'text' || kind === 'binary' || kind === 'mixed';
const text = (value: string) => escaped(value);
const same = (cell: string) => cell;
const hex = (cell: string) => `X'${cell}'`;

/** Text may take more bytes in utf8mb4 than it did in the source, so that a row of many short columns overflows its page. */
function fittedToPage(columns: SqlColumn[]): SqlColumn[] {
  const bytesOf = ({ shape, isExact }: SqlColumn) =>
    keyBytes(shape) < (isExact ? MOST_KEY_BYTES : MOVABLE) ? keyBytes(shape) : SHORT;
  if (columns.reduce((sum, column) => sum + bytesOf(column) + 1, 0) <= MOST_PAGE_BYTES) return columns;
  return columns.map((column) =>
    column.shape.kind === 'text' && keyBytes(column.shape) > SHORT && keyBytes(column.shape) < MOVABLE
      ? { ...column, shape: { ...column.shape, length: MOVABLE / 4 } }
      : column,
  );
}

/** The longest VARCHAR and VARBINARY columns become LONGTEXT and LONGBLOB, until the rest fit a row. The key goes last. */
function fittedToRow(columns: SqlColumn[]): SqlColumn[] {
  const rankOf = ({ id, isExact }: SqlColumn) => Number(!!isExact) + Number(id === ORIGIN.id);
  const bytesOf = ({ shape }: SqlColumn) =>
    isString(shape) && keyBytes(shape) <= MOST_DECLARED_BYTES ? keyBytes(shape) : 0;
  let excess = columns.reduce((sum, column) => sum + bytesOf(column), -MOST_DECLARED_BYTES);
  const long = new Set<SqlColumn>();
  for (const column of columns.toSorted((a, b) => rankOf(a) - rankOf(b) || bytesOf(b) - bytesOf(a))) {
    if (excess <= 0) break;
    if (bytesOf(column) > 0) long.add(column);
    excess -= bytesOf(column);
  }
  return columns.map((column) =>
    long.has(column) && 'length' in column.shape
      ? { ...column, shape: { ...column.shape, length: UNBOUNDED } }
      : column,
  );
}

export function mysqlDialect({ isMariaDb, hasVectors }: Server): Dialect {
  const exactly = `COLLATE ${isMariaDb ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin'}`;

  function typeOf({ shape, isExact }: SqlColumn): string {
    switch (shape.kind) {
      case 'integer':
        return INTEGERS[shape.bits] + (shape.unsigned ? ' UNSIGNED' : '');
      case 'decimal':
        return `DECIMAL(${shape.whole + shape.scale},${shape.scale})`;
      case 'bit':
        return `BIT(${shape.length})`;
      case 'text':
      case 'mixed': {
        const type = 'length' in shape && !isLong(shape) ? `VARCHAR(${shape.length})` : 'LONGTEXT';
        return `${type} CHARACTER SET utf8mb4${isExact ? ` ${exactly}` : ''}`;
      }
      case 'binary':
        return isLong(shape) ? 'LONGBLOB' : `VARBINARY(${shape.length})`;
      case 'geometry':
        return shape.isLoose ? 'LONGBLOB' : 'GEOMETRY';
      case 'vector':
        return hasVectors && !shape.isLoose ? `VECTOR(${shape.length})` : 'LONGBLOB';
      case 'time':
        return shape.isLoose ? 'DECIMAL(13,6)' : `TIME(${shape.scale})`;
      case 'datetime':
      case 'timestamp':
        return `${shape.isLoose ? 'DATETIME' : shape.kind.toUpperCase()}(${shape.scale})`;
      default:
        return shape.kind.toUpperCase();
    }
  }

  const declared = (column: SqlColumn) =>
    `${quote(column.name)} ${typeOf(column)} ${column.isRequired ? 'NOT NULL' : 'NULL'}`;

  /** One that is not the primary key may hold only the start of a long value, and nothing of a geometry. */
  function indexed(table: SqlTable, { name, ids, isPrimary }: SqlIndex): string[] {
    const all = columnsOf(table, ids);
    if (isPrimary) return [`PRIMARY KEY (${all.map((column) => quote(column.name)).join()})`];
    const columns = all.filter(({ shape }) => isString(shape) || keyBytes(shape) < Infinity).slice(0, MOST_KEY_PARTS);
    const isWhole = columns.reduce((sum, { shape }) => sum + keyBytes(shape), 0) <= MOST_KEY_BYTES;
    const most = isWhole ? Infinity : Math.floor(MOST_KEY_BYTES / columns.length);
    const parts = columns.map((column) => quote(column.name) + (keyBytes(column.shape) > most ? `(${most >> 2})` : ''));
    return parts.length > 0 ? [`INDEX ${quote(name)} (${parts.join()})`] : [];
  }

  function literal(shape: Shape): (cell: string) => string {
    const { kind } = shape;
    if (isLooseTime(shape)) return timeAsNumber;
    if (kind === 'json') return isMariaDb ? (cell) => text(printJson(cell)) : (cell) => jsonLiteral(cell, text);
    // Without an exponent it would be a DECIMAL, which has no -0.
    if (kind === 'float' || kind === 'double') return (cell) => (cell.includes('e') ? cell : `${cell}e0`);
    if (kind === 'binary' || kind === 'geometry' || kind === 'vector') return hex;
    if (kind === 'text' || kind === 'mixed') return text;
    return /date|time/.test(kind) ? text : same;
  }

  function alter({ before, after, kept, dropped, added, droppedIndexes, addedIndexes }: Alteration, comment: string) {
    const clauses = [
      ...droppedIndexes
        .filter((index) => index.ids.length === 0 || indexed(before, index).length > 0)
        .map(({ name, isPrimary }) => (isPrimary ? 'DROP PRIMARY KEY' : `DROP INDEX ${quote(name)}`)),
      ...dropped.map(({ name }) => `DROP COLUMN ${quote(name)}`),
      ...kept.map(([old, column]) => `CHANGE COLUMN ${quote(old.name)} ${declared(column)}`),
      ...added.map(
        ([column, cell]) =>
          `ADD COLUMN ${declared(column)}${cell === null ? '' : ` DEFAULT ${literal(column.shape)(cell)}`}`,
      ),
      ...addedIndexes.flatMap((index) => indexed(after, index)).map((index) => `ADD ${index}`),
    ];
    return `ALTER TABLE ${quote(after.name)} ${[...clauses, `COMMENT ${text(comment)}`].join(', ')}`;
  }

  const comparesBytes = ({ kind }: Shape) => kind === 'json' || kind === 'geometry' || kind === 'vector';

  return {
    nameOf: same,
    quote,
    table: quote,
    text,
    literal,
    compared: ({ name, shape }) => (comparesBytes(shape) ? `CAST(${quote(name)} AS BINARY)` : quote(name)),
    comparand(shape) {
      // In a list of columns, MySQL may compare a TIME with a string as text.
      if (shape.kind === 'time' && !shape.isLoose) return (cell) => `TIME ${text(cell)}`;
      return comparesBytes(shape) ? (cell) => `CAST(${literal(shape)(cell)} AS BINARY)` : literal(shape);
    },
    selected({ name, shape: { kind } }) {
      if (kind === 'text' || kind === 'mixed') return quote(name);
      if (kind === 'binary' || kind === 'geometry' || kind === 'vector')
        return `LOWER(HEX(CAST(${quote(name)} AS BINARY)))`;
      // The server rounds a FLOAT when it prints it.
      const value = kind === 'float' ? ' * 1e0' : kind === 'bit' || kind === 'year' ? ' + 0' : '';
      return `CAST(${quote(name)}${value} AS CHAR)`;
    },
    reader(shape) {
      const { kind } = shape;
      if (isLooseTime(shape)) return numberAsTime;
      if (kind === 'float') return floatCell;
      if (kind === 'double') return (printed) => numberCell(Number(printed));
      if (kind === 'json') return compactJson;
      return kind.includes('time') ? (printed) => withFraction(printed, 6) : same;
    },
    refuser,
    foldsOtherwise: ({ name }, folded) =>
      `${quote(name)} NOT REGEXP '[^ -~]' AND REGEXP_REPLACE(LOWER(RTRIM(${quote(name)})), 's+', 's') NOT IN (${folded.map(text).join()})`,
    mostKeyBytes: MOST_KEY_BYTES,
    fitted: (columns) => fittedToRow(fittedToPage(columns)),
    takesDefault: (shape) => keyBytes(shape) <= MOST_DECLARED_BYTES,
    create: (table, comment) =>
      `CREATE TABLE ${quote(table.name)} (${[...table.columns.map(declared), ...table.indexes.flatMap((index) => indexed(table, index))].join(', ')}) ENGINE = InnoDB COMMENT ${text(comment)}`,
    alter,
    onConflict: ([first], others) =>
      `ON DUPLICATE KEY UPDATE ${others.length > 0 ? others.map((name) => `${quote(name)} = VALUES(${quote(name)})`).join() : `${quote(first!)} = ${quote(first!)}`}`,
    deleteOne: (table, condition) => `DELETE FROM ${quote(table)} WHERE ${condition} LIMIT 1`,
  };
}
