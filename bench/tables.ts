// Reading many tables, against reading one.
import { interleave } from './measure.ts';
import { tail } from './programs.ts';
import { bulk, manyTables, TABLES } from './recipes.ts';
import { atLeast, atMost, printUsages, type Section } from './report.ts';
import { serve, workload } from './workloads.ts';

export const tables: Section = async ({ scale, rounds }) => {
  const [one, many] = [await workload(bulk(scale)), await workload(manyTables(scale))];
  const [oneServer, manyServer] = await Promise.all([serve(one), serve(many)]);
  const { single, all, skipping } = await interleave(rounds, {
    single: tail(oneServer, one.changes, '--tls', 'off'),
    all: tail(manyServer, many.changes, '--tls', 'off'),
    skipping: tail(manyServer, many.changes / TABLES.length, '--tls', 'off', '--tables', 'shop.t0'),
  });
  await Promise.all([oneServer.stop(), manyServer.stop()]);
  printUsages(one, { 'rowfan tail': single });
  printUsages(many, { 'rowfan tail': all, 'rowfan tail, 199 tables skipped': skipping });
  return [
    atMost('CPU per byte of binlog, 200 tables over one', all.cpu / many.bytes / (single.cpu / one.bytes), 1.5),
    atLeast('CPU of decoding tables over skipping them', all.cpu / skipping.cpu, 3),
  ];
};
