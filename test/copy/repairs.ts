// Damage that a test plants in the copies, and what backfills and `verify` make of it.
import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { reading } from '../support/shop.ts';
import { ENV, NOTHING, type Rig, type Servers, startRig } from './rig.ts';

const ROWS = 20;

export const series = (count: number) =>
  `WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ${count})`;

const USERS = [
  'CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(40), phone VARCHAR(40), secret VARCHAR(40), age INT)',
  `INSERT INTO users ${series(ROWS)} SELECT n, CONCAT('hidden-email-', n), 'hidden-phone', 'hidden-secret', n FROM s`,
];

const ONE = "'shard-1/shop.users'";
const TWO = "'shard-2/shop.users'";
const plant = (id: number, origin: string) => `INSERT INTO users (id, _origin) VALUES (${id}, ${origin})`;

const DAMAGE = [
  `DELETE FROM users WHERE id = 3 AND _origin = ${ONE}`,
  plant(90, ONE),
  plant(1, "'shard-9/shop.users'"),
  `UPDATE users SET age = NULL WHERE id = 4 AND _origin = ${ONE}`,
  `UPDATE users SET email = UPPER(email) WHERE id = 5 AND _origin = ${TWO}`,
  `UPDATE users SET phone = CONCAT(phone, ' ') WHERE id = 6 AND _origin = ${TWO}`,
];
const FOUND = { missing: 1, extra: 2, different: 3 };

export function repairTests(servers: Servers) {
  /** The rows are older than rowfan's start, so a backfill brings them. */
  async function backfilled(options = {}, before = USERS): Promise<Rig> {
    const rig = await startRig(servers, options, before);
    await rig.submit({});
    await rig.catchUp();
    return rig;
  }

  test('a backfill sweeps only the tables that it reads whole', async () => {
    const rig = await backfilled();
    const planted = async () => (await rig.onCopies('SELECT id FROM users WHERE id > 80 ORDER BY id')).flat();
    expect(await rig.differences()).toEqual([]);
    await rig.onCopies(plant(91, ONE), plant(92, TWO));
    await rig.submit({ where: 'id > 10' });
    await rig.catchUp();
    expect(await planted()).toEqual([{ id: 91 }, { id: 92 }, { id: 91 }, { id: 92 }]);
    await rig.submit({ sources: ['shard-1'] });
    await rig.catchUp();
    expect(await planted()).toEqual([{ id: 91 }, { id: 92 }, { id: 91 }, { id: 92 }]);
    await rig.submit({});
    await rig.expectEqual();
  });

  test('verify finds exactly what was planted, and a repair writes no other row', async () => {
    const rig = await backfilled();
    const [mysql, postgres] = servers.copies;
    await rig.onCopies(...DAMAGE);
    const damaged = await rig.differences();
    for (const verdict of await rig.verify()) {
      expect(verdict).toMatchObject({ ...FOUND, repaired: false });
      const keys = verdict.tables.flatMap(({ origin, keys }) =>
        keys.map(({ is, key }) => `${origin} ${is} ${/\d+/.exec(key)?.[0]}`),
      );
      expect(keys.sort()).toEqual([
        'shard-1/shop.users different 4',
        'shard-1/shop.users extra 90',
        'shard-1/shop.users missing 3',
        'shard-2/shop.users different 5',
        'shard-2/shop.users different 6',
        'shard-9/shop.users extra 1',
      ]);
    }
    expect(await rig.differences()).toEqual(damaged);

    await mysql.sql(
      'CREATE TABLE _rowfan_test_writes (id INT)',
      ...['INSERT', 'UPDATE'].map(
        (op) =>
          `CREATE TRIGGER on_${op} AFTER ${op} ON users FOR EACH ROW INSERT INTO _rowfan_test_writes VALUES (NEW.id)`,
      ),
    );
    const [{ now }] = await postgres.sql<{ now: string }>('SELECT pg_current_xact_id() AS now');
    expect(await rig.verify(true)).toMatchObject([FOUND, FOUND].map((counts) => ({ ...counts, repaired: true })));
    const mended = [3, 4, 5, 6].map((id) => ({ id }));
    expect(await mysql.sql('SELECT DISTINCT id FROM _rowfan_test_writes ORDER BY id')).toEqual(mended);
    expect(await postgres.sql(`SELECT id FROM users WHERE xmin::text::bigint > ${now} ORDER BY id`)).toEqual(mended);
    expect(await rig.differences()).toEqual([]);
    await rig.expectVerified();
  });

  test('verify counts the rows of a table without a key', async () => {
    const rig = await backfilled({}, [
      'CREATE TABLE hits (n INT)',
      'INSERT INTO hits VALUES (1), (1), (2), (2), (NULL)',
    ]);
    await rig.expectVerified();
    await rig.onCopies(
      "DELETE FROM hits WHERE n = 1 AND _origin = 'shard-1/shop.hits'",
      "INSERT INTO hits (n, _origin) VALUES (2, 'shard-2/shop.hits')",
    );
    const found = { missing: 2, extra: 1, different: 0 };
    expect(await rig.verify(true)).toMatchObject([found, found]);
    expect(await rig.differences()).toEqual([]);
  });

  test('the command respects `where`, column rules and `rename`, and prints no hidden value', async () => {
    const columns = { exclude: ['secret'], mask: { email: 'hash', phone: 'redact' }, hashKey: { env: 'HASH_KEY' } };
    const rig = await backfilled({
      renames: { 'shop.users': 'people' },
      subscription: { where: 'age <= 10', columns },
    });
    await servers.shards[0].sql('UPDATE users SET age = 99 WHERE id = 2', 'UPDATE users SET age = 0 WHERE id = 12');
    await rig.catchUp();
    const shown = (id: number) => ({
      _origin: 'shard-1/shop.users',
      id,
      email: createHmac('sha256', ENV.HASH_KEY).update(`hidden-email-${id}`).digest('hex'),
      phone: '[redacted]',
      age: id === 12 ? 0 : id,
    });
    const rows = [1, 3, 4, 5, 6, 7, 8, 9, 10, 12].map(shown);
    expect(await rig.onCopies(`SELECT * FROM people WHERE _origin = ${ONE} ORDER BY id`)).toEqual([rows, rows]);

    await servers.copies[1].sql(...DAMAGE.map((sql) => sql.replace(' users ', ' people ')));
    const run = rig.space.start('run');
    await reading(run, 2);
    const [clean, damaged] = await Promise.all(
      servers.copies.map(({ kind }) => rig.space.run('verify', kind, '--wait', '--json')),
    );
    const repaired = await rig.space.run('verify', 'postgres', '--repair', '--wait');
    const results = [clean, damaged, repaired, await run.stop()];
    expect([clean.code, JSON.parse(clean.stdout)], clean.stderr).toMatchObject([0, NOTHING]);
    expect([damaged.code, JSON.parse(damaged.stdout)], damaged.stderr).toMatchObject([1, FOUND]);
    expect(repaired.stdout).toContain('people');
    expect(results.map(({ stdout, stderr }) => stdout + stderr).join()).not.toMatch(/hidden-|-password/);
    expect(await rig.onCopies(`SELECT * FROM people WHERE _origin = ${ONE} ORDER BY id`)).toEqual([rows, rows]);
  });
}
