import { Option } from 'commander';
import { render, rowfan, say, type Text } from '../base/advice.ts';
import { RowfanError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import { globMatcher } from '../match/tables.ts';
import type { Difference } from '../model/copy.ts';
import { DIFFERENCES, differencesText, differs, sumOf } from '../model/differences.ts';
import { qualifiedName } from '../model/table.ts';
import { type JobStatus, submitBackfill } from '../operate/jobs.ts';
import { findSubscription } from '../operate/names.ts';
import { shownName } from '../operate/stored-names.ts';
import { cancel, type JobOptions, parseRate, requireFinished, seeThrough } from './job-commands.ts';
import { operatingCommand, withInstallation } from './operating.ts';
import { collect } from './options.ts';
import { paint, paragraph, print, table } from './screen.ts';

interface Options extends JobOptions {
  table?: string[];
  repair?: true;
  rate?: number;
}

const SHOWN = { keys: 3, keyLength: 60, unchecked: 5 };

export const command = operatingCommand('verify')
  .description('compare a mysql or postgres copy with its sources, while both are being written')
  .argument('<subscription>')
  .option('--table <database.table>', "only these of the sources' tables; a glob, and may be repeated", collect)
  .option('--repair', 'mend the rows that differ')
  .option('--rate <rows>', 'read at most this many rows a second', parseRate)
  .option('--wait', 'show progress until it ends, and then what it found')
  .addOption(new Option('--cancel', "end the subscription's verifies").conflicts(['table', 'repair', 'rate', 'wait']))
  .addHelpText('after', '\nWith --wait it exits with 0 if the copy is equal or has been mended, and with 1 if not.')
  .action((name: string, options: Options) =>
    withInstallation(options, async (installation) => {
      const subscription = findSubscription(installation.config, name);
      if (options.cancel) return cancel(installation, name, 'verify', options);
      const order = { kind: 'verify' as const, tables: options.table, repair: options.repair, rate: options.rate };
      const id = await submitBackfill(installation, subscription, order, Date.now());
      const jobs = await seeThrough(installation, subscription, id, options);
      if (jobs) conclude({ id, subscription: shownName(subscription) }, jobs, options);
    }),
  );

function findingsOf(jobs: JobStatus[], options: Options) {
  const verdicts = jobs.flatMap(({ verdict }) => (typeof verdict === 'object' ? verdict : []));
  const isNamed = globMatcher(options.table ?? ['*']);
  return {
    ...sumOf(verdicts),
    repaired: options.repair ?? false,
    rows: jobs.reduce((sum, { count }) => sum + count, 0),
    tables: verdicts.flatMap(({ tables }) => tables),
    unchecked: verdicts.flatMap(({ unchecked }) => unchecked).filter((origin) => isNamed(origin.table)),
  };
}

type Findings = ReturnType<typeof findingsOf>;

function conclude(named: { id: string; subscription: string }, jobs: JobStatus[], options: Options): void {
  const findings = findingsOf(jobs, options);
  const isReplaced = jobs.some(({ verdict }) => verdict === 'replaced');
  const isWhole = !isReplaced && jobs.every(({ state }) => state === 'finished') && jobs.some(({ verdict }) => verdict);
  // Counts of zero would pass for a copy that is equal.
  const facts = { ...named, ...(isWhole && findings), jobs: jobs.map((job) => ({ ...job, verdict: undefined })) };
  if (isWhole || options.json) print(options, facts, () => findingLines(named.subscription, findings, options));
  requireFinished(jobs);
  if (isReplaced)
    throw new RowfanError(say`A later verify has replaced what this one found. See ${rowfan.status()} for that one's.`);
  if (differs(findings) && !findings.repaired) process.exitCode = 1;
}

function keysText(keys: { is: Difference; key: string }[]): string {
  const cut = (key: string) => (key.length > SHOWN.keyLength ? `${key.slice(0, SHOWN.keyLength)}…` : key);
  const shown = keys.slice(0, SHOWN.keys).map(({ is, key }) => `${is} ${cut(key)}`);
  return shown.join(', ').replace(/\s+/g, ' ');
}

function uncheckedText(name: string, unchecked: Findings['unchecked']): Text {
  const names = unchecked.map(({ source, table: real }) => `${source}/${qualifiedName(real)}`);
  const more = names.length > SHOWN.unchecked ? ' and more' : '';
  const why = unchecked.some(({ isStale }) => isStale)
    ? say`What is stale is being read again, so run ${rowfan.verify(name)} once more afterwards.`
    : 'The copy has them, and they were not read from the sources.';
  return say`Not compared: ${names.slice(0, SHOWN.unchecked).join(', ')}${more}. ${why}`;
}

function findingLines(name: string, findings: Findings, options: Options): string[] {
  const { tables, unchecked, rows, repaired } = findings;
  const cells = tables.map((each) => [
    paint(each.table),
    paint(each.origin),
    ...DIFFERENCES.map((kind) => each[kind].toLocaleString('en-US')),
    paint(keysText(each.keys)),
  ]);
  const next =
    differs(findings) && !repaired ? say` To mend them, run ${rowfan.repair(name, ...(options.table ?? []))}.` : '';
  const texts = [
    say`Compared ${name} with ${plural(rows, 'row')} of its sources: ${differencesText(findings)}.${next}`,
    ...(unchecked.length > 0 ? [uncheckedText(name, unchecked)] : []),
  ];
  return [
    ...(cells.length > 0 ? [...table(['TABLE', 'FROM', 'MISSING', 'EXTRA', 'DIFFERENT', 'SUCH AS'], cells), ''] : []),
    ...texts.flatMap((text) => paragraph(render(text, options), '')),
  ];
}
