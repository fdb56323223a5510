// What a file names that only one file may have: subscriptions, secrets, variables, queues and output files.
import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { LONGEST_PATH } from '../options/fields.ts';
import { keysHolding, TARGET_KINDS } from '../targets/registry.ts';
import type { Holding } from '../targets/spec.ts';
import { keysAt, sourcePaths } from './check-streams.ts';
import type { ConfigFile } from './file.ts';
import type { Path } from './problems.ts';
import type { Claim } from './types.ts';
import { valueAt } from './yaml.ts';

export type PlacedClaim = Claim & { path: Path };

const MOST_LINKS = 40;

/** Where a write to `path` would land, though the file or its folder may not exist yet. */
export function realPath(path: string, links = 0): string {
  try {
    return realpathSync(path);
  } catch {
    if (dirname(path) === path) return path;
  }
  const folder = realPath(dirname(path), links);
  try {
    if (links < MOST_LINKS) return realPath(resolve(folder, readlinkSync(path)), links + 1);
  } catch {} // It is no link.
  return join(folder, basename(path));
}

/** Where a subscription would have an option that holds this, whichever its target. */
export const pathsHolding = (subscription: Path, holding: Holding): Path[] =>
  TARGET_KINDS.flatMap((kind) => keysHolding(kind, holding).map((key) => [...subscription, 'deliver', kind, key]));

/** Reads the values as they stand, so that a file with a mistake in it keeps what it has. */
export function claimsOf(file: ConfigFile, absolute: (path: string) => string): PlacedClaim[] {
  // The deployment's own settings are no secret of a source or a team.
  const claims: PlacedClaim[] = file.variables
    .filter(({ path }) => path[0] !== 'aws')
    .map(({ name, path }) => ({ kind: 'variable', value: name, path }));
  function add(kind: Claim['kind'], ...path: Path): void {
    const value = valueAt(file.value, path);
    if (typeof value !== 'string' || value === '' || value === '/dev/null' || value.length > LONGEST_PATH) return;
    claims.push({ kind, value: kind === 'file' ? absolute(value) : value, path });
  }
  function addSecret(...path: Path): void {
    add('variable', ...path, 'env');
    add('secret', ...path, 'secretsManager');
  }
  for (const source of sourcePaths(file)) addSecret(...source, 'password');
  for (const name of keysAt(file, ['subscriptions'])) {
    const path = ['subscriptions', name];
    claims.push({ kind: 'name', value: name, path });
    if (valueAt(file.value, [...path, 'renamedFrom']) !== name) add('name', ...path, 'renamedFrom');
    for (const kind of ['queue', 'file'] as const) for (const option of pathsHolding(path, kind)) add(kind, ...option);
    addSecret(...path, 'columns', 'hashKey');
    for (const option of pathsHolding(path, 'secret')) addSecret(...option);
    for (const map of [...pathsHolding(path, 'headers'), [...path, 'transform', 'env']])
      for (const key of keysAt(file, map)) addSecret(...map, key);
  }
  // One for each subscription is enough, however often a variable is used.
  return [...new Map(claims.map((claim) => [`${String(claim.path[1])} ${claim.kind} ${claim.value}`, claim])).values()];
}

/**
 * The names of the secrets that an id can reach, as written first. An ARN may or may not end in the six characters that
 * Secrets Manager adds. Its region and account are left out, since a secret can have replicas.
 */
export function secretNames(id: string): string[] {
  const [, name] = /^arn:.*?:secret:(.*)/.exec(id) ?? [];
  return name === undefined ? [id] : [name, name.replace(/-[A-Za-z0-9]{6}$/, '')];
}

/** How a claim is spelt, and then how else it can be. Case is ignored, as some systems do for variables and files. */
function spellingsOf({ kind, value }: Claim): string[] {
  const spellings = kind === 'secret' ? secretNames(value) : [kind === 'file' ? realPath(value) : value];
  return spellings.map((spelling) => `${kind} ${spelling.toLowerCase()}`);
}

/** Finds those of `claims` that are for the same thing as a given one. */
export function claimFinder<Each extends Claim>(claims: Each[]): (claim: Claim) => Each[] {
  const bySpelling = new Map<string, { claim: Each; index: number }[]>();
  for (const claim of claims) {
    for (const [index, spelling] of spellingsOf(claim).entries()) {
      if (!bySpelling.has(spelling)) bySpelling.set(spelling, []);
      bySpelling.get(spelling)!.push({ claim, index });
    }
  }
  // Two ARNs that agree only once both are cut short, as teams/hook-search and teams/hook-orders do, are two secrets.
  return (claim) =>
    spellingsOf(claim).flatMap((spelling, index) =>
      (bySpelling.get(spelling) ?? []).filter((other) => index === 0 || other.index === 0).map((other) => other.claim),
    );
}
