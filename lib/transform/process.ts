// One process that runs a transform. A thread would not do: its crash, or the buffers that it leaks, can end rowfan.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { messageOf, RowfanError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { Program } from './compile.ts';
import { LAST_WORDS, type LastWords, MOST_RESIDENT_MB, type Reply, type Setup } from './protocol.ts';

export type Death = { death: LastWords };

export interface TransformProcess {
  /** One message at a time. */
  ask(message: Setup | Buffer): Promise<Reply | Death>;
  isAlive(): boolean;
  stop(): Promise<void>;
}

export function startProcess({ code }: Program, log: Log): TransformProcess {
  // The heap may pass the watchdog's limit, so that the watchdog is the one to notice.
  const flags = ['--input-type=module', `--max-old-space-size=${8 * MOST_RESIDENT_MB}`, '--max-semi-space-size=8'];
  const child = spawn(process.execPath, flags, {
    // Lambda's Node may need this to find its libraries. The process forgets it before it loads the team's code.
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    stdio: ['pipe', 'pipe', 'pipe', 'ipc', 'pipe'],
    serialization: 'advanced',
  });
  let isAlive = true;
  let words: LastWords | undefined;
  let answer: (reply: Reply) => void = () => {};
  let fail: (death: Promise<Death>) => void = () => {};

  const ended = new Promise<Death>((resolve, reject) => {
    child.on('error', (error) => {
      if (child.pid === undefined) reject(new RowfanError(`A transform's process did not start: ${messageOf(error)}.`));
    });
    if (child.pid === undefined) return;
    const hasSpoken = new Promise((spoken) => child.stdio[LAST_WORDS]!.once('close', spoken));
    child.once('exit', (status, signal) => {
      isAlive = false;
      void hasSpoken.then(() =>
        resolve({ death: words ?? { what: `crashed with ${signal ?? `exit code ${status}`}` } }),
      );
    });
    // Standard output may be a target, so what the code prints goes to the log.
    for (const printed of [child.stdout!, child.stderr!])
      printed.setEncoding('utf8').on('data', (text: string) => log.info(`The transform printed: ${text.trimEnd()}`));
    createInterface({ input: child.stdio[LAST_WORDS] as Readable }).once(
      'line',
      (line) => (words = JSON.parse(line) as LastWords),
    );
    child.on('message', (reply: Reply) => answer(reply));
    child.stdin!.on('error', () => {}).end(code);
  });
  const settled = ended.catch(() => (isAlive = false)).then(() => fail(ended));

  return {
    ask: (message) =>
      new Promise((resolve) => {
        if (!isAlive || child.pid === undefined) return resolve(ended);
        answer = fail = resolve;
        child.send(message, () => {}); // If that fails, the process has ended, and says why.
      }),
    isAlive: () => isAlive,
    async stop() {
      child.kill('SIGKILL');
      await settled;
    },
  };
}
