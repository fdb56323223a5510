import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { Command, Option } from 'commander';
import { rowfan, say } from '../base/advice.ts';
import { RowfanError, UsageError } from '../base/errors.ts';
import { parseEndpoint } from '../config/endpoint.ts';
import { readTextFile } from '../config/text-file.ts';
import type { ServerSourceConfig, TlsConfig } from '../config/types.ts';
import { tail } from '../local/tail.ts';
import { globMatcher } from '../match/tables.ts';
import { isUserTable } from '../match/user-tables.ts';
import type { Start } from '../model/position.ts';
import { Stopped, stopText } from '../model/stop.ts';
import type { Reading } from '../source/feed.ts';
import { readFiles } from '../source/files/file-source.ts';
import { filesInFolder, filesInList } from '../source/files/folder.ts';
import { readSource } from '../source/source.ts';
import { readWithThreads } from '../source/threads/ahead.ts';
import { parseStart } from './start.ts';
import { localPool, localRuntime, shutdownSignal } from './terminal.ts';

interface TailOptions {
  from?: string;
  once?: boolean;
  tables?: string;
  positional?: boolean;
  tls?: TlsConfig['mode'];
  ca?: string;
}

const SOURCE = 'tail';

export const command = new Command('tail')
  .description('print the changes of a server or of binlog files, one event a line; needs no config and keeps no state')
  .argument('<url or binlog files...>', 'mysql://USER:PASSWORD@HOST:PORT, binlog files, or a folder of them')
  .option(
    '--from <start>',
    'now, earliest, a time, how long ago (2h), FILE:OFFSET or gtid:SET (default: now for a server, earliest for files)',
  )
  .option('--once', 'exit on reaching what is committed now')
  .option('--tables <globs>', 'only these tables, such as "shop.orders,shop_*.items"')
  .option('--positional', 'name the columns @1, @2 and so on where nothing says what they are called')
  .addOption(new Option('--tls <mode>', 'default: verify, except on loopback').choices(['verify', 'unverified', 'off']))
  .option('--ca <file>', "the CA of the server's certificate")
  // Every command takes these, and this one has no use for them.
  .addOption(new Option('--config <file>').hideHelp())
  .addOption(new Option('--state <folder>').hideHelp())
  .addHelpText(
    'after',
    `
The password may be in MYSQL_PWD instead, which keeps it out of the process list.

Examples:
  rowfan tail mysql://cdc@127.0.0.1:3306
  rowfan tail mysql://cdc@db.internal --from 2026-03-01T10:00:00Z --once --tables shop.orders
  rowfan tail mysql://cdc@db.internal --from 2h
  rowfan tail binlog.000007 binlog.000008 --positional`,
  )
  .action(run);

async function run(inputs: string[], options: TailOptions): Promise<void> {
  const from = options.from === undefined ? undefined : parseStart(options.from);
  const wanted = options.tables ? globMatcher(options.tables.split(',').map((glob) => glob.trim())) : () => true;
  const read = inputs.some((input) => input.includes('://'))
    ? fromServer(inputs, from, options)
    : await fromFiles(inputs, from);
  const pool = localPool();
  await tail((reading) => readWithThreads(pool, reading, read), {
    source: SOURCE,
    capture: { table: (table) => isUserTable(table) && wanted(table), statements: false },
    once: options.once ?? false,
    positional: options.positional ?? false,
    output: process.stdout,
    runtime: localRuntime(),
    signal: shutdownSignal(),
  }).catch((error: unknown) => {
    if (!(error instanceof Stopped)) throw error;
    throw new RowfanError(stopText(error.facts, 'To go on past it, give --from a later place.'));
  });
}

function fromServer([url = '', ...more]: string[], start: Start = 'now', { tls, ca }: TailOptions) {
  if (more.length > 0)
    throw new UsageError(say`tail reads one server, or files. To merge several servers, use ${rowfan.runPrint()}.`);
  const endpoint = parseEndpoint(url);
  const config: ServerSourceConfig = {
    name: SOURCE,
    url: { ...endpoint, password: endpoint.password ?? process.env.MYSQL_PWD },
    iam: false,
    tls: tls || ca ? { mode: tls ?? 'verify', ca: ca && readTextFile(ca) } : undefined,
    start,
    failover: { afterProbes: 3 },
  };
  return (reading: Reading) => readSource(reading, config, { timeline: 1, start });
}

async function fromFiles(inputs: string[], start: Start = 'earliest') {
  const isFolder = inputs.length === 1 && statSync(inputs[0]!, { throwIfNoEntry: false })?.isDirectory();
  // binlog.* matches the index too, and from MariaDB 11.4 each file's own.
  const binlogs = inputs.filter((path) => !/\.(index|idx)$/.test(path));
  const files = binlogs.length > 0 ? binlogs : inputs;
  const names = files.map((path) => basename(path));
  const twice = names.find((name, i) => names.indexOf(name) < i);
  if (twice)
    throw new UsageError(say`Two files are named ${twice}. To merge several servers' files, use ${rowfan.runPrint()}.`);
  const paths = isFolder ? await filesInFolder(inputs[0]!) : filesInList(files);
  return (reading: Reading) => readFiles(reading, paths, { timeline: 1, start });
}
