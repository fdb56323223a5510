// Holds the fate of each `ddl` against the rows that SELECT gives before and after its statement.
import { expect } from 'vitest';
import type { Column, TableDefinition } from '../../lib/model/table.ts';
import { quoteName } from '../../lib/sql/quote.ts';
import type { TestServer } from '../support/mysql.ts';
import { follow } from './follower.ts';
import { DATABASES, ddlGenerator, seeded } from './random-ddl.ts';

type Cell = string | null;
type Rows = Record<string, Cell>[];

const isBytes = ({ type }: Column) => /binary|blob|vector|geom|point|line|polygon/.test(type);
const nameOf = ({ database, name }) => `${quoteName(database)}.${quoteName(name)}`;

function selected(column: Column): string {
  const name = quoteName(column.name);
  if (isBytes(column)) return `HEX(${name})`;
  // This shows a float's every digit, and no ZEROFILL.
  if (/float|double/.test(column.type)) return `${name} + 0e0`;
  return /int$|decimal|bit/.test(column.type) ? `${name} + 0` : `CONVERT(${name} USING utf8mb4)`;
}

/** As `selected` gives it. */
function filled({ fill, type }: Column): Cell {
  const value = JSON.parse(fill);
  if (value === null) return null;
  return type === 'datetime' ? value.replace('T', ' ') : String(value);
}

function derived(row: Rows[0], column: Column): Cell {
  if (column.from === undefined) return filled(column);
  const value = row[`_${column.from}`];
  if (value === null || !column.respelt || !column.scale) return value;
  const [whole, fraction = ''] = value.split('.');
  return `${whole}.${fraction.padEnd(column.scale, '0')}`;
}

async function session(server: TestServer) {
  await server.sql(
    ...[...DATABASES, 'ddl_parent'].flatMap((name) => [`DROP DATABASE IF EXISTS ${name}`, `CREATE DATABASE ${name}`]),
    'CREATE TABLE ddl_parent.p (id INT PRIMARY KEY)',
  );
  const follower = await follow(server);
  const writer = await server.connect({ database: DATABASES[0] });
  const filler = await server.connect({ database: DATABASES[0] });
  await filler.query(
    "SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', foreign_key_checks = 0, sql_log_bin = 0",
  );
  if (server.flavor === 'mariadb') await writer.query('SET system_versioning_alter_history = KEEP');
  const succeeds = (sql: string, connection = writer) =>
    connection.query(sql).then(
      () => true,
      (error) => (error.fatal ? Promise.reject(error) : false),
    );
  const known = new Map<string, Rows>();

  async function read(table: TableDefinition): Promise<Rows> {
    const sql = `SELECT ${table.columns.map(selected).join()} FROM ${nameOf(table)}`;
    const [rows] = await filler.query({ sql, rowsAsArray: true, typeCast: (field) => field.string('utf8') });
    return (rows as Cell[][]).map((row) =>
      Object.fromEntries(table.columns.map(({ name }, i) => [`_${name}`, row[i]])),
    );
  }

  return {
    follower,
    succeeds,
    fill: async (table: TableDefinition, statements: string[]) => {
      for (const sql of statements) await succeeds(sql, filler);
      known.set(nameOf(table), await read(table));
    },
    /** Checks the fates of the statements since the last call, and gives their tables. */
    check: async (context: string): Promise<TableDefinition[]> => {
      const tables = (await follower.catchUp({ heal: false })).effects.flatMap(({ after }) => after ?? []);
      for (const table of tables) {
        const before = known.get(nameOf(table));
        if (table.fate === 'kept' && table.columns.length === 0) continue;
        known.delete(nameOf(table));
        if (table.fate !== 'kept' || !before) continue;
        const [rows, { columns }] = [await read(table), table];
        const texts = (all: Cell[][]) => all.map((row) => JSON.stringify(row)).sort();
        expect(texts(before.map((row) => columns.map((column) => derived(row, column)))), context).toEqual(
          texts(rows.map(Object.values)),
        );
      }
      return tables;
    },
    close: () => {
      writer.destroy();
      filler.destroy();
    },
  };
}

const VALUES = [
  'NULL',
  '0',
  '1',
  '2',
  '-1e30',
  '1e30',
  '0.123456789',
  "''",
  "'a '",
  "'é😀я'",
  "REPEAT('é', 300)",
  "x'00ff'",
  "'2019-02-31 01:02:03.456789'",
  "'2019-00-00'",
  "'2020-01-02 03:04:05.678901'",
  'POINT(1, 2)',
  'DEFAULT',
];

