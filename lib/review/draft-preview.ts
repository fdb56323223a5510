// What a draft would have got of the latest changes, by the real router and format. No secret is read for it.
import type { StateFlags } from '../base/advice.ts';
import { MINUTE } from '../base/durations.ts';
import { UsageError } from '../base/errors.ts';
import { quoteName } from '../match/glob.ts';
import { eventText, type RecentQuery, type recentChanges, type Seen } from '../operate/changes.ts';
import type { Installation } from '../operate/installation.ts';
import { checkColumns } from '../route/check.ts';
import { explainChange } from '../route/explain.ts';
import { needsHashKey } from '../route/hash-keys.ts';
import { previewPayloads } from '../targets/preview.ts';
import { needsOf } from '../targets/registry.ts';
import { checkDraft, streamsForDrafts } from './draft.ts';
import type { Draft } from './draft-form.ts';

const SPAN = 15 * MINUTE;
const MOST_CHANGES = 200;

interface Asker {
  installation: Installation;
  flags: StateFlags;
  signal: AbortSignal;
}

type Search = typeof recentChanges;

/** Keeps each answer for a minute, so that typing does not search again. */
export function remembering(search: Search): Search {
  const answers = new Map<string, { until: number; seen: Promise<Seen[]>; signal: AbortSignal }>();
  return async function recent(installation, query, signal): Promise<Seen[]> {
    const { clock } = installation.runtime;
    for (const [key, { until }] of answers) if (until <= clock.monotonic()) answers.delete(key);
    const sensitive = installation.config.streams.map((stream) => stream.sensitive);
    const key = JSON.stringify([query.stream, query.tables, sensitive]);
    const known = answers.get(key);
    // A search ends with the page that began it, and this one may still want it.
    if (known)
      return known.seen.catch((error: unknown) => {
        if (!known.signal.aborted || signal.aborted) throw error;
        return recent(installation, query, signal);
      });
    const answer = { until: Number.POSITIVE_INFINITY, seen: search(installation, query, signal), signal };
    answers.set(key, answer);
    // One that was cut short may lack something.
    answer.seen.then(
      () => (answer.until = signal.aborted ? 0 : clock.monotonic() + MINUTE),
      () => (answer.until = 0),
    );
    return answer.seen;
  };
}

function latest({ installation, signal }: Asker, stream: string, tables: RecentQuery['tables'], search: Search) {
  const since = installation.runtime.clock.now() - SPAN;
  return search(installation, { stream, tables, since, most: MOST_CHANGES }, signal);
}

/** The latest definition of each table. */
const tablesIn = (seen: Seen[]) =>
  new Map(
    seen.flatMap(({ change: { table } }) =>
      table ? [[`${quoteName(table.database)}.${quoteName(table.name)}`, table] as const] : [],
    ),
  );

/** For suggestions. Each name is a glob for that table alone. */
export async function recentTables(asker: Asker, stream: string, search: Search) {
  const tables = tablesIn(await latest(asker, stream, undefined, search));
  return [...tables.keys()]
    .sort()
    .map((name) => ({ name, columns: tables.get(name)!.columns.map((each) => each.name) }));
}

export async function previewDraft(asker: Asker, draft: Draft, search: Search) {
  const { subscription, problems } = checkDraft(asker.installation, asker.flags, draft);
  if (!subscription) throw new UsageError(problems.map(({ field, message }) => `${field}: ${message}`).join('\n'));
  const streams = streamsForDrafts(asker.installation.config);
  const stream = streams.find(({ name }) => name === subscription.streams[0])!;
  const seen = await latest(asker, stream.name, subscription.tables, search);
  const hashKeys = new Map([[subscription.name, 'stand-in']]);
  const { ownFormat } = needsOf(subscription.deliver);
  return {
    span: SPAN,
    /** The tables that were seen may not be all of them, so these are no problems. */
    warnings: checkColumns(subscription, [...tablesIn(seen).values()]),
    notes: [
      ...(needsHashKey(subscription) ? ['The hashes are made with a stand-in key, so the real ones will differ.'] : []),
      ...(ownFormat ? [`The target writes ${ownFormat}. These are the events that it would be made from.`] : []),
    ],
    /** Newest first. */
    changes: seen.toReversed().map((each) => {
      const config = { streams, subscriptions: [subscription] };
      const { verdict, rule, reason, sent } = explainChange(config, stream, each.change, hashKeys)[0]!;
      const payloads = sent.flatMap((changes) => previewPayloads(subscription, changes));
      return { event: eventText(each), verdict, rule, reason, payloads };
    }),
  };
}
