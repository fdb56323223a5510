import { readdirSync } from 'node:fs';
import { build } from 'esbuild';
import { expect, it } from 'vitest';

const OF_THE_CONSOLE = /^(lib\/console\/|web\/|react|@mantine\/|@tanstack\/|recharts|wouter|lucide)/;

/** The files and the packages that these reach. */
async function reachedFrom(entryPoints: string[]): Promise<string[]> {
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    outdir: 'unwritten',
    write: false,
    metafile: true,
  });
  return Object.values(metafile.inputs).flatMap(({ imports }) => imports.map(({ path }) => path));
}

it("no function's bundle holds the console or its libraries", async () => {
  const reached = await reachedFrom(readdirSync('functions').map((name) => `functions/${name}`));
  expect(reached).toContain('lib/deliver/deliver.ts');
  expect(reached.filter((path) => OF_THE_CONSOLE.test(path))).toEqual([]);
  expect((await reachedFrom(['lib/cli/console.ts'])).filter((path) => OF_THE_CONSOLE.test(path))).not.toEqual([]);
});
