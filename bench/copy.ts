// Copies: catching up the oltp backlog beside a native replica, and a backfill beside `verify`.
import { spawnSync } from 'node:child_process';
import { createConnection } from 'mysql2/promise';
import { type Copy, startMysqlCopy, startPostgresCopy } from '../test/copy/copies.ts';
import { startServer, type TestServer } from '../test/support/mysql.ts';
import { COPIER_PASSWORD } from '../test/support/postgres.ts';
import { scratchFolder } from '../test/support/scratch.ts';
import { measure, percentile, type Usage } from './measure.ts';
import { configOf, rowfan } from './programs.ts';
import { oltp, oltpRows } from './recipes.ts';
import { atLeast, atMost, type Options, printTable, type Section, type Verdict } from './report.ts';

const ROOMY = ['--innodb-buffer-pool-size=1G', '--innodb-redo-log-capacity=1G'];
/** MySQL's own defaults, which the tests' servers relax. */
const DURABLE = [
  '--sync-binlog=1',
  '--innodb-flush-log-at-trx-commit=1',
  '--innodb-flush-method=O_DIRECT',
  '--innodb-doublewrite=ON',
];
const POSTGRES = ['fsync=on', 'full_page_writes=on', 'shared_buffers=1GB'];

type Timing = Pick<Usage, 'wall'> & Partial<Usage>;

function medians(timings: Timing[]) {
  const of = (key: keyof Usage) =>
    percentile(
      timings.map((timing) => timing[key] ?? 0),
      0.5,
    );
  return { wall: of('wall'), cpu: of('cpu'), memory: of('memory') };
}

/** It has `shop.seed`, and its binlog has only the creation of an empty `shop.orders`. */
async function startSource(scale: number): Promise<TestServer> {
  const server = await startServer({ flags: [...ROOMY, '--innodb-flush-log-at-trx-commit=0'] });
  await server.sql('ALTER INSTANCE DISABLE INNODB REDO_LOG', 'CREATE DATABASE shop');
  const session = await server.connect({ database: 'shop', multipleStatements: true });
  await session.query("SET time_zone = '+00:00', sql_log_bin = 0, cte_max_recursion_depth = 100000000");
  for (const statement of oltp(scale).setup) await session.query(statement);
  await session.query('CREATE TABLE quarter LIKE seed; INSERT INTO quarter SELECT * FROM seed WHERE id % 4 = 0');
  const [created] = await server.sql<{ 'Create Table': string }>('SHOW CREATE TABLE shop.orders');
  await session.query(`DROP TABLE orders; SET sql_log_bin = 1; ${created!['Create Table']}`);
  await session.end();
  await server.sql('USE shop', `SET time_zone = '+00:00', @scale = ${scale}`);
  // After one login over TLS, the server lets the account in without it.
  await (await createConnection({ uri: server.url, ssl: { rejectUnauthorized: false } })).end();
  return server;
}

async function requireEqual(source: TestServer, target: Copy, table: string): Promise<void> {
  const sql = `SELECT CONCAT(COUNT(*), ' ', SUM(id), ' ', SUM(total), ' ', SUM(CHAR_LENGTH(status))) AS sums FROM ${table}`;
  const [[wanted], [found]] = [await source.sql<{ sums: string }>(sql), await target.sql<{ sums: string }>(sql)];
  if (String(found!.sums) !== String(wanted!.sums))
    throw new Error(`The sums of ${table} are ${found!.sums} in ${target.url}, and must be ${wanted!.sums}.`);
}

/** Runs `rowfan run --once` in `folder`, after the command that submits `job`, whose start counts too. */
function runOnce(source: TestServer, target: Copy, table: string, folder: string, job?: string): Promise<Usage> {
  const deliver = { [target.kind]: { url: target.url, password: { env: 'PASSWORD' } } };
  const script = `${job ? `"$@" ${job} all >&2 && ` : ''}exec "$@" run --once`;
  const config = configOf([source], deliver, job ? 'now' : 'earliest');
  return measure(
    {
      command: ['env', `PASSWORD=${COPIER_PASSWORD}`, 'bash', '-c', script, 'bash', ...rowfan()],
      config: { ...config, subscriptions: { all: { tables: [`shop.${table}`], deliver } } },
      expect: { lines: 0, matching: '.' },
    },
    folder,
  );
}

function byRowfan(source: TestServer, target: Copy) {
  const folder = scratchFolder();
  return { target, catchUp: (): Promise<Timing> => runOnce(source, target, 'orders', folder) };
}

/** Every setting of replication is at its default, so it has four workers that commit in the source's order. */
async function byReplication(source: TestServer, target: Copy) {
  await target.sql(
    `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${source.port},
       SOURCE_USER = 'cdc', SOURCE_PASSWORD = 'cdc-password', SOURCE_AUTO_POSITION = 1`,
  );
  async function catchUp(): Promise<Timing> {
    const [all] = await source.sql<{ gtids: string }>('SELECT @@gtid_executed AS gtids');
    const started = performance.now();
    const [waited] = await target.sql<{ late: number }>(
      'START REPLICA',
      `SELECT WAIT_FOR_EXECUTED_GTID_SET('${all!.gtids}', 1800) AS late`,
    );
    const wall = (performance.now() - started) / 1000;
    if (waited!.late) throw new Error('The replica did not catch up in half an hour.');
    await target.sql('STOP REPLICA', 'USE shop');
    return { wall };
  }
  return { target, catchUp };
}

