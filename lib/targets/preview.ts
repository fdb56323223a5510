import type { Settings } from '../formats/format.ts';
import { splitKeyChange } from '../formats/key-changes.ts';
import { type FormatConfig, formatOf } from '../formats/registry.ts';
import type { Change } from '../model/change.ts';
import { limitsOf, type TargetConfig, traitsOf } from './registry.ts';

/** The lines or messages that the target would get for changes that route has passed, whatever their size. */
export function previewPayloads(
  subscription: FormatConfig & Settings & { streams: string[]; deliver: TargetConfig },
  routed: Change[],
): string[] {
  const format = formatOf(subscription);
  const { takes, entries } = limitsOf(subscription.deliver);
  const changes = traitsOf(subscription).splitsKeyChanges ? routed.flatMap(splitKeyChange) : routed;
  const stream = subscription.streams[0]!;
  const origins = changes.map(({ transaction }) => ({
    stream,
    message: { id: '', sentAt: Date.parse(transaction.time) },
  }));
  const payloads: string[] = [];
  for (let start = 0; start < changes.length; ) {
    const end = Math.min(changes.length, start + (entries?.areLines ? 1 : subscription.batch.maxEvents));
    const offer = { changes, origins, start, end, mostBytes: Number.POSITIVE_INFINITY, finished: start };
    const encoded = takes === 'lines' || entries?.areLines ? format.lines(offer) : format.message(offer);
    payloads.push(...encoded.body.toString().split('\n').filter(Boolean));
    start = encoded.end;
  }
  return payloads;
}
