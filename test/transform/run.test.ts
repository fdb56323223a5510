// Transforms under `rowfan run`, on a real server.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { parse } from 'yaml';
import { exampleUnder } from '../aws/manual.ts';
import { workspace } from '../support/cli.ts';
import { startServer, type TestServer } from '../support/mysql.ts';
import { CREATE_SHOP, reading, shopConfig, TO_FILE } from '../support/shop.ts';
import { until } from '../support/wait.ts';

let server: TestServer;
beforeAll(async () => void (server = await startServer()));
beforeEach(() => server.sql(...CREATE_SHOP));
afterAll(() => server.stop());

const toFile = (path: string) => ({ deliver: { file: { path } } });
const insert = (id: number) => server.sql(`INSERT INTO shop.items VALUES (${id}, 0, NULL)`);

it('a transform that is missing, does not compile or returns nonsense loses nothing and stops nobody else', async () => {
  const space = workspace(
    shopConfig({ main: server }, { all: TO_FILE, team: { transform: './t.ts', ...toFile('team.jsonl') } }),
  );
  const missing = await space.run('run', '--once');
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining('The transform t.ts does not exist') });
  expect(missing.stderr).not.toMatch(/^\s+at /m);

  const run = space.start('run');
  await reading(run);
  await insert(1);
  await until('the other subscription', () => space.events('events.jsonl').length === 1);
  space.write('t.ts', 'export default (event: ) => event;');
  await until('the next fault', () => run.output.stderr.includes('does not compile. t.ts:1:'));
  expect((await space.run('status')).stdout).toContain('does not compile');
  space.write('t.ts', 'export default (event) => { event.data = 1; };');
  await until('the nonsense', () => run.output.stderr.includes('returned undefined'));
  space.write('t.ts', 'export default (event) => ({ ...event, data: "mended" });');
  run.child.kill('SIGHUP');
  await until('the event', () => space.events('team.jsonl').length > 0);
  expect((await run.stop()).code).toBe(0);
  expect(space.events('team.jsonl')).toEqual([{ ...space.events('events.jsonl')[0], data: 'mended' }]);
});

it('it gets rows after the rules, with every digit, and neither a secret nor its output gets out', async () => {
  await server.sql('ALTER TABLE shop.items ADD doc JSON');
  const space = workspace(shopConfig({ main: server }, {}), {
    TEAM_KEY: 'the-key',
    TEAM_TEXT: 'the-text',
    DB_PASSWORD: 'private',
  });
  const transform = { module: 't.ts', env: { KEY: { env: 'TEAM_KEY' }, TEXT: '${TEAM_TEXT}' } };
  space.write('subscriptions/team.yaml', {
    subscriptions: { team: { where: 'id > 1', columns: { exclude: ['note'] }, transform, deliver: 'stdout' } },
  });
  space.write(
    't.ts',
    `export default (event) => (console.log('noise'), { ...event, data: { ...event.after, sees: Object.keys(process.env) } });`,
  );
  await space.ok('run', '--once');
  const doc = `JSON_OBJECT('n', 18446744073709551615, 'd', 10.50, 'long', 0.12345678901234567890123)`;
  await server.sql(`INSERT INTO shop.items VALUES (1, 0, 'hidden', NULL), (2, 0, 'hidden', ${doc})`);
  const { stdout } = await space.ok('run', '--once');
  const [{ selected }] = await server.sql("SELECT REPLACE(doc, ' ', '') AS selected FROM shop.items WHERE id = 2");
  expect(stdout).toContain(`"data":{"id":2,"n":0,"doc":${String(selected)},"sees":["KEY","TEXT"]}`);
  expect(JSON.parse(stdout).key).toEqual({ id: 2 });
  const state = readdirSync(join(space.folder, '.rowfan'), { recursive: true, withFileTypes: true }).filter((each) =>
    each.isFile(),
  );
  expect(
    state.filter((each) => /the-(key|text)/.test(readFileSync(join(each.parentPath, each.name), 'latin1'))),
  ).toEqual([]);
});

it("its process does not outlive rowfan's, even in an endless loop", async () => {
  const transform = { module: 't.ts', timeout: '2s' };
  const space = workspace(shopConfig({ main: server }, { all: { transform, ...TO_FILE } }));
  space.write('t.ts', 'export default () => { console.log(`pid ${process.pid}`); for (;;); };');
  const run = space.start('run');
  await reading(run);
  await insert(1);
  const [, pid] = await until('the loop', () => /printed: pid (\d+)/.exec(run.output.stderr));
  await run.stop('SIGKILL');
  // Nobody may be there to reap it, and then it stays as a zombie.
  const isRunning = () =>
    readdirSync('/proc').includes(pid) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  await until('the process to end', () => !isRunning());
});

it("the manual's outbox publishes each message once, in its aggregate's order, and nothing else", async () => {
  const example = (language: string) => exampleUnder('recipes', 'A transactional outbox', language);
  await server.sql(example('sql'));
  const { outbox } = parse(example('yaml')).subscriptions;
  const space = workspace(shopConfig({ main: server }, { outbox: { ...outbox, ...TO_FILE } }));
  space.write(outbox.transform, example('ts'));
  await space.ok('run', '--once');
  await server.sql('CREATE TABLE shop.sent (n INT PRIMARY KEY, id CHAR(36))');
  for (let n = 0; n < 40; n++) {
    await server.sql(
      'SET @id = UUID()',
      `INSERT INTO shop.sent VALUES (${n}, @id)`,
      `INSERT INTO shop.outbox VALUES (UUID_TO_BIN(@id), 'order', '${n % 5}', 'Type${n % 2}', '{"n": ${n}, "big": 9007199254740993}')`,
      n % 3 ? 'DO 0' : 'DELETE FROM shop.outbox WHERE id = UUID_TO_BIN(@id)',
    );
  }
  await server.sql("UPDATE shop.outbox SET aggregate_id = CONCAT(aggregate_id, 'x')");
  await space.ok('backfill', 'outbox');
  await space.ok('run', '--once');

  const events = space.events('events.jsonl').filter(({ op }) => op !== 'done');
  expect(space.events('events.jsonl').length - events.length).toBe(outbox.concurrency);
  const sent = await server.sql('SELECT n, id FROM shop.sent ORDER BY n % 5, n');
  expect(events.toSorted((a, b) => a.key.localeCompare(b.key))).toMatchObject(
    sent.map(({ n, id }) => ({
      type: `Type${n % 2}`,
      topic: 'order',
      key: `${n % 5}`,
      after: null,
      data: { id, payload: { n } },
    })),
  );
  expect(space.lines('events.jsonl').filter((line) => line.includes(':9007199254740993'))).toHaveLength(40);
  expect(outbox.retry.then).toBe('block');
});
