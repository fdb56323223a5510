// Where is my row? Each change to it, and what became of that in each subscription.
import { RowfanError, UsageError } from '../base/errors.ts';
import type { Config, StreamConfig, SubscriptionConfig } from '../config/types.ts';
import { readRepairs } from '../jobs/repairs.ts';
import { columnPattern } from '../match/columns.ts';
import { splitName, unquoteName } from '../match/glob.ts';
import { globMatcher, tableMatcher } from '../match/tables.ts';
import { type Change, hasRow } from '../model/change.ts';
import { ownValue } from '../model/stream-state.ts';
import { qualifiedName } from '../model/table.ts';
import type { Outcome } from '../trace/case.ts';
import { changeId, readDeliveries } from '../trace/deliveries.ts';
import { asRead, outcomeOf } from '../trace/outcome.ts';
import { readRecord, recordKey } from '../trace/record.ts';
import { type Found, MOST_FOUND, sensitiveKey } from '../trace/search.ts';
import { unpackChanges } from '../trace/shown.ts';
import { eventText } from './changes.ts';
import type { Installation } from './installation.ts';
import { readState } from './names.ts';
import { readerStateOf } from './status.ts';
import { shownAmong, shownName } from './stored-names.ts';
import { newsOf, together } from './trace-news.ts';
import { searchStream } from './trace-search.ts';

export type { Outcome };

const PROGRESS_MS = 250;

export interface TraceQuery {
  /** A glob. */
  table: string;
  key: Record<string, string>;
  /** Milliseconds since 1970. Without it, the last hour of a server and the whole of a folder. */
  since?: number | undefined;
}

export type TraceNews =
  | { progress: { stream: string; source: string; fraction: number }[] }
  /** `event` is JSON text, so that no digit is lost. `takers` are the subscriptions whose tables include its. */
  | { change: { event: string; subscriptions: Record<string, Outcome>; takers: string[] } }
  | { note: string };

/** The search refuses these too, by the tables' lineage. This keeps a sensitive value out of the question that is stored. */
function requireOpenKey({ streams }: Config, { table, key }: TraceQuery): void {
  const asTable = (glob: string) => {
    const [database = '*', name = '*'] = splitName(glob).map(unquoteName);
    return { database, name };
  };
  const isAsked = globMatcher([table]);
  const patterns = streams
    .flatMap(({ sensitive }) => sensitive.map(([pattern]) => columnPattern(pattern)))
    .filter((each) => !each.isWhole && (each.appliesTo(asTable(table)) || isAsked(asTable(each.tables ?? '*'))));
  const names = Object.keys(key);
  if (names.length === 0) throw new UsageError('Name the row by one or more of its columns, such as id=42.');
  const column = names.find((name) => patterns.some((each) => each.names({ name })));
  if (column !== undefined) throw sensitiveKey(column);
}

/** A transform's own words are cleared of row values only where those are long enough to be recognised. */
const errorTextFor =
  ({ sensitive }: StreamConfig) =>
  (error: string) =>
    sensitive.length > 0 && error.startsWith('The transform ')
      ? 'Its transform failed. What it said is left out, since it may have seen sensitive values.'
      : error;

async function judge(installation: Installation, stream: StreamConfig, found: Found) {
  const { config, store, runtime } = installation;
  const changes = unpackChanges(found.changes);
  if (changes.length === 0) return [];
  const { name } = stream;
  const state = await readState(store.meta, name);
  const [item, repairs] = await Promise.all([store.meta.get(recordKey(name)), readRepairs(store.meta, name)]);
  const isRunning = readerStateOf(state, runtime.clock.now()) === 'running';
  const facts = { name, state, record: readRecord(item), repairs, isRunning };
  const wanted = new Set(changes.map(changeId));

  async function outcomesIn(subscription: SubscriptionConfig): Promise<Outcome[]> {
    const definition = ownValue(found.definitions, subscription.name);
    if (!definition) {
      const streams = subscription.streams.map((each) => shownAmong(config.streams, each)).join(', ');
      const outcome: Outcome = subscription.streams.includes(name)
        ? { state: 'before-start', why: 'The reader does not have this subscription yet.', ids: [] }
        : { state: 'skipped', why: `Not sent, by stream: it reads only ${streams}.`, ids: [] };
      return changes.map(() => outcome);
    }
    const deliveries = await readDeliveries(store, subscription, name, wanted);
    const shared = {
      stream: facts,
      subscription,
      definition,
      deliveries,
      errorText: errorTextFor(stream),
    };
    return changes.map((change, i) => {
      const { at, preparedAt, routings } = found.findings[i]!;
      const { start } = stream.sources.find((source) => source.name === change.transaction.source)!;
      return outcomeOf({ ...shared, change, at, preparedAt, start, routing: routings[subscription.name]! });
    });
  }

  const takers = config.subscriptions
    .filter(({ streams }) => streams.includes(name))
    .map((each) => ({ shown: shownName(each), takes: tableMatcher(each) }));
  const outcomes = await Promise.all(config.subscriptions.map(outcomesIn));
  return changes.map((change, i) => ({
    stream: name,
    change: asRead(facts, change, found.findings[i]!.at),
    order: found.findings[i]!.order,
    takers: takers.filter(({ takes }) => !change.table || takes(change.table)).map(({ shown }) => shown),
    subscriptions: Object.fromEntries(config.subscriptions.map((each, at) => [shownName(each), outcomes[at]![i]!])),
  }));
}

