import { cpus, loadavg } from 'node:os';
import { Argument, Command, Option } from 'commander';
import { cost } from './aws/cost.ts';
import { ROWS } from './aws/rows.ts';
import { backfill } from './backfill.ts';
import { bundles } from './bundles.ts';
import { copy } from './copy.ts';
import { latency } from './latency.ts';
import { peers } from './peers.ts';
import { growth, memory, merge, transform } from './pipeline.ts';
import { type Options, printTable, type Section, type Verdict } from './report.ts';
import { route } from './route.ts';
import { tables } from './tables.ts';

const SECTIONS: Record<string, Section> = {
  peers,
  tables,
  transform,
  merge,
  route,
  latency,
  growth,
  memory,
  backfill,
  copy,
  bundles,
  cost,
};

const command = new Command('npm run bench --')
  .addArgument(new Argument('[sections...]', 'default: all').choices(Object.keys(SECTIONS)))
  .option('--scale <share>', "the workloads' size, from 0.01", Number, 1)
  .option('--rounds <count>', 'runs of each program, of which the median counts', Number, 3)
  .option('--chart <file>', 'of peers: an SVG file to draw the results in')
  .addOption(new Option('--rows <names...>', 'of cost; default: all').choices(Object.keys(ROWS)))
  .option('--beside <tree>', 'of cost: a folder or a git ref to run beside this tree')
  .parse();
const options = command.opts<Options>();

console.log(`${cpus().length} × ${cpus()[0]?.model}, scale ${options.scale}, medians of ${options.rounds}`);
const verdicts: Verdict[] = [];
for (const name of command.args.length > 0 ? command.args : Object.keys(SECTIONS)) {
  console.log(`\n## ${name} (load average ${loadavg()[0]!.toFixed(1)})`);
  verdicts.push(...(await SECTIONS[name]!(options)));
}
if (verdicts.length > 0)
  printTable(
    ['What', 'Measured', 'Target', 'Met'],
    verdicts.map(({ what, measured, target, met }) => [what, measured, target, met ? 'yes' : 'no']),
  );
