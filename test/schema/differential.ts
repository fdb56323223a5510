// Runs random DDL on a server and through the history, and holds the history against information_schema.
import { expect } from 'vitest';
import { readCatalog } from '../../lib/source/schema/catalog.ts';
import { quoteName } from '../../lib/sql/quote.ts';
import type { TestServer } from '../support/mysql.ts';
import { follow } from './follower.ts';
import { DATABASES, ddlGenerator } from './random-ddl.ts';

/** DDL spends most of its time creating and syncing files. */
export const QUICK_DDL = [
  '--innodb-file-per-table=0',
  '--innodb-flush-method=nosync',
  '--innodb-flush-log-at-trx-commit=0',
];

const ESCAPES = { n: '\n', r: '\r', 0: '\0' };
const labelsOf = (type: string) =>
  [...type.matchAll(/'((?:[^']|'')*)'/g)].map(([, label]) =>
    label.replaceAll("''", "'").replace(/\\(.)/g, (_, escaped) => ESCAPES[escaped] ?? escaped),
  );

function columnOf(row) {
  const type = row.DATA_TYPE.replace('geometrycollection', 'geomcollection');
  const column = { name: row.COLUMN_NAME, type, nullable: row.IS_NULLABLE === 'YES' };
  const [, size, scale] = /^\w+\((\d+)(?:,(\d+))?\)/.exec(row.COLUMN_TYPE) ?? [];
  if (/ unsigned/.test(row.COLUMN_TYPE)) column.unsigned = true;
  if (/char|binary|decimal|bit|vector/.test(type)) column.length = Number(size);
  if (type === 'decimal') column.scale = Number(scale);
  if (/time/.test(type)) column.scale = Number(size ?? 0);
  if (/char|text|enum|set/.test(type))
    column.charset = (row.CHARACTER_SET_NAME ?? 'binary').replace(/^utf8$/, 'utf8mb3');
  if (column.charset) column.collation = (row.COLLATION_NAME ?? 'binary').replace(/^utf8_/, 'utf8mb3_');
  if (/enum|set/.test(type)) column.labels = labelsOf(row.COLUMN_TYPE);
  return column;
}

async function informationSchema(server: TestServer) {
  const read = async (view: string, order = '1') => {
    const rows = await server.sql(
      `SELECT * FROM information_schema.${view} WHERE TABLE_SCHEMA IN ('ddl_a', 'ddl_B', 'ddl_b') ORDER BY ${order}`,
    );
    return rows.map((row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, value?.toString()])));
  };
  const [columns, indexes] = [await read('COLUMNS', 'ORDINAL_POSITION'), await read('STATISTICS')];
  const foreignKeys = (await read('TABLE_CONSTRAINTS')).filter((row) => row.CONSTRAINT_TYPE === 'FOREIGN KEY');
  const versioned =
    server.flavor === 'mariadb' ? (await read('TABLES')).filter((row) => /VERSIONED/.test(row.TABLE_TYPE)) : [];
  const nameOf = (row) => `${row.TABLE_SCHEMA}.${row.TABLE_NAME}`;
  return [...new Set(columns.map(nameOf))].sort().map((name) => {
    const own = columns.filter((row) => nameOf(row) === name);
    const definition = {
      database: own[0].TABLE_SCHEMA,
      name: own[0].TABLE_NAME,
      columns: own.map(columnOf),
      key: own.filter((row) => row.COLUMN_KEY === 'PRI').map((row) => row.COLUMN_NAME),
    };
    const existing = {
      ...definition,
      columns: own.map((row) => row.COLUMN_NAME),
      foreignKeys: foreignKeys
        .filter((row) => nameOf(row) === name)
        .map((row) => String(row.CONSTRAINT_NAME))
        .sort(),
      indexes: [...new Set(indexes.filter((row) => nameOf(row) === name).map((row) => String(row.INDEX_NAME)))].sort(),
    };
    if (versioned.some((row) => nameOf(row) === name)) {
      for (const name of ['row_start', 'row_end'])
        definition.columns.push({ name, type: 'timestamp', nullable: false, scale: 6 });
      if (definition.key.length > 0) definition.key.push('row_end');
    }
    return { name, definition: comparable(definition), existing };
  });
}

/** The foreign keys that change rows, and the same from the history. */
async function cascadesIn(server: TestServer) {
  const where = "CONSTRAINT_SCHEMA IN ('ddl_a', 'ddl_B', 'ddl_b')";
  const rules = await server.sql<Record<string, string>>(
    `SELECT * FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE ${where}`,
  );
  const parts = await server.sql<Record<string, string>>(
    `SELECT * FROM information_schema.KEY_COLUMN_USAGE WHERE ${where} AND REFERENCED_TABLE_NAME IS NOT NULL`,
  );
  const action = (rule: string) => (/CASCADE|SET NULL/.test(rule) ? rule.toLowerCase() : undefined);
  return parts.flatMap((part) => {
    const rule = rules.find((each) =>
      ['CONSTRAINT_SCHEMA', 'CONSTRAINT_NAME'].every((name) => each[name] === part[name]),
    );
    const [onDelete, onUpdate] = [action(rule.DELETE_RULE), action(rule.UPDATE_RULE)];
    const child = `${part.TABLE_SCHEMA}.${part.TABLE_NAME}.${part.COLUMN_NAME}`;
    const parent = `${part.REFERENCED_TABLE_SCHEMA}.${part.REFERENCED_TABLE_NAME}.${part.REFERENCED_COLUMN_NAME}`;
    return (onDelete ?? onUpdate) ? `${child} ${parent} ${onDelete} ${onUpdate}`.toLowerCase() : [];
  });
}

