import { describe, test } from 'vitest';
import { ALL_CASES, applies } from '../cases/script.ts';
import { copyCaseTests } from './cases.ts';
import { copyRandomDdl, copyRandomTables } from './random.ts';
import { useServers } from './rig.ts';

const SEEDS = (process.env.ROWFAN_TEST_SEEDS ?? '27').split(' ').map(Number);
const FIRST_SEED = Number(process.env.ROWFAN_TEST_FIRST_SEED ?? 1000);

const STEPWISE = ['awkward-names', 'enum-conversions', 'online-schema-swap', 'promoted-keys', 'rename-columns'];

const beyond84 = (kind: '9' | 'mariadb') => ALL_CASES.filter((name) => applies(name, { kind }) && !applies(name, {}));

describe('MySQL 8.4', () => {
  const servers = useServers(1);
  describe('a statement at a time', () => copyCaseTests(servers, STEPWISE, true));
  // This server does not log what a foreign key does, so the copy must do it.
  copyCaseTests(servers, ['foreign-key-cascade']);
  test('random tables', () => copyRandomTables(servers, FIRST_SEED, 30));
  test.each(SEEDS)('random DDL, seed %i', (seed) => copyRandomDdl(servers, seed, 60, 3));
});

describe('MySQL 9, also as the target', () => {
  const servers = useServers(1, { kind: '9', fullMetadata: true }, { kind: '9' });
  copyCaseTests(servers, beyond84('9'));
  test('random tables', () => copyRandomTables(servers, FIRST_SEED + 100, 15));
});

describe('from MariaDB to MySQL, which takes fewer values', () => {
  copyCaseTests(useServers(1, { kind: 'mariadb' }), ['empty-geometry', 'mariadb-compression', 'mariadb-ranges'], true);
});

describe('MariaDB, also as the target', () => {
  const servers = useServers(1, { kind: 'mariadb' }, { kind: 'mariadb' });
  copyCaseTests(servers, [...beyond84('mariadb'), 'awkward-names', 'row-identity', 'zero-dates']);
  test('random tables', () => copyRandomTables(servers, FIRST_SEED + 200, 30));
  test('random DDL', () => copyRandomDdl(servers, SEEDS[0], 60, 5));
});
