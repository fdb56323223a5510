// What a change to the config, to the tables' definitions or to a transform does to each team.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Config, SourceConfig, SubscriptionConfig } from '../config/types.ts';
import { isCopy } from '../targets/registry.ts';
import { compile, sourceHash } from '../transform/compile.ts';
import type { Baseline } from './baseline.ts';
import { implies } from './implies.ts';
import { forerunnerOf, lossesOf } from './losses.ts';
import { exposuresByRule, exposuresOf, type Sight, sightOf, unseenExposures } from './sight.ts';
import type { KnownSource } from './tables-file.ts';

export interface ColumnChange {
  table: string;
  column: string;
  /** How its values arrive, such as `decimal` or `hashed`. Null where it does not. */
  before: string | null;
  after: string | null;
}

export interface TeamDiff {
  subscription: string;
  owner?: string | undefined;
  state: 'added' | 'removed' | 'changed';
  tables: { appear: string[]; vanish: string[] };
  /** In the tables that it had and keeps, and all those of a table that appears. */
  columns: ColumnChange[];
  /** Present if `where` has changed. `appear` and `vanish` are true unless they can be ruled out. */
  rows?: { before: string | null; after: string | null; appear: boolean; vanish: boolean };
  /** A phrase for each other setting that has changed. */
  settings: string[];
  backfill: boolean;
  backfillReasons: string[];
}

export interface Diff {
  teams: TeamDiff[];
  losses: string[];
  exposures: string[];
  warnings: string[];
}

/** These are shown with their values. */
const PLAIN_KEYS =
  `ops changed mirror rename jsonColumns statements format formatOptions timeZone concurrency partitionBy
  batch retry owner description alarmEmail alarmTopicArn`.split(/\s+/) as (keyof SubscriptionConfig)[];
/** These are, where no table's definition can show what they do. */
const CHOOSING_KEYS = ['tables', 'exclude', 'tableRegex', 'excludeRegex', 'columns'] as (keyof SubscriptionConfig)[];
/** After a change to one of these, rows that were sent before would be sent otherwise. */
const RESHAPING_KEYS = ['rename', 'jsonColumns', 'format', 'formatOptions', 'timeZone', ...CHOOSING_KEYS];
/** Of a target's options, those that say where its events go. */
const ADDRESS = /^(url|arn|path|bucket|prefix|brokers|topic)$/;

const missingFrom = <Each>(all: Iterable<Each>, others: Iterable<Each>) => {
  const present = new Set(others);
  return [...all].filter((each) => !present.has(each));
};

function differingKeys(a: object, b: object): string[] {
  const [before, after] = [new Map<string, unknown>(Object.entries(a)), new Map<string, unknown>(Object.entries(b))];
  return [...new Set([...before.keys(), ...after.keys()])].filter(
    (key) => !isDeepStrictEqual(before.get(key), after.get(key)),
  );
}

function columnChanges(before: Sight, after: Sight): ColumnChange[] {
  return [...after].flatMap(([table, columns]) => {
    const earlier = before.get(table) ?? new Map<string, string>();
    return [...new Set([...earlier.keys(), ...columns.keys()])]
      .map((column) => ({ table, column, before: earlier.get(column) ?? null, after: columns.get(column) ?? null }))
      .filter((change) => change.before !== change.after);
  });
}

/** What is said of each setting that differs, and why it calls for a backfill, if it does. */
type Note = [setting: string | undefined, backfill?: string | false];

/** A target's options and a transform's `env` may hold tokens, so only their names are shown. */
function* settingNotes(old: SubscriptionConfig, now: SubscriptionConfig, hasTables: boolean): Generator<Note> {
  if (old.name !== now.name) yield [`renamed from ${old.name}`];
  for (const key of [...PLAIN_KEYS, ...(hasTables ? [] : CHOOSING_KEYS)]) {
    if (isDeepStrictEqual(old[key], now[key])) continue;
    const [from, to] = [old[key], now[key]].map((value) => JSON.stringify(value) ?? 'none');
    yield [`${key}: ${from} → ${to}`, RESHAPING_KEYS.includes(key) && `"${key}" has changed`];
  }
  const gained = missingFrom(now.ops, old.ops).filter((op) => !['ddl', 'begin', 'commit'].includes(op));
  const skippedFewer = old.changed && (!now.changed || missingFrom(now.changed, old.changed).length > 0);
  if (gained.length > 0 || skippedFewer || (now.mirror && !old.mirror))
    yield [undefined, 'it gets changes that it has missed'];
  const keys = [old, now].map(({ columns }) => columns?.hashKey);
  if (keys[0] && keys[1] && !isDeepStrictEqual(keys[0], keys[1]))
    yield ['columns.hashKey names another secret', 'its hashes may change'];

  const options = differingKeys(old.deliver, now.deliver);
  const isNew =
    options.some((key) => key === 'kind' || ADDRESS.test(key)) && 'a new target has none of the earlier rows';
  if (options.includes('kind')) yield [`deliver: ${old.deliver.kind} → ${now.deliver.kind}`, isNew];
  else if (options.length > 0) yield [`deliver.${now.deliver.kind} has another ${options.join(', ')}`, isNew];
}