const cascadesKnown = (history, parents) =>
  parents.flatMap(({ database, name }) =>
    history
      .cascadesFrom({ database, name })
      .map(({ child, columns, parentColumns, onDelete, onUpdate }) =>
        `${child.database}.${child.name}.${columns} ${database}.${name}.${parentColumns} ${onDelete} ${onUpdate}`.toLowerCase(),
      ),
  );

/** information_schema does not give a promoted key's order. */
const comparable = ({ database, name, columns, key }) => ({
  database,
  name,
  columns: columns.map(({ formerNames: _f, copiedNames: _c, boolean: _b, ...column }) => column),
  key: key.toSorted(),
});

/**
 * When one ALTER copies a table and renames it, MariaDB fails to remove the old one if its name has more than ASCII
 * letters, digits and _. Nothing in the binlog shows that.
 */
async function dropLeftovers(server: TestServer, statements) {
  for (const { table, alteration } of statements.flatMap(({ steps = [] }) => steps)) {
    const to = alteration?.renameTo;
    if (!to || /^\w+$/.test(table.name) || (to.database === table.database && to.name === table.name)) continue;
    const drop = `DROP TABLE IF EXISTS ${quoteName(table.database)}.${quoteName(table.name)}`;
    await server.sql('SET sql_log_bin = 0', drop, 'SET sql_log_bin = 1');
  }
}

/** Goes on until the server has accepted `count` statements. Returns the reasons for which tables became unknown. */
export async function compareRandomDdl(server: TestServer, seed: number, count: number) {
  await server.sql(
    ...[...DATABASES, 'ddl_parent'].flatMap((name) => [`DROP DATABASE IF EXISTS ${name}`, `CREATE DATABASE ${name}`]),
    'CREATE TABLE ddl_parent.p (id INT PRIMARY KEY)',
  );
  const follower = await follow(server);
  const next = ddlGenerator(seed, follower.dialect);
  const writer = await server.connect({ database: DATABASES[0] });
  await writer.query("SET sql_mode = ''");
  if (server.flavor === 'mariadb') await writer.query('SET system_versioning_alter_history = KEEP');
  const succeeds = (sql: string) =>
    writer.query(sql).then(
      () => true,
      (error) => (error.fatal ? Promise.reject(error) : false),
    );
  const isOurs = ({ database }) => database !== 'ddl_parent' && database.startsWith('ddl_');

  const accepted: string[] = [];
  const unknown: string[] = [];
  let tables = [];
  while (accepted.length < count) {
    const sql = next(tables.map(({ existing }) => existing)).replace(/ +/g, ' ');
    // MariaDB's CREATE OR REPLACE drops the old table even if it then fails.
    if (!(await succeeds(sql)) && !sql.startsWith('CREATE OR REPLACE')) continue;
    accepted.push(sql);
    const context = `seed ${seed}, statement ${accepted.length}, after:\n${accepted.slice(-3).join(';\n')}\n`;
    const { effects, statements } = await follower.catchUp({ heal: false });
    if (server.flavor === 'mariadb') await dropLeftovers(server, statements);
    const before = new Map(tables.map(({ name, definition }) => [name, JSON.stringify(definition)]));
    tables = await informationSchema(server);

    const lost = follower.history.unknown().filter(({ table }) => isOurs(table));
    unknown.push(...lost.map(({ reason }) => `${reason}\n  ${sql}`));
    // Labels that CONVERT TO has garbled have no oracle.
    const dropped = lost.filter(({ reason }) => reason.includes('label'));
    for (const { table } of dropped)
      await server.sql(`DROP TABLE ${quoteName(table.database)}.${quoteName(table.name)}`);
    if (lost.length > 0) {
      await follower.catchUp({ heal: false });
      await follower.history.reload(follower.here(), follower.view, (table) =>
        lost.some((each) => each.table.name === table.name),
      );
      tables = await informationSchema(server);
    }
    const definitions = tables.map(({ definition }) => definition);
    expect(follower.history.tables().filter(isOurs).map(comparable), context).toEqual(definitions);
    const parents = [...definitions, { database: 'ddl_parent', name: 'p' }];
    expect(cascadesKnown(follower.history, parents).sort(), context).toEqual((await cascadesIn(server)).sort());

    const announced = effects.filter(({ op }) => op === 'ddl').map(({ table }) => `${table.database}.${table.name}`);
    const after = new Map(tables.map(({ name, definition }) => [name, JSON.stringify(definition)]));
    const changed = [...before.keys(), ...after.keys()].filter((name) => before.get(name) !== after.get(name));
    expect(announced, context).toEqual(expect.arrayContaining(changed));

    // The definition must also fit the TABLE_MAP, which has the hidden columns too.
    for (const { database, name } of definitions.filter(({ database, name }) =>
      announced.includes(`${database}.${name}`),
    )) {
      const table = `${quoteName(database)}.${quoteName(name)}`;
      if (await succeeds(`INSERT IGNORE INTO ${table} () VALUES ()`)) await succeeds(`TRUNCATE ${table}`);
      expect((await follower.catchUp({ heal: false })).definitions, context).not.toContain(undefined);
    }
    if (accepted.length % 25 === 0) {
      expect((await readCatalog(follower.view, follower.dialect, isOurs)).map(comparable), context).toEqual(
        definitions,
      );
      await follower.reopen();
    }
  }
  writer.destroy();
  return unknown;
}
