// The package as a user gets it. Both ways start from a copy of the working tree's files.
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { copyWorkingTree, packed } from '../support/package.ts';
import { scratchFolder } from '../support/scratch.ts';

const run = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, maxBuffer: 1e8 })).stdout;

async function expectTailWorks(specifier: string) {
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
}

it("installs from npm pack's tarball", async () => expectTailWorks(await packed()));

it('installs from a git URL', async () => {
  const clone = scratchFolder();
  copyWorkingTree(clone);
  await run(clone, 'git', 'init');
  await run(clone, 'git', 'add', '.');
  await run(clone, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'Snapshot');
  await expectTailWorks(`git+file://${clone}`);
});
