import { Option } from 'commander';
import { errorAt, messageOf, UsageError } from '../base/errors.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/types.ts';
import { openStack } from '../operate/stack.ts';
import { type Baseline, deployedBaseline, readBaseline } from '../review/baseline.ts';
import { diffConfigs } from '../review/diff.ts';
import { knownTables, NoTables } from '../review/known-tables.ts';
import type { KnownSource } from '../review/tables-file.ts';
import { diffMarkdown, diffText } from './diff-view.ts';
import { type ConfigOptions, statelessCommand } from './options.ts';
import { print } from './screen.ts';
import { localRuntime } from './terminal.ts';

interface Options extends ConfigOptions {
  stack?: string;
  json?: boolean;
  markdown?: boolean;
}

export const command = statelessCommand('diff')
  .description('say what a change to the config does to each team')
  .argument('[before]', 'a git ref, or an earlier config file')
  .option('--stack <name>', 'compare with the config that this deployment runs')
  .addOption(new Option('--markdown', 'print Markdown, as for a pull request').conflicts('json'))
  .option('--json', 'print JSON')
  .addHelpText(
    'after',
    `
Exits with 1 if something stored would be lost, or a hidden column shown.

Examples:
  rowfan diff origin/main --markdown
  rowfan diff --stack rowfan`,
  )
  .action((before: string | undefined, options: Options) =>
    diff(before, options).catch((error: unknown) => Promise.reject(errorAt(error, { config: options.config }))),
  );

async function baselineFor(before: string | undefined, { stack, config }: Options): Promise<Baseline> {
  if (before !== undefined && stack === undefined) return readBaseline(before, config);
  if (before === undefined && stack !== undefined)
    return deployedBaseline((await openStack(stack, localRuntime())).config);
  throw new UsageError(
    'Give one thing to compare with: a git ref such as origin/main, a config file, or --stack NAME.',
  );
}

/** With neither the file nor a server, losses and loosened rules can still be told. */
function tablesFor(config: Config, options: Options, baseline: Baseline): Promise<KnownSource[] | undefined> {
  return knownTables(options.config, config, localRuntime()).catch((error: unknown) => {
    if (!(error instanceof NoTables)) throw error;
    baseline.warnings.push(
      `Only the rules were compared, and no tables or columns. ${messageOf(error).split('\n')[0]}`,
    );
    return undefined;
  });
}

async function diff(before: string | undefined, options: Options): Promise<void> {
  const config = loadConfig(options.config);
  const baseline = await baselineFor(before, options);
  const found = await diffConfigs(baseline, config, await tablesFor(config, options, baseline));
  print(options, found, () => (options.markdown ? diffMarkdown(found) : diffText(found)));
  if (found.losses.length > 0 || found.exposures.length > 0) process.exitCode = 1;
}
