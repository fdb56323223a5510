// What stops a copy, with the way out, and what it mends by itself.
import { expect, test } from 'vitest';
import { quote } from '../support/oracle.ts';
import { COPIER_PASSWORD } from '../support/postgres.ts';
import { type Rig, type Servers, startRig } from './rig.ts';
import { doubleQuote } from './tables.ts';

const PRIVATE = 'private-value';
const USERS = [
  'CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(40))',
  `INSERT INTO users VALUES (1, '${PRIVATE}')`,
];

/** Both subscriptions must stop with these words, and nothing that was said may show a row or a password. */
async function expectStop(rig: Rig, words: RegExp) {
  const said = await rig.untilBothFail();
  for (const kind of ['mysql', 'postgres'])
    expect(said.filter((line) => line.includes(` ${kind}: `)).join('\n')).toMatch(words);
  for (const secret of [PRIVATE, COPIER_PASSWORD, 'wrong-password']) expect(said.join('\n')).not.toContain(secret);
}

export function guardTests(servers: Servers) {
  const source = (...statements: string[]) => servers.shards[0].sql(...statements);

  test('a table that rowfan did not create is left alone, until `adopt` names it', async () => {
    const rig = await startRig(servers);
    await rig.onCopies(
      'CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(40))',
      "INSERT INTO users VALUES (7, 'own')",
    );
    await servers.copies[1].sql('ALTER TABLE users OWNER TO copier');
    await source(...USERS);
    await expectStop(rig, /users.*adopt/s);
    expect(await rig.onCopies('SELECT * FROM users')).toEqual([[{ id: 7, email: 'own' }], [{ id: 7, email: 'own' }]]);
    rig.configure({ target: { adopt: ['users'] } });
    await rig.expectEqual();
  });

  test('two tables with one name need a `rename`', async () => {
    const rig = await startRig(servers);
    await source(...USERS, 'CREATE DATABASE shop_b', 'USE shop_b', ...USERS);
    await expectStop(rig, /(?=.*shop\.users)(?=.*shop_b\.users).*rename/s);
    rig.configure({ renames: { 'shop_b.users': 'b_users' } });
    await rig.expectEqual();
  });

  test('a key that a rule hides', async () => {
    const rig = await startRig(servers, { subscription: { columns: { exclude: ['id'] } } });
    await source(...USERS);
    await expectStop(rig, /users.*key|key.*users/s);
  });

  test("a source table with a name like the copy's own", async () => {
    const rig = await startRig(servers);
    await source(...USERS.map((sql) => sql.replace('users', '_rowfan_users')));
    await expectStop(rig, /_rowfan_users.*(rename|exclude)/s);
  });

  test('a row that the database refuses is not shown, and is applied once it can be', async () => {
    const rig = await startRig(servers);
    await source(...USERS);
    await rig.catchUp();
    await rig.onCopies('ALTER TABLE users ADD CONSTRAINT just_one CHECK (id = 1)');
    await source(`INSERT INTO users VALUES (2, '${PRIVATE}')`);
    await expectStop(rig, /users/);
    await rig.onCopies('ALTER TABLE users DROP CONSTRAINT just_one');
    await rig.expectEqual();
  });

  test('a wrong password is not shown', async () => {
    const rig = await startRig(servers);
    rig.configure({ target: { password: { env: 'WRONG_PASSWORD' } } });
    await source(...USERS);
    await expectStop(rig, /password|denied/i);
  });

  test('a table that someone drops in the copy comes back', async () => {
    const rig = await startRig(servers);
    await source(...USERS);
    await rig.catchUp();
    await rig.onCopies('DROP TABLE users');
    await source("INSERT INTO users VALUES (2, 'later')");
    await rig.expectEqual();
  });

  test('a copy that is restored to an earlier state heals', async () => {
    const rig = await startRig(servers);
    await source(...USERS, 'CREATE TABLE hits (n INT)', 'INSERT INTO hits VALUES (1), (1), (2)');
    await rig.catchUp();
    const restores = await Promise.all(servers.copies.map((copy) => copy.backUp()));
    await source("INSERT INTO users VALUES (2, 'lost')", 'DELETE FROM users WHERE id = 1', 'DELETE FROM hits LIMIT 1');
    await source('ALTER TABLE users ADD age INT DEFAULT 3');
    await rig.expectEqual();
    await Promise.all(restores.map((restore) => restore()));
    await source("INSERT INTO users VALUES (3, 'later', 4)");
    await rig.expectEqual();
  });

  test('names and values stay text', async () => {
    const rig = await startRig(servers);
    const long = 'long'.repeat(15);
    const tables = ['a"b`c\'d', 'what?', '$1; --', `${long}_one`, `${long}_two`, 'é'.repeat(40)];
    const columns = [...tables, '??', '%s\\', ':name', 'xmin', 'ctid', '/*', ' lead'];
    const values = [
      "''",
      "'?'",
      "'$1'",
      "'\\\\N'",
      "'\\\\.'",
      '\'"{a,b}"\'',
      "'\\0\u2400\uffff'",
      "'NULL'",
      "'''; --\\\\'",
    ];
    for (const table of tables.map(quote)) {
      const [key, ...rest] = columns.map(quote);
      await source(
        `CREATE TABLE ${table} (${key} VARCHAR(20) COLLATE utf8mb4_0900_bin PRIMARY KEY, ${rest.map((name) => `${name} TEXT`).join()})`,
        `INSERT INTO ${table} VALUES ${values.map((value) => `(${columns.map(() => value).join()})`).join()}`,
      );
    }
    await rig.expectEqual();
    for (const table of tables.map(quote))
      await source(
        `ALTER TABLE ${table} RENAME COLUMN \`??\` TO \`"$2"\`, DROP \`/*\`, ADD \`?'\` VARCHAR(20) DEFAULT '?''$1\\\\'`,
        `DELETE FROM ${table} WHERE xmin IN ('?', '\\\\N')`,
        `UPDATE ${table} SET ctid = '$2'`,
      );
    await rig.expectEqual();
    await rig.expectVerified();
    expect(await rig.onCopies(`SELECT ${doubleQuote("?'")} AS added FROM "what?" LIMIT 1`)).toEqual([
      [{ added: "?'$1\\" }],
      [{ added: "?'$1\\" }],
    ]);
  });

  test('keys that differ only in case, accents or trailing spaces stay apart', async () => {
    const rig = await startRig(servers);
    await source(
      'CREATE TABLE exact (k VARCHAR(9) COLLATE utf8mb4_0900_bin PRIMARY KEY, n INT)',
      "INSERT INTO exact VALUES ('a', 1), ('A', 2), ('á', 3), ('a ', 4)",
      'CREATE TABLE loose (k VARCHAR(9) PRIMARY KEY, n INT)',
      "INSERT INTO loose VALUES ('a', 1)",
      'CREATE TABLE keyless (k TEXT)',
      "INSERT INTO keyless VALUES ('a'), ('A'), ('a '), ('A'), (NULL), (NULL)",
    );
    await rig.catchUp();
    await source(
      "DELETE FROM exact WHERE k = 'A'",
      "UPDATE loose SET k = 'Á'",
      "DELETE FROM keyless WHERE BINARY k = 'A' LIMIT 1",
      'DELETE FROM keyless WHERE k IS NULL LIMIT 1',
    );
    await rig.expectEqual();
  });
}
