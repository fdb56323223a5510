// A team's module, its imports and child.ts as one program. The same program runs locally and on AWS.
import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import type { BuildFailure, BuildOptions, BuildResult } from 'esbuild';
import { UsageError } from '../base/errors.ts';
import type { TransformConfig } from '../config/types.ts';
import { PROGRAM_NAME } from './protocol.ts';

export interface Program {
  code: string;
  /** A source map, whose paths start at the config's folder. */
  map: string;
}

export interface Compiled extends Program {
  /** The team's own files in it, from the config's folder. */
  files: string[];
}

/** Without an ending, which differs between a checkout and the package. */
const childFile = () => fileURLToPath(new URL('../transform/child', import.meta.url));

const esbuild = () => createRequire(import.meta.url)('esbuild') as typeof import('esbuild');

function optionsFor({ module, folder }: TransformConfig) {
  const path = resolve(folder, module);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new UsageError(
      `The transform ${module} does not exist: there is no file ${path}. Create it, or correct "transform", whose path starts at the main config's folder.`,
    );
  }
  return {
    stdin: {
      contents: `import { serve } from ${JSON.stringify(childFile())};
        serve(() => import(${JSON.stringify(path)}));`,
      resolveDir: folder,
    },
    absWorkingDir: folder,
    outfile: PROGRAM_NAME,
    // CommonJS packages call `require` for Node's own modules.
    banner: {
      js: "import{createRequire as rowfanRequire}from'node:module';const require=rowfanRequire(import.meta.url);",
    },
    define: { __dirname: '"/"', __filename: `"/${PROGRAM_NAME}"` },
    footer: { js: `//# sourceURL=${PROGRAM_NAME}` },
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    format: 'esm',
    // This drops the comments that have the paths of rowfan's own files, which differ from machine to machine.
    minifyWhitespace: true,
    sourcemap: 'external',
    sourcesContent: false,
    metafile: true,
    write: false,
    logLevel: 'silent',
  } satisfies BuildOptions;
}

type Result = BuildResult<ReturnType<typeof optionsFor>>;

function compiledOf({ outputFiles, metafile: { inputs } }: Result): Compiled {
  const textOf = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))!.text;
  const reached = new Set(
    inputs['<stdin>']!.imports.flatMap(({ kind, path }) => (kind === 'dynamic-import' ? path : [])),
  );
  for (const file of reached) {
    for (const { path, external } of inputs[file]!.imports)
      if (!external && path in inputs && !/(^|\/)node_modules\//.test(path)) reached.add(path);
  }
  const map = JSON.parse(textOf('.map')) as { sources: string[] };
  // An error is shown at the team's own line, so the other files need no name.
  map.sources = map.sources.map((file) => [file, unescape(file)].find((path) => reached.has(path)) ?? '');
  // An import with attributes, as of JSON, has them after its path.
  const files = [...reached].map((file) => file.replace(/ with \{.*\}$/, ''));
  return { code: textOf('.mjs'), map: JSON.stringify(map), files };
}

function failureOf(error: unknown, { module }: TransformConfig): unknown {
  const [first, ...more] = (error as Partial<BuildFailure>).errors ?? [];
  if (!first) return error;
  const { text, location } = first;
  const place =
    location && location.file !== '<stdin>' ? `${location.file}:${location.line}:${location.column + 1}: ` : '';
  const fix = /^Could not resolve "[^./]/.test(text) ? 'Install that package beside it.' : 'Correct that.';
  const others = more.length > 0 ? ` (and ${more.length} more)` : '';
  return new UsageError(`The transform ${module} does not compile. ${place}${text}${others}. ${fix}`);
}

export async function compile(config: TransformConfig): Promise<Compiled> {
  try {
    return compiledOf(await esbuild().build(optionsFor(config)));
  } catch (error) {
    throw failureOf(error, config);
  }
}

/** For a construct, which cannot wait. */
export function compileNow(config: TransformConfig): Compiled {
  try {
    return compiledOf(esbuild().buildSync(optionsFor(config)));
  } catch (error) {
    throw failureOf(error, config);
  }
}

/** Tells whether a file has changed, whichever line endings git gave it. */
export const sourceHash = (bytes: Buffer): string =>
  hash('sha256', bytes.toString().replaceAll('\r\n', '\n')).slice(0, 16);
