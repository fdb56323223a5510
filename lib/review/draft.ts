// Checks a subscription that is in no file yet, as the team's file that it would be. It writes nothing, and its text
// gets no variable filled in.
import { dirname, resolve } from 'node:path';
import type { StateFlags } from '../base/advice.ts';
import type { SecretRef } from '../base/secrets.ts';
import { type Boundaries, isShared, trespassOf } from '../config/boundaries.ts';
import { buildSubscription } from '../config/build.ts';
import { sensitiveUses } from '../config/check-sensitive.ts';
import { checkSubscriptions } from '../config/check-subscriptions.ts';
import { claimFinder, claimsOf } from '../config/claims.ts';
import { parseConfigFile, readConfigFile } from '../config/file.ts';
import { validate, validFields } from '../config/issues.ts';
import { findMainFile } from '../config/load.ts';
import { type Path, type Problem, problemsError } from '../config/problems.ts';
import { teamFileSchema, teamsSchema } from '../config/schema.ts';
import { deliverSecrets } from '../config/secrets.ts';
import { takenBy } from '../config/teams.ts';
import type { Claim, Config, StreamConfig, SubscriptionConfig } from '../config/types.ts';
import type { Installation } from '../operate/installation.ts';
import { shownName } from '../operate/stored-names.ts';
import { name as nameSchema } from '../options/fields.ts';
import { needsOf, TARGETS, textsOf } from '../targets/registry.ts';
import { type Draft, draftYaml } from './draft-form.ts';

export interface CheckedDraft {
  /** From the main file's folder. */
  file: string;
  yaml: string;
  /** `field` is a key of the draft, or `target.OPTION`. */
  problems: { field: string; message: string }[];
  /** Why it would run only locally. */
  undeployable: string[];
  /** Only if there is no problem. */
  subscription?: SubscriptionConfig;
}

/** Under the config's names, and with no grant: whatever a draft calls itself, it sees nothing sensitive. */
export const streamsForDrafts = ({ streams }: Config): StreamConfig[] =>
  streams.map((stream) => ({
    ...stream,
    name: shownName(stream),
    sensitive: stream.sensitive.map(([pattern]) => [pattern, []]),
  }));

const secretClaims = ({ env, secretsManager }: SecretRef = {}): Claim[] => [
  ...(env ? [{ kind: 'variable' as const, value: env }] : []),
  ...(secretsManager ? [{ kind: 'secret' as const, value: secretsManager }] : []),
];

/** From the loaded config, since a deployment has no files. */
function claimsTaken({ config, broken }: Pick<Installation, 'config' | 'broken'>): (Claim & { owner: string })[] {
  const ownedBy = (owner: string, claims: Claim[]) => claims.map((claim) => ({ ...claim, owner }));
  const named = (...names: string[]) => names.map((value) => ({ kind: 'name' as const, value }));
  return [
    ...config.streams
      .flatMap(({ sources }) => sources)
      .flatMap((source) =>
        'url' in source ? ownedBy(`the source ${source.name}`, secretClaims(source.password)) : [],
      ),
    ...config.subscriptions.flatMap((each) =>
      ownedBy(`"${shownName(each)}" in ${each.file ?? 'the main file'}`, [
        ...named(shownName(each), each.name, each.renamedFrom ?? each.name),
        ...(each.claims ?? []),
        ...[each.columns?.hashKey, ...deliverSecrets(each).map(([, secret]) => secret)].flatMap(secretClaims),
        ...(['queue', 'file'] as const).flatMap((kind) =>
          textsOf(each.deliver, kind).map(([, value]) => ({ kind, value })),
        ),
      ]),
    ),
    ...broken.flatMap(({ file, subscriptions }) => ownedBy(file, named(...subscriptions))),
  ];
}

