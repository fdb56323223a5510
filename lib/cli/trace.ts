import { printable } from '../base/text.ts';
import { type TraceNews, traceRow } from '../operate/trace.ts';
import { parseKey } from '../operate/trace-key.ts';
import { parseTimeOrAge } from '../options/time.ts';
import { type OperatingOptions, operatingCommand, withInstallation } from './operating.ts';
import { collect } from './options.ts';
import { CLEAR_LINE } from './terminal.ts';
import { changeLines } from './trace-view.ts';

/** Where standard error is no terminal, a line of progress this often. */
const PROGRESS_LINE_MS = 5000;

function progressWriter() {
  const { stderr } = process;
  let writtenAt = -Infinity;
  return {
    clear: () => stderr.isTTY && stderr.write(CLEAR_LINE),
    show(sources: Extract<TraceNews, { progress: unknown }>['progress']) {
      const whole = sources.reduce((sum, { fraction }) => sum + fraction, 0) / sources.length;
      const line = `Searching the binlogs: ${Math.floor(100 * whole)}%`;
      if (stderr.isTTY) return void stderr.write(line);
      if (performance.now() - writtenAt < PROGRESS_LINE_MS) return;
      writtenAt = performance.now();
      stderr.write(`${line}\n`);
    },
  };
}

export const command = operatingCommand('trace')
  .description('find the changes to one row, and what became of each in every subscription')
  .argument('<table>', 'database.table, which may have wildcards')
  .option('--key <column=value>', 'the row; repeat it, or join several with commas', collect)
  .option('--since <time>', 'how long ago (2h), or a time with its zone (default: 1h, and all of a folder)')
  .addHelpText(
    'after',
    `
Examples:
  rowfan trace 'shop_*.orders' --key id=42 --since 2h
  rowfan trace shop.items --key order_id=42,line=1 --stack rowfan`,
  )
  .action((table: string, options: OperatingOptions & { key?: string[]; since?: string }) => {
    const since = options.since === undefined ? undefined : parseTimeOrAge(options.since, Date.now());
    const query = { table, key: parseKey(options.key ?? []), since };
    const { json } = options;
    return withInstallation(options, async (installation) => {
      const interrupted = new AbortController();
      const interrupt = () => interrupted.abort();
      process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
      const progress = progressWriter();
      try {
        for await (const news of traceRow(installation, query, interrupted.signal)) {
          progress.clear();
          if ('progress' in news) progress.show(news.progress);
          else if ('note' in news) (json ? process.stderr : process.stdout).write(`${printable(news.note)}\n`);
          else if (!json) process.stdout.write(`${changeLines(news.change).join('\n')}\n\n`);
          else
            process.stdout.write(
              `{"event":${news.change.event},"subscriptions":${JSON.stringify(news.change.subscriptions)}}\n`,
            );
        }
      } finally {
        progress.clear();
      }
      if (interrupted.signal.aborted) process.exitCode = 130;
    });
  });
