// What a reader does for operators beside its live feed: it keeps the record, searches, and samples its changes.
import { sharedController } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import { messageOf, requireFormat, UsageError } from '../base/errors.ts';
import { watchedSink } from '../jobs/watched-sink.ts';
import { globMatcher } from '../match/tables.ts';
import type { Change } from '../model/change.ts';
import type { Onlooker } from '../reader/context.ts';
import type { Lease } from '../reader/lease.ts';
import type { Item } from '../store/store.ts';
import {
  type Answer,
  answerKey,
  dropQuestion,
  putAnswer,
  QUESTION_FORMAT,
  type Question,
  type Sample,
  STALE_MS,
} from './questions.ts';
import { createRecorder } from './recorder.ts';
import type { StreamSetting } from './scan.ts';
import { type Search, search } from './search.ts';
import { ownCopy, packChanges, veilOf } from './shown.ts';

const MOST_AT_ONCE = { search: 2, watch: 8 };
const ANSWER_MS = 1000;
/** Of one second. The answer keeps the last few, for a watcher that looks late. */
const SAMPLE = { changes: 50, bytes: 128 * 1024, kept: 4 };
/** A search works for `slice` and then rests: longer while the live feed is more than `behind` behind. */
const PACE = { slice: 10, rest: 30, behind: 3000, longRest: 200 };

interface Served {
  revision: string;
  seenAt: number;
  withdrawn: AbortController;
}

function pacer(clock: Clock, lease: Lease, signal: AbortSignal) {
  let restAt = 0;
  return () => {
    if (clock.monotonic() < restAt) return undefined;
    const { sources, stopped } = lease.state().status;
    const isBehind = !stopped && Object.values(sources).some(({ lag = 0 }) => lag > PACE.behind);
    return clock.sleep(isBehind ? PACE.longRest : PACE.rest, signal).then(() => {
      restAt = clock.monotonic() + PACE.slice;
    });
  };
}

export function startOnlooker(setting: StreamSetting, lease: Lease): Onlooker {
  const { stream, store, runtime } = setting;
  const { clock } = runtime;
  const log = runtime.log.child({ stream: stream.name });
  const recorder = createRecorder(setting, lease, log);
  const served = new Map<string, Served>();
  const running = new Set<Promise<void>>();
  const busy = { search: 0, watch: 0 };
  const watchers = new Set<(change: Change) => void>();
  let isClosed = false;

  type Reply = (answer: Answer) => Promise<void>;

  async function answerSearch(query: Search, reply: Reply, scope: AbortController): Promise<void> {
    const { signal } = scope;
    const progress = new Map(stream.sources.map(({ name }) => [name, 0]));
    const onProgress = (source: string, fraction: number) => void progress.set(source, fraction);
    const found = search(setting, query, { signal, onProgress, rest: pacer(clock, lease, signal) });
    const ended = new AbortController();
    const end = () => ended.abort();
    void found.then(end, end);
    for (; !ended.signal.aborted; await clock.sleep(ANSWER_MS, ended.signal))
      await reply({ progress: Object.fromEntries(progress) }).catch(() => {});
    await reply({ found: await found });
  }

  async function answerWatch(glob: string | undefined, reply: Reply, { signal }: AbortController): Promise<void> {
    const matches = globMatcher([glob ?? '*']);
    const veil = veilOf(stream);
    let taken = { changes: [] as Change[], bytes: 0, passedOver: 0 };
    let samples: Sample[] = [];
    function take(change: Change): void {
      if (change.table && !matches(change.table)) return;
      const bytes = taken.bytes + change.end - change.start;
      if (taken.changes.length >= SAMPLE.changes || bytes > SAMPLE.bytes) taken.passedOver++;
      else {
        taken.changes.push(ownCopy(change));
        taken.bytes = bytes;
      }
    }
    watchers.add(take);
    try {
      await reply({ samples });
      for (await clock.sleep(ANSWER_MS, signal); !signal.aborted; await clock.sleep(ANSWER_MS, signal)) {
        const { changes, passedOver } = taken;
        if (changes.length + passedOver === 0) continue;
        taken = { changes: [], bytes: 0, passedOver: 0 };
        // A time, so that the next reader's follow this one's.
        const sample = {
          number: clock.now(),
          changes: packChanges(changes.map((each) => veil.show(each))),
          passedOver,
        };
        samples = [...samples, sample].slice(-SAMPLE.kept);
        await reply({ samples }).catch(() => {});
      }
    } finally {
      watchers.delete(take);
    }
  }

  async function answer(item: Item, reply: Reply, withdrawn: AbortController): Promise<void> {
    const question = item.value as Question & { version: number };
    requireFormat('The question', question.version, QUESTION_FORMAT);
    const kind = 'search' in question ? 'search' : 'watch';
    if (busy[kind] >= MOST_AT_ONCE[kind]) await reply({ isQueued: true });
    while (busy[kind] >= MOST_AT_ONCE[kind] && !withdrawn.signal.aborted)
      await clock.sleep(ANSWER_MS, withdrawn.signal);
    if (withdrawn.signal.aborted) return;
    busy[kind]++;
    try {
      if ('search' in question) await answerSearch(question.search, reply, withdrawn);
      else await answerWatch(question.watch.table, reply, withdrawn);
    } finally {
      busy[kind]--;
    }
  }

  async function serve(item: Item, withdrawn: AbortController): Promise<void> {
    const { signal } = withdrawn;
    const key = { partition: item.partition, name: item.name };
    const reply: Reply = async (news) => (signal.aborted ? undefined : putAnswer(store, stream.name, key, news));
    const warn = (error: unknown) => log.warn(`Cannot answer an operator's question: ${messageOf(error)}`);
    await answer(item, reply, withdrawn)
      .catch((error: unknown) => reply({ error: messageOf(error), isUsage: error instanceof UsageError }))
      .catch(warn);
    while (!signal.aborted) await clock.sleep(STALE_MS, signal);
    // The next reader takes up what is still asked.
    await (isClosed ? store.blobs.delete(answerKey(stream.name, key)) : dropQuestion(store, stream.name, key)).catch(
      warn,
    );
    served.delete(item.name);
  }

  function onPoll(questions: Item[]): void {
    if (isClosed) return;
    recorder.retry();
    for (const item of questions) {
      const known = served.get(item.name);
      if (known?.revision === item.revision) continue;
      const withdrawn = known?.withdrawn ?? sharedController();
      served.set(item.name, { revision: item.revision, seenAt: clock.monotonic(), withdrawn });
      if (known) continue;
      const serving = serve(item, withdrawn).finally(() => running.delete(serving));
      running.add(serving);
    }
    for (const [name, { seenAt, withdrawn }] of served)
      if (!questions.some((item) => item.name === name) || clock.monotonic() - seenAt > STALE_MS) withdrawn.abort();
  }

  return {
    onSession: recorder.onSession,
    onTimeline: recorder.onTimeline,
    onPoll,
    tap: (sink) => (watchers.size > 0 ? watchedSink(sink, (change) => watchers.forEach((take) => take(change))) : sink),
    async close() {
      isClosed = true;
      for (const { withdrawn } of served.values()) withdrawn.abort();
      await Promise.all(running);
    },
  };
}
