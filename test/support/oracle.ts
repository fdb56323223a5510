// What SELECT says that tables hold, in the encoding of docs/events.md. It shares no code with the product.
import type { Connection } from 'mysql2/promise';
import { exactNumber, parseExact } from './oracle-json.ts';

export type OracleRow = Record<string, unknown>;
/** By "database.table". */
export type Snapshot = Map<string, { key: string[]; rows: OracleRow[] }>;

interface CatalogColumn {
  db: string;
  tbl: string;
  name: string;
  type: string;
  bits: number;
  inKey: number;
}

export const quote = (name: string) => `\`${name.replaceAll('`', '``')}\``;
export const GEOMETRY = /^(geometry|(multi)?(point|linestring|polygon)|geom(etry)?collection)$/;

function shortestFloat(single: number) {
  if (Object.is(single, -0)) return exactNumber('-0');
  for (let digits = 1; ; digits++) {
    const text = single.toPrecision(digits);
    if (Math.fround(Number(text)) === Math.fround(single)) return exactNumber(text);
  }
}

function encode(bytes: Buffer | null, { type, bits }: CatalogColumn) {
  if (bytes === null) return null;
  if (/binary$|blob$/.test(type)) return bytes.toString('base64');
  if (GEOMETRY.test(type)) {
    return {
      srid: exactNumber(bytes.length > 0 ? bytes.readUInt32LE(0) : 0),
      wkb: bytes.subarray(4).toString('base64'),
    };
  }
  const text = bytes.toString('utf8');
  switch (type) {
    case 'vector':
      return Array.from({ length: bytes.length / 4 }, (_, i) => shortestFloat(bytes.readFloatLE(i * 4)));
    case 'bit': {
      const value = BigInt(`0x0${bytes.toString('hex')}`);
      return bits <= 32 ? exactNumber(value) : String(value);
    }
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'int':
    case 'year':
    case 'double':
      return exactNumber(text);
    case 'float':
      return shortestFloat(Number(text));
    case 'bigint':
    case 'decimal':
      return text.replace(/^0+(?=\d)/, '');
    case 'datetime':
      return text.replace(' ', 'T');
    case 'timestamp':
      return `${text.replace(' ', 'T')}Z`;
    case 'set':
      return text === '' ? [] : text.split(',');
    case 'json':
      // MySQL 5.7 leaves some control characters raw.
      return parseExact(text.replace(/\p{Cc}/gu, (raw) => JSON.stringify(raw).slice(1, -1)));
    default:
      return text;
  }
}

// The server rounds FLOAT and DOUBLE(M,D) when it prints them; multiplying by a plain double yields every digit.
// The alias is there because mysql2 refuses field names such as __proto__.
const selectable = ({ name, type }: CatalogColumn, i: number) =>
  `${quote(name)}${type === 'float' || type === 'double' ? ' * 1e0' : ''} AS c${i}`;

/** Every table of the databases whose names are LIKE `databases`. It sets the session's time zone and sql_mode. */
export async function snapshot(connection: Connection, databases = 'shop%'): Promise<Snapshot> {
  await connection.query("SET time_zone = '+00:00', sql_mode = ''");
  const [columns] = await connection.query(
    `SELECT c.TABLE_SCHEMA AS db, c.TABLE_NAME AS tbl, c.COLUMN_NAME AS name, c.DATA_TYPE AS type,
            c.NUMERIC_PRECISION AS bits, c.COLUMN_KEY = 'PRI' AS inKey
     FROM information_schema.COLUMNS c JOIN information_schema.TABLES t USING (TABLE_SCHEMA, TABLE_NAME)
     WHERE c.TABLE_SCHEMA LIKE ? AND t.TABLE_SCHEMA LIKE ? AND t.TABLE_TYPE = 'BASE TABLE'
       AND BINARY c.TABLE_NAME = BINARY t.TABLE_NAME
     ORDER BY c.ORDINAL_POSITION`,
    [databases, databases],
  );
  const definitions = new Map<string, CatalogColumn[]>();
  for (const column of columns as CatalogColumn[]) {
    const from = `${quote(column.db)}.${quote(column.tbl)}`;
    definitions.set(from, [...(definitions.get(from) ?? []), { ...column, type: String(column.type) }]);
  }
  const tables: Snapshot = new Map();
  for (const [from, definition] of definitions) {
    const sql = `SELECT ${definition.map(selectable).join(', ')} FROM ${from}`;
    const [rows] = await connection.query({ sql, rowsAsArray: true, typeCast: (field) => field.buffer() });
    tables.set(`${definition[0].db}.${definition[0].tbl}`, {
      key: definition.filter((column) => column.inKey).map((column) => column.name),
      rows: (rows as Buffer[][]).map((row) =>
        Object.fromEntries(definition.map((column, i) => [column.name, encode(row[i], column)])),
      ),
    });
  }
  return tables;
}