/** Says why no change to the row was found, and throws where the query is to blame. */
function whyNothing({ streams }: Config, { table, since }: TraceQuery, all: Found[]): string {
  const tables = all.flatMap((found) => found.tables);
  const sources = streams.flatMap((stream) => stream.sources);
  const isCertain = !all.some(({ isListed, failures }) => !isListed || failures.length > 0);
  const [first] = tables;
  if (first && tables.every(({ lacks }) => lacks.length > 0)) {
    throw new UsageError(
      `${first.name} has no column ${first.lacks.join(' or ')}. It has ${first.columns.join(', ')}.`,
    );
  }
  if (!first && isCertain && sources.every((source) => 'url' in source))
    throw new UsageError(
      `No table that is read matches ${table}. Write it as database.table, in the server's letter case.`,
    );
  const hasServer = sources.some((source) => 'url' in source);
  const span =
    since === undefined
      ? hasServer
        ? 'in the last hour'
        : 'in the binlogs'
      : `since ${new Date(since).toISOString()}`;
  const subject = first || !isCertain ? 'that row' : `any table that matches ${table}`;
  return `No change to ${subject} was found ${span}.${hasServer || since !== undefined ? ' To look further back, give an earlier time.' : ''}`;
}

function untaken(found: { takers: string[]; change: Change }[]): string[] {
  const names = found.flatMap(({ takers, change: { table } }) =>
    table && takers.length === 0 ? qualifiedName(table) : [],
  );
  return [...new Set(names)].map((name) => `No subscription takes ${name}.`);
}

/** Progress comes first, and then the changes in commit order. If a source was not searched to its end, it then throws. */
export async function* traceRow(
  installation: Installation,
  query: TraceQuery,
  signal: AbortSignal,
): AsyncGenerator<TraceNews> {
  const { config, runtime } = installation;
  const { clock } = runtime;
  requireOpenKey(config, query);
  const search = { tables: [query.table], key: query.key, since: query.since, most: MOST_FOUND };
  const progress = config.streams.flatMap((stream) =>
    stream.sources.map(({ name }) => ({ stream: shownName(stream), source: name, fraction: 0 })),
  );

  yield* newsOf<TraceNews>(clock, signal, async (tell, scope) => {
    let toldAt = clock.monotonic();
    const tellProgress = () => tell({ progress: structuredClone(progress) });
    tellProgress();
    const all = await together(config.streams, scope, (stream, own) => {
      const lanes = new Map(
        progress.filter((each) => each.stream === shownName(stream)).map((each) => [each.source, each]),
      );
      return searchStream(installation, stream, search, own, {
        onNote: (note) => tell({ note }),
        onProgress(source, fraction) {
          Object.assign(lanes.get(source) ?? {}, { fraction });
          if (clock.monotonic() - toldAt < PROGRESS_MS) return;
          toldAt = clock.monotonic();
          tellProgress();
        },
      });
    });
    for (const lane of progress) lane.fraction = 1;
    tellProgress();
    for (const note of new Set(all.flatMap(({ notes }) => notes))) tell({ note });

    const judged = await Promise.all(config.streams.map((stream, i) => judge(installation, stream, all[i]!)));
    const found = judged.flat().sort((a, b) => a.order - b.order);
    if (!found.some(({ change }) => hasRow(change.op))) tell({ note: whyNothing(config, query, all) });
    for (const note of untaken(found)) tell({ note });
    for (const { subscriptions, takers, ...seen } of found)
      tell({ change: { event: eventText(seen), subscriptions, takers } });
    const failures = all.flatMap((each) => each.failures);
    if (failures.length > 0) throw new RowfanError(failures.join('\n'));
  });
}
