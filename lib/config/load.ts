import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, normalize, resolve } from 'node:path';
import { rowfan, say } from '../base/advice.ts';
import { UsageError } from '../base/errors.ts';
import type { Boundaries } from './boundaries.ts';
import { buildAws, buildStream, buildSubscription, type Surroundings } from './build.ts';
import { sensitiveUses } from './check-sensitive.ts';
import { checkAws, checkStreams, keysAt, sourcePaths } from './check-streams.ts';
import { checkSubscriptions } from './check-subscriptions.ts';
import { claimsOf } from './claims.ts';
import { type ConfigFile, readConfigFile } from './file.ts';
import { validate, validFields } from './issues.ts';
import { chooseFrom, type Problem, problemsError } from './problems.ts';
import {
  awsSchema,
  mainFileSchema,
  type StreamFields,
  type SubscriptionFields,
  teamFileSchema,
  teamsSchema,
} from './schema.ts';
import { checkClaims, checkHeirs, isBroken, type Kept, keptDefinitions, type Part } from './teams.ts';
import { readTextFile } from './text-file.ts';
import type { Config, StreamConfig, SubscriptionConfig } from './types.ts';
import { valueAt } from './yaml.ts';

const NO_STREAMS = `There is no stream. Add one:
  streams:
    main:
      sources:
        db: { url: "mysql://USER@HOST:3306", password: { env: DB_PASSWORD } }`;

const NO_SUBSCRIPTIONS = `There is no subscription, so nothing would be delivered. Add one, here or in subscriptions/NAME.yaml:
  subscriptions:
    everything:
      deliver: { stdout: {} }`;

export interface LoadOptions {
  env?: NodeJS.ProcessEnv;
  /** The state folder, which teams' files must keep out of. */
  state?: string;
  /** Where relative paths start, if not at the main file. */
  base?: string;
  /** The subscriptions that ran last, as they were loaded. */
  lastGood?: SubscriptionConfig[];
  /** Those that have left the config and are not forgotten. */
  left?: SubscriptionConfig[];
}

export interface BrokenFile {
  /** From the config's folder, as in `SubscriptionConfig.file`. */
  file: string;
  message: string;
  /** The names that it has or had, but for those that a sound file has. */
  subscriptions: string[];
  kept: Kept[];
}

type Resolve = Surroundings['resolve'];

/** What runs locally is then exactly what a deployment reads from its file: no undefined, nothing shared. */
const plain = <T>(value: T) => JSON.parse(JSON.stringify(value)) as T;

export function findMainFile(given: string): string {
  const file = normalize(given);
  const found = [file, file.replace(/\.yaml$/, '.yml')].find((candidate) => existsSync(candidate));
  if (found !== undefined) return found;
  throw new UsageError(
    say`There is no config at ${resolve(file)}. Write one with ${rowfan.init()}, or name it with --config.`,
  );
}

