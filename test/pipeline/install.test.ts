// What a fresh install brings, as the lockfile tells it. install.slow.test.ts runs the install.
import { readFileSync } from 'node:fs';
import { minVersion, satisfies } from 'semver';
import { expect, it } from 'vitest';
import { packagesOf, TARGET_KINDS } from '../../lib/targets/registry.ts';

interface Locked {
  engines?: { node?: string };
  dev?: boolean;
  inBundle?: boolean;
  resolved?: string;
}

const { packages }: { packages: Record<string, Locked> } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
const pathsWhere = (holds: (locked: Locked, path: string) => unknown) =>
  Object.entries(packages).flatMap(([path, locked]) => (holds(locked, path) ? path : []));

// Kafka's client asks for more than its producer needs. lib/targets/kafka/producer.ts makes up the difference.
it("every package but Kafka's client allows the oldest Node that rowfan does", () => {
  const oldest = minVersion(packages['']!.engines!.node!)!;
  expect(oldest.version).toBe('20.19.0');
  expect(
    pathsWhere(({ engines }, path) => !path.includes('@platformatic/') && !satisfies(oldest, engines?.node ?? '*')),
  ).toEqual([]);
});

// Later releases need Node 22, and a user's install reads no lockfile of ours. Add a new client to bundleDependencies.
it('the AWS SDK travels in the package, at its locked versions', () => {
  const sdk = pathsWhere(({ dev }, path) => !dev && /@(aws|aws-sdk|smithy)\//.test(path));
  expect(sdk).toContain('node_modules/@smithy/core');
  expect(sdk.filter((path) => !packages[path]!.inBundle)).toEqual([]);
});

it('no package is tied to a registry', () => {
  expect(pathsWhere(({ resolved }) => resolved)).toEqual([]);
});

it('what a target loads on demand is an optional peer, at the version that is tested, and no part of the install', () => {
  const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
  const options = { as: 'parquet', iam: 'arn' };
  const names = TARGET_KINDS.flatMap((kind) => packagesOf({ kind, ...options }));
  expect(names).toContain('@platformatic/kafka');
  for (const name of names) {
    const { version, dev } = packages[`node_modules/${name}`];
    expect([manifest.peerDependencies[name], manifest.peerDependenciesMeta[name], dev], name).toEqual([
      `^${version}`,
      { optional: true },
      true,
    ]);
  }
});
