// Runs each command in this process, and watches which of its options it looks at.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { expect, it, onTestFinished, vi } from 'vitest';
import { tablesText } from '../../lib/review/tables-file.ts';
import { table } from '../support/changes.ts';
import { shopConfig } from '../support/shop.ts';
import { troubled } from './troubled.ts';

/** Arguments that take each command far enough to need all its options. It may fail after that. */
const USES: Record<string, string[]> = {
  init: ['--config new.yaml'],
  check: ['--offline'],
  run: ['--once --config files.yaml'],
  tail: ['binlogs/binlog.000001 --once', 'mysql://one mysql://two'],
  explain: ['shop.orders --offline'],
  types: ['all --config pulled.yaml'],
  test: ['--config pulled.yaml'],
  diff: ['pulled.yaml --config pulled.yaml'],
  'import canal': ['canal --time-zone UTC --config imported.yaml'],
  status: [''],
  trace: ['shop.orders --key id=1'],
  console: ['--stack unreachable'],
  'smoke-test': ['--stack unreachable'],
  pause: ['billing'],
  resume: ['billing'],
  backfill: ['billing'],
  verify: ['copy --config copied.yaml'],
  replay: ['billing --from 1h'],
  'dead-letters list': [''],
  'dead-letters show': ['billing'],
  'dead-letters redrive': ['billing'],
  'dead-letters discard': ['billing --yes'],
  'dead-letters skip': ['billing --group 1 --yes'],
  forget: ['gone --yes'],
  'cursor show': [''],
  'cursor set': ['main now --yes'],
  'cursor skip': ['--yes'],
  'cursor forget': ['--yes'],
  'schema show': [''],
  'schema pull': ['--config files.yaml'],
  'schema reload': ['main --yes'],
};

const leavesOf = (command: Command, path = command.name()): [string, Command][] =>
  command.commands.length > 0
    ? command.commands.flatMap((each) => leavesOf(each, `${path} ${each.name()}`))
    : [[path, command]];

const files = readdirSync('lib/cli').filter((file) => file !== 'main.ts');
const modules = await Promise.all(files.map((file) => import(join(process.cwd(), 'lib/cli', file))));
const commands = modules.flatMap(({ command }) => (command ? leavesOf(command) : []));

it('every command is tried', () => {
  expect(commands.map(([path]) => path).sort()).toEqual(Object.keys(USES).sort());
});

it.each(commands)('%s looks at every option that its help shows', async (path, command) => {
  const { folder, write } = await troubled();
  write('files.yaml', shopConfig({ main: { binlogs: 'binlogs' } }));
  const copy = { deliver: { mysql: { url: 'mysql://copier@127.0.0.1:9/copy' } } };
  write('copied.yaml', shopConfig({ main: { url: 'mysql://cdc@127.0.0.1:9' } }, { copy }));
  write('pulled.yaml', shopConfig({ main: { binlogs: 'binlogs' } }));
  write(
    'rowfan.tables.json',
    tablesText([{ stream: 'shop', source: 'main', tables: [table('shop.orders', { id: 'int' })] }]),
  );
  write('all.test.yaml', {
    tests: [{ name: 'one', change: { op: 'truncate', table: 'shop.orders' }, expect: { all: [] } }],
  });
  write('binlogs/binlog.000001', 'not a binlog');
  write('canal/instance.properties', 'canal.instance.master.address=127.0.0.1:9');
  const home = process.cwd();
  process.chdir(folder);
  onTestFinished(() => {
    process.chdir(home);
    process.exitCode = undefined;
    vi.restoreAllMocks();
  });
  // Neither their output nor their signal handlers are wanted here.
  for (const stream of [process.stdout, process.stderr]) vi.spyOn(stream, 'write').mockReturnValue(true);
  for (const method of ['log', 'error'] as const) vi.spyOn(console, method).mockReturnValue();
  vi.spyOn(process, 'on').mockReturnThis();

  const read = new Set<string | symbol>();
  const given = command.opts.bind(command);
  command.opts = () => new Proxy(given(), { get: (options, name) => read.add(name) && options[name] });
  command.exitOverride();
  const failures: unknown[] = [];
  for (const use of USES[path]!)
    await command.parseAsync(use.match(/\S+/g) ?? [], { from: 'user' }).catch((error) => failures.push(error));

  const ignored = command.options.filter((option) => !option.hidden && !read.has(option.attributeName()));
  expect(
    ignored.map(({ long }) => long),
    failures.join('\n'),
  ).toEqual([]);
});
