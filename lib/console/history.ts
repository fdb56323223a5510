// The last few minutes of rates, lag and backlog, from one status after another.
import type { Status } from '../operate/status.ts';

const MOST_POINTS = 90;

/** `rate` is in changes a second, `lag` in milliseconds and `backlog` in messages. Null is not known. */
export type Series = Record<'rate' | 'lag' | 'backlog', (number | null)[]>;

export interface History {
  times: number[];
  /** By `stream/NAME`, `source/STREAM/NAME` and `subscription/NAME`. Each list is as long as `times`. */
  series: Record<string, Series>;
}

/** `count` is a running total, as of `at`. */
interface Reading {
  count: number | undefined;
  at: number;
  lag: number | undefined;
  backlog: number | undefined;
}

const ageOf = ({ messages, oldestSentAt }: { messages: number; oldestSentAt?: number }, now: number) =>
  messages === 0 ? 0 : oldestSentAt && Math.max(0, now - oldestSentAt);

function* readingsIn({ time, streams, subscriptions }: Status): Iterable<[string, Reading]> {
  for (const { name, reader, stopped, savedAt = time, ingest, sources } of streams) {
    const read = reader === 'running' && !stopped ? sources : [];
    const lags = read.flatMap(({ lag }) => lag ?? []);
    const count = read.length > 0 ? read.reduce((sum, { changes = 0 }) => sum + changes, 0) : undefined;
    yield [
      `stream/${name}`,
      { count, at: savedAt, lag: lags.length > 0 ? Math.max(...lags) : undefined, backlog: ingest.messages },
    ];
    for (const source of sources) {
      const { changes, lag } = read.includes(source) ? source : { changes: undefined, lag: undefined };
      yield [`source/${name}/${source.name}`, { count: changes, at: savedAt, lag, backlog: undefined }];
    }
  }
  for (const { name, finished, outbox } of subscriptions)
    yield [`subscription/${name}`, { count: finished, at: time, lag: ageOf(outbox, time), backlog: outbox.messages }];
}

/** A total that has fallen has been started anew. */
function rateBetween(before: Reading | undefined, { count, at }: Reading): number | null {
  if (count === undefined || before?.count === undefined || count < before.count || at <= before.at) return null;
  return Math.round((10_000 * (count - before.count)) / (at - before.at)) / 10;
}

export function createHistory() {
  let history: History = { times: [], series: {} };
  let last = new Map<string, Reading>();
  return (status: Status): History => {
    const readings = new Map(readingsIn(status));
    const unknown = history.times.map(() => null);
    const extended = (values: (number | null)[] = unknown, value: number | null = null) =>
      [...values, value].slice(-MOST_POINTS);
    const series = [...readings].map(([id, reading]): [string, Series] => {
      const { rate, lag, backlog } = history.series[id] ?? {};
      return [
        id,
        {
          rate: extended(rate, rateBetween(last.get(id), reading)),
          lag: extended(lag, reading.lag && Math.round(reading.lag)),
          backlog: extended(backlog, reading.backlog),
        },
      ];
    });
    last = readings;
    return (history = {
      times: [...history.times, status.time].slice(-MOST_POINTS),
      series: Object.fromEntries(series),
    });
  };
}