/** Gives how many statements kept the rows of a table. */
export async function checkRandomFates(server: TestServer, seed: number, count: number): Promise<number> {
  const { follower, succeeds, fill, check, close } = await session(server);
  const next = ddlGenerator(seed, follower.dialect);
  const { pick } = seeded(seed);
  await succeeds("SET sql_mode = ''");
  let kept = 0;
  for (let accepted = 0; accepted < count; ) {
    const existing = follower.history.tables().filter(({ database }) => DATABASES.includes(database));
    const sql = next(
      existing.map((each) => ({ ...each, columns: each.columns.map(({ name }) => name), indexes: ['a'] })),
    );
    if (!(await succeeds(sql)) && !sql.startsWith('CREATE OR REPLACE')) continue;
    for (const table of await check(`seed ${seed}, statement ${++accepted}: ${sql}`)) {
      if (table.columns.length === 0) {
        if (table.fate === 'changed') await succeeds(`DROP TABLE ${nameOf(table)}`);
        await check(sql);
        continue;
      }
      if (table.fate === 'kept') kept++;
      const names = table.columns.map(({ name }) => quoteName(name));
      const insert = () =>
        `INSERT IGNORE INTO ${nameOf(table)} (${names.join()}) VALUES (${names.map(() => pick(VALUES)).join()})`;
      await fill(table, [`DELETE FROM ${nameOf(table)}`, ...Array.from({ length: 6 }, insert)]);
    }
  }
  close();
  return kept;
}

const LAX = '';
const STRICT = 'STRICT_TRANS_TABLES';
const NO_ZEROS = 'NO_ZERO_IN_DATE,NO_ZERO_DATE';
const INTEGERS = ['-1e30', '1e30', '0', 'NULL'];
const TEXTS = ["'é😀 '", "REPEAT('é', 300)", "''", 'NULL'];
const TIMES = ["'2019-12-31 23:59:59.987'", "'2019-02-31 01:02:03'", "'2019-00-00'", "'0000-00-00'"];

type Case = [type: string, values: string[], kept: string[], changed: string[], mode?: string];

