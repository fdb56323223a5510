// What `diff` holds the config against: a commit, another file, or a deployment.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { messageOf, UsageError } from '../base/errors.ts';
import { findMainFile, loadTeams } from '../config/load.ts';
import type { Config } from '../config/types.ts';
import { shownName, underStoredNames } from '../operate/stored-names.ts';
import { sourceHash } from '../transform/compile.ts';
import { type KnownSource, readTablesFile, TABLES_FILE, tablesFileOf } from './tables-file.ts';

export interface Baseline {
  config: Config;
  /** Its own definitions, if it has any. */
  known?: KnownSource[] | undefined;
  /** Of a transform's file, by its path from the config's folder. */
  hashOf(file: string): string | undefined;
  /** Names are settled at synth, where no store remembers a rename. */
  isDeployed: boolean;
  /** A sentence for each team's file that cannot be read, and so may have hidden anything. */
  unreadable: string[];
  warnings: string[];
}

/** Its relative paths start where today's do, so that a path which is written alike counts as the same. */
function fromFile(file: string, today: string, hashOf: Baseline['hashOf']): Baseline {
  const { config, broken } = loadTeams(file, { base: dirname(resolve(today)) });
  const unreadable = broken.map(
    ({ file: name }) =>
      `${name} does not load as it was, so what it hid is not known. Compare it by eye, or set the variables that it used.`,
  );
  const warnings: string[] = [];
  let known: KnownSource[] | undefined;
  try {
    known = readTablesFile(tablesFileOf(file), config);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    warnings.push(`The earlier ${TABLES_FILE} cannot be used, so today's stands for it.`);
  }
  return { config, known, hashOf, isDeployed: config.aws !== undefined, unreadable, warnings };
}

function fromCommit(ref: string, today: string): Baseline {
  function git(...args: string[]): Buffer | undefined {
    const { status, stdout, error } = spawnSync('git', args, { cwd: dirname(today), maxBuffer: 2 ** 30 });
    if (error) throw new UsageError(`${ref} is no file, and git did not run (${error.message}). Install git.`);
    return status === 0 ? stdout : undefined;
  }
  const commit = git('rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`)?.toString().trim();
  if (!commit) {
    throw new UsageError(
      `${ref} is neither a file nor a commit in the config's git repository. Check the name, and fetch it if the clone is shallow.`,
    );
  }
  const read = (file: string) => git('cat-file', 'blob', `${commit}:./${file}`);
  const hashOf = (file: string) => [read(file)].map((bytes) => bytes && sourceHash(bytes))[0];
  const main = [
    basename(today),
    basename(today).replace(/\.ya?ml$/, (ending) => (ending === '.yml' ? '.yaml' : '.yml')),
  ].find(read);
  if (!main)
    return {
      config: { streams: [], subscriptions: [] },
      hashOf,
      isDeployed: false,
      unreadable: [],
      warnings: [`${ref} has no ${basename(today)}, so everything counts as new.`],
    };

  const folder = mkdtempSync(join(tmpdir(), 'rowfan-diff-'));
  try {
    mkdirSync(join(folder, 'subscriptions'));
    const teams = git('ls-tree', '--name-only', '-z', commit, './subscriptions/')!.toString().split('\0');
    for (const file of [main, TABLES_FILE, ...teams.filter((name) => /^subscriptions\/[^/\\]+\.ya?ml$/i.test(name))]) {
      const bytes = read(file);
      if (bytes) writeFileSync(join(folder, file), bytes);
    }
    return fromFile(join(folder, main), today, hashOf);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(messageOf(error).replaceAll(folder + sep, `${ref}:`)) : error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** `given` is a config, its folder, or else a git ref. */
export function readBaseline(given: string, configFile: string): Baseline {
  const today = findMainFile(configFile);
  const file = existsSync(given) && statSync(given).isDirectory() ? join(given, basename(today)) : given;
  if (!existsSync(file)) return fromCommit(given, today);
  const pathOf = (name: string) => resolve(dirname(file), name);
  return fromFile(file, today, (name) =>
    existsSync(pathOf(name)) ? sourceHash(readFileSync(pathOf(name))) : undefined,
  );
}

/** A deployed config has the first names. This gives it back those of its files, with `renamedFrom` as it was. */
export const deployedBaseline = (deployed: Config): Baseline => ({
  config: underStoredNames(deployed, (_, named) => shownName(named)),
  hashOf: (file) => deployed.transformFiles?.[file],
  isDeployed: true,
  unreadable: [],
  warnings: [],
});
