// The random tables and the random DDL of the differential tests, with rows in them.
import type { Connection } from 'mysql2/promise';
import { DATABASES, ddlGenerator, type Existing, seeded as seededDdl } from '../schema/random-ddl.ts';
import type { TestServer } from '../support/mysql.ts';
import { GEOMETRY, quote } from '../support/oracle.ts';
import { charsetsOf, hasPartialJson, randomTable } from '../values/differential.ts';
import { seeded } from '../values/random.ts';
import { type Servers, startRig } from './rig.ts';
import { mysqlTables, type Table } from './tables.ts';

/** Each table is `t` of a database of its own, and all take a step before the copies are checked. */
export async function copyRandomTables(servers: Servers, firstSeed: number, count: number) {
  const [source] = servers.shards;
  const abilities = { ...source, charsets: (await charsetsOf(source)).map(({ name }) => name) };
  const seeds = Array.from({ length: count }, (_, i) => firstSeed + i);
  const tables = seeds.map((seed) => ({ database: `shop${seed}`, ...randomTable(seeded(seed), abilities) }));
  const rig = await startRig(servers, {
    renames: Object.fromEntries(seeds.map((seed) => [`shop${seed}.t`, `t${seed}`])),
  });
  const writer = await source.connect();
  await writer.query("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'");
  for (const step of tables[0].steps.keys()) {
    for (const { database, create, steps } of tables) {
      const { sql, rowImage, edits } = steps[step];
      if (step === 0) await writer.query(`CREATE DATABASE ${database}`);
      await writer.query(`USE ${database}`);
      if (step === 0) await writer.query(create);
      await writer.query(`SET binlog_row_image = ${rowImage}`);
      if (hasPartialJson(source)) await writer.query('SET binlog_row_value_options = ?', [edits ? 'PARTIAL_JSON' : '']);
      await writer.query(sql);
    }
    await rig.expectEqual(`step ${step}`);
  }
  await writer.end();
  await rig.expectVerified();
}

async function existing(server: TestServer, tables: Table[]): Promise<Existing[]> {
  const indexes = await server.sql<{ db: string; tbl: string; name: string }>(
    `SELECT DISTINCT TABLE_SCHEMA AS db, TABLE_NAME AS tbl, INDEX_NAME AS name FROM information_schema.STATISTICS
     WHERE TABLE_SCHEMA LIKE 'ddl%' ORDER BY 1, 2, 3`,
  );
  return tables.map(({ database, name, columns }) => ({
    database,
    name,
    columns: columns.map((column) => column.name),
    indexes: indexes.filter(({ db, tbl }) => db === database && tbl === name).map((index) => index.name),
  }));
}

/** An insert, and sometimes an update or a delete, of values that the server makes fit. */
function writesTo({ database, name, columns }: Table, { below, pick }: ReturnType<typeof seededDdl>): string[] {
  const table = `${quote(database)}.${quote(name)}`;
  function value(type: string): string {
    if (below(8) === 0) return 'DEFAULT';
    if (GEOMETRY.test(type))
      return `ST_GeomFromText('${type === 'point' ? `POINT(${below(9)} 1)` : 'GEOMETRYCOLLECTION(POINT(1 1))'}')`;
    if (type === 'json') return pick([`'{"n": ${below(9)}}'`, `'${below(99)}'`]);
    if (/^date|^timestamp/.test(type)) return `'2024-02-${10 + below(20)} 01:02:03.456789'`;
    if (/char|text|binary|blob/.test(type)) return pick([`'${below(99)}'`, `'${below(99)}'`, "'é '", "'Ab'", "''"]);
    return /enum|set/.test(type)
      ? `${1 + below(2)}`
      : pick([`${1 + below(20)}`, `${below(99)}.26`, `-${1 + below(9)}`]);
  }
  const row = () => `(${columns.map(({ type }) => value(type)).join()})`;
  const column = pick(columns);
  return [
    `INSERT IGNORE INTO ${table} (${columns.map((each) => quote(each.name)).join()}) VALUES ${row()}, ${row()}`,
    ...(below(2) ? [`UPDATE IGNORE ${table} SET ${quote(column.name)} = ${value(column.type)} LIMIT 1`] : []),
    ...(below(3) ? [] : [`DELETE FROM ${table} LIMIT 1`]),
  ];
}

const succeeds = (writer: Connection, sql: string) =>
  writer.query(sql).then(
    () => true,
    (error: { fatal?: boolean }) => (error.fatal ? Promise.reject(error) : false),
  );

/** The copies are checked after `every` statements that the server accepts, since a later one could hide a fault. */
export async function copyRandomDdl(servers: Servers, seed: number, count: number, every: number) {
  const [source] = servers.shards;
  const before = [
    'SET foreign_key_checks = 0',
    ...[...DATABASES, 'ddl_parent'].map((name) => `DROP DATABASE IF EXISTS ${name}`),
    'SET foreign_key_checks = 1',
  ];
  // Both databases draw on the same names.
  const names = ['t1', 'T2', 'ü 3', 'select', '4th', 'parked'];
  const renames = Object.fromEntries(names.map((name, i) => [`${DATABASES[1]}.${name}`, `b${i}`]));
  const rig = await startRig(servers, { prefix: 'ddl_', renames }, before);
  await source.sql(
    ...[...DATABASES, 'ddl_parent'].map((name) => `CREATE DATABASE ${name}`),
    'CREATE TABLE ddl_parent.p (id INT PRIMARY KEY)',
    `INSERT INTO ddl_parent.p VALUES ${Array.from({ length: 100 }, (_, id) => `(${id})`).join()}`,
  );
  const version = source.version.split('.').reduce((sum, part) => sum * 100 + Number(part), 0);
  const [next, random] = [ddlGenerator(seed, { flavor: source.flavor, version }), seededDdl(seed)];
  const [altering, writer] = [await source.connect({ database: DATABASES[0] }), await source.connect()];
  await altering.query("SET sql_mode = ''");
  const accepted: string[] = [];
  let tables: Existing[] = [];
  try {
    while (accepted.length < count) {
      const sql = next(tables).replace(/ +/g, ' ');
      if (/VERSIONING/.test(sql)) continue; // The oracle cannot read such a table.
      // MariaDB 10.11 leaves the old table behind, unlogged, if it copies and renames one whose name is not ASCII.
      if (source.flavor === 'mariadb' && /^ALTER[^,]*ü 3.*\bRENAME\b/s.test(sql) && sql.includes(',')) continue;
      // MariaDB's CREATE OR REPLACE drops the old table even if it then fails.
      if (!(await succeeds(altering, sql)) && !sql.startsWith('CREATE OR REPLACE')) continue;
      accepted.push(sql);
      const now = (await mysqlTables(writer, 'ddl%')).filter(({ database }) => DATABASES.includes(database));
      tables = await existing(source, now);
      for (const table of now.filter(({ rows }) => rows.length === 0 || random.below(3) === 0))
        for (const write of writesTo(table, random)) await succeeds(writer, write);
      if (accepted.length % every === 0)
        await rig.expectEqual(
          `seed ${seed}, statement ${accepted.length}, after:\n${accepted.slice(-every).join(';\n')}\n`,
        );
    }
  } finally {
    altering.destroy();
    writer.destroy();
  }
  await rig.expectVerified(`seed ${seed}`);
}
