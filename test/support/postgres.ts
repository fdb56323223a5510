// Throwaway PostgreSQL servers on loopback, with a database that the account `copier` owns.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { CACHE, findPostgres } from './programs.ts';
import { owned, scratchFolder } from './scratch.ts';
import { freePort, until } from './wait.ts';

export type TestPostgres = Awaited<ReturnType<typeof startPostgres>>;

export const COPIER_PASSWORD = 'copier-password';

const NOBODY = 65534;
/** PostgreSQL refuses to run as root. */
const USER = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

const INITDB = '--username=postgres --encoding=UTF8 --locale=C --auth-host=scram-sha-256 --auth-local=trust --no-sync';
const SETTINGS = `listen_addresses=127.0.0.1 fsync=off full_page_writes=off shared_buffers=64MB jit=off
  dynamic_shared_memory_type=mmap max_parallel_workers_per_gather=0`.split(/\s+/);

function handOver(folder: string): void {
  if (!USER) return;
  for (const entry of ['', ...fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })])
    fs.chownSync(join(folder, entry), USER.uid, USER.gid);
}

/** Each build of the server is initialized once, and copied after. */
function emptyDataFolder(postgres: string): string {
  const version = execFileSync(postgres, ['--version'], { encoding: 'utf8' });
  const digest = createHash('sha256').update([postgres, version, INITDB].join()).digest('hex');
  const folder = join(CACHE, `data-${digest.slice(0, 12)}`);
  if (fs.existsSync(folder)) return folder;
  const cwd = scratchFolder();
  handOver(cwd);
  const flags = [...INITDB.split(' '), '--pgdata=data'];
  execFileSync(join(dirname(postgres), 'initdb'), flags, { cwd, ...USER, stdio: 'pipe' });
  fs.mkdirSync(CACHE, { recursive: true });
  const draft = fs.mkdtempSync(`${folder}-`);
  fs.cpSync(join(cwd, 'data'), draft, { recursive: true });
  try {
    fs.renameSync(draft, folder);
  } catch {
    fs.rmSync(draft, { recursive: true }); // Another worker was first.
  }
  return folder;
}

/** `settings` are `name=value`, and overrule the tests' own. */
export async function startPostgres(settings: string[] = []) {
  const postgres = findPostgres();
  const folder = scratchFolder();
  const dataFolder = join(folder, 'data');
  const logFile = join(folder, 'log');
  const port = await freePort();
  fs.cpSync(emptyDataFolder(postgres), dataFolder, { recursive: true });
  fs.chmodSync(dataFolder, 0o700);
  handOver(folder);

  /** A superuser's connection. */
  async function connect(database = 'copy'): Promise<pg.Client> {
    const client = new pg.Client({ host: folder, port, user: 'postgres', database });
    client.on('error', () => {}); // A test may kill the server.
    await client.connect();
    return client;
  }

  let child: ChildProcess;
  let admin: pg.Client;

  async function launch(database: string) {
    const all = [...SETTINGS, `port=${port}`, `unix_socket_directories=${folder}`, ...settings];
    const log = fs.openSync(logFile, 'a');
    const flags = ['-D', dataFolder, ...all.flatMap((setting) => ['-c', setting])];
    child = owned(spawn(postgres, flags, { cwd: folder, ...USER, stdio: ['ignore', log, log] }));
    fs.closeSync(log);
    admin = await until('postgres to start', () => {
      if (child.exitCode !== null) throw new Error(`${postgres} exited:\n${fs.readFileSync(logFile, 'utf8')}`);
      return connect(database).catch(() => undefined);
    });
  }

  /** A crash that keeps the data, so that `start` can bring it back. SIGKILL would leave the sessions' processes behind. */
  async function kill() {
    if (child.kill('SIGQUIT')) await once(child, 'exit');
  }

  /** Runs statements in the database `copy` as the superuser, and returns the last one's rows. */
  async function sql<Row = Record<string, unknown>>(...statements: string[]): Promise<Row[]> {
    let rows: unknown;
    for (const statement of statements) ({ rows } = await admin.query(statement));
    return rows as Row[];
  }

  await launch('postgres');
  await sql(`CREATE USER copier PASSWORD '${COPIER_PASSWORD}'`, 'CREATE DATABASE copy OWNER copier');
  await admin!.end();
  admin = await connect();

  return {
    port,
    /** Without the password. */
    url: `postgres://copier@127.0.0.1:${port}/copy`,
    connect,
    sql,
    start: () => launch('copy'),
    kill,
    async stop() {
      await kill();
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
