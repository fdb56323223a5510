// The command lines that are compared.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { TestServer } from '../test/support/mysql.ts';
import { findNode24, fromConda } from '../test/support/programs.ts';
import type { Program } from './measure.ts';

export type Tls = 'off' | 'unverified';

const ROW_EVENT = '^\\{"id":"[^"]*","op":"(insert|update|delete)"';

let built: string | undefined;

/** Node 24, which is what is deployed, on a build that nothing else can change midway. */
export function rowfan(): string[] {
  if (!built) {
    mkdirSync('.build', { recursive: true });
    const folder = mkdtempSync(resolve('.build/bench-'));
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
    execFileSync('npx', ['tsc', '--noCheck', '--declaration', 'false', '--outDir', folder], { stdio: 'inherit' });
    built = folder;
  }
  return [findNode24(), join(built, 'lib/cli/main.js')];
}

/** As in a container with one vCPU, though Node's collector and compiler may still use the other core. */
export const onOneThread = (program: Program): Program => ({
  ...program,
  command: ['env', 'ROWFAN_CPUS=1', ...program.command],
});

export const onOneCore = (program: Program): Program => ({
  ...program,
  command: ['taskset', '-c', '0', ...program.command],
});

export const tail = (server: TestServer, changes: number, ...flags: string[]): Program => ({
  command: [...rowfan(), 'tail', server.url, '--from', 'earliest', '--once', ...flags],
  expect: { lines: changes, matching: ROW_EVENT },
});

/** One stream of these servers from their start, and one subscription to all of it. */
export const configOf = (servers: TestServer[], deliver: object, start = 'earliest', tls: Tls = 'off') => ({
  streams: {
    shop: { sources: Object.fromEntries(servers.map(({ url }, i) => [`shard-${i}`, { url, start, tls }])) },
  },
  subscriptions: { all: { deliver } },
});

export const runToFile = (servers: TestServer[], changes: number, tls: Tls = 'off'): Program => ({
  command: [...rowfan(), 'run', '--once'],
  config: configOf(servers, { file: { path: 'out' } }, 'earliest', tls),
  expect: { lines: changes, matching: ROW_EVENT },
});

export const zongji = (server: TestServer, changes: number, tls: Tls): Program => ({
  command: [findNode24(), resolve('bench/zongji.mjs'), server.url, String(changes), tls],
  expect: { lines: changes, matching: '^\\{"op":"(write|update|delete)rows"' },
});

export function mysqlbinlog(server: TestServer, changes: number): Program {
  const { hostname, port, username, password } = new URL(server.url);
  const flags = `--no-defaults --read-from-remote-server --host=${hostname} --port=${port} --user=${username}
    --password=${password} --ssl-mode=REQUIRED -vv --base64-output=DECODE-ROWS --to-last-log`;
  return {
    command: [
      fromConda('mysql-client-8.4', ['mysql-client=8.4'], 'mysqlbinlog', 'leave out the section peers'),
      ...flags.split(/\s+/),
      'binlog.000001',
    ],
    expect: { lines: changes, matching: '^### (INSERT|UPDATE|DELETE)' },
  };
}
