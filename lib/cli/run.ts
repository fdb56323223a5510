import { Option } from 'commander';
import { lines, render, type Text } from '../base/advice.ts';
import { errorAt, RowfanError, textOf, UsageError } from '../base/errors.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { runHost, type Work } from '../local/host.ts';
import { takeUp } from '../local/take-up.ts';
import { openThrowawayStore } from '../local/throwaway-store.ts';
import { brokenText, readLocalConfig, requireConfigOrState } from '../operate/local-config.ts';
import type { MonitorOptions } from '../operate/monitor.ts';
import { shownName, withShownNames } from '../operate/stored-names.ts';
import { openEmbeddedStore } from '../store/embedded/store.ts';
import { type ConfigOptions, configCommand, parsePort, stateFolder } from './options.ts';
import { localPool, localRuntime, shutdownSignal } from './terminal.ts';

interface RunOptions extends ConfigOptions, MonitorOptions {
  once?: boolean;
  only?: string;
  print?: boolean;
  sqsPort?: number;
}

export const command = configCommand('run')
  .description('run the whole pipeline on this machine')
  .option('--once', 'deliver all that is committed now, save the cursors, and exit')
  .option('--only <subscription>', 'deliver to this subscription alone; the others keep their changes for later')
  .option('--print', 'print what comes after the saved cursors in place of delivering it, and save nothing')
  .option('--sqs-port <port>', "serve queue: targets on loopback in SQS's protocol, as <subscription>.fifo", parsePort)
  .option('--http-port <port>', 'serve /healthz and Prometheus /metrics on loopback', parsePort)
  .addOption(
    new Option('--alarm-webhook <url>', 'post alarms here, besides logging them')
      .env('ROWFAN_ALARM_WEBHOOK')
      .argParser(parseWebhook),
  )
  .addHelpText(
    'after',
    `
Examples:
  rowfan run                           until Ctrl-C, which flushes and saves; SIGHUP reloads the config
  rowfan run --once                    catch up and exit, as from cron
  rowfan run --print --only billing    see what one team would get`,
  )
  .action(run);

async function run(options: RunOptions): Promise<void> {
  const signal = shutdownSignal();
  const reloads = options.once ? undefined : reloadRequests();
  const pool = localPool();
  const folder = stateFolder(options);
  requireConfigOrState(options.config, folder);
  const trial = options.print ? await openThrowawayStore(folder) : undefined;
  const store = trial ?? (await openEmbeddedStore(folder));
  const host = localRuntime();
  let stopMonitor: (() => Promise<void>) | undefined;

  async function read(): Promise<Work & { stranded: Text[] }> {
    const local = await readLocalConfig(options.config, folder, trial?.saved ?? store);
    for (const each of local.broken) host.log.error(brokenText(each));
    const config = trial ? printing(local.config, options.only) : local.config;
    const subscriptions = chosen(config, options.only);
    const stranded = trial ? [] : await takeUp(local, store, host);
    if (!options.once) for (const text of stranded) host.log.error(render(text, options));
    return { config, subscriptions, refused: local.refused, stranded };
  }

  try {
    let work = await read();
    const runtime = { ...host, log: withShownNames(host.log, () => work.config) };
    // A trial run pages nobody.
    const alarmWebhook = (!options.print && options.alarmWebhook) || undefined;
    if (!options.once || options.httpPort !== undefined || alarmWebhook) {
      const { startMonitor } = await import('../operate/monitor.ts');
      const watched = () => work.subscriptions;
      stopMonitor = await startMonitor(watched, store, runtime, { httpPort: options.httpPort, alarmWebhook });
    }
    const ran = runHost(work.config, store, runtime, {
      ...work,
      once: options.once ?? false,
      pool,
      sqsPort: options.sqsPort,
      signal,
      reloads: reloads && { listen: reloads, read: async () => (work = await read()) },
    });
    if (!options.once || work.stranded.length === 0) return await ran;
    const failure = await ran.then(
      () => [],
      (error) => [textOf(error)],
    );
    throw new RowfanError(lines([...failure, ...work.stranded]));
  } catch (error) {
    throw errorAt(error, options);
  } finally {
    await stopMonitor?.();
    await store.close();
  }
}

/** Takes SIGHUP from now on, since it would end the process. One that comes before the run listens is kept for it. */
function reloadRequests(): (ask: () => void) => void {
  let isAsked = false;
  let ask = (): unknown => (isAsked = true);
  process.on('SIGHUP', () => ask());
  return (listener) => {
    if (isAsked) listener();
    ask = listener;
  };
}

/** The error does not repeat the address, which may hold a token. */
function parseWebhook(text: string): string {
  if (text === '') return text; // A variable that is set and empty.
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return text;
  throw new UsageError('The alarm webhook must be an http or https URL, with no user or password before the host.');
}

function chosen(config: Config, only: string | undefined): SubscriptionConfig[] {
  const { subscriptions } = config;
  if (subscriptions.length === 0) throw new UsageError('Every subscription is in a broken file. Mend one of them.');
  const found = subscriptions.filter((each) => shownName(each) === (only ?? shownName(each)));
  if (found.length > 0) return found;
  throw new UsageError(
    `--only names the subscription ${only}, and the config has ${subscriptions.map(shownName).join(', ')}.`,
  );
}

const printing = (config: Config, only: string | undefined): Config => ({
  ...config,
  subscriptions: chosen(config, only).map((subscription) => ({ ...subscription, deliver: { kind: 'stdout' } })),
});
