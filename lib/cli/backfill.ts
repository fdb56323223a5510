import { Option } from 'commander';
import { submitBackfill } from '../operate/jobs.ts';
import { findSubscription } from '../operate/names.ts';
import { announce, cancel, type JobOptions, parseRate } from './job-commands.ts';
import { operatingCommand, withInstallation } from './operating.ts';
import { collect } from './options.ts';

interface Options extends JobOptions {
  table?: string[];
  source?: string[];
  where?: string;
  rate?: number;
}

export const command = operatingCommand('backfill')
  .description("send a subscription its tables' existing rows, as read events")
  .argument('<subscription>')
  .option('--table <database.table>', 'only these of its tables; a glob, and may be repeated', collect)
  .option('--source <name>', 'only from this source; may be repeated', collect)
  .option('--where <sql>', 'only the rows that meet this condition, such as "id BETWEEN 100 AND 200"')
  .option('--rate <rows>', 'read at most this many rows a second', parseRate)
  .option('--wait', 'show progress until it ends')
  .addOption(
    new Option('--cancel', "end the subscription's backfills").conflicts(['table', 'source', 'where', 'rate', 'wait']),
  )
  .action((name: string, options: Options) =>
    withInstallation(options, async (installation) => {
      const subscription = findSubscription(installation.config, name);
      if (options.cancel) return cancel(installation, name, 'backfill', options);
      const order = { tables: options.table, sources: options.source, where: options.where, rate: options.rate };
      const id = await submitBackfill(installation, subscription, order, Date.now());
      return announce(installation, subscription, id, options);
    }),
  );
