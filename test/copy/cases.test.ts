import { test } from 'vitest';
import { ALL_CASES, applies } from '../cases/script.ts';
import { copyCaseTests } from './cases.ts';
import { copyRandomDdl, copyRandomTables } from './random.ts';
import { useServers } from './rig.ts';

// matrix.slow.test.ts has other servers, more seeds, and a check after every statement.
const servers = useServers(1);

copyCaseTests(
  servers,
  ALL_CASES.filter((name) => applies(name, {})),
);

test('random tables and boundary values', () => copyRandomTables(servers, 1, 12));

test('random DDL', () => copyRandomDdl(servers, 1, 30, 6));
