import { expect, test } from 'vitest';
import { startServer } from '../support/mysql.ts';
import { compareRandomDdl, QUICK_DDL } from './differential.ts';
import { checkListedFates, checkRandomFates } from './fates.ts';

const SEEDS = process.env.ROWFAN_TEST_SEEDS?.split(' ').map(Number);
const STATEMENTS = 200;

test.each([
  ['5.7', 0, 4],
  ['8.0', 0, 27],
  ['8.4', 1, 4],
  ['9', 0, 27],
  ['mariadb', 0, 27],
  ['mariadb', 1, 4],
])(
  'random DDL on %s with lower_case_table_names=%i leaves the history equal to the catalog',
  async (kind, folds, own) => {
    const seeds = SEEDS ?? [own];
    const server = await startServer({
      kind,
      gtid: false,
      flags: [...QUICK_DDL, ...(folds ? ['--lower-case-table-names=1'] : [])],
    });
    const unknown = [];
    try {
      for (const seed of seeds) unknown.push(...(await compareRandomDdl(server, seed, STATEMENTS)));
      if (!folds) await checkListedFates(server);
      for (const seed of seeds) await checkRandomFates(server, seed, STATEMENTS / 8);
    } finally {
      await server.stop();
    }
    expect(unknown.length / (seeds.length * STATEMENTS), unknown.join('\n')).toBeLessThan(0.02);
  },
);
