// A stream's changes, for people to look at. None has a `sensitive` value or a statement's text.
import { withScope } from '../base/abort.ts';
import { ByteWriter } from '../base/byte-writer.ts';
import { RowfanError, UsageError } from '../base/errors.ts';
import type { StreamConfig } from '../config/types.ts';
import { globMatcher } from '../match/tables.ts';
import { type Change, copyChange } from '../model/change.ts';
import { EventWriter } from '../model/event.ts';
import { ask } from '../trace/questions.ts';
import { unpackChanges } from '../trace/shown.ts';
import type { Installation } from './installation.ts';
import { shownName } from './stored-names.ts';
import { newsOf, together } from './trace-news.ts';
import { failureOf, isReading, searchStream } from './trace-search.ts';

const LOOK_FOR_READER_MS = 3000;

export interface Seen {
  /** Its name in the config. */
  stream: string;
  change: Change;
}

export type WatchNews = { seen: Seen[]; passedOver: number } | { note: string };

export interface RecentQuery {
  stream: string;
  /** Globs. */
  tables?: string[] | undefined;
  /** Milliseconds since 1970. */
  since: number;
  most: number;
}

const seenIn = (stream: StreamConfig, changes: string): Seen[] =>
  unpackChanges(changes).map((change) => ({ stream: shownName(stream), change }));

/**
 * A sample, about once a second, of what the readers read from now on: the tables that some subscription takes.
 * News with nothing in it says that a reader has begun to sample, which ends what a note said of it.
 */
export async function* watchChanges(
  installation: Installation,
  { table }: { table?: string | undefined },
  signal: AbortSignal,
): AsyncGenerator<WatchNews> {
  const { config, runtime } = installation;
  const { clock } = runtime;
  globMatcher([table ?? '*']);

  async function watch(stream: StreamConfig, tell: (news: WatchNews) => void, scope: AbortSignal): Promise<void> {
    const notes = {
      absent: `No reader is running for stream ${shownName(stream)}, so its changes show only once one is.`,
      queued: `The reader of stream ${shownName(stream)} has as many watchers as it takes. This one is next.`,
    };
    let [last, lookAt, isRunning] = [0, -Infinity, true];
    let said: keyof typeof notes | 'sampling' | undefined;
    for await (const answer of ask(installation, stream.name, { watch: { table } }, scope)) {
      if (answer && 'error' in answer) throw failureOf(answer);
      if (clock.monotonic() >= lookAt) {
        isRunning = await isReading(installation, stream.name);
        lookAt = clock.monotonic() + LOOK_FOR_READER_MS;
      }
      const state = isRunning ? answer && ('samples' in answer ? 'sampling' : 'queued') : 'absent';
      if (state && state !== said) tell(state === 'sampling' ? { seen: [], passedOver: 0 } : { note: notes[state] });
      said = state ?? said;
      for (const { number, changes, passedOver } of answer && 'samples' in answer ? answer.samples : []) {
        if (number > last) tell({ seen: seenIn(stream, changes), passedOver });
        last = Math.max(last, number);
      }
    }
  }

  yield* newsOf<WatchNews>(clock, signal, (tell, scope) =>
    together(config.streams, scope, (stream, own) => watch(stream, tell, own)),
  );
}

/** The latest row changes, oldest first, also of tables that nobody takes. */
export async function recentChanges(
  installation: Installation,
  query: RecentQuery,
  signal: AbortSignal,
): Promise<Seen[]> {
  const { streams } = installation.config;
  const { stream: name, tables, since, most } = query;
  const stream = streams.find((each) => shownName(each) === name) ?? streams.find((each) => each.name === name);
  if (!stream)
    throw new UsageError(`There is no stream named ${name}. Choose from ${streams.map(shownName).join(', ')}.`);
  globMatcher(tables ?? []);
  const found = await withScope(signal, (scope) =>
    searchStream(installation, stream, { tables, since, most }, scope.signal),
  );
  if (found.changes === '' && found.failures.length > 0) throw new RowfanError(found.failures.join('\n'));
  return seenIn(stream, found.changes);
}

export function eventText({ change }: Seen): string {
  const events = new EventWriter(new ByteWriter(1024), '\n');
  copyChange(change, events);
  return events.finished().toString().trimEnd();
}
