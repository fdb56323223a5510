import { expect, test } from 'vitest';
import { advance } from '../../lib/deliver/progress.ts';
import { BatchWriter, readBatch } from '../../lib/model/batch.ts';
import { type Change, copyChange, isBlank } from '../../lib/model/change.ts';
import { type Fate, nameOnly } from '../../lib/model/table.ts';
import { ingestWriter } from '../../lib/reader/conceal.ts';
import { createRouter } from '../../lib/route/router.ts';
import { createScreen } from '../../lib/rules/queued.ts';
import { offline, parse } from '../schema/offline.ts';
import { batchBytes, batchOf, changesIn, draft, insert, read, table, transaction } from '../support/changes.ts';
import { configWith, opsOf, route, routeBatch } from './support.ts';

const COPY = { deliver: { mysql: { url: 'mysql://copy@127.0.0.1:9/copy' } } };
const hashed = (name: string) => ({ columns: { mask: { [name]: 'hash' }, hashKey: { env: 'KEY' } } });
const job = { job: { id: 'j', attempt: 1 } };
const users = table('shop.users', { id: 'int', tenant: 'int' });
const logs = table('shop.logs', { tenant: 'int' }, []);
const marker = (fate: Fate, definition = users) => draft('ddl', { ...definition, fate });
const ADD_SECRET = "ALTER TABLE t ADD secret CHAR(9) DEFAULT 'hush'";

/** The `ddl`s of the last statement. */
async function ddlsOf(...statements: string[]) {
  const { run, history, at } = await offline();
  run(['CREATE TABLE t (id INT PRIMARY KEY, tenant INT, price DECIMAL(5,1))', ...statements.slice(0, -1)]);
  const sql = statements.at(-1)!;
  return history
    .follow(parse(sql), at())
    .flatMap(({ after, rows }) => (after ? draft('ddl', after, { sql, rows }) : []));
}

/** As in "t kept id tenant<old price~ note=null other?". */
const outline = ({ table: { name, fate, columns } }: Pick<Change, 'table'>) =>
  [
    `${name} ${fate}`,
    ...columns.map(({ name, from, respelt, fill }) => {
      if (from === undefined) return fill === undefined ? `${name}?` : `${name}=${fill}`;
      return name + (from === name ? '' : `<${from}`) + (respelt ? '~' : '');
    }),
  ].join(' ');

const SHADOW = ['CREATE TABLE _t_gho LIKE t', 'ALTER TABLE _t_gho CHANGE price cost INT, ADD note INT'];

test.each([
  [['CREATE TABLE u LIKE t'], ['u empty id? tenant? price?']],
  [['CREATE TABLE IF NOT EXISTS t (a INT)'], ['t kept']],
  [['CREATE TABLE u SELECT 1'], ['u changed']],
  [['DROP DATABASE shop'], ['t absent']],
  [['ALTER TABLE t ADD a INT, RENAME u'], ['t absent', 'u changed id? tenant? price? a?']],
  [['ALTER TABLE t DROP nothing'], ['t changed']],
  [['ALTER TABLE t DROP PARTITION p'], ['t changed id tenant price']],
  [['ALTER TABLE t ADD a INT DEFAULT 1, ALTER a SET DEFAULT 2'], ['t changed id tenant price a?']],
  [
    [...SHADOW, 'RENAME TABLE t TO _t_del, _t_gho TO t'],
    ['t changed id tenant cost<price note?', '_t_del changed id? tenant? price?', '_t_gho absent'],
  ],
  [
    [...SHADOW, 'RENAME TABLE t TO _t_del'],
    ['t kept', '_t_del changed id? tenant? price?'],
  ],
  [
    [...SHADOW, 'RENAME TABLE t TO _t_del', 'RENAME TABLE _t_gho TO t'],
    ['_t_gho absent', 't changed id tenant cost<price note?'],
  ],
])('a copy is told the fates of %j, and nothing else', async (statements, expected) => {
  const { changes } = route(COPY, ...(await ddlsOf(...statements)));
  expect(changes.map(outline)).toEqual(expected);
  expect(changes.every(({ start, end }) => start === end)).toBe(true);
});