/** A column `c`, its values, and ALTERs of it. One that does not start with a verb is the rest of MODIFY c. */
const CASES: Case[] = [
  [
    'INT',
    INTEGERS,
    ['BIGINT', 'DECIMAL(12,2)', 'VARCHAR(11)', 'INT DEFAULT 5 FIRST', 'CHANGE c d INT', 'DROP c', 'ADD KEY (c)'],
    [
      'SMALLINT',
      'BIGINT UNSIGNED',
      'DECIMAL(11,2)',
      'VARCHAR(10)',
      'INT NOT NULL',
      'ADD PRIMARY KEY (c, id)',
      'DOUBLE',
    ],
  ],
  ['INT NOT NULL', ['0', '7'], ['INT NULL', 'ADD PRIMARY KEY (c)'], ['INT AUTO_INCREMENT KEY']],
  ['INT AUTO_INCREMENT KEY', ['0', '7'], ['BIGINT AUTO_INCREMENT', 'INT NOT NULL'], []],
  ['INT ZEROFILL', INTEGERS, ['BIGINT', 'DECIMAL(10)'], ['INT', 'VARCHAR(20)']],
  [
    'DECIMAL(6,2)',
    INTEGERS,
    ['DECIMAL(9,2)', 'DECIMAL(8,4)'],
    ['DECIMAL(7,4)', 'DECIMAL(9,1)', 'DECIMAL(6,2) UNSIGNED'],
  ],
  ['FLOAT', ['0.123456', '1e30'], ["FLOAT COMMENT 'x'"], ['DOUBLE', 'FLOAT(5,2)']],
  ['VARCHAR(5)', TEXTS, ['VARCHAR(300)', 'TEXT', 'VARCHAR(5) COLLATE utf8mb4_bin'], ['VARCHAR(4)', 'CHAR(9)', 'BLOB']],
  ['CHAR(5)', TEXTS, ['CHAR(9)', 'VARCHAR(5)', 'TINYTEXT'], ['CHAR(5) CHARSET latin1', 'CHAR(5) CHARSET utf8mb3']],
  ['CHAR(5)', TEXTS, [], ['VARCHAR(5)'], 'PAD_CHAR_TO_FULL_LENGTH'],
  ['TINYTEXT CHARSET latin1', TEXTS, ['TEXT', 'CONVERT TO CHARSET utf8mb4'], ['TINYTEXT', 'VARCHAR(10)']],
  ['BINARY(3)', ["x'6100'", "'a  '"], ['VARBINARY(4)', 'BLOB'], ['BINARY(4)']],
  ["ENUM('a','b')", ["'b'", "'no'", 'NULL'], ["ENUM('a','b','c')"], ["ENUM('a','c')", "ENUM('a','b','B')"]],
  ["SET('a','b')", ["'a,b'", "''"], ["SET('a','b','c')"], ["SET('b')"]],
  ['TIME(1)', ["'-838:59:59'", "'1:2:3.4'"], ['TIME(6)'], ['TIME']],
  ['DATETIME(3)', TIMES.slice(0, 1), ['DATETIME(6)', 'MODIFY id BIGINT'], ['DATETIME', 'DATE'], STRICT],
  ['DATETIME(3)', TIMES, ['DATETIME(3) FIRST', 'ADD d INT'], ['DATETIME(6)', 'MODIFY id BIGINT']],
  ['DATE', TIMES, ['ADD d INT FIRST', 'DROP id', 'ADD KEY (c)'], ['ADD d INT, ALGORITHM = COPY'], NO_ZEROS],
  ['DATE', TIMES, [], ['MODIFY id BIGINT'], `${STRICT},${NO_ZEROS}`],
  ['INT AS (id * 2) STORED', ['DEFAULT'], ['ADD d INT'], ['INT AS (id * 3) STORED', 'MODIFY id DECIMAL(12,2)']],
  [
    'INT',
    ['7'],
    [
      'CHANGE c id INT, CHANGE id c INT',
      'DROP c, ADD c INT',
      'ADD (a TEXT, b JSON, d TIMESTAMP NULL, e BIGINT DEFAULT NULL, f POINT)',
      "ADD (a INT DEFAULT -5, b BIGINT UNSIGNED DEFAULT '18446744073709551615', d BOOL NOT NULL DEFAULT TRUE)",
      "ADD (a DECIMAL(6,2) DEFAULT -1.5, b DECIMAL(3,3) DEFAULT '0', d DOUBLE DEFAULT 0.0, e FLOAT DEFAULT 999999)",
      "ADD (a VARCHAR(9) DEFAULT 'it''s é ', b CHAR(3) NOT NULL DEFAULT 'a ', d ENUM('x','y') DEFAULT 'y')",
      "ADD (a DATE DEFAULT '2020-02-29', b DATETIME(3) DEFAULT '2020-01-02 03:04:05.6', d DATETIME DEFAULT '2020-01-02')",
      "ADD (a BIGINT NOT NULL, b DECIMAL(4,1) NOT NULL, d TEXT NOT NULL, e ENUM('x','y') NOT NULL, f SET('x') NOT NULL)",
      'ADD d INT, ADD PRIMARY KEY (d)',
    ],
    [
      'ADD d DATETIME DEFAULT NOW()',
      'ADD d INT AUTO_INCREMENT KEY',
      'ADD d INT AS (c + 1)',
      'ADD d INT DEFAULT 1.5',
      'ADD d DECIMAL(4,1) DEFAULT 1.55',
      "ADD d VARCHAR(9) DEFAULT 'a' 'b'",
      "ADD d ENUM('x','y') DEFAULT 'Y'",
      'ADD d DATE NOT NULL',
      'ENGINE = BLACKHOLE',
    ],
  ],
];

export async function checkListedFates(server: TestServer): Promise<void> {
  const { succeeds, fill, check, close } = await session(server);
  for (const [type, values, kept, changed, mode = LAX] of CASES) {
    await succeeds(`SET sql_mode = '${mode}'`);
    for (const clause of [...kept, ...changed]) {
      await succeeds('DROP TABLE IF EXISTS t');
      await succeeds(`CREATE TABLE t (id INT, c ${type}) CHARSET utf8mb4`);
      const inserts = values.map((value, id) => `INSERT IGNORE INTO t VALUES (${id}, ${value})`);
      await fill((await check(type)).at(-1), inserts);
      const sql = `ALTER TABLE t ${/^(ADD|DROP|CHANGE|MODIFY|CONVERT|ENGINE) /.test(clause) ? '' : 'MODIFY c '}${clause}`;
      const isAccepted = await succeeds(sql);
      const context = `${type} under '${mode}': ${sql}`;
      const fates = (await check(context)).map(({ fate }) => fate);
      // Servers differ in which lossy changes they refuse.
      if (kept.includes(clause)) expect(fates, context).toEqual(['kept']);
      else expect(fates, context).toEqual(isAccepted ? ['changed'] : []);
    }
  }
  close();
}
