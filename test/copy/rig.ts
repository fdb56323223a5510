// Sources, a MySQL and a PostgreSQL copy of them, and rowfan between the two.
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import { createLog } from '../../lib/base/log.ts';
import { loadConfig } from '../../lib/config/load.ts';
import { runHost } from '../../lib/local/host.ts';
import { readCopyValue, type Verdict, verdictKey } from '../../lib/model/copy.ts';
import { listJobs, submitBackfill } from '../../lib/operate/jobs.ts';
import { type EmbeddedStore, openEmbeddedStore } from '../../lib/store/embedded/store.ts';
import { emptyShop } from '../cases/runner.ts';
import { QUICK_DDL } from '../schema/differential.ts';
import { workspace } from '../support/cli.ts';
import { type ServerOptions, startServer, type TestServer } from '../support/mysql.ts';
import { COPIER_PASSWORD } from '../support/postgres.ts';
import { testRuntime } from '../support/runtime.ts';
import { shopConfig } from '../support/shop.ts';
import { until } from '../support/wait.ts';
import { type Copy, startMysqlCopy, startPostgresCopy } from './copies.ts';
import { differences, type Renames, readOrigins } from './oracle.ts';

export interface Servers {
  shards: TestServer[];
  copies: Copy[];
}

/** Starts them once for the file, or for the `describe` that it is called in. */
export function useServers(shards: number, source: ServerOptions = {}, target: ServerOptions = {}): Servers {
  const servers: Servers = { shards: [], copies: [] };
  beforeAll(async () => {
    const flags = [...QUICK_DDL.slice(1), ...(source.flags ?? [])];
    [servers.shards, servers.copies] = await Promise.all([
      Promise.all(Array.from({ length: shards }, (_, i) => startServer({ ...source, flags, serverId: i + 1 }))),
      Promise.all([startMysqlCopy(target), startPostgresCopy()]),
    ]);
    return () => Promise.all([...servers.shards, ...servers.copies].map((server) => server.stop()));
  });
  return servers;
}

export interface RigOptions {
  /** The databases to copy start with this. */
  prefix?: string;
  renames?: Renames;
  /** Keys of both subscriptions, and of their targets. */
  subscription?: object;
  target?: object;
  /** Keys of one subscription. */
  only?: Partial<Record<Copy['kind'], object>>;
}

/** By source, the columns that another shard has renamed first, which the copy has under their new names. */
type Behind = Record<string, Map<string, string>>;

export const NOTHING = { missing: 0, extra: 0, different: 0 };
export const ENV = {
  COPY_PASSWORD: COPIER_PASSWORD,
  WRONG_PASSWORD: 'wrong-password',
  HASH_KEY: 'a key that is long enough for hashing',
};

export type Rig = ReturnType<typeof rigOf>;

