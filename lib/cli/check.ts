import type { Secrets } from '../base/secrets.ts';
import { plural, printable } from '../base/text.ts';
import { loadConfig } from '../config/load.ts';
import type { Config, StreamConfig } from '../config/types.ts';
import { type Catalog, checkDeployment, checkSubscription, checkTablesFile, type Finding } from '../review/check.ts';
import { captureFor } from '../source/capture.ts';
import { type Inspection, inspectFolder, inspectServer } from '../source/inspect.ts';
import { missingPackages } from '../targets/packages.ts';
import { type ConfigOptions, configCommand, stateFolder } from './options.ts';
import { localRuntime } from './terminal.ts';

type Result = Finding & Inspection;

export const command = configCommand('check')
  .description('check the config, each server, the tables and columns that subscriptions name, and the transforms')
  .option('--offline', 'ask no server, and take the tables from rowfan.tables.json if there is one')
  .option('--json', 'print the findings as JSON')
  .addHelpText(
    'after',
    '\nExits with 0 if all is well or there are only warnings, 1 for a problem, and 2 for a wrong config.',
  )
  .action(check);

async function check(options: ConfigOptions & { offline?: boolean; json?: boolean }): Promise<void> {
  const config = loadConfig(options.config, process.env, stateFolder(options));
  const summary = `${plural(config.streams.length, 'stream')}, ${plural(config.subscriptions.length, 'subscription')}`;
  const results: Result[] = [{ subject: options.config, summary, problems: [], warnings: [] }];
  const runtime = localRuntime();
  const online = options.offline ? undefined : await checkOnline(config, runtime.secrets);
  const pulled = checkTablesFile(options.config, config, online?.catalogs);
  results.push(...(online?.results ?? []), ...pulled.results);
  const catalogs = online?.catalogs ?? pulled.known;
  // One at a time, since each may start a transform.
  for (const subscription of config.subscriptions) {
    if (catalogs || subscription.transform || missingPackages(subscription.deliver))
      results.push(await checkSubscription(subscription, config, catalogs, { ...runtime, offline: !online }));
  }
  results.push(...checkDeployment(config));

  const findings = results.map(({ subject, summary, problems, warnings }) => ({
    subject,
    summary,
    problems,
    warnings,
  }));
  process.stdout.write(`${options.json ? JSON.stringify(findings) : printable(results.map(format).join('\n'))}\n`);
  const problems = results.flatMap((result) => result.problems).length;
  if (problems === 0) return;
  process.stderr.write(`rowfan: check found ${plural(problems, 'problem')}.\n`);
  process.exitCode = 1;
}

function format({ subject, summary, problems, warnings }: Result): string {
  const mark = problems.length > 0 ? 'FAIL' : warnings.length > 0 ? 'warn' : 'ok  ';
  const lines = [...problems.map((line) => `problem: ${line}`), ...warnings.map((line) => `warning: ${line}`)];
  return [`${mark}  ${subject}: ${summary}`, ...lines].join('\n      ');
}

async function checkOnline(config: Config, secrets: Secrets) {
  const streams = await Promise.all(config.streams.map((stream) => checkStream(config, stream, secrets)));
  return { results: streams.flatMap(({ results }) => results), catalogs: streams.flatMap(({ catalogs }) => catalogs) };
}

async function checkStream(config: Config, stream: StreamConfig, secrets: Secrets) {
  const capture = captureFor(stream, config.subscriptions);
  const sources = await Promise.all(
    stream.sources.map(async (source): Promise<[Result, ...Result[]]> => {
      const subject = `source ${stream.name}/${source.name}`;
      if ('binlogs' in source) return [{ subject, ...(await inspectFolder(source)) }];
      const [main, standby] = await Promise.all([
        inspectServer(source, source.url, capture, secrets),
        source.standby && inspectServer(source, source.standby, capture, secrets),
      ]);
      return [{ subject, ...main }, ...(standby ? [{ subject: `${subject} (standby)`, ...standby }] : [])];
    }),
  );
  const mains = sources.map(([main]) => main);
  for (const main of mains) {
    // MariaDB has only a server id, which shards may share.
    const twin = mains.find(({ identity }) => identity?.includes('-') && identity === main.identity);
    if (twin && twin !== main)
      main.warnings.push(`It has the server UUID of ${twin.subject}. If they are one server, remove one.`);
  }
  const catalogs = mains.map(
    ({ tables, views }, i): Catalog => ({
      stream: stream.name,
      source: stream.sources[i]!.name,
      tables,
      views,
    }),
  );
  return { results: sources.flat(), catalogs };
}
