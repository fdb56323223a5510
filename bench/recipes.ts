// What each workload writes. `scale` is its size, as a share of the full one.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

export interface Recipe {
  name: string;
  changes: number;
  /** Runs before the binlog starts, in the database `shop`. */
  setup: string[];
  /** The tables that the binlog creates first, so that it can be read with the server's default row metadata. */
  tables: string[];
  writes: string[];
}

const unlogged = (statement: string) => `SET sql_log_bin = 0; ${statement}; SET sql_log_bin = 1`;
const ORDERS = readFileSync(new URL('workload.sql', import.meta.url), 'utf8');
const orders = (scale: number) => ({ setup: [`SET @scale = ${scale}`, ORDERS], tables: ['orders'] });

/** Transactions of 100 rows. */
export const bulk = (scale: number, rounds = 1): Recipe => ({
  name: rounds === 1 ? 'bulk' : `bulk-x${rounds}`,
  changes: Math.round(1_000_000 * scale) * rounds,
  ...orders(scale),
  writes: Array.from({ length: rounds }, () => [unlogged('TRUNCATE orders'), 'CALL bulk()']).flat(),
});

/** The rows that oltp updates and deletes. */
export const oltpRows = 'INSERT INTO orders SELECT * FROM seed WHERE id BETWEEN 100000 * @scale AND 420000 * @scale';

/** Transactions of 1 to 3 rows. */
export const oltp = (scale: number): Recipe => ({
  name: 'oltp',
  changes: Math.round(400_000 * scale),
  ...orders(scale),
  writes: [unlogged(oltpRows), 'CALL oltp()'],
});

/** One transaction of over 2 GB. */
export function hugeTransaction(scale: number): Recipe {
  const changes = Math.round(1_000_000 * scale);
  return {
    name: 'huge',
    changes,
    setup: ['CREATE TABLE documents (id INT PRIMARY KEY, body TEXT)'],
    tables: ['documents'],
    writes: [
      `INSERT INTO documents WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ${changes})
       SELECT n, REPEAT(MD5(n), 68) FROM s`,
    ],
  };
}

export const TABLES = Array.from({ length: 200 }, (_, index) => `t${index}`);

/** A type, and its values in terms of the table `seed`. */
const COLUMNS = [
  ['TINYINT', 'quantity'],
  ['SMALLINT UNSIGNED', 'quantity * 997'],
  ['INT', 'customer_id'],
  ['BIGINT', 'customer_id * id'],
  ['DECIMAL(12,2)', 'total'],
  ['DECIMAL(20,6)', 'total / 7'],
  ['DOUBLE', 'total / 3'],
  ['FLOAT', 'total'],
  ['DATE', 'DATE(created_at)'],
  ['DATETIME', 'updated_at'],
  ['DATETIME(6)', 'created_at'],
  ['TIMESTAMP(3)', 'created_at'],
  ["ENUM('pending','paid')", 'status'],
  ['CHAR(32) CHARSET ascii', 'MD5(id)'],
  ['BINARY(16)', 'UNHEX(MD5(id))'],
  ['VARCHAR(120) CHARSET latin1', 'email'],
  ['VARCHAR(120)', 'email'],
  ['VARCHAR(100)', 'ship_name'],
  ['VARCHAR(255)', 'ship_address'],
  ['TEXT', 'note'],
  ['JSON', 'attrs'],
] as const;

/** Six to eighteen columns, drawn by the name's hash. */
function shapeOf(table: string) {
  const [count, ...draws] = createHash('sha256').update(table).digest();
  return draws.slice(0, 6 + (count! % 13)).map((draw) => COLUMNS[draw % COLUMNS.length]!);
}

/** 200 tables of different shapes, written in turn, with the same mix of inserts, updates and deletes as `bulk`. */
export function manyTables(scale: number, rows: 100 | 2 = 100): Recipe {
  const cycles = Math.ceil((rows === 100 ? 5 : 50) * scale);
  const range = (step: number) => `id BETWEEN ${step * rows + 1} AND ${(step + 1) * rows}`;
  const inTurn = (statement: (table: string) => string) => TABLES.map(statement).join(';');
  const insert = (step: number) =>
    inTurn((table) => {
      const values = shapeOf(table).map(([, value]) => value);
      return `INSERT INTO ${table} SELECT id, 0, ${values.join()} FROM seed WHERE ${range(step)}`;
    });
  const create = (table: string) => {
    const columns = shapeOf(table).map(([type], index) => `${table}_column_${index} ${type}`);
    return `CREATE TABLE ${table} (id BIGINT PRIMARY KEY, version INT, ${columns.join()})`;
  };
  const cycle = (first: number) => [
    ...[0, 1, 2, 3, 4, 5].map((step) => insert(first + step)),
    ...[0, 1, 2].map((step) => inTurn((table) => `UPDATE ${table} SET version = 1 WHERE ${range(first + step)}`)),
    inTurn((table) => `DELETE FROM ${table} WHERE ${range(first)}`),
  ];
  return {
    name: rows === 100 ? 'tables' : 'tables-oltp',
    changes: cycles * 10 * rows * TABLES.length,
    setup: [...orders(Math.max(0.01, scale / 100)).setup, inTurn(create)],
    tables: TABLES,
    writes: Array.from({ length: cycles }, (_, index) => cycle(index * 6)).flat(),
  };
}