/** The sources are `shard-1` and so on, and each subscription is named after its kind of target. */
function rigOf({ shards, copies }: Servers, first: RigOptions) {
  const sources = Object.fromEntries(shards.map((server, i) => [`shard-${i + 1}`, server]));
  const space = workspace(undefined, ENV);
  const logged: string[] = [];
  const log = createLog((level, message, labels) => logged.push(`${level} ${labels.subscription}: ${message}`));
  const runtime = { ...testRuntime({ env: ENV }), log };
  let options = first;

  function configure(more: RigOptions = {}) {
    options = { ...options, ...more };
    const { prefix = 'shop', renames = {}, subscription, target, only } = options;
    const rename = Object.entries(renames).map(([from, to]) => [from, `shop.${to}`]);
    const subscriptions = copies.map(({ kind, url }) => [
      kind,
      {
        tables: [`${prefix}*.*`],
        ...(rename.length > 0 && { rename: Object.fromEntries(rename) }),
        deliver: { [kind]: { url, password: { env: 'COPY_PASSWORD' }, ...target } },
        ...subscription,
        ...only?.[kind],
      },
    ]);
    space.write('rowfan.yaml', shopConfig(sources, Object.fromEntries(subscriptions)));
    return loadConfig(join(space.folder, 'rowfan.yaml'));
  }
  let config = configure();

  async function withStore<T>(work: (store: EmbeddedStore) => Promise<T>): Promise<T> {
    const store = await openEmbeddedStore(join(space.folder, '.rowfan'));
    return work(store).finally(() => store.close());
  }

  const run = (once: boolean, { signal }: AbortController) =>
    withStore((store) => {
      const { subscriptions } = config;
      return runHost(config, store, runtime, { once, subscriptions, sqsPort: undefined, signal });
    });

  /** `rowfan run --once`, without the cost of a process. */
  const catchUp = () => run(true, new AbortController());

  /** Gives what was logged. `--once` would wait ten seconds for the targets to recover. */
  async function untilBothFail(): Promise<string[]> {
    const [from, ending] = [logged.length, new AbortController()];
    const running = run(false, ending);
    const hasFailed = ({ kind }: Copy) =>
      logged.slice(from).some((line) => line.startsWith(`warn ${kind}:`) || line.startsWith(`error ${kind}:`));
    await until('both subscriptions to fail', () => copies.every(hasFailed), 30).finally(() => {
      ending.abort();
      return running;
    });
    return logged.slice(from);
  }

  /** Gives the jobs' ids, in the order of the copies. */
  const submit = (order: Parameters<typeof submitBackfill>[2]) =>
    withStore((store) =>
      Promise.all(config.subscriptions.map((each) => submitBackfill({ config, store }, each, order, Date.now()))),
    );

  const verdicts = () =>
    withStore((store) =>
      Promise.all(
        copies.map(async ({ kind }) => readCopyValue<Verdict>(await store.meta.get(verdictKey(kind, 'shop')))),
      ),
    );

  async function allDifferences(behind: Behind = {}): Promise<string[]> {
    const origins = await readOrigins(sources, `${options.prefix ?? 'shop'}%`, options.renames);
    for (const { source, columns } of origins)
      for (const column of columns) column.name = behind[source]?.get(column.name) ?? column.name;
    return (await Promise.all(copies.map((copy) => differences(copy, origins)))).flat();
  }

  async function verify(repair = false) {
    const ids = await submit({ kind: 'verify', repair: repair || undefined });
    await catchUp();
    const found = await verdicts();
    expect(found.map((verdict) => verdict?.job)).toEqual(ids);
    return found as Verdict[];
  }

  return {
    space,
    catchUp,
    untilBothFail,
    submit,
    verdicts,
    verify,
    differences: allDifferences,
    /** The latest few. Where a test has submitted none, they are re-reads. */
    jobs: () => withStore((store) => listJobs(store, 'shop')),
    configure(more: RigOptions) {
      config = configure(more);
    },
    /** Runs statements on both copies, and gives the last one's rows from each. */
    onCopies: <Row = Record<string, unknown>>(...statements: string[]) =>
      Promise.all(copies.map((copy) => copy.sql<Row>(...statements))),
    async expectEqual(context?: string, behind?: Behind) {
      await catchUp();
      expect(await allDifferences(behind), context).toEqual([]);
    },
    async expectVerified(context?: string) {
      expect(await verify(), context).toMatchObject(copies.map(() => ({ ...NOTHING, tables: [], unchecked: [] })));
    },
  };
}

/** Empties the servers, and starts rowfan at the end of the binlogs. `before` runs on each shard ahead of that. */
export async function startRig(servers: Servers, options: RigOptions = {}, before: string[] = []): Promise<Rig> {
  await Promise.all([
    ...servers.copies.map((copy) => copy.empty()),
    ...servers.shards.map(async (shard) => {
      await emptyShop(shard);
      await shard.sql('USE shop', 'SET foreign_key_checks = 1', ...before);
    }),
  ]);
  const rig = rigOf(servers, options);
  await rig.catchUp();
  return rig;
}
