// A backfill, in the reader alone and through to a file, against streaming the same SELECT through mysql2.
import { resolve } from 'node:path';
import { createConnection } from 'mysql2/promise';
import { startServer } from '../test/support/mysql.ts';
import { findNode24 } from '../test/support/programs.ts';
import { interleave, measure, type Program } from './measure.ts';
import { configOf, rowfan } from './programs.ts';
import { bulk } from './recipes.ts';
import { atLeast, atMost, printTable, type Section } from './report.ts';

export const backfill: Section = async ({ scale, rounds }) => {
  const server = await startServer({ flags: ['--innodb-buffer-pool-size=2G', '--innodb-redo-log-capacity=2G'] });
  await server.sql('ALTER INSTANCE DISABLE INNODB REDO_LOG', 'CREATE DATABASE shop');
  const session = await server.connect({ database: 'shop', multipleStatements: true });
  await session.query("SET time_zone = '+00:00', sql_log_bin = 0, cte_max_recursion_depth = 100000000");
  for (const statement of bulk(scale).setup) await session.query(statement);
  await session.query('INSERT INTO orders SELECT * FROM seed WHERE id % 4 = 0');
  await session.end();
  // After one login over TLS, the server lets the account in without it.
  await (await createConnection({ uri: server.url, ssl: { rejectUnauthorized: false } })).end();
  const rows = Math.round(840_000 * scale);

  const config = configOf([server], { file: { path: 'out' } }, 'now');
  const counting = (lines: number) => ({ lines: 1, matching: `^${lines} rows$` });
  const alone = (table: string, lines: number): Program => ({
    command: [findNode24(), resolve('bench/backfill-stage.ts'), table],
    config,
    expect: counting(lines),
  });
  // Submitting takes a start of its own, which counts against the backfill.
  const toFile = (table: string, lines: number): Program => ({
    command: ['bash', '-c', `"$@" backfill all --table ${table} >&2 && exec "$@" run --once`, 'bash', ...rowfan()],
    config,
    expect: { lines, matching: '^\\{"id":"[^"]*","op":"read"' },
  });
  const { reader, whole, streamed } = await interleave(rounds, {
    reader: alone('shop.seed', rows),
    whole: toFile('shop.seed', rows),
    streamed: { command: [findNode24(), resolve('bench/select.mjs'), server.url, 'shop.seed'], expect: counting(rows) },
  });
  const quarter = {
    reader: await measure(alone('shop.orders', rows / 4)),
    whole: await measure(toFile('shop.orders', rows / 4)),
  };
  await server.stop();

  const runs = [
    ['the reader alone', rows, reader],
    ['the reader alone', rows / 4, quarter.reader],
    ['through both queues to a file', rows, whole],
    ['through both queues to a file', rows / 4, quarter.whole],
    ['SELECT through mysql2', rows, streamed],
  ] as const;
  printTable(
    ['', 'Rows', 'CPU s', 'Wall s', 'Rows/s', 'Resident MB'],
    runs.map(([what, count, { cpu, wall, memory }]) => [what, count, cpu, wall, count / wall, memory]),
  );
  return [
    atLeast("A backfill's reading over mysql2's streaming", streamed.wall / reader.wall, 0.7),
    atLeast('The same, delivered to a file', streamed.wall / whole.wall, 0.7),
    atMost("A backfill's memory for four times the rows, in the reader", reader.memory / quarter.reader.memory, 1.2),
    atMost('The same, delivered to a file', whole.memory / quarter.whole.memory, 1.2),
  ];
};
