// What `check` finds about subscriptions, the tables' file and the deployment. None of it needs a server.
import { isDeepStrictEqual } from 'node:util';
import { rowfan } from '../base/advice.ts';
import { errorAt, messageOf, RowfanError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import { withStandIns } from '../base/secrets.ts';
import { plural } from '../base/text.ts';
import { deliverSecrets } from '../config/secrets.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { tableMatcher } from '../match/tables.ts';
import { qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { deployProblems, networkProblems } from '../operate/deployable.ts';
import { checkCollations, checkColumns, checkViews } from '../route/check.ts';
import { checkHiding, listOf } from '../rules/check.ts';
import { rulesOf } from '../rules/treatments.ts';
import { missingPackages } from '../targets/packages.ts';
import { isCopy } from '../targets/registry.ts';
import { compile } from '../transform/compile.ts';
import { LoadFailure } from '../transform/faults.ts';
import { openTransform } from '../transform/transform.ts';
import { checkCopyTables } from './copy.ts';
import { type KnownSource, readTablesFile, tablesFileOf } from './tables-file.ts';

export interface Finding {
  subject: string;
  summary: string;
  problems: string[];
  warnings: string[];
}

export interface Catalog {
  stream: string;
  source: string;
  /** Undefined where they cannot all be known. */
  tables?: TableDefinition[] | undefined;
  views?: TableName[] | undefined;
}

type Surroundings = Pick<Runtime, 'secrets' | 'log'> & { offline: boolean };

/** A module that fails with a stand-in for its secret may well load with the real one. */
async function checkTransform(subscription: SubscriptionConfig, { secrets, log }: Surroundings, finding: Finding) {
  let findings = finding.problems;
  const standIns = withStandIns(secrets, () => (findings = finding.warnings));
  try {
    const program = await compile(subscription.transform!);
    await (await openTransform(subscription, program, { secrets: standIns, log })).close();
  } catch (error) {
    if (!(error instanceof RowfanError)) throw error;
    (error instanceof LoadFailure ? findings : finding.problems).push(error.message);
  }
}

export async function checkSubscription(
  subscription: SubscriptionConfig,
  { streams }: Config,
  catalogs: Catalog[] | undefined,
  surroundings: Surroundings,
): Promise<Finding> {
  const { name, deliver, columns, transform } = subscription;
  const own = catalogs?.filter(({ stream }) => subscription.streams.includes(stream));
  const known = (own ?? []).map(({ stream, source, tables = [] }) => ({
    source,
    rules: rulesOf(subscription, stream),
    tables: tables.filter(tableMatcher({ exclude: streams.find((each) => each.name === stream)!.exclude })),
  }));
  const tables = own?.every((each) => each.tables) ? known.flatMap((each) => each.tables) : undefined;
  const matched = tables?.filter(tableMatcher(subscription));
  const views = own?.flatMap((each) => each.views ?? []) ?? [];
  const finding = {
    subject: `subscription ${name}`,
    summary: `${matched ? plural(matched.length, 'table') : 'tables not checked'}, ${transform ? `through ${transform.module}, ` : ''}to ${deliver.kind}`,
    problems: tables
      ? [...checkColumns(subscription, tables), ...checkHiding(known), ...checkViews(subscription, tables, views)]
      : [],
    warnings:
      matched?.length === 0
        ? ['No table matches it now. Check its patterns, and that the account may SELECT from the tables.']
        : checkCollations(subscription, matched),
  };
  if (isCopy(subscription)) {
    const isTaken = tableMatcher(subscription);
    const { problems, warnings } = checkCopyTables(
      known.map((each) => ({ ...each, tables: each.tables.filter(isTaken) })),
    );
    finding.problems.push(...problems);
    finding.warnings.push(...warnings);
  }
  const missing = missingPackages(deliver);
  if (missing) finding.problems.push(missing);
  if (transform) await checkTransform(subscription, surroundings, finding);
  if (surroundings.offline) return finding;
  for (const secret of [columns?.hashKey, ...deliverSecrets(subscription).map(([, each]) => each)]) {
    // One that is only in Secrets Manager is for the deployment to read.
    if (secret?.env)
      await surroundings.secrets.read(secret).catch((error: unknown) => finding.warnings.push(messageOf(error)));
  }
  return finding;
}

const shapeOf = ({ key, columns }: TableDefinition) => JSON.parse(JSON.stringify({ key, columns })) as unknown;

function outdatedTables(known: KnownSource[], catalogs: Catalog[]): string[] {
  return catalogs.flatMap(({ stream, source, tables = [] }) => {
    const pulled = known.find((each) => each.stream === stream && each.source === source)!.tables;
    const shapes = new Map(pulled.map((table) => [qualifiedName(table), shapeOf(table)]));
    return tables
      .filter((table) => !isDeepStrictEqual(shapes.get(qualifiedName(table)), shapeOf(table)))
      .map(qualifiedName);
  });
}

/** With `catalogs`, which the servers gave, it tells whether the file is up to date. Nothing then depends on the file. */
export function checkTablesFile(configFile: string, config: Config, catalogs: Catalog[] | undefined) {
  const finding: Finding = { subject: tablesFileOf(configFile), summary: 'not used', problems: [], warnings: [] };
  try {
    const known = readTablesFile(finding.subject, config);
    if (!known) return { results: [] };
    finding.summary = plural(new Set(known.flatMap(({ tables }) => tables.map(qualifiedName))).size, 'table');
    const outdated = outdatedTables(known, catalogs ?? []);
    const pull = rowfan.pullSchema().toString({ config: configFile });
    if (outdated.length > 0) finding.warnings.push(`The servers differ from it in ${listOf(outdated)}. Run ${pull}.`);
    return { known, results: [finding] };
  } catch (error) {
    if (!(error instanceof RowfanError)) throw error;
    (catalogs ? finding.warnings : finding.problems).push(messageOf(errorAt(error, { config: configFile })));
    return { results: [finding] };
  }
}

/** A config without `aws` is taken to be for local runs. An app may give the network in the construct's props. */
export function checkDeployment(config: Config): Finding[] {
  const { aws } = config;
  if (!aws) return [];
  const problems = deployProblems(config, aws.stackName);
  const summary = `the stack ${aws.stackName} ${problems.length > 0 ? 'cannot' : 'can'} be deployed`;
  return [{ subject: 'aws', summary, problems, warnings: [...networkProblems(aws)] }];
}
