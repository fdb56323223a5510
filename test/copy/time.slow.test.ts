// What a copy makes of crashes, of jobs that end early or follow closely, and of a config that changes under a backlog.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import type { Offer } from '../../lib/formats/format.ts';
import type { openCopy } from '../../lib/targets/copy/copy.ts';
import { series } from './repairs.ts';
import { NOTHING, type Rig, startRig, useServers } from './rig.ts';

interface Meddling {
  /** Each send is cut off at its first statement, then at its second and so on, and begun again as a new process would. */
  crashes?: boolean;
  /** Runs before each send. */
  before?: (offer: Offer, subscription: string) => unknown;
}
const meddling = vi.hoisted((): { now: Meddling } => ({ now: {} }));
afterEach(() => void (meddling.now = {}));

vi.mock('../../lib/targets/copy/copy.ts', async (original) => {
  const real = await original<{ openCopy: typeof openCopy }>();
  const open: typeof openCopy = async (options, context, scheme, connect) => {
    const target = await real.openCopy(options, context, scheme, connect);
    async function crashing(offer: Offer, group: string, most: number): Promise<void> {
      let left = most;
      const step = () => {
        if (--left < 0) throw new Error('Crashed.');
      };
      const brief = await real.openCopy(options, context, scheme, async (login) => {
        const session = await connect(login);
        // Any other statement is undone with its transaction.
        const lasts = (sql: string) => /^\s*(COMMIT|CREATE|ALTER|DROP|TRUNCATE)/.test(sql);
        async function query(sql: string) {
          if (lasts(sql) || left < 0) step();
          const rows = await session.query(sql);
          if (lasts(sql)) step();
          return rows;
        }
        return { ...session, query };
      });
      await brief
        .sendChanges(offer, group)
        .finally(() => brief.close?.())
        .catch((error: unknown) => (left < 0 ? crashing(offer, group, most + 1) : Promise.reject(error)));
    }
    return {
      ...target,
      async sendChanges(offer, group) {
        await meddling.now.before?.(offer, context.subscription);
        return meddling.now.crashes ? crashing(offer, group, 0) : target.sendChanges(offer, group);
      },
    };
  };
  return { openCopy: open };
});

const servers = useServers(1);
const source = (...statements: string[]) => servers.shards[0].sql(...statements);
const table = (name: string, rows: number) => [
  `CREATE TABLE ${name} (id INT PRIMARY KEY, a INT, note TEXT)`,
  `INSERT INTO ${name} ${series(rows)} SELECT n, n % 7, 'x' FROM s`,
];
const LARGE = "UPDATE t SET note = REPEAT('y', 4000)";
const seenTables = async () =>
  (
    await Promise.all(
      servers.copies.map((copy) =>
        copy.sql("SELECT table_name AS name FROM information_schema.tables WHERE table_name LIKE '%rowfan_seen%'"),
      ),
    )
  ).flat();

/** Leaves what `holds` picks, and all behind it, in the outboxes. */
async function stopAt(rig: Rig, holds: (offer: Offer) => boolean) {
  meddling.now.before = (offer) => holds(offer) && Promise.reject(new Error('Held.'));
  await rig.untilBothFail();
  meddling.now = {};
}

test.each([{}, { concurrency: 3, partitionBy: ['a'] }])(
  'crashes around commits and DDL, with %j',
  async (subscription) => {
    const rig = await startRig(servers, { subscription }, table('t', 20));
    meddling.now.crashes = true;
    await rig.submit({});
    await rig.expectEqual('backfilled');
    await source(
      'CREATE TABLE hits (n INT)',
      'INSERT INTO hits VALUES (1), (1), (2)',
      'UPDATE t SET id = id + 100, a = a + 1 WHERE id < 9',
      'ALTER TABLE t ADD b INT DEFAULT 5, RENAME COLUMN note TO text',
      'DELETE FROM hits LIMIT 1',
      'ALTER TABLE t MODIFY a VARCHAR(9)',
      'TRUNCATE hits',
      'INSERT INTO hits VALUES (3), (3)',
    );
    await rig.expectEqual('altered');
    await rig.onCopies(
      'DELETE FROM t WHERE id = 10',
      'INSERT INTO t (id) VALUES (77)',
      'UPDATE t SET b = 0 WHERE id = 11',
      'INSERT INTO hits VALUES (4)',
    );
    const found = { missing: 1, extra: 2, different: 1, unchecked: [] };
    expect(await rig.verify(true)).toMatchObject([found, found]);
    expect([await rig.differences(), await seenTables()]).toEqual([[], []]);
  },
);

