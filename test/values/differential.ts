// Random tables and boundary values, decoded from a real server's binlog and held against its SELECT.
import { expect } from 'vitest';
import { definitionFromMetadata, mismatch } from '../../lib/binlog/metadata.ts';
import type { TableDefinition } from '../../lib/model/table.ts';
import type { TestServer } from '../support/mysql.ts';
import { snapshot } from '../support/oracle.ts';
import { parseExact } from '../support/oracle-json.ts';
import { judge } from '../support/oracle-judge.ts';
import { type Random, seeded } from './random.ts';
import { type Abilities, randomType } from './random-columns.ts';
import { randomEdits } from './random-json.ts';
import { decode, type Recorded, record } from './recording.ts';

const ROWS = 8;
const AWKWARD_NAMES = ['__proto__', 'a"b', 'back\\slash', 'größe', '1'];

export const hasPartialJson = ({ flavor, version }: Omit<Abilities, 'charsets'>) =>
  flavor === 'mysql' && !version.startsWith('5');

export async function charsetsOf(server: TestServer) {
  const rows = await server.sql<{ name: string; width: number }>(
    "SELECT CHARACTER_SET_NAME AS name, MAXLEN AS width FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary' ORDER BY 1",
  );
  return rows.map(({ name, width }) => ({ name: name === 'utf8' ? 'utf8mb3' : name, width }));
}

export function randomTable(random: Random, server: Abilities) {
  const columns = random.list(random.pick(1, 6, 7, 8, 16, 24), (i) => ({
    name: (random.chance(0.2) && AWKWARD_NAMES[i]) || `c${i}`,
    nullable: true,
    ...randomType(random, server),
  }));
  const declared = columns.map(({ name, sql }) => `\`${name}\` ${sql} NULL`);
  const at = random.edge(0, columns.length);
  const keyed = random.chance(0.8);
  const definition: TableDefinition = {
    database: 'shop',
    name: 't',
    columns: columns
      .map(({ sql: _sql, value: _value, ...column }) => column)
      .toSpliced(at, 0, { name: 'id', type: 'int', nullable: false }),
    key: keyed ? ['id'] : [],
  };
  const id = `id INT NOT NULL ${keyed ? random.pick('PRIMARY KEY', 'UNIQUE') : ''}`;
  const create = `CREATE TABLE t (${declared.toSpliced(at, 0, id).join()}) ENGINE=${random.pick('InnoDB', 'MyISAM')}`;

  type RandomColumn = (typeof columns)[number];
  const value = (column: RandomColumn) => (random.chance(0.1) ? 'NULL' : column.value());
  const hasEdits = hasPartialJson(server);
  const assign = (column: RandomColumn, partial: boolean) =>
    `\`${column.name}\` = ${partial && column.type === 'json' && hasEdits ? randomEdits(random, `\`${column.name}\``) : value(column)}`;
  const update = (partial: boolean) => {
    const some = columns.filter(({ type }) => random.chance(type === 'json' ? 0.8 : 0.3));
    return `UPDATE IGNORE t SET ${[...some.map((column) => assign(column, partial)), random.pick('id = id', 'id = id + 100')].join()} WHERE id % 4 <> ${random.int(0, 3)}`;
  };
  const names = columns.map(({ name }) => `\`${name}\``).join();
  const insert = `INSERT IGNORE INTO t (id, ${names}) VALUES ${random.list(ROWS, (i) => `(${i}, ${columns.map(value).join()})`).join()}`;
  const image = () => random.pick('FULL', 'NOBLOB', 'MINIMAL');
  const steps = [
    { sql: insert, rowImage: 'FULL' },
    { sql: update(true), rowImage: random.pick('FULL', 'NOBLOB'), edits: hasEdits },
    { sql: update(false), rowImage: image() },
    { sql: 'DELETE FROM t WHERE id % 2 = 0', rowImage: image() },
  ];
  return { create, definition, steps };
}

/** Returns what it recorded, each with its table's definition. */
export async function checkRandomTables(server: TestServer, firstSeed: number, count: number) {
  const abilities = { ...server, charsets: (await charsetsOf(server)).map(({ name }) => name) };
  const [reader, writer] = [await server.connect(), await server.connect()];
  await server.sql('DROP DATABASE IF EXISTS shop', 'CREATE DATABASE shop');
  await writer.query('USE shop');
  await writer.query("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'");
  const all: (Recorded & { definition: TableDefinition })[] = [];

  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const { create, definition, steps } = randomTable(seeded(seed), abilities);
    try {
      await writer.query('DROP TABLE IF EXISTS t');
      await writer.query(create);
      const catalog = await server.sql<{ collation: string | null }>(
        `SELECT COLLATION_NAME AS collation FROM information_schema.COLUMNS
           WHERE TABLE_SCHEMA = 'shop' AND TABLE_NAME = 't' ORDER BY ORDINAL_POSITION`,
      );
      for (const [i, column] of definition.columns.entries()) {
        if (column.charset) column.collation = catalog[i].collation?.replace(/^utf8_/, 'utf8mb3_') ?? 'binary';
      }
      let before = await snapshot(reader, 'shop');
      for (const { sql, rowImage, edits } of steps) {
        await writer.query(`SET binlog_row_image = ${rowImage}`);
        if (hasPartialJson(server))
          await writer.query('SET binlog_row_value_options = ?', [edits ? 'PARTIAL_JSON' : '']);
        const recorded = await record(server, writer, sql);
        const events = recorded.flatMap(({ map, rows }) => {
          expect(mismatch(map, definition)).toBeUndefined();
          expect(definitionFromMetadata(map) ?? definition).toEqual(definition);
          const envelope = { op: rows.op, database: 'shop', table: 't' };
          return decode(map, definition, rows).map((body) => ({ ...envelope, ...parseExact(body) }));
        });
        const after = await snapshot(reader, 'shop');
        judge({ sql, before, after, rowImage, binlogFormat: 'ROW' }, events);
        before = after;
        all.push(...recorded.map((each) => ({ ...each, definition })));
      }
    } catch (error) {
      (error as Error).message += `\nSeed ${seed}: ${create.replace(/\('.*?'\)/g, '(…)')}`;
      throw error;
    }
  }
  await Promise.all([reader.end(), writer.end()]);
  return all;
}
