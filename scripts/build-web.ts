// Bundles the console's pages with their libraries, so that an install needs none of those.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

export async function buildWeb(outdir: string): Promise<void> {
  await build({
    entryPoints: { console: 'web/main.tsx' },
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    jsx: 'automatic',
    define: { 'process.env.NODE_ENV': '"production"' },
    logLevel: 'error',
  });
  for (const name of ['index.html', 'icon.svg']) copyFileSync(join('web', name), join(outdir, name));
}

if (process.argv[1] === import.meta.filename) await buildWeb(process.argv[2] ?? 'dist/web');
