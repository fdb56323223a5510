/** Every metric, with the labels that it carries. Counters add up; a gauge holds its last value. */
export const METRICS = {
  // stream, source
  sourceLag: { kind: 'gauge', unit: 'Seconds', help: 'How far reading is behind the source' },
  bytesRead: { kind: 'counter', unit: 'Bytes', help: 'Binlog bytes read' },
  changesRead: { kind: 'counter', unit: 'Count', help: 'Changes read' },
  sourceFailures: { kind: 'counter', unit: 'Count', help: 'Lost connections and failed probes' },
  sourceCutOff: { kind: 'gauge', unit: 'Count', help: '1 while changes do not reach a source that is a replica' },
  shardWait: { kind: 'counter', unit: 'Seconds', help: 'Time that the merge waited for this source' },
  // stream
  readerHeartbeats: { kind: 'counter', unit: 'Count', help: 'Cursor writes by the lease holder' },
  streamStopped: { kind: 'gauge', unit: 'Count', help: '1 while the stream waits for an operator' },
  jobsHeldUp: { kind: 'gauge', unit: 'Count', help: 'Backfills and replays that keep failing' },
  queueWait: { kind: 'counter', unit: 'Seconds', help: 'Time that the reader was blocked on the ingest queue' },
  gaps: { kind: 'counter', unit: 'Count', help: 'Gap events' },
  routeFailures: { kind: 'counter', unit: 'Count', help: 'Batches that route could not finish' },
  // subscription
  subscriptionLag: { kind: 'gauge', unit: 'Seconds', help: 'Time from commit to delivery' },
  eventsDelivered: { kind: 'counter', unit: 'Count', help: 'Events that the target accepted' },
  deliveryFailures: { kind: 'counter', unit: 'Count', help: 'Failed attempts to deliver' },
  deadLetters: { kind: 'counter', unit: 'Count', help: 'Dead letters written' },
  pausedItself: { kind: 'gauge', unit: 'Count', help: '1 while the subscription has paused itself' },
  // stream or subscription, in a deployment
  messageAge: { kind: 'gauge', unit: 'Seconds', help: 'The age of late messages, as route and deliver get them' },
} as const;

export type MetricName = keyof typeof METRICS;
export type MetricLabels = { stream?: string; source?: string; subscription?: string };

export interface Sample {
  name: MetricName;
  labels: MetricLabels;
  value: number;
}

export interface Metrics {
  /** Adds to a counter, or sets a gauge. Call it for each batch, never for each change. */
  record(name: MetricName, labels: MetricLabels, value: number): void;
  /** Everything recorded since the last `reset`. */
  samples(): Sample[];
  /** Those of one metric for one stream or subscription. */
  valuesOf(name: MetricName, labels: Omit<MetricLabels, 'source'>): number[];
  reset(): void;
}

export function createMetrics(): Metrics {
  /** By the metric and its stream or subscription, and then by source. */
  const samples = new Map<string, Map<string | undefined, Sample>>();
  const keyOf = (name: MetricName, { stream, subscription }: MetricLabels) => `${name} ${stream} ${subscription}`;
  return {
    record(name, labels, value) {
      const key = keyOf(name, labels);
      const bySource = samples.get(key) ?? new Map<string | undefined, Sample>();
      const before = METRICS[name].kind === 'counter' ? (bySource.get(labels.source)?.value ?? 0) : 0;
      samples.set(key, bySource.set(labels.source, { name, labels, value: before + value }));
    },
    samples: () => [...samples.values()].flatMap((bySource) => [...bySource.values()]),
    valuesOf: (name, labels) => Array.from(samples.get(keyOf(name, labels))?.values() ?? [], ({ value }) => value),
    reset: () => samples.clear(),
  };
}
