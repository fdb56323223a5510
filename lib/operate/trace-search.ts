// Runs a search of one stream: here, for a state folder, and otherwise in the stream's reader.
import { rowfan, say } from '../base/advice.ts';
import { RowfanError, UsageError } from '../base/errors.ts';
import type { StreamConfig } from '../config/types.ts';
import { type Answer, ask } from '../trace/questions.ts';
import { type Found, type Search, search } from '../trace/search.ts';
import type { Installation } from './installation.ts';
import { readState } from './names.ts';
import { readerStateOf } from './status.ts';
import { shownName } from './stored-names.ts';

/** Enough for a standby to take over. */
const PATIENCE_MS = 30_000;

export interface Listener {
  onProgress(this: void, source: string, fraction: number): void;
  onNote(this: void, note: string): void;
}

export const isReading = async ({ store, runtime }: Installation, stream: string): Promise<boolean> =>
  readerStateOf(await readState(store.meta, stream), runtime.clock.now()) === 'running';

export const failureOf = ({ error, isUsage }: Extract<Answer, { error: string }>): RowfanError =>
  isUsage ? new UsageError(error) : new RowfanError(error);

export async function searchStream(
  installation: Installation,
  stream: StreamConfig,
  query: Search,
  signal: AbortSignal,
  listener?: Listener,
): Promise<Found> {
  const { store, runtime } = installation;
  const onProgress = listener?.onProgress ?? (() => {});
  if (store.folder !== undefined) return search({ ...installation, stream }, query, { signal, onProgress });

  const name = shownName(stream);
  const noReader = new RowfanError(
    say`The reader of stream ${name} does not answer, and only it can reach the database. See ${rowfan.status()}. If it runs an earlier release, deploy this one.`,
  );
  if (!(await isReading(installation, stream.name))) throw noReader;
  let lookAt = runtime.clock.monotonic() + PATIENCE_MS;
  let wasQueued = false;
  for await (const answer of ask(installation, stream.name, { search: query }, signal)) {
    if (answer && 'found' in answer) return answer.found;
    if (answer && 'error' in answer) throw failureOf(answer);
    if (answer && 'progress' in answer) for (const each of Object.entries(answer.progress)) onProgress(...each);
    if (answer && 'isQueued' in answer && !wasQueued) {
      listener?.onNote(`The reader of ${name} is busy with other searches, and takes this one next.`);
      wasQueued = true;
    }
    if (runtime.clock.monotonic() < lookAt) continue;
    if (!answer || !(await isReading(installation, stream.name))) throw noReader;
    lookAt += PATIENCE_MS;
  }
  throw signal.reason;
}
