// The real `rowfan run` and `rowfan console` on a temporary folder, with the shop before them and its webhooks behind.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import type { Row } from './binlog.ts';
import { shopConfig, TRIPS_OVER } from './config.ts';
import { openNudger } from './nudge.ts';
import { openShop } from './shop.ts';

export interface DemoOptions {
  /** The folder that holds lib/cli/main.js. */
  build?: string | undefined;
  /** How many milliseconds of the past the binlogs start with. */
  history?: number;
}

export type Demo = Awaited<ReturnType<typeof startDemo>>;

async function serveWebhooks() {
  const faults = new Map(Object.entries(TRIPS_OVER));
  const server = createServer((request, response) => {
    const tripsOver = faults.get(request.url!.slice(1));
    json(request)
      .then((body) => (body as { events: { after?: Row }[] }).events.some(({ after }) => after && tripsOver?.(after)))
      .then((trips) => response.writeHead(trips ? 500 : 204).end())
      .catch(() => response.writeHead(400).end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, faults, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** It resolves once changes are being delivered. */
export async function startDemo({ build, history = 180_000 }: DemoOptions = {}) {
  const main = resolve(build ?? join(import.meta.dirname, '../../dist'), 'lib/cli/main.js');
  const folder = mkdtempSync(join(tmpdir(), 'rowfan-demo-'));
  const env = { ...process.env, WEBHOOK_SECRET: `whsec_${randomBytes(24).toString('base64')}` };
  const shop = openShop(folder, history);
  const webhooks = await serveWebhooks();
  let isStopping = false;
  const started: (() => Promise<unknown>)[] = [];

  function start(...args: string[]) {
    const child = spawn(process.execPath, [main, ...args], { cwd: folder, env, stdio: ['ignore', 'pipe', 'pipe'] });
    let log = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => (log = (log + text).slice(-4000)));
    const closed = once(child, 'close');
    const stop = () => (child.kill('SIGKILL'), closed);
    started.push(stop);
    const failure = () => new Error(`rowfan ${args[0]} has ended.\n${log}`);
    /** Gives what `awaited` gives, unless the command ends first. */
    const whileRunning = <T>(awaited: Promise<T>) =>
      Promise.race([awaited, closed.then(() => (isStopping ? awaited : Promise.reject(failure())))]);
    return { child, stop, whileRunning };
  }

  async function stop(): Promise<void> {
    isStopping = true;
    await Promise.allSettled(started.map((each) => each()));
    webhooks.server.close().closeAllConnections();
    rmSync(folder, { recursive: true, force: true });
  }

  function writeConfig(partners: number): void {
    const text = stringify(shopConfig(webhooks.origin, partners), { aliasDuplicateObjects: false });
    writeFileSync(join(folder, 'next.yaml'), text);
    renameSync(join(folder, 'next.yaml'), join(folder, 'rowfan.yaml'));
  }

  async function keepTrading(): Promise<void> {
    const nudger = await openNudger(join(folder, '.rowfan'), 'shop');
    for (; !isStopping; await sleep(200)) {
      if (!(await nudger.isTaken())) continue;
      // The stream has just begun to read on, and must not find a transaction half written.
      await sleep(400);
      shop.catchUp();
      await nudger.nudge();
    }
    await nudger.close();
  }

  writeConfig(0);
  const run = start('run');
  await run.whileRunning(once(webhooks.server, 'request')).catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  const trading = keepTrading();
  started.push(() => trading);
  return {
    folder,
    /** Rejects if the run ends before `stop`. */
    trading: run.whileRunning(trading),
    async openConsole({ readOnly = false, port = 0 } = {}) {
      const flags = [...(readOnly ? ['--read-only'] : []), ...(port ? ['--port', String(port)] : [])];
      const { child, stop, whileRunning } = start('console', ...flags);
      const [url] = await whileRunning(once(createInterface(child.stdout), 'line'));
      return { url: url as string, stop };
    },
    /** From now on, the subscription's webhook takes every event. */
    mend: (subscription: string) => void webhooks.faults.delete(subscription),
    /** Adds that many quiet subscriptions to the six. */
    setPartners(count: number): void {
      writeConfig(count);
      run.child.kill('SIGHUP');
    },
    setOrder: shop.setOrder,
    stop,
  };
}
