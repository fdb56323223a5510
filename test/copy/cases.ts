// Runs the files of test/cases, and holds both copies against SELECT.
import { onTestFailed, test } from 'vitest';
import { emptyShop } from '../cases/runner.ts';
import { scriptOf, statementsOf } from '../cases/script.ts';
import { type Rig, type Servers, startRig } from './rig.ts';

/** Tables that share a name with one of another database. */
const renames = {
  'shop_a.t': 'a_t',
  'shop_a.u': 'a_u',
  'shop_old.report': 'old_report',
  'shop_stage.orders': 'staged',
};

/** With `stepwise`, rowfan catches up and is checked after every statement. */
export function copyCaseTests(servers: Servers, names: string[], stepwise = false) {
  // The cases share a run, so that each also drops the tables of the one before.
  let shared: Rig | undefined;
  test.each(names)('%s', async (name) => {
    onTestFailed(() => {
      shared = undefined;
    });
    const rig = (shared ??= await startRig(servers, { renames }));
    const [source] = servers.shards;
    await emptyShop(source);
    const writer = await source.connect({ database: 'shop' });
    try {
      for (const sql of statementsOf(scriptOf(name))) {
        await writer.query(sql);
        if (stepwise) await rig.expectEqual(`after ${sql.slice(0, 200)}`);
      }
    } finally {
      writer.destroy();
    }
    await rig.expectEqual();
    await rig.expectVerified();
  });
}
