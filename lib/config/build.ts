// From the fields of a config without problems to the types that the rest of rowfan reads.
import { relative, sep } from 'node:path';
import { isCopy, limitsOf, withTexts } from '../targets/registry.ts';
import { leastMemory } from './check-streams.ts';
import type { AwsFields, SourceFields, StreamFields, SubscriptionFields } from './schema.ts';
import { parseColumnPattern } from './syntax.ts';
import type { AwsConfig, SourceConfig, StreamConfig, SubscriptionConfig } from './types.ts';

const DEFAULT_REWIND = 60_000;

export interface Surroundings {
  /** Makes a path in the config absolute. */
  resolve: (path: string) => string;
  /** The text of each `tls.ca`, by the path as written. */
  authorities: Map<string, string>;
}

function buildSource(name: string, fields: SourceFields, { resolve, authorities }: Surroundings): SourceConfig {
  const { url, binlogs, standby, password, iam, tls, start, failover } = fields;
  if (!url) return { name, binlogs: resolve(binlogs!), start: start ?? 'earliest' };
  return {
    name,
    url,
    standby: standby?.user === url.user ? { password: url.password, ...standby } : standby,
    password,
    iam,
    tls: typeof tls === 'object' ? { mode: 'verify', ca: authorities.get(tls.ca) } : tls && { mode: tls },
    start: start ?? 'now',
    failover: { ...failover, rewind: failover.rewind === true ? DEFAULT_REWIND : failover.rewind || undefined },
  };
}

export const buildStream = (name: string, fields: StreamFields, surroundings: Surroundings): StreamConfig => ({
  name,
  ...fields,
  sources: [...fields.sources].map(([source, its]) => buildSource(source, its, surroundings)),
  sensitive: [...(fields.sensitive ?? [])].map(([pattern, allowed]) => [parseColumnPattern(pattern), allowed]),
});

/** A column that several patterns match is hidden unless each of them lists the subscription. */
export function hiddenFrom(subscription: string, streams: StreamConfig[]): SubscriptionConfig['sensitive'] {
  const hidden = streams.map(({ name, sensitive }) => {
    const patterns = sensitive.filter(([, allowed]) => !allowed.includes(subscription)).map(([pattern]) => pattern);
    return [name, patterns] as const;
  });
  return Object.fromEntries(hidden.filter(([, patterns]) => patterns.length > 0));
}

export function buildSubscription(
  name: string,
  { stream, ops, columns, rename, batch, retry, transform, format, deliver, ...plain }: SubscriptionFields,
  streams: StreamConfig[],
  surroundings: Surroundings,
): SubscriptionConfig {
  const hasColumnRules = columns && (columns.include || columns.exclude.length > 0 || columns.mask?.size);
  const hasTransactions = ops.includes('begin') || ops.includes('commit');
  const copies = isCopy({ deliver });
  const folder = surroundings.resolve('.');
  const read = [...new Set(stream ?? streams.map((each) => each.name))];
  const own = streams.filter((each) => read.includes(each.name));
  return {
    name,
    streams: read,
    sensitive: hiddenFrom(name, own),
    ...(own.flatMap(({ sources }) => sources).length > 1 && { hasShards: true }),
    ...plain,
    ...format,
    ops: copies ? ['insert', 'update', 'delete', 'truncate', 'ddl'] : [...new Set(ops)],
    mirror: plain.mirror || (copies && plain.where !== undefined),
    columns: hasColumnRules ? { ...columns, mask: [...(columns.mask ?? [])] } : undefined,
    rename: [...(rename ?? [])],
    batch: { maxEvents: batch.maxEvents ?? limitsOf(deliver).defaultEvents },
    retry: { for: retry.for, afterwards: retry.then ?? (hasTransactions || copies ? 'block' : 'dead-letter') },
    transform: transform && {
      module: relative(folder, surroundings.resolve(transform.module)).replaceAll(sep, '/'),
      folder,
      timeout: transform.timeout,
      env: [...(transform.env ?? [])],
    },
    deliver: withTexts(deliver, ['file'], surroundings.resolve),
  };
}

export const buildAws = ({ reader, ...plain }: AwsFields): AwsConfig => ({
  ...plain,
  reader: { ...reader, memory: reader.memory ?? leastMemory(reader.cpu) },
});