test.each([
  [{ columns: { exclude: 'secret' } }, ADD_SECRET, 't kept id tenant price'],
  [{ columns: { mask: { secret: 'redact' } } }, ADD_SECRET, 't kept id tenant price secret="[redacted]"'],
  [hashed('secret'), ADD_SECRET, 't changed id tenant price secret?'],
  [hashed('secret'), 'ALTER TABLE t ADD secret INT', 't kept id tenant price secret=null'],
  [hashed('price'), 'ALTER TABLE t MODIFY price DECIMAL(9,1)', 't kept id tenant price'],
  [hashed('price'), 'ALTER TABLE t MODIFY price DECIMAL(9,2)', 't changed id tenant price~'],
  [hashed('cost'), 'ALTER TABLE t RENAME COLUMN price TO cost', 't changed id tenant cost?'],
  [hashed('price'), 'ALTER TABLE t RENAME COLUMN price TO cost', 't kept id tenant cost<price'],
  [{ where: 'tenant = 1' }, 'ALTER TABLE t MODIFY tenant BIGINT, DROP price', 't kept id tenant'],
  [{ where: 'tenant = 1' }, 'ALTER TABLE t MODIFY tenant VARCHAR(20)', 't changed id tenant~ price'],
  [{ where: 'tenant = 1' }, 'ALTER TABLE t DROP tenant', 't changed id price'],
  [{ where: 'tenant = 1' }, 'ALTER TABLE t DROP tenant, ADD tenant INT', 't changed id price tenant=null'],
  [{ where: 'cost = 1' }, 'ALTER TABLE t RENAME COLUMN price TO cost', 't changed id tenant cost<price'],
  [{ columns: { include: 'shop.other.id' } }, ADD_SECRET, ''],
  [{ columns: { include: 'shop.other.id' } }, 'DROP TABLE t', 't absent'],
])('under %j, a copy gets %s as "%s"', async (rules, sql, expected) => {
  const { changes, bytes } = route({ ...COPY, ...rules }, ...(await ddlsOf(sql)));
  expect(changes.map(outline).join()).toBe(expected);
  expect(bytes).not.toMatch(expected.includes('secret') ? /hush/ : /hush|secret/);
});

test('others get the same bytes as for a name alone, and no markers', async () => {
  const [ddl] = await ddlsOf(ADD_SECRET);
  for (const rules of [{}, { where: 'tenant = 1', columns: { exclude: 'secret' } }]) {
    const others = { ...rules, ops: ['insert', 'ddl'] };
    expect(route(others, ddl).bytes).toBe(route(others, { ...ddl, table: nameOnly(ddl.table) }).bytes);
    expect(opsOf(route(others, marker('reading'), marker('read')))).toBe('');
  }
});

test('the reader conceals a column with its fill', async () => {
  const [stream] = configWith({ team: { sensitive: ['shop.t.secret', 'shop.t.id'] } }).streams;
  const writer = ingestWriter(stream, 1024);
  for (const change of transaction(1, await ddlsOf(ADD_SECRET))) copyChange(change, writer);
  const [change] = changesIn(readBatch(writer.take()));
  expect(outline(change)).toBe('t kept tenant price');
  expect(change.table).toMatchObject({ key: [], realKey: ['id'] });
});

test('every change to a copy says that its table is merged', () => {
  const cascade = draft('cascade', users, { match: { tenant: 1 }, set: null });
  const drafts = [insert(users, { id: 1, tenant: 1 }), cascade, draft('truncate', nameOnly(users)), marker('absent')];
  const { changes } = route({ ...COPY, rename: { 'shop.user*': 'all.users' } }, ...drafts);
  expect(changes.map(({ op, table }) => `${op} ${table.merged}`)).toEqual(drafts.map(({ op }) => `${op} true`));
});

/** The ops between each two fences, by group. */
function stretchesOf(rules: object, changes: Change[]) {
  const [{ groups }] = createRouter(configWith({ team: { ...COPY, ...rules } })).route(
    batchOf('shop', changes),
    new Map(),
  );
  return groups.map(({ group, stretch, batches }) => ({
    group,
    stretch,
    ops: batches.map((bytes) =>
      changesIn(readBatch(bytes))
        .map(({ op }) => op)
        .join(' '),
    ),
  }));
}

