import { expect, test } from 'vitest';
import { startServer } from '../support/mysql.ts';
import { compareRandomDdl, QUICK_DDL } from './differential.ts';
import { checkListedFates, checkRandomFates } from './fates.ts';

const SEEDS = (process.env.ROWFAN_TEST_SEEDS ?? '27 4').split(' ').map(Number);
const STATEMENTS = 200;

test.each([
  ['5.7', 0],
  ['8.0', 0],
  ['8.4', 1],
  ['9', 0],
  ['mariadb', 0],
  ['mariadb', 1],
])('random DDL on %s with lower_case_table_names=%i leaves the history equal to the catalog', async (kind, folds) => {
  const server = await startServer({
    kind,
    gtid: false,
    flags: [...QUICK_DDL, ...(folds ? ['--lower-case-table-names=1'] : [])],
  });
  const unknown = [];
  try {
    for (const seed of SEEDS) unknown.push(...(await compareRandomDdl(server, seed, STATEMENTS)));
    if (!folds) await checkListedFates(server);
    for (const seed of SEEDS) await checkRandomFates(server, seed, STATEMENTS / 8);
  } finally {
    await server.stop();
  }
  expect(unknown.length / (SEEDS.length * STATEMENTS), unknown.join('\n')).toBeLessThan(0.02);
});
