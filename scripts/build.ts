import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { BUNDLES, bundleOf, fileOf } from '../infra/bundles.ts';
import { buildWeb } from './build-web.ts';

const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'));

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [join(typescript, 'bin/tsc'), '--noCheck'], { stdio: 'inherit' });
chmodSync('dist/lib/cli/main.js', 0o755);
await buildWeb('dist/web');

// The entry points ship as bundles, so that each user deploys the very code that was rehearsed.
mkdirSync('dist/bundles');
const isRelease = process.env.CI || ['pack', 'publish'].includes(process.env.npm_command ?? '');
for (const bundle of BUNDLES) {
  try {
    writeFileSync(`dist/bundles/${fileOf(bundle)}`, bundleOf(...bundle));
  } catch (error) {
    // Like a type error, unfinished work in one stage does not keep the command line from being built.
    if (isRelease) throw error;
    console.warn(`${fileOf(bundle)} was not built. ${String(error)}`);
  }
}
