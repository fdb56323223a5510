// Keeps teams' files apart: which of two gets what both name, and what a broken one goes on with.
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Boundaries, isShared, trespassOf } from './boundaries.ts';
import { hiddenFrom } from './build.ts';
import { sensitiveUses } from './check-sensitive.ts';
import { claimFinder, type PlacedClaim } from './claims.ts';
import type { ConfigFile } from './file.ts';
import type { Problem } from './problems.ts';
import type { Claim, StreamConfig, SubscriptionConfig } from './types.ts';

/** One of the config's files, as far as it could be read. */
export interface Part {
  /** `subscriptions/NAME.yaml`. The main file has none. */
  key: string | undefined;
  file: ConfigFile | undefined;
  problems: Problem[];
  claims: PlacedClaim[];
  subscriptions: SubscriptionConfig[];
}

export interface Kept {
  subscription: SubscriptionConfig;
  /** Why nothing may be delivered by this definition. Its changes are still to be kept. */
  refused?: string;
}

type OwnedClaim = Claim & { key: string | undefined; owner: string };

export const isBroken = ({ problems }: Part): boolean => problems.length > 0;

const owned = ({ key, file, claims }: Part): OwnedClaim[] =>
  claims.map(({ kind, value, path }) => {
    const owner = `"${String(path[1])}" at ${file!.name}:${file!.lineOf(path)}`;
    return { kind, value, key, owner };
  });

const ownedBefore = ({ name, file, claims = [] }: SubscriptionConfig): OwnedClaim[] =>
  [{ kind: 'name' as const, value: name }, ...claims].map((claim) => ({
    ...claim,
    key: file,
    owner: `"${name}" in ${file ?? 'the main file'}`,
  }));

export function takenBy({ kind, owner }: Claim & { owner: string }, isFormerName = false): string {
  if (isFormerName) return `The name is still that of ${owner}. Only one that has left the config can be taken over.`;
  if (kind === 'name') return `The name is taken by ${owner}. Rename one of the two, by more than its case.`;
  return `The ${kind} belongs to ${owner}. Choose another, which only this file names.`;
}

/**
 * The main file wins every clash, and then the file that had the thing before. With no such file both are refused,
 * since to guess would be to hand one team the other's secret.
 */
export function checkClaims(main: Part, teams: Part[], lastGood: SubscriptionConfig[], boundaries: Boundaries): void {
  const before = lastGood.flatMap(ownedBefore);
  const findBefore = claimFinder(before);
  const present = [main, ...teams].flatMap(owned);
  // A file that cannot be read most likely holds the subscription that it is named after.
  for (const { key } of teams.filter(({ file }) => !file)) {
    present.push({ kind: 'name', value: basename(key!).split('.')[0]!, key, owner: key! });
  }
  // A broken file goes on with what it had, so each newly broken one can cost the others something.
  for (let known = -1, broken; (broken = new Set(teams.filter(isBroken).map(({ key }) => key))).size > known; ) {
    known = broken.size;
    const find = claimFinder([...present, ...before.filter(({ key }) => broken.has(key))]);
    for (const team of teams) {
      const refusals = team.claims.flatMap((claim) => {
        if (isShared(claim)) return [];
        const rivals = find(claim).filter(({ key }) => key !== team.key);
        const had = findBefore(claim).some(({ key }) => key === team.key);
        const rival = rivals.find(({ key }) => key === undefined || !had);
        const message = trespassOf(claim, boundaries) ?? (rival && takenBy(rival, claim.path[2] === 'renamedFrom'));
        return message ? [{ claim, problem: team.file!.problemAt(claim.path, message) }] : [];
      });
      // Anything else that is said of a file with another's variable in its text could quote the value.
      const filled = refusals.filter(({ claim }) => claim.kind === 'variable');
      if (filled.length > 0) team.problems.length = 0;
      team.problems.push(...(filled.length > 0 ? filled : refusals).map(({ problem }) => problem));
    }
  }
}

/**
 * What another file has left behind, a backlog or the sight of sensitive columns, goes only to the target that it was
 * for. That lets a subscription move to another file.
 */
export function checkHeirs(team: Part, earlier: SubscriptionConfig[], streams: StreamConfig[]): void {
  for (const { name, renamedFrom, deliver } of team.subscriptions) {
    const isGranted = streams.some(({ sensitive }) => sensitive.some(([, allowed]) => allowed.includes(name)));
    const own = earlier.find((each) => each.name === name && each.file === team.key);
    const check = (taken: string, ...path: string[]) => {
      const other = earlier.find((each) => each.name === taken || each.renamedFrom === taken);
      if (!other || other.file === team.key || isDeepStrictEqual(other.deliver, deliver)) return;
      team.file!.report(
        ['subscriptions', name, ...path],
        `"${other.name}" was in ${other.file ?? 'the main file'}, with another target. Move it here with "deliver" as it was and change that later, or choose another name.`,
      );
    };
    if (isGranted && !own) check(name);
    if (renamedFrom !== undefined && renamedFrom !== own?.renamedFrom) check(renamedFrom, 'renamedFrom');
  }
}

/** The last good definitions of the broken files, held against today's main file and the sound teams. */
export function keptDefinitions(
  parts: Part[],
  lastGood: SubscriptionConfig[],
  streams: StreamConfig[],
  boundaries: Boundaries,
): Map<Part, Kept[]> {
  const findSound = claimFinder(parts.filter((part) => !isBroken(part)).flatMap(owned));
  const kept = new Map(parts.filter(isBroken).map((part) => [part, [] as Kept[]]));
  for (const last of lastGood) {
    if (findSound({ kind: 'name', value: last.name }).length > 0) continue;
    const broken = [...kept.keys()];
    const home = broken.find(({ key }) => key === last.file);
    const part =
      home ?? broken.find(({ claims }) => claims.some(({ kind, value }) => kind === 'name' && value === last.name));
    const read = streams.filter(({ name, renamedFrom }) =>
      last.streams.some((was) => was === name || was === renamedFrom),
    );
    if (!part || read.length === 0) continue;
    const subscription = { ...last, streams: read.map(({ name }) => name), sensitive: hiddenFrom(last.name, read) };
    const reasons = [
      home ? undefined : `It has moved to ${part.key}, which is broken.`,
      ...sensitiveUses(subscription).map(({ message }) => message),
      ...(last.claims ?? [])
        .filter((claim) => !isShared(claim))
        .map((claim) => trespassOf(claim, boundaries) ?? findSound(claim).map((rival) => takenBy(rival))[0]),
    ];
    kept.get(part)!.push({ subscription, refused: reasons.find((reason) => reason !== undefined) });
  }
  return kept;
}