test('a large transaction that was queued for several groups is applied under one', async () => {
  const rig = await startRig(servers, { subscription: { concurrency: 2 } });
  await source(...table('t', 900));
  await rig.catchUp();
  await source(LARGE);
  await stopAt(rig, () => true);
  rig.configure({ subscription: { concurrency: 1 } });
  await rig.expectEqual();
});

test('new groups notice what the earlier ones have lost', async () => {
  const rig = await startRig(servers);
  await source(...table('t', 5));
  await rig.catchUp();
  const restores = await Promise.all(servers.copies.map((copy) => copy.backUp()));
  await source('DELETE FROM t WHERE id = 1');
  await rig.catchUp();
  await Promise.all(restores.map((restore) => restore()));
  rig.configure({ subscription: { concurrency: 2 } });
  await source('DELETE FROM t WHERE id = 2');
  await rig.expectEqual();
});

test('what one group has parked is not lost when the rest goes to other groups', async () => {
  const rig = await startRig(servers);
  await source(...table('t', 900));
  await rig.catchUp();
  // The copies see it as if its `commit` had been routed after the change.
  meddling.now.before = ({ changes }) => {
    const commit = changes.at(-1)!;
    if (commit.op === 'commit') commit.op = 'begin';
  };
  await source(LARGE);
  await rig.catchUp();
  meddling.now = {};
  expect(await rig.onCopies("SELECT id FROM t WHERE note <> 'x'")).toEqual([[], []]);
  rig.configure({ subscription: { concurrency: 2 } });
  await source('DELETE FROM t WHERE id = 2');
  await rig.expectEqual();
});

test("a job's markers do not overtake the end of the job before it", async () => {
  const names = ['t', 'u', 'v'];
  const rig = await startRig(
    servers,
    { subscription: { concurrency: 4, partitionBy: 'table' } },
    names.flatMap((name) => table(name, 5)),
  );
  await rig.submit({});
  await rig.catchUp();
  const isLate = ({ changes }: Offer) =>
    changes.some(({ op, transaction }) => op === 'done' && !transaction.job?.verify);
  const order: string[] = [];
  meddling.now.before = async (offer, subscription) => {
    if (subscription !== 'postgres') return;
    if (isLate(offer)) await new Promise((resolve) => setTimeout(resolve, 1500));
    order.push(offer.changes.at(-1)!.transaction.job!.verify ? 'verify' : 'backfill');
  };
  await rig.submit({});
  expect(await rig.verify()).toMatchObject([NOTHING, NOTHING].map((counts) => ({ ...counts, unchecked: [] })));
  expect(order).toEqual(order.toSorted());
});

test('a cancelled verify leaves no table behind, sweeps nothing and gives no verdict', async () => {
  const rig = await startRig(servers, {}, table('t', 200));
  await rig.submit({});
  await rig.catchUp();
  await rig.submit({ kind: 'verify', repair: true, rate: 8 });
  const run = rig.space.start('run');
  await expect.poll(seenTables, { timeout: 30_000 }).toHaveLength(2);
  await Promise.all(servers.copies.map(({ kind }) => rig.space.run('verify', kind, '--cancel')));
  await expect.poll(seenTables, { timeout: 30_000 }).toEqual([]);
  await run.stop();
  expect([await rig.differences(), await rig.verdicts()]).toEqual([[], [undefined, undefined]]);
});

test('changes that come again under new groups are not applied twice', async () => {
  const rig = await startRig(servers);
  const run = (...statements: string[]) => servers.shards[0].sql(...statements);
  await run(
    'CREATE TABLE hits (n INT)',
    'CREATE TABLE emptied (n INT)',
    'CREATE TABLE pairs (id INT PRIMARY KEY, a INT, b INT)',
    'INSERT INTO pairs VALUES (1, 10, 20)',
  );
  await rig.catchUp();
  const [state, earlier] = ['.rowfan', 'earlier'].map((name) => join(rig.space.folder, name));
  cpSync(state, earlier, { recursive: true });
  await run(
    'INSERT INTO hits VALUES (1), (1)',
    'TRUNCATE emptied',
    'INSERT INTO emptied VALUES (2)',
    'ALTER TABLE pairs RENAME COLUMN a TO b, RENAME COLUMN b TO a',
  );
  await rig.expectEqual();
  rmSync(state, { recursive: true });
  cpSync(earlier, state, { recursive: true });
  rig.configure({ subscription: { concurrency: 3 } });
  await rig.expectEqual();
});
