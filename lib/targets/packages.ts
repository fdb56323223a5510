// The optional peers that some targets import.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { packagesOf, type TargetConfig } from './registry.ts';

const require = createRequire(import.meta.url);

/** By name, the range that package.json allows. It starts at the version that rowfan is tested with. */
export const peerRanges = (): Record<string, string> =>
  (require('rowfan/package.json') as { peerDependencies: Record<string, string> }).peerDependencies;

const isInstalled = (name: string) =>
  require.resolve.paths(name)!.some((folder) => existsSync(join(folder, name, 'package.json')));

/** A sentence with the command that installs them, if any is missing. */
export function missingPackages(target: TargetConfig): string | undefined {
  const missing = packagesOf(target).filter((name) => !isInstalled(name));
  if (missing.length === 0) return undefined;
  const versions = missing.map((name) => `${name}@${peerRanges()[name]!.replace('^', '')}`);
  return `The ${target.kind} target needs ${missing.join(' and ')}. Where rowfan is installed, run: npm install --save-exact ${versions.join(' ')}`;
}
