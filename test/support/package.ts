import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './wait.ts';

export const npm = (cwd: string, ...args: string[]) =>
  execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** `NAME@VERSION`, of the version that this checkout has. */
export const installed = (name: string) =>
  `${name}@${JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')).version}`;

/** Copies what a commit of the whole working tree would hold. */
export function copyWorkingTree(folder: string): void {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const files = execFileSync('git', listing, { encoding: 'utf8' }).split('\0');
  for (const file of files.filter(existsSync)) cpSync(file, join(folder, file));
}

/** Packing rebuilds dist/, so it is done in a copy. That lies inside the checkout, where it finds the tools. */
function pack(copy: string): string {
  copyWorkingTree(copy);
  // Through a link to node_modules, npm would bundle the SDK's clients without what they depend on.
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  for (const path of Object.keys(packages))
    if (packages[path].inBundle && !packages[path].dev) cpSync(path, join(copy, path), { recursive: true });
  return npm(copy, 'pack', '--silent').trim().split('\n').at(-1)!;
}

/** Gives the path of a tarball. Packing takes over a minute, so the first file that asks does it for the whole run. */
export async function packed(): Promise<string> {
  const copy = join(process.env.ROWFAN_TEST_BUILD!, 'package');
  const outcome = `${copy}.name`;
  // It gives a path only to the one that made the folder.
  if (mkdirSync(copy, { recursive: true })) {
    let name = 'failed';
    try {
      name = pack(copy);
    } finally {
      writeFileSync(outcome, name);
    }
  }
  const name = await until('npm pack', () => existsSync(outcome) && readFileSync(outcome, 'utf8'), 800);
  if (name === 'failed') throw new Error('npm pack failed. The test file that ran it shows why.');
  return join(copy, name as string);
}
