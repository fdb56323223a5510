// When route sent gaps in place of rows, for want of a hash key. A cursor alone would show `trace` those rows as sent.
import { MINUTE } from '../base/durations.ts';
import { RowfanError, requireFormat } from '../base/errors.ts';
import type { Batch } from '../model/batch.ts';
import { partitionOf } from '../model/groups.ts';
import type { Item, Meta } from '../store/store.ts';

const VERSION = 1;
const MOST_SPANS = 32;
export const LIVE_FEED = 'live';

/** Commit times, in milliseconds. */
export type Span = [from: number, to: number];

const prefixOf = (stream: string) => `withheld/${stream}/`;

function spansIn({ name, partition, value }: Item): Span[] {
  const { version, spans } = value as { version: number; spans: Span[] };
  requireFormat(`The item ${name} of ${partition}`, version, VERSION);
  return spans;
}

/** Those that are close become one, and so do the oldest where there are too many. */
function joined(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [at, [from, to]] of spans.toSorted(([a], [b]) => a - b).entries()) {
    const last = result.at(-1);
    if (last && (from - last[1] < MINUTE || at <= spans.length - MOST_SPANS)) last[1] = Math.max(last[1], to);
    else result.push([from, to]);
  }
  return result;
}

export async function noteWithheld(meta: Meta, subscription: string, { stream, parts }: Batch): Promise<void> {
  const byFeed = new Map<string, Span>();
  for (const { transaction } of parts) {
    const [feed, time] = [transaction.job?.id ?? LIVE_FEED, Date.parse(transaction.time)];
    const [from, to] = byFeed.get(feed) ?? [time, time];
    byFeed.set(feed, [Math.min(from, time), Math.max(to, time)]);
  }
  for (const [feed, span] of byFeed) {
    const key = { partition: partitionOf(subscription), name: prefixOf(stream) + feed };
    const item = await meta.get(key);
    const spans = joined([...(item ? spansIn(item) : []), span]);
    if (!(await meta.put(key, { version: VERSION, spans }, item?.revision)))
      throw new RowfanError(`Another call has routed for ${subscription} at the same time.`);
  }
}

/** By a job's id, or `LIVE_FEED`. */
export async function readWithheld(meta: Meta, subscription: string, stream: string): Promise<Map<string, Span[]>> {
  const items = await meta.list(partitionOf(subscription), prefixOf(stream));
  return new Map(items.map((item) => [item.name.slice(prefixOf(stream).length), spansIn(item)]));
}
