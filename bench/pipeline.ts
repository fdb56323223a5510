// `rowfan run` on a backlog: through both durable queues, to a file.
import { rmSync } from 'node:fs';
import { scratchFolder } from '../test/support/scratch.ts';
import { freePort } from '../test/support/wait.ts';
import { WEBHOOK_SECRET } from '../test/support/webhook.ts';
import { interleave, measure } from './measure.ts';
import { configOf, runToFile } from './programs.ts';
import { bulk, hugeTransaction, oltp } from './recipes.ts';
import { atLeast, atMost, MOST_MEMORY, printUsages, type Section } from './report.ts';
import { serve, workload } from './workloads.ts';

const SHARDS = 8;

/** The CPU includes the transform's process, and the memory does not. */
export const transform: Section = async ({ scale, rounds }) => {
  const verdicts = [];
  for (const recipe of [bulk(scale), oltp(scale)]) {
    const load = await workload(recipe);
    const server = await serve(load);
    const plain = runToFile([server], load.changes);
    const subscriptions = { all: { transform: 'same.ts', deliver: { file: { path: 'out' } } } };
    const usages = await interleave(rounds, {
      'no transform': plain,
      'one that does nothing': {
        ...plain,
        config: { ...plain.config, subscriptions },
        files: { 'same.ts': 'export default (event: unknown) => event;' },
      },
    });
    await server.stop();
    printUsages(load, usages);
    const kept = usages['no transform'].wall / usages['one that does nothing'].wall;
    verdicts.push(atLeast(`Throughput that a transform keeps, ${load.name}`, kept, 0.5));
  }
  return verdicts;
};

/** The shards have the same commit times, so the merge changes source at every transaction. */
export const merge: Section = async ({ scale, rounds }) => {
  const [whole, part] = [await workload(oltp(scale)), await workload(oltp(scale / SHARDS))];
  const server = await serve(whole);
  const shards = await Promise.all(Array.from({ length: SHARDS }, (_, index) => serve(part, index + 1)));
  const { one, many } = await interleave(rounds, {
    one: runToFile([server], whole.changes),
    many: runToFile(shards, whole.changes),
  });
  await Promise.all([server, ...shards].map((each) => each.stop()));
  printUsages(whole, { 'rowfan run, 1 source': one, [`rowfan run, ${SHARDS} sources`]: many });
  return [atMost(`CPU per change, ${SHARDS} sources over one`, many.cpu / one.cpu, 1.25)];
};

/** The long run is made once, between two of the usual size. */
export const growth: Section = async ({ scale }) => {
  const [usual, tenfold] = [await workload(bulk(scale)), await workload(bulk(scale, 10))];
  const [small, large] = await Promise.all([serve(usual), serve(tenfold)]);
  const before = await measure(runToFile([small], usual.changes));
  const long = await measure(runToFile([large], tenfold.changes));
  const after = await measure(runToFile([small], usual.changes));
  await Promise.all([small.stop(), large.stop()]);
  printUsages(usual, { 'rowfan run, before': before, 'rowfan run, after': after });
  printUsages(tenfold, { 'rowfan run': long });
  return [
    atMost('Time, ten times the workload', (2 * long.wall) / (before.wall + after.wall), 11),
    atMost('Memory, ten times the workload', (2 * long.memory) / (before.memory + after.memory), 1.2),
  ];
};

export const memory: Section = async ({ scale }) => {
  const huge = await workload(hugeTransaction(scale));
  const hugeServer = await serve(huge);
  const transaction = await measure(runToFile([hugeServer], huge.changes));
  await hugeServer.stop();
  printUsages(huge, { 'rowfan run': transaction });

  const backlog = await workload(bulk(scale, 10));
  const server = await serve(backlog);
  const folder = scratchFolder();
  const toFile = runToFile([server], backlog.changes);
  const nobody = { webhook: { url: `http://127.0.0.1:${await freePort()}`, secret: { env: 'WEBHOOK_SECRET' } } };
  const toNobody = {
    command: ['env', `WEBHOOK_SECRET=${WEBHOOK_SECRET}`, ...toFile.command],
    config: configOf([server], nobody),
    exitCode: 1,
    expect: { ...toFile.expect, lines: 0 },
  };
  const filling = await measure(toNobody, folder);
  const draining = await measure(toFile, folder);
  rmSync(folder, { recursive: true });
  await server.stop();
  printUsages(backlog, { 'queued behind a dead webhook': filling, 'then delivered to a file': draining });
  return [
    atMost('Memory, one huge transaction', transaction.memory, MOST_MEMORY, ' MB'),
    atMost('Memory, a backlog behind a dead consumer', Math.max(filling.memory, draining.memory), MOST_MEMORY, ' MB'),
  ];
};