test.each(['row', ['tenant']])(
  'by %j, what concerns a table goes once, to one group, between fences',
  (partitionBy) => {
    const rules = { concurrency: 8, partitionBy };
    const row = insert(users, { id: 1, tenant: 1 });
    const cascade = draft('cascade', users, { match: { tenant: 1 }, set: { tenant: null } });
    const notices = [marker('reading'), marker('kept'), draft('truncate', nameOnly(users)), cascade, marker('read')];
    const drafts = [row, ...notices.flatMap((notice) => [notice, row])];
    const stretches = stretchesOf(rules, transaction(1, drafts));
    expect(stretches.map(({ stretch, ops }) => `${stretch} ${ops.join()}`)).toEqual(
      drafts.map(({ op }, i) => `${i} ${op}`),
    );
    expect(new Set(stretches.filter(({ ops }) => ops[0] !== 'insert').map(({ group }) => group)).size).toBe(1);

    const whole = [marker('whole', logs), ...[1, 2, 3].map((tenant) => read(logs, { tenant }))];
    expect(stretchesOf(rules, transaction(2, whole, job))).toMatchObject([{ stretch: 0, ops: ['ddl read read read'] }]);
  },
);

test('a copy with one group gets the commit of a large transaction, and of no other', () => {
  const writer = new BatchWriter('shop');
  const row = insert(users, { id: 1, tenant: 1 });
  copyChange(transaction(1, [row], { large: true })[0], writer);
  const first = readBatch(Buffer.from(writer.take()));
  writer.endTransaction();
  const last = readBatch(Buffer.concat([writer.take(), batchBytes('shop', transaction(2, [row]))]));
  expect([first, last].map((batch) => opsOf(routeBatch(COPY, batch)))).toEqual(['insert', 'commit insert']);
  expect(opsOf(routeBatch({ ...COPY, concurrency: 2 }, last))).toBe('insert');
});

test.each([
  [{}, COPY, 't kept id tenant price secret="hush"'],
  [{}, { ...COPY, columns: { exclude: 'secret' } }, 't changed id tenant price'],
  [{}, { ...COPY, sensitive: ['shop.t.secret'] }, 't changed id tenant price'],
  [{}, { ...COPY, ...hashed('secret') }, 't changed id tenant price secret?'],
  [{}, { ...COPY, columns: { mask: { secret: 'redact' } } }, 't changed id tenant price secret="[redacted]"'],
  [hashed('price'), { ...COPY, ...hashed('price') }, 't kept id tenant price secret="hush"'],
  [{}, { ...COPY, where: 'tenant = 1' }, 't changed id tenant price secret="hush"'],
  [{ where: 'tenant = 1' }, COPY, 't changed id tenant price secret="hush"'],
  [{}, { ...COPY, columns: { include: 'shop.other.id' } }, 'blank'],
  [{}, {}, 't undefined'],
])('a ddl that was queued under %j goes out under %j as "%s"', async (earlier, rules, expected) => {
  const screen = createScreen(configWith({ team: rules }).subscriptions[0]);
  const once = screen('shop', route({ ...COPY, ...earlier }, ...(await ddlsOf(ADD_SECRET))).changes, 'key');
  expect(once.map((change) => (isBlank(change) ? 'blank' : outline(change)))).toEqual([expected]);
  expect(screen('shop', once, 'key')).toBe(once);
});

test('markers are blanks for a subscription that is no longer a copy', () => {
  const { changes } = route(COPY, marker('reading'), marker('read'), marker('whole', logs));
  const screen = createScreen(configWith({ team: {} }).subscriptions[0]);
  expect(screen('shop', changes).map(isBlank)).toEqual([true, true, true]);
});

test("a stale reader's whole table is dropped", () => {
  const progress = { live: {}, jobs: [] };
  const whole = (n: number) => transaction(n, [marker('whole', logs), read(logs, { tenant: 1 })], job);
  advance(progress, 'shop', transaction(2, [insert(logs, { tenant: 1 })]));
  expect([1, 3].map((n) => advance(progress, 'shop', whole(n)).length)).toEqual([0, 2]);
});