/** One that `rowfan test` runs. A team's file may have such a name too, as for its test environment. */
export function isTestFile(path: string): boolean {
  try {
    return /\.test\.ya?ml$/i.test(path) && !/^(?:\{?\s*")?subscriptions"?\s*:/m.test(readTextFile(path));
  } catch {
    return false; // Whoever reads it next says why it cannot be read.
  }
}

/** As `subscriptions/NAME.yaml`. */
function findTeamFiles(main: string): string[] {
  const folder = join(dirname(main), 'subscriptions');
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  // Editors and macOS leave hidden files beside the real ones.
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.') && /\.ya?ml(\.txt)?$/i.test(name))
    .filter((name) => !isTestFile(join(folder, name)))
    .sort()
    .map((name) => `subscriptions/${name}`);
}

function readAuthorities(main: ConfigFile, absolute: Resolve): Map<string, string> {
  const authorities = new Map<string, string>();
  for (const source of sourcePaths(main)) {
    const path = [...source, 'tls', 'ca'];
    const file = valueAt(main.value, path);
    if (typeof file !== 'string') continue;
    try {
      if (file.includes('-----BEGIN')) throw new UsageError('Give the path of a PEM file, not its text.');
      // Only the certificates: a private key in the same file must not travel with the config.
      const certificates = readTextFile(absolute(file)).match(
        /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
      );
      if (!certificates)
        throw new UsageError(`${file} holds no certificate in PEM form. Convert it with "openssl x509".`);
      authorities.set(file, `${certificates.join('\n')}\n`);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      main.report(path, error.message);
    }
  }
  return authorities;
}

function readPart(key: string | undefined, name: string, env: NodeJS.ProcessEnv, absolute: Resolve): Part {
  const problems: Problem[] = [];
  if (key !== undefined && /\.txt$/i.test(key)) {
    problems.push({ file: name, line: 0, message: `${name} would not be read. Take .txt off its name.` });
  }
  const file = problems.length === 0 ? readConfigFile(name, env, problems) : undefined;
  return { key, file, problems, claims: file ? claimsOf(file, absolute) : [], subscriptions: [] };
}

function boundariesOf(mainFile: string, parts: Part[], state: string | undefined, absolute: Resolve): Boundaries {
  const main = parts[0]!.file;
  const paths = (...path: string[]) =>
    (main ? sourcePaths(main).map((source) => valueAt(main.value, [...source, ...path])) : [])
      .filter((value) => typeof value === 'string')
      .map(absolute);
  return {
    secrets: validFields(teamsSchema, main?.value.teams).secrets,
    stackName: validFields(awsSchema, main?.value.aws).stackName ?? 'rowfan',
    mainFile: resolve(mainFile),
    configFiles: [...parts.flatMap(({ file }) => (file ? resolve(file.name) : [])), ...paths('tls', 'ca')],
    stateFolders: [absolute('.rowfan'), ...(state === undefined ? [] : [resolve(state)])],
    binlogFolders: paths('binlogs'),
  };
}

function buildPart(
  part: Part,
  fields: Map<string, SubscriptionFields> | undefined,
  streams: StreamConfig[],
  surroundings: Surroundings,
) {
  if (isBroken(part)) return;
  for (const [name, its] of fields ?? []) {
    const claims = part.claims.filter(({ path }) => path[1] === name).map(({ kind, value }) => ({ kind, value }));
    const subscription = {
      ...buildSubscription(name, its, streams, surroundings),
      ...(part.key && { file: part.key, claims }),
    };
    part.subscriptions.push(plain(subscription));
    for (const { path, message } of sensitiveUses(subscription))
      part.file!.report(['subscriptions', name, ...path], message);
  }
}

/** A grant to nobody would go to whichever team took the name. */
function unknownGrantees(main: ConfigFile, streams: Map<string, StreamFields>, names: string[]): Problem[] {
  return [...streams].flatMap(([stream, { sensitive = [] }]) =>
    [...sensitive].flatMap(([pattern, allowed]) =>
      allowed
        .filter((name) => !names.includes(name))
        .map((name) =>
          main.problemAt(
            ['streams', stream, 'sensitive', pattern],
            `There is no subscription "${name}". ${chooseFrom(name, names)}`,
          ),
        ),
    ),
  );
}

/** Throws if the main file is broken, with the problems of every file. */
function load(file: string, { env = process.env, state, base, lastGood = [], left = [] }: LoadOptions) {
  const name = findMainFile(file);
  const absolute = (path: string) => resolve(base ?? dirname(name), path.replace(/^~(?=\/)/, homedir));
  const main = readPart(undefined, name, env, absolute);
  const teams = findTeamFiles(name).map((key) => readPart(key, join(dirname(name), key), env, absolute));
  const parts = [main, ...teams];
  const boundaries = boundariesOf(name, parts, state, absolute);

  const fields = main.file && validate(main.file, mainFileSchema);
  const written = [fields, ...teams.map((team) => team.file && validate(team.file, teamFileSchema))];
  const streamNames = main.file ? keysAt(main.file, ['streams']) : [];
  const sourceNames = new Map(
    streamNames.map((stream) => [stream, keysAt(main.file!, ['streams', stream, 'sources'])]),
  );
  for (const part of parts) if (part.file) checkSubscriptions(part.file, sourceNames, boundaries.configFiles, absolute);
  if (main.file) {
    checkStreams(main.file, absolute);
    checkAws(main.file);
  }
  const surroundings = { resolve: absolute, authorities: main.file ? readAuthorities(main.file, absolute) : new Map() };

  // Beside a misspelt key or an unreadable file, these two would mislead.
  const isWhole = !parts.some(isBroken);
  if (isWhole && streamNames.length === 0) main.file!.report([], NO_STREAMS);
  if (isWhole && !written.some((each) => each?.subscriptions?.size)) main.file!.report([], NO_SUBSCRIPTIONS);

  const streamFields = (!isBroken(main) && fields?.streams) || new Map<string, StreamFields>();
  const streams = [...streamFields].map(([stream, its]) => buildStream(stream, its, surroundings));
  for (const [index, part] of parts.entries()) buildPart(part, written[index]?.subscriptions, streams, surroundings);
  for (const team of teams) checkHeirs(team, [...lastGood, ...left], streams);
  checkClaims(main, teams, lastGood, boundaries);
  if (isBroken(main) || streams.length === 0) throw problemsError(parts.flatMap(({ problems }) => problems));

  const subscriptions = parts.flatMap((part) => (isBroken(part) ? [] : part.subscriptions));
  const config = plain<Config>({ streams, subscriptions, aws: fields?.aws && buildAws(fields.aws) });
  const names = subscriptions.map((each) => each.name);
  // A broken file may hold any name.
  const unknown = teams.some(isBroken) ? [] : unknownGrantees(main.file!, streamFields, names);
  return { config, parts, boundaries, unknown };
}

/** Reads `file` and the subscriptions/ folder beside it. One UsageError lists every problem. Secrets are not read. */
export function loadConfig(file: string, env: NodeJS.ProcessEnv = process.env, state?: string): Config {
  const { config, parts, unknown } = load(file, { env, state });
  const problems = [...unknown, ...parts.flatMap((part) => part.problems)];
  if (problems.length > 0) throw problemsError(problems);
  return config;
}

/** The same, but a team's file cannot make it throw. `config` has the subscriptions of the sound files. */
export function loadTeams(file: string, options: LoadOptions = {}): { config: Config; broken: BrokenFile[] } {
  const { lastGood = [], left = [] } = options;
  const { config, parts, boundaries, unknown } = load(file, options);
  const definitions = keptDefinitions(parts, lastGood, config.streams, boundaries);
  const broken = [...definitions].map(([{ key, claims, problems }, kept]): BrokenFile => {
    const written = claims.filter(({ kind, path }) => kind === 'name' && path.length === 2).map(({ value }) => value);
    const names = new Set([...kept.map(({ subscription }) => subscription.name), ...written]);
    for (const { name } of config.subscriptions) names.delete(name);
    return { file: key!, message: problemsError(problems).message, subscriptions: [...names], kept };
  });
  if (unknown.length > 0) {
    // A team that drops its subscription leaves its name in the main file.
    if (parts.length === 1 && ![...lastGood, ...left].some((each) => each.file)) throw problemsError(unknown);
    broken.push({
      file: basename(boundaries.mainFile),
      message: problemsError(unknown).message,
      subscriptions: [],
      kept: [],
    });
  }
  return { config, broken };
}