async function* transformNotes(
  old: SubscriptionConfig,
  now: SubscriptionConfig,
  baseline: Baseline,
): AsyncGenerator<Note> {
  const reason = 'its transform has changed';
  const [before, after] = [old.transform, now.transform];
  if (before?.module !== after?.module)
    yield [`transform: ${before?.module ?? 'none'} → ${after?.module ?? 'none'}`, reason];
  if (!before || !after) return;
  if (before.timeout !== after.timeout)
    yield [`transform.timeout: ${before.timeout / 1000} s → ${after.timeout / 1000} s`];
  const variables = differingKeys(Object.fromEntries(before.env), Object.fromEntries(after.env));
  if (variables.length > 0) yield [`transform.env differs in ${variables.join(', ')}`, reason];
  const { files } = await compile(after);
  const edited = files.filter(
    (file) => baseline.hashOf(file) !== sourceHash(readFileSync(resolve(after.folder, file))),
  );
  if (edited.length > 0) yield [`the transform's code differs in ${edited.join(', ')}`, reason];
}

/** By `stream/source`, with the stream's earlier name. */
function sourcesOf({ streams }: Config, subscription: SubscriptionConfig, formerName = (stream: string) => stream) {
  const read = streams.filter(({ name }) => subscription.streams.includes(name));
  return new Map(
    read.flatMap(({ name, sources }) => sources.map((each) => [`${formerName(name) || name}/${each.name}`, each])),
  );
}

function* sourceNotes(before: Map<string, SourceConfig>, after: Map<string, SourceConfig>): Generator<Note> {
  const placeOf = (source: SourceConfig) =>
    'url' in source ? `${source.url.host}:${source.url.port}` : source.binlogs;
  for (const name of missingFrom(before.keys(), after.keys())) yield [`it no longer reads the source ${name}`];
  for (const [name, source] of after) {
    if (!before.has(name)) yield [`it reads the new source ${name}`, 'a source is new'];
    else if (placeOf(before.get(name)!) !== placeOf(source)) yield [`the source ${name} has another address`];
  }
}

function rowChange({ where: before }: SubscriptionConfig, { where: after }: SubscriptionConfig): TeamDiff['rows'] {
  const [appear, vanish] = [!implies(after, before), !implies(before, after)];
  return appear || vanish ? { before: before ?? null, after: after ?? null, appear, vanish } : undefined;
}

/** Without `known`, it goes by the rules alone. */
export async function diffConfigs(baseline: Baseline, config: Config, known: KnownSource[] | undefined): Promise<Diff> {
  const before = baseline.config;
  const formerName = (stream: string) =>
    forerunnerOf(config.streams.find(({ name }) => name === stream)!, before.streams)?.name ?? '';
  const knownBefore = known && (baseline.known ?? known.map((each) => ({ ...each, stream: formerName(each.stream) })));

  async function teamDiff(old: SubscriptionConfig | undefined, now: SubscriptionConfig | undefined): Promise<TeamDiff> {
    const [saw, sees] = [sightOf(old, before, knownBefore ?? []), sightOf(now, config, known ?? [])];
    const tables = { appear: missingFrom(sees.keys(), saw.keys()), vanish: missingFrom(saw.keys(), sees.keys()) };
    const columns = columnChanges(saw, sees);
    const notes: Note[] = [[undefined, !old && 'it is new']];
    const rows = old && now && rowChange(old, now);
    if (old && now) {
      notes.push(
        [undefined, tables.appear.length > 0 && 'tables appear'],
        [undefined, columns.some(({ table, after }) => after !== null && saw.has(table)) && 'columns appear or change'],
        [undefined, rows?.appear && 'rows appear'],
        [undefined, isCopy(now) && rows?.vanish && 'rows are to leave the copy'],
        ...settingNotes(old, now, known !== undefined),
      );
      notes.push(...sourceNotes(sourcesOf(before, old), sourcesOf(config, now, formerName)));
      for await (const note of transformNotes(old, now, baseline)) notes.push(note);
    }
    const { name, owner } = (now ?? old)!;
    const backfillReasons = [...new Set(notes.flatMap(([, reason]) => reason || []))];
    return {
      subscription: name,
      owner,
      state: !old ? 'added' : now ? 'changed' : 'removed',
      tables,
      columns,
      rows: !old && now?.where !== undefined ? { before: null, after: now.where, appear: true, vanish: false } : rows,
      settings: notes.flatMap(([setting]) => setting ?? []),
      backfill: backfillReasons.length > 0,
      backfillReasons,
    };
  }

  const pairs = config.subscriptions.map((now) => [forerunnerOf(now, before.subscriptions), now] as const);
  const removed = before.subscriptions.filter((old) => !pairs.some(([each]) => each === old));
  const all = await Promise.all([
    ...pairs.map(([old, now]) => teamDiff(old, now)),
    ...removed.map((old) => teamDiff(old, undefined)),
  ]);
  function exposuresFor(now: SubscriptionConfig, index: number): string[] {
    if (!known || !knownBefore) return exposuresByRule(now, config, before);
    const gainsColumns = all[index]!.columns.some((column) => column.before === null);
    return [
      ...exposuresOf(now, config, before, known),
      ...unseenExposures(now, { config, before }, { known, knownBefore, gainsColumns }),
    ];
  }
  const hasChanged = ({ state, tables, columns, rows, settings }: TeamDiff) =>
    state !== 'changed' || rows || [tables.appear, tables.vanish, columns, settings].some(({ length }) => length > 0);
  return {
    teams: all.filter(hasChanged),
    losses: lossesOf(baseline, config),
    exposures: [...baseline.unreadable, ...config.subscriptions.flatMap(exposuresFor)],
    warnings: baseline.warnings,
  };
}
