// Runs a case a statement at a time while rowfan is stopped, lets it catch up, and holds every event against SELECT.
import { beforeAll, expect, test } from 'vitest';
import type { Pool } from '../../lib/source/threads/pool.ts';
import { QUICK_DDL } from '../schema/differential.ts';
import { type ServerOptions, startServer, type TestServer } from '../support/mysql.ts';
import { snapshot } from '../support/oracle.ts';
import { parseExact } from '../support/oracle-json.ts';
import { type JudgedEvent, judge, judgeEnvelopes, type Step } from '../support/oracle-judge.ts';
import { eagerPool } from '../support/threads.ts';
import { pipeline } from './pipeline.ts';
import { applies, bare, scriptOf, statementsOf } from './script.ts';

export async function emptyShop(server: TestServer) {
  const databases = await server.sql<Record<string, string>>("SHOW DATABASES LIKE 'shop%'");
  const drops = databases.map((row) => `DROP DATABASE \`${Object.values(row)[0].replaceAll('`', '``')}\``);
  await server.sql('SET foreign_key_checks = 0', ...drops, 'CREATE DATABASE shop', 'FLUSH BINARY LOGS');
}

/** A second connection sees only what is committed, and marks the end of each step in the binlog. */
async function record(server: TestServer, statements: string[], afterStep: () => Promise<unknown> | undefined) {
  const [reader, writer] = [await server.connect(), await server.connect({ database: 'shop' })];
  const steps: Step[] = [];
  try {
    let before = await snapshot(reader);
    for (const sql of statements) {
      const [[session]] = await writer.query('SELECT @@binlog_row_image AS rowImage, @@binlog_format AS binlogFormat');
      await writer.query(sql).catch((error: Error) => Promise.reject(new Error(`${error.message}\nin: ${sql}`)));
      const after = await snapshot(reader);
      await reader.query('INSERT INTO marks.step VALUES ()');
      steps.push({ sql: bare(sql), before, after, ...session });
      before = after;
      await afterStep();
    }
  } finally {
    writer.destroy();
    reader.destroy();
  }
  return steps;
}

/**
 * With `restart`, rowfan starts and stops after every statement, which tests its saved state too. With `pool`, a second
 * pipeline decodes there, and must write the same bytes.
 */
async function checkStatements(server: TestServer, statements: string[], restart = false, pool?: Pool) {
  await server.sql(
    'CREATE DATABASE IF NOT EXISTS marks',
    'CREATE TABLE IF NOT EXISTS marks.step (id INT AUTO_INCREMENT PRIMARY KEY)',
  );
  const subscription = { tables: ['shop*.*', 'marks.step'] };
  const { space, catchUp } = pipeline({ url: server.url }, subscription);
  const threaded = pool && pipeline({ url: server.url }, subscription, pool);
  await Promise.all([catchUp(), threaded?.catchUp()]);
  const steps = await record(server, statements, () => (restart ? catchUp() : undefined));
  await catchUp();
  expect(await catchUp()).toEqual([]);
  if (threaded) expect(await threaded.catchUp()).toEqual(space.lines('events.jsonl'));

  const events = space.lines('events.jsonl').map((line) => parseExact(line));
  judgeEnvelopes(events, 'main');
  const groups: JudgedEvent[][] = [[]];
  for (const event of events) {
    if (event.database === 'marks') groups.push([]);
    else groups.at(-1)!.push(event);
  }
  expect([groups.pop(), groups.length]).toEqual([[], steps.length]);
  steps.forEach((step, i) => {
    try {
      judge(step, groups[i]);
    } catch (error) {
      (error as Error).message += `\nafter: ${step.sql.slice(0, 200)}`;
      throw error;
    }
  });
}

/** Declares a test for each of the cases that this kind of server can run, and returns a way to reach the server. */
export function caseTests(
  names: string[],
  options: ServerOptions & { restart?: boolean; threads?: boolean },
): () => TestServer {
  let server: TestServer;
  let pool: Awaited<ReturnType<typeof eagerPool>> | undefined;
  beforeAll(async () => {
    if (options.threads) pool = await eagerPool();
    server = await startServer({ ...options, flags: [...QUICK_DDL.slice(1), ...(options.flags ?? [])] });
    return () => server.stop();
  });
  test.each(names.filter((name) => applies(name, options)))('%s', async (name) => {
    await emptyShop(server);
    const decoded = pool?.decoded;
    await checkStatements(server, statementsOf(scriptOf(name)), options.restart, pool);
    if (pool) expect(pool.decoded).toBeGreaterThan(decoded!);
  });
  return () => server;
}
