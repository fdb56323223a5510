// The command line as one file, with V8's compiled code beside it. Tests start it hundreds of times, and Node 20 has no
// compile cache of its own. `npm start` and the install test run the build that users get.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build, type Plugin } from 'esbuild';

const LAUNCHER = `
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import v8 from 'node:v8';
import { Script } from 'node:vm';

const filename = import.meta.dirname + '/bundle.cjs';
const cache = filename + '.cache';
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
if (process.env.ROWFAN_TEST_WARM_UP) {
  if (script.cachedDataRejected) throw new Error('V8 refused the compiled code, so every command would start slowly.');
  // V8 refuses code that was saved under other flags than a process starts with.
  v8.setFlagsFromString = () => {};
  process.on('exit', () => writeFileSync(cache, script.createCachedData()));
}
const module = {};
script.runInThisContext()(module, createRequire(filename), import.meta.url);
await module.exports.done;
`;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

type Edit = (source: string) => string;

const editing = (edit: Edit): Plugin => ({
  name: 'edit',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: 'ts',
      contents: edit(readFileSync(path, 'utf8'))
        .replace(/^#!.*/, '')
        .replace(/^await /m, 'export const done = '),
    })),
});

export const buildThread = (outfile: string, edit: Edit) =>
  build({
    entryPoints: ['lib/source/threads/main.ts'],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    plugins: [editing(edit)],
  });

/** Builds `folder`/lib/cli/main.js. `edit` may change each source file, to show that a test can fail. */
export async function buildCommand(folder: string, edit: Edit = (source) => source): Promise<void> {
  const cli = join(folder, 'lib/cli');
  mkdirSync(cli, { recursive: true });
  const { outputFiles } = await build({
    entryPoints: ['lib/cli/main.ts'],
    write: false,
    bundle: true,
    platform: 'node',
    // A native addon, and what few commands load.
    external: [
      'lmdb',
      '@aws-sdk/*',
      '@smithy/*',
      '@platformatic/kafka',
      'aws-msk-iam-sasl-signer-js',
      'hyparquet-writer',
    ],
    // A script has no import(), no import.meta and no top-level await, so the launcher stands in for them.
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'launcherUrl' },
    banner: { js: '(function (module, require, launcherUrl) {' },
    footer: { js: '})' },
    minifyWhitespace: true,
    legalComments: 'none',
    plugins: [editing(edit)],
  });
  // esbuild leaves regular expressions unescaped, and one wide character makes V8 decode and double all the text.
  const ascii = outputFiles[0]!.text.replace(/[\u0080-\uffff]/g, escaped);
  writeFileSync(join(cli, 'bundle.cjs'), ascii);
  writeFileSync(join(cli, 'main.js'), LAUNCHER);
  await buildThread(join(folder, 'lib/source/threads/main.js'), edit);
  // A transform is compiled together with a file from here.
  symlinkSync(resolve('lib/transform'), join(folder, 'lib/transform'));
}
