// The package as a user gets it. Both ways start from a copy of the working tree's files.
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { startDemo } from '../../examples/console/demo.ts';
import { copyWorkingTree, packed } from '../support/package.ts';
import { scratchFolder } from '../support/scratch.ts';

const run = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, maxBuffer: 1e8 })).stdout;

async function expectConsoleWorks(build: string) {
  const demo = await startDemo({ build, history: 1000 });
  onTestFinished(demo.stop);
  const { url } = await demo.openConsole();
  const page = await fetch(url);
  const headers = { cookie: page.headers.get('set-cookie')!.split(';')[0]! };
  const files = [...(await page.text()).matchAll(/(?:src|href)="([^"]+)"/g)].map(([, path]) => new URL(path!, url));
  const answers = await Promise.all(files.map((file) => fetch(file, { headers })));
  expect(answers.map((answer) => answer.headers.get('content-type')!.split(';')[0])).toEqual([
    'image/svg+xml',
    'text/css',
    'text/javascript',
  ]);
  expect(await answers[2]!.text()).toContain('Skip to the page');
}

async function expectItWorks(specifier: string) {
  const folder = scratchFolder();
  await run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', '--prefix', folder, specifier);
  const printed = await run(folder, 'npx', 'rowfan', 'tail', 'node_modules/rowfan/examples/shard-1/binlog.000001');
  expect(
    printed
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).op),
  ).toEqual(['insert', 'insert', 'update', 'delete']);
  expect(readdirSync(join(folder, 'node_modules/rowfan/node_modules/@smithy'))).toContain('core');
  expect(readdirSync(join(folder, 'node_modules'))).not.toContain('react');
  await expectConsoleWorks(join(folder, 'node_modules/rowfan/dist'));
}

it("installs from npm pack's tarball", async () => expectItWorks(await packed()));

it('installs from a git URL', async () => {
  const clone = scratchFolder();
  copyWorkingTree(clone);
  await run(clone, 'git', 'init');
  await run(clone, 'git', 'add', '.');
  await run(clone, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Snapshot');
  await expectItWorks(`git+file://${clone}`);
});
