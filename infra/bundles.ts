import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../lib/base/errors.ts';
import type { SubscriptionConfig } from '../lib/config/types.ts';
import { missingPackages, peerRanges } from '../lib/targets/packages.ts';
import { DEPLOYABLE_KINDS, packagesOf, TARGET_KINDS, TARGETS, type TargetKind } from '../lib/targets/registry.ts';

/** An entry point of functions/, the one target that it can open, and the optional peers that it needs for that. */
type Bundle =
  [entry: 'boot' | 'reader' | 'route' | 'link'] | [entry: 'deliver', target: TargetKind, ...peers: string[]];

/** Those that the package ships. The others are built from what the user has installed. */
export const BUNDLES: Bundle[] = [
  ['boot'],
  ['reader'],
  ['route'],
  ['link'],
  ...DEPLOYABLE_KINDS.filter((kind) => !TARGETS[kind].packages).map((kind): Bundle => ['deliver', kind]),
];

export const fileOf = (bundle: Bundle): string => `${bundle.join('-')}.mjs`;

const bundles = new Map<string, string>();

const isCheckout = import.meta.url.endsWith('.ts');
const ENDING = isCheckout ? 'ts' : 'js';
const sourceOf = (name: string) => fileURLToPath(new URL(`../functions/${name}.${ENDING}`, import.meta.url));

function build([name, target, ...peers]: Bundle): string {
  const { buildSync } = createRequire(import.meta.url)('esbuild') as typeof import('esbuild');
  // CommonJS dependencies call `require` for Node's own modules.
  const banner = "import{createRequire as makeRequire}from'node:module';const require=makeRequire(import.meta.url);";
  const { outputFiles } = buildSync({
    entryPoints: [sourceOf(name)],
    alias: {
      'node:module': sourceOf('bundled-require'),
      // Kafka's client would look for a .wasm file beside the bundle.
      '@platformatic/wasm-utils': '@platformatic/wasm-utils/bundled',
    },
    external: [
      ...TARGET_KINDS.filter((kind) => kind !== target).map((kind) => `./lib/targets/${kind}/open.${ENDING}`),
      // pg tries these only on request, or in another runtime.
      'pg-native',
      'pg-cloudflare',
      ...Object.keys(peerRanges()).filter((peer) => !peers.some((each) => each === peer)),
    ],
    // Paths appear in the bundle, whose hash should not depend on where cdk was started.
    absWorkingDir: fileURLToPath(new URL('..', import.meta.url)),
    bundle: true,
    platform: 'node',
    target: 'node24',
    format: 'esm',
    // The AWS SDK's ES modules can be shaken down to the few commands in use.
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    minifySyntax: true,
    // Boot goes into a template, where ${…} would be taken for a substitution.
    supported: { 'template-literal': name !== 'boot' },
    banner: { js: name === 'boot' ? '' : banner },
    write: false,
    logLevel: 'silent',
  });
  return outputFiles[0]!.text;
}

/** An entry point of functions/ as one file. A checkout builds each, so that it is never stale. */
export function bundleOf(...bundle: Bundle): string {
  const file = fileOf(bundle);
  const isShipped = !isCheckout && BUNDLES.some((each) => fileOf(each) === file);
  const code =
    bundles.get(file) ??
    (isShipped ? readFileSync(new URL(`../bundles/${file}`, import.meta.url), 'utf8') : build(bundle));
  bundles.set(file, code);
  return code;
}

export function deliverBundleOf({ name, deliver }: SubscriptionConfig): string {
  const missing = missingPackages(deliver);
  if (missing) throw new UsageError(`Subscription ${name} cannot be deployed. ${missing}`);
  return bundleOf('deliver', deliver.kind, ...packagesOf(deliver));
}

/** Gives `stage` a folder with these files. An asset copies its source as it is constructed, so the folder can go. */
export function withFiles<Result>(files: Record<string, string>, stage: (folder: string) => Result): Result {
  const folder = mkdtempSync(join(tmpdir(), 'rowfan-asset-'));
  try {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    return stage(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
