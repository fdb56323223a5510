import { systemClock } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { readHealth } from '../operate/health.ts';
import { timeText } from '../operate/wording.ts';
import { type OpenInstallation, type OperatingOptions, operatingCommand, withInstallation } from './operating.ts';
import { paint, paragraph, print, widthOf } from './screen.ts';
import { statusLines } from './status-view.ts';
import { shutdownSignal } from './terminal.ts';

const WATCH_MS = 2000;
const [HOME, CLEAR_LINE, CLEAR_BELOW, CLEAR_SCREEN] = ['\x1b[H', '\x1b[K', '\x1b[J', '\x1b[2J'];

interface StatusOptions extends OperatingOptions {
  watch?: boolean;
}

export const command = operatingCommand('status')
  .description('show each stream, source, subscription and job, and what needs attention')
  .option('--watch', 'show it again every 2 seconds, until Ctrl-C')
  .addHelpText('after', '\nExits with 0 if all is healthy, and with 1 if not.')
  .action((options: StatusOptions) =>
    withInstallation(options, async (installation) => {
      if (options.watch) return watch(installation, options);
      const { facts, lines } = await look(installation, options);
      print(options, facts, () => lines);
    }),
  );

async function look(installation: OpenInstallation, options: StatusOptions) {
  const facts = await readHealth(installation, options);
  process.exitCode = facts.healthy ? 0 : 1;
  return { facts, lines: statusLines(facts, facts.problems) };
}

/** Lines past the bottom would scroll the top away, so they give way to the verdict. */
function redraw(lines: string[], isHealthy: boolean): void {
  const { rows, columns } = process.stdout;
  let room = (rows || Infinity) - 2;
  const shown = lines.filter((line) => (room -= Math.ceil(widthOf(line) / (columns || Infinity)) || 1) >= 0);
  const hidden = lines.length - shown.length;
  if (hidden > 0) shown.push(paint(`${isHealthy ? 'Healthy' : 'Unhealthy'}. Lines not shown: ${hidden}`, 'bold'));
  process.stdout.write(`${HOME}${shown.map((line) => `${line}${CLEAR_LINE}\n`).join('')}${CLEAR_BELOW}`);
}

async function watch(installation: OpenInstallation, options: StatusOptions): Promise<void> {
  const signal = shutdownSignal();
  const isScreen = process.stdout.isTTY && !options.json;
  if (isScreen) process.stdout.write(CLEAR_SCREEN);
  for (; !signal.aborted; await systemClock.sleep(WATCH_MS, signal)) {
    // One failed call does not end a watch.
    const { facts, lines } = await installation
      .reread()
      .then((now) => look(now, options))
      .catch((error: unknown) => {
        process.exitCode = 1;
        return { facts: { healthy: false, error: messageOf(error) }, lines: paragraph(messageOf(error), '', 'red') };
      });
    const frame = [paint(timeText(systemClock.now()), 'dim'), ...lines];
    if (isScreen) redraw(frame, facts.healthy);
    else print(options, facts, () => [...frame, '']);
  }
}
