import { expect, test } from 'vitest';
import { startServer } from '../support/mysql.ts';
import { compareRandomDdl, QUICK_DDL } from './differential.ts';
import { checkListedFates, checkRandomFates } from './fates.ts';

test('random DDL leaves the history equal to the catalog, and rarely makes a table unknown; kept rows are as their fate says', async () => {
  const server = await startServer({ gtid: false, flags: QUICK_DDL });
  const unknown = [...(await compareRandomDdl(server, 1, 100)), ...(await compareRandomDdl(server, 2, 100))];
  expect(unknown.length, unknown.join('\n')).toBeLessThanOrEqual(4);
  await checkListedFates(server);
  expect(await checkRandomFates(server, 3, 60)).toBeGreaterThan(15);
});
