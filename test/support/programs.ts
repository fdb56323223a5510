// Finds the programs that tests run, and installs missing ones from conda-forge into a cache.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

export const CACHE = process.env.ROWFAN_TEST_CACHE ?? join(homedir(), '.cache', 'rowfan');

export function onPath(program: string): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  return folders.map((folder) => join(folder, program)).find(existsSync);
}

/** The path of `program` in the cached environment `name`, which is created from `packages` if need be. */
export function fromConda(name: string, packages: string[], program: string, otherwise: string, cache = CACHE): string {
  const prefix = join(cache, name);
  const path = join(prefix, 'bin', program);
  if (existsSync(path)) return path;
  const installer = onPath('micromamba') ?? onPath('mamba') ?? onPath('conda');
  if (!installer) {
    throw new Error(
      `The tests need ${packages.join(' ')}. Install micromamba, and they will fetch it; or ${otherwise}.`,
    );
  }
  console.error(`Installing ${packages.join(' ')} from conda-forge into ${prefix}`);
  mkdirSync(cache, { recursive: true });
  try {
    const flags = ['--quiet', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    execFileSync(installer, ['create', ...flags, ...packages], { stdio: ['ignore', 'ignore', 'inherit'] });
  } catch (error) {
    rmSync(prefix, { recursive: true, force: true });
    throw new Error(`Installing ${packages.join(' ')} failed. Try again, or ${otherwise}.`, { cause: error });
  }
  return path;
}

const CONDA_SERVERS = {
  '5.7': 'mysql=5.7',
  '8.0': 'mysql-server=8.0.33',
  '8.4': 'mysql-server=8.4',
  '9': 'mysql-server=9.6',
};

export type ServerKind = keyof typeof CONDA_SERVERS | 'mariadb';

export const bannerOf = (mysqld: string): string =>
  spawnSync(mysqld, ['--no-defaults', '--version'], { encoding: 'utf8' }).stdout ?? '';

/** A given kind of server; or by default ROWFAN_TEST_MYSQLD, MySQL 8.4 or later on the PATH, or 8.4 in the cache. */
export function findMysqld(kind?: ServerKind): string {
  if (kind === 'mariadb') {
    const mariadbd = onPath('mariadbd');
    if (!mariadbd)
      throw new Error('The tests need MariaDB 10.11: apt-get install mariadb-server-core mariadb-client-core');
    return mariadbd;
  }
  if (!kind) {
    const set = process.env.ROWFAN_TEST_MYSQLD;
    if (set && !bannerOf(set))
      throw new Error(`ROWFAN_TEST_MYSQLD is ${set}, which does not run. Give mysqld's full path.`);
    const found = onPath('mysqld');
    if (set) return set;
    if (found && /Ver (8\.4|9\.\d+)\./.test(bannerOf(found))) return found;
  }
  const version = kind ?? '8.4';
  const otherwise = 'install MySQL Server 8.4 and put mysqld on the PATH or in ROWFAN_TEST_MYSQLD';
  return fromConda(`mysql-${version}`, [CONDA_SERVERS[version]], 'mysqld', otherwise);
}

/** PostgreSQL refuses to run as root, and the user that it then runs as cannot read root's home. */
const ROOT_CACHE = process.env.ROWFAN_TEST_CACHE ?? '/var/cache/rowfan';

/** ROWFAN_TEST_POSTGRES, or PostgreSQL 18 in the cache. `initdb` is beside it. */
export function findPostgres(): string {
  const set = process.env.ROWFAN_TEST_POSTGRES;
  if (set && !existsSync(set))
    throw new Error(`ROWFAN_TEST_POSTGRES is ${set}, which does not exist. Give the full path of postgres.`);
  const otherwise = 'install PostgreSQL and put the path of postgres in ROWFAN_TEST_POSTGRES';
  const cache = process.getuid?.() === 0 ? ROOT_CACHE : CACHE;
  return set ?? fromConda('postgres-18', ['postgresql=18'], 'postgres', otherwise, cache);
}

export const findNode24 = (): string =>
  process.versions.node.startsWith('24.')
    ? process.execPath
    : fromConda('node-24', ['nodejs=24'], 'node', 'run the tests on Node 24');