async function catchingUp(source: TestServer, { scale, rounds }: Options): Promise<Verdict[]> {
  const mysql = (serverId: number, flags: string[]) => startMysqlCopy({ serverId, flags: [...ROOMY, ...flags] });
  const followers = {
    'MySQL, native replica': await byReplication(source, await mysql(2, DURABLE)),
    'MySQL, rowfan': byRowfan(source, await mysql(3, DURABLE)),
    'MySQL without flushes, native replica': await byReplication(source, await mysql(4, [])),
    'MySQL without flushes, rowfan': byRowfan(source, await mysql(5, [])),
    'PostgreSQL, rowfan': byRowfan(source, await startPostgresCopy(POSTGRES)),
  };
  const runs = Object.entries(followers).map(([name, follower]) => ({ name, ...follower, timings: [] as Timing[] }));
  for (let round = 0; round < rounds; round++) {
    // A replica stops at a change to a row that it lacks, so here the workload's older rows are logged too.
    await source.sql('TRUNCATE orders', oltpRows);
    for (const { catchUp } of runs) await catchUp();
    await source.sql('CALL oltp()');
    for (const { target, catchUp, timings } of runs) {
      timings.push(await catchUp());
      await requireEqual(source, target, 'orders');
    }
  }
  await Promise.all(runs.map(({ target }) => target.stop()));

  const { changes } = oltp(scale);
  const results = runs.map(({ name, timings }) => ({ name, ...medians(timings) }));
  printTable(
    [`oltp: ${changes.toLocaleString('en')} changes`, 'Wall s', 'Changes/s', "rowfan's CPU s", 'Resident MB'],
    results.map(({ name, wall, cpu, memory }) => [name, wall, changes / wall, cpu || '', memory || '']),
  );
  const [durableReplica, durable, relaxedReplica, relaxed] = results.map(({ wall }) => wall);
  return [
    atLeast("Catching up into MySQL, over a native replica's speed", durableReplica! / durable!, 1),
    atLeast('The same, where neither server flushes', relaxedReplica! / relaxed!, 1),
  ];
}

function requireNothingFound(cwd: string): void {
  const [node, ...args] = rowfan();
  const { stdout } = spawnSync(node!, [...args, 'status', '--json'], { cwd, encoding: 'utf8' });
  if (!/"missing": ?0,\s*"extra": ?0,\s*"different": ?0/.test(stdout))
    throw new Error(`verify must end and find nothing, and the status is ${stdout}`);
}

async function backfillAndVerify(source: TestServer, target: Copy, table: string, rounds: number) {
  const [backfills, verifies]: [Usage[], Usage[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    await target.empty();
    const folder = scratchFolder();
    backfills.push(await runOnce(source, target, table, folder, 'backfill'));
    await requireEqual(source, target, table);
    verifies.push(await runOnce(source, target, table, folder, 'verify'));
    requireNothingFound(folder);
  }
  return { backfill: medians(backfills), verify: medians(verifies) };
}

async function verifying(source: TestServer, { scale, rounds }: Options): Promise<Verdict[]> {
  const rows = Math.round(840_000 * scale);
  const starters = {
    MySQL: () => startMysqlCopy({ serverId: 2, flags: [...ROOMY, ...DURABLE] }),
    PostgreSQL: () => startPostgresCopy(POSTGRES),
  };
  const lines: (string | number)[][] = [];
  const verdicts: Verdict[] = [];
  for (const [name, start] of Object.entries(starters)) {
    const target = await start();
    const whole = await backfillAndVerify(source, target, 'seed', rounds);
    const quarter = await backfillAndVerify(source, target, 'quarter', 1);
    await target.stop();
    for (const job of ['backfill', 'verify'] as const) {
      const line = (count: number, { cpu, wall, memory }: typeof whole.verify) =>
        lines.push([`${name}, ${job}`, count, cpu, wall, count / wall, memory]);
      line(rows, whole[job]);
      line(rows / 4, quarter[job]);
    }
    verdicts.push(
      atLeast(`verify's speed over a backfill's, ${name}`, whole.backfill.wall / whole.verify.wall, 0.5),
      atMost(`verify's memory for four times the rows, ${name}`, whole.verify.memory / quarter.verify.memory, 1.2),
    );
  }
  printTable(['', 'Rows', 'CPU s', 'Wall s', 'Rows/s', 'Resident MB'], lines);
  return verdicts;
}

export const copy: Section = async (options) => {
  const source = await startSource(options.scale);
  const verdicts = [...(await catchingUp(source, options)), ...(await verifying(source, options))];
  await source.stop();
  return verdicts;
};