/** Only the main file has `teams.secrets`, so a draft for a deployment is not held against that. */
function boundariesOf(config: Config, { stack, state, config: given = 'rowfan.yaml' }: StateFlags): Boundaries {
  const mainFile = resolve(stack === undefined ? findMainFile(given) : given);
  const main = stack === undefined ? readConfigFile(mainFile, {}, []) : undefined;
  return {
    secrets: validFields(teamsSchema, main?.value.teams).secrets,
    stackName: stack ?? config.aws?.stackName ?? 'rowfan',
    mainFile,
    configFiles: [],
    stateFolders: [resolve(dirname(mainFile), '.rowfan'), ...(state === undefined ? [] : [resolve(state)])],
    binlogFolders: config.streams.flatMap(({ sources }) =>
      sources.flatMap((source) => ('binlogs' in source ? source.binlogs : [])),
    ),
  };
}

function fieldOf({ redact = [] }: Draft, path: Path, message: string): string {
  // A missing key is reported at the map that lacks it.
  const missing = /^"(\w+)" is missing/.exec(message)?.slice(1) ?? [];
  const [key = 'name', inner, last] = [...path.slice(2).map(String), ...missing];
  if (key === 'deliver') return last === undefined ? 'target' : `target.${last}`;
  if (key !== 'columns') return message.startsWith('There are several streams') ? 'stream' : key;
  if (inner !== 'mask') return inner ?? 'exclude';
  return last === undefined ? 'hashKey' : redact.includes(last) ? 'redact' : 'hash';
}

export function checkDraft(
  installation: Pick<Installation, 'config' | 'broken'>,
  flags: StateFlags,
  draft: Draft,
): CheckedDraft {
  const { name } = draft;
  const checked: CheckedDraft = {
    file: `subscriptions/${nameSchema.safeParse(name).success ? name : 'NAME'}.yaml`,
    yaml: draftYaml(draft),
    problems: [],
    undeployable: [],
  };
  const report = (path: Path, message: string) =>
    void checked.problems.push({ field: fieldOf(draft, path, message), message });
  const unreadable: Problem[] = [];
  const parsed = parseConfigFile(checked.file, checked.yaml, {}, unreadable);
  if (!parsed || unreadable.length > 0) {
    report([], problemsError(unreadable).message);
    return checked;
  }
  const file = { ...parsed, report, reportValue: report };

  const streams = streamsForDrafts(installation.config);
  const boundaries = boundariesOf(installation.config, flags);
  const absolute = (path: string) => resolve(dirname(boundaries.mainFile), path);
  const fields = validate(file, teamFileSchema)?.subscriptions?.get(name);
  const sourceNames = new Map(streams.map((stream) => [stream.name, stream.sources.map((source) => source.name)]));
  checkSubscriptions(file, sourceNames, [], absolute);
  const isBuildable = checked.problems.length === 0;

  const rivalsOf = claimFinder(claimsTaken(installation));
  for (const claim of claimsOf(file, absolute).filter((each) => !isShared(each))) {
    const message = trespassOf(claim, boundaries) ?? rivalsOf(claim).map((rival) => takenBy(rival))[0];
    if (message) report(claim.path, message);
  }
  const owner = installation.config.subscriptions.find(
    (each) => each.file === checked.file && shownName(each) !== name,
  );
  if (owner) report([], `${checked.file} exists, and holds "${shownName(owner)}". Choose another name.`);
  if (!fields || !isBuildable) return checked;

  const subscription = buildSubscription(name, fields, streams, { resolve: absolute, authorities: new Map() });
  const { deliver } = subscription;
  const at = ['subscriptions', name];
  for (const { path, message } of sensitiveUses(subscription)) report([...at, ...path], message);
  for (const [key, text] of textsOf(deliver, 'private')) {
    if (URL.parse(text)?.password)
      report([...at, 'deliver', deliver.kind, key], 'It holds a password, which would end up in git. Take it out.');
  }
  checked.undeployable = [
    ...(TARGETS[deliver.kind].localOnly ? [`The ${deliver.kind} target works only in a local run.`] : []),
    ...(needsOf(deliver).undeployable ?? []),
    ...[subscription.columns?.hashKey, ...deliverSecrets(subscription).map(([, secret]) => secret)].flatMap((secret) =>
      secret && !secret.secretsManager ? `${secret.env} needs its name in Secrets Manager too.` : [],
    ),
  ];
  return checked.problems.length > 0 ? checked : { ...checked, subscription };
}
