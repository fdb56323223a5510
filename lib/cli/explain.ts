import { readFileSync, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { styleText } from 'node:util';
import { rowfan, say } from '../base/advice.ts';
import { errorAt, messageOf, UsageError } from '../base/errors.ts';
import { withStandIns } from '../base/secrets.ts';
import { printable } from '../base/text.ts';
import { loadConfig } from '../config/load.ts';
import { chooseFrom } from '../config/problems.ts';
import { decodeFile } from '../config/text-file.ts';
import type { Config, SourceConfig, StreamConfig } from '../config/types.ts';
import { splitName, unquoteName } from '../match/glob.ts';
import { hasRow } from '../model/change.ts';
import { nameOnly, qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { findTable } from '../review/known-tables.ts';
import { type KnownSource, readTablesFile, TABLES_FILE, tablesFileOf } from '../review/tables-file.ts';
import { type Outcome, startTrial } from '../review/trial.ts';
import { explainChange, explainTable } from '../route/explain.ts';
import { needsHashKey, readHashKey } from '../route/hash-keys.ts';
import { changeOf, guessTable, parseSamples, type Sample, speltFor } from '../route/sample.ts';
import { readSourceCatalog } from '../source/tables.ts';
import { previewPayloads } from '../targets/preview.ts';
import { type ConfigOptions, statelessCommand } from './options.ts';
import { localRuntime } from './terminal.ts';

interface Options extends ConfigOptions {
  stream?: string;
  offline?: boolean;
  json?: boolean;
}

interface Report {
  subject: string;
  stream: string;
  explanations: Outcome[];
}

export const command = statelessCommand('explain')
  .description('show which subscriptions get a table or a change, why, and what they get')
  .argument('[subject]', 'database.table, an event as JSON, or a file of events (default: events on stdin)')
  .option('--stream <name>', "the stream that it comes from (default: the event's source's, or each in turn)")
  .option('--offline', "ask no source for the table's definition; without rowfan.tables.json, guess the types")
  .option('--json', 'print one JSON object for each table or event')
  .addHelpText(
    'after',
    `
Examples:
  rowfan explain shop.orders
  rowfan explain '{"op":"insert","database":"shop","table":"orders","after":{"id":1,"status":"paid"}}'
  rowfan tail binlog.000007 | rowfan explain`,
  )
  .action(explain);

const warn = (message: string) => process.stderr.write(`rowfan: ${printable(message)}\n`);

async function readSubject(subject: string | undefined): Promise<TableName | Sample[]> {
  const needed = 'Give database.table, an event as JSON, or a file of events.';
  if (subject === undefined || subject === '-') {
    const input = process.stdin.isTTY && !subject ? '' : decodeFile('stdin', await buffer(process.stdin));
    if (input.trim() === '') throw new UsageError(`There is nothing to explain. ${needed}`);
    return parseSamples(input);
  }
  if (subject.trimStart().startsWith('{')) return parseSamples(subject);
  const file = statSync(subject, { throwIfNoEntry: false });
  if (file && !file.isDirectory()) return parseSamples(decodeFile(subject, readFileSync(subject)));
  const [database, name, ...more] = splitName(subject).map(unquoteName);
  if (database && name && more.length === 0 && !/\.(nd)?jsonl?$|[/*]/.test(subject)) return { database, name };
  throw new UsageError(`${subject} is neither a file nor one table. ${needed}`);
}

/**
 * The tables' file comes first. Each source is asked once at most for what that lacks, and it goes on without one that
 * does not answer.
 */
function tableFinder(known: KnownSource[] | undefined, { offline }: Options) {
  const asked = new Map<SourceConfig, TableDefinition[]>();
  return async (stream: StreamConfig, name: TableName, first?: string): Promise<TableDefinition | undefined> => {
    const sources = stream.sources.toSorted((a, b) => Number(b.name === first) - Number(a.name === first));
    const pulled = sources.flatMap((source) =>
      (known ?? []).filter((each) => each.stream === stream.name && each.source === source.name),
    );
    let table = findTable(
      pulled.flatMap(({ tables }) => tables),
      name,
    );
    for (const source of offline ? [] : sources) {
      if (table) break;
      if (!asked.has(source)) {
        const { tables } = await readSourceCatalog(source, localRuntime()).catch((error: unknown) => {
          warn(`${source.name} was not asked for its tables. ${messageOf(error)}`);
          return { tables: [] };
        });
        asked.set(source, tables);
      }
      table = findTable(asked.get(source)!, name);
    }
    return table;
  };
}

async function hashKeysFor({ subscriptions }: Config): Promise<Map<string, string>> {
  const keys = new Map<string, string>();
  for (const subscription of subscriptions.filter(needsHashKey)) {
    const key = await readHashKey(subscription, localRuntime().secrets).catch((error: unknown) => {
      warn(`The hashes for ${subscription.name} are made with a stand-in key. ${messageOf(error)}`);
      return 'stand-in';
    });
    keys.set(subscription.name, key);
  }
  return keys;
}

function streamsFor({ streams }: Config, { stream }: Options, source?: string): StreamConfig[] {
  const owners = streams.filter(({ sources }) => sources.some(({ name }) => name === source));
  if (stream === undefined) return owners.length > 0 ? owners : streams;
  const names = streams.map(({ name }) => name);
  if (!names.includes(stream)) throw new UsageError(`There is no stream "${stream}". ${chooseFrom(stream, names)}`);
  return streams.filter(({ name }) => name === stream);
}

async function* tableReports(config: Config, name: TableName, options: Options): AsyncGenerator<Report> {
  const known = readTablesFile(tablesFileOf(options.config), config);
  const find = tableFinder(known, options);
  for (const stream of streamsFor(config, options)) {
    const table = await find(stream, name);
    const subject =
      qualifiedName(name) + (table || (options.offline && !known) ? '' : ' (no source shows such a table)');
    yield { subject, stream: stream.name, explanations: explainTable(config, stream, table ?? nameOnly(name)) };
  }
}

/** A verdict of `where` can turn on a column's type or collation. */
const withDoubt = (outcome: Outcome, config: string): Outcome =>
  outcome.rule === 'where' || outcome.rule === 'mirror'
    ? {
        ...outcome,
        notes: [
          ...outcome.notes,
          `With the real types this may differ. Run ${rowfan.pullSchema().toString({ config })}.`,
        ],
      }
    : outcome;

async function* sampleReports(config: Config, samples: Sample[], options: Options): AsyncGenerator<Report> {
  const known = readTablesFile(tablesFileOf(options.config), config);
  const find = tableFinder(known, options);
  const hashKeys = await hashKeysFor(config);
  const { secrets, log } = localRuntime();
  const onMissing = (error: unknown) => warn(`A transform gets a stand-in for a secret. ${messageOf(error)}`);
  const trial = startTrial({ log, secrets: withStandIns(secrets, onMissing) });
  try {
    for (const sample of samples) {
      const { op, table: name, source } = sample;
      const streams = streamsFor(config, options, source);
      const found: (TableDefinition | undefined)[] = [];
      for (const stream of streams)
        found.push(name && (hasRow(op) ? await find(stream, name, source) : nameOnly(name)));
      if (name && known && !found.some(Boolean)) {
        throw new UsageError(
          say`${TABLES_FILE} has no table ${qualifiedName(name)}. Give its real name, or run ${rowfan.pullSchema()}.`,
        );
      }
      for (const [index, stream] of streams.entries()) {
        const real = found[index];
        if (name && known && !real) continue;
        const table = real ?? (name && guessTable(sample, name));
        const change = changeOf(real ? speltFor(real, sample) : sample, table, source ?? stream.sources[0]!.name);
        const isGuessed = name && !real;
        const subject = name
          ? `${op} on ${qualifiedName(name)}${isGuessed ? ' (types guessed from the values)' : ''}`
          : op;
        const outcomes = await Promise.all(explainChange(config, stream, change, hashKeys).map(trial.outcomeOf));
        const explanations = isGuessed ? outcomes.map((each) => withDoubt(each, options.config)) : outcomes;
        yield { subject, stream: stream.name, explanations };
      }
    }
  } finally {
    await trial.close();
  }
}

const payloadsOf = ({ subscription, sent }: Outcome) =>
  sent.flatMap((changes) => previewPayloads(subscription, changes));

const COLORS = { sent: 'green', skipped: 'gray', gap: 'yellow', failed: 'red' } as const;

function forPeople({ subject, stream, explanations }: Report): string {
  const width = Math.max(...explanations.map(({ subscription }) => subscription.name.length));
  const indent = ' '.repeat(width + 13);
  const lines = explanations.flatMap((explanation) => {
    const { subscription, verdict, rule, reason, notes } = explanation;
    const word = styleText(COLORS[verdict], verdict.padEnd(7));
    return [
      `  ${subscription.name.padEnd(width)}  ${word}  ${rule}: ${printable(reason)}`,
      ...[...notes, ...payloadsOf(explanation)].map((line) => indent + printable(line)),
    ];
  });
  return `${printable(subject)}, from the stream ${stream}\n\n${lines.join('\n')}\n`;
}

/** Payloads stay text, so that every digit is as the target would get it. */
function forPrograms({ subject, stream, explanations }: Report): string {
  const subscriptions = explanations.map((explanation) => {
    const { subscription, verdict, rule, reason, notes } = explanation;
    return { name: subscription.name, verdict, rule, reason, notes, payloads: payloadsOf(explanation) };
  });
  return `${JSON.stringify({ subject, stream, subscriptions })}\n`;
}

async function explain(subject: string | undefined, options: Options): Promise<void> {
  const config = loadConfig(options.config);
  const given = await readSubject(subject);
  const reports = Array.isArray(given) ? sampleReports(config, given, options) : tableReports(config, given, options);
  let separator = '';
  try {
    for await (const report of reports) {
      process.stdout.write(options.json ? forPrograms(report) : separator + forPeople(report));
      separator = '\n';
      if (report.explanations.some(({ verdict }) => verdict === 'failed')) process.exitCode = 1;
    }
  } catch (error) {
    throw errorAt(error, options);
  }
}
