import { once } from 'node:events';
import { Option } from 'commander';
import { serveConsole } from '../console/server.ts';
import { type OpenInstallation, type OperatingOptions, onStack, stackOption, withInstallation } from './operating.ts';
import { configCommand, parsePort } from './options.ts';
import { shutdownSignal } from './terminal.ts';

/** A deploy changes a stack's config, and looking it up is slow. */
const REOPEN_MS = { local: 2000, deployed: 60_000 };

interface Options extends OperatingOptions {
  port: number;
  readOnly?: boolean;
}

function reopening(first: OpenInstallation, { stack }: Options): () => Promise<OpenInstallation> {
  const time = stack === undefined ? REOPEN_MS.local : REOPEN_MS.deployed;
  let latest = { until: performance.now() + time, installation: Promise.resolve(first) };
  return () => {
    if (performance.now() < latest.until) return latest.installation;
    const opened = {
      until: performance.now() + time,
      installation: stack === undefined ? first.reread() : onStack(stack),
    };
    opened.installation.catch(() => (opened.until = 0));
    return (latest = opened).installation;
  };
}

export const command = configCommand('console')
  .description('show the whole system in a browser')
  .addOption(new Option('--port <port>', 'the port on loopback').default(0, 'any free one').argParser(parsePort))
  .addOption(stackOption())
  .option('--read-only', 'refuse every action, such as a pause, a redrive or a backfill')
  .action((options: Options) => {
    const { port, readOnly = false, stack, config, state } = options;
    return withInstallation(options, async (installation) => {
      const signal = shutdownSignal();
      const open = reopening(installation, options);
      const served = await serveConsole({ port, readOnly, flags: { stack, config, state }, open });
      process.stdout.write(`${served.url}\n`);
      process.stderr.write('Open that in a browser. Whoever has the URL sees what you see. Ctrl-C ends it.\n');
      if (!signal.aborted) await once(signal, 'abort');
      await served.close();
    });
  });
