import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { scratchFolder } from './scratch.ts';

export const npm = (cwd: string, ...args: string[]) =>
  execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** `NAME@VERSION`, of the version that this checkout has. */
export const installed = (name: string) =>
  `${name}@${JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')).version}`;

/** Gives the path of a tarball. Packing rebuilds dist/, so it is done in a copy. */
export function packed(): string {
  const copy = scratchFolder();
  for (const path of ['package.json', 'tsconfig.json', 'lib', 'functions', 'infra', 'scripts', 'examples'])
    cpSync(path, join(copy, path), { recursive: true });
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
  return join(copy, npm(copy, 'pack', '--silent').trim().split('\n').at(-1)!);
}
