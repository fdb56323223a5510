// One or two words for how a stream, a source or a subscription stands.
import { isFailing, type SourceReport, type StreamReport, type SubscriptionReport } from './reports.ts';

export type Tone = 'good' | 'plain' | 'warning' | 'bad';
export type State = [words: string, tone: Tone];

export function streamState({ inConfig, reader, stopped }: StreamReport): State {
  if (!inConfig) return ['not in the config', 'bad'];
  if (stopped) return ['stopped', 'bad'];
  if (reader === 'running') return ['running', 'good'];
  if (reader === 'idle') return ['not running', 'warning'];
  return [{ new: 'not started', died: 'reader died', silent: 'reader silent' }[reader], 'bad'];
}

export function sourceState(
  { reader, stopped }: StreamReport,
  { name, inConfig, connected, cutOff }: SourceReport,
): State {
  if (!inConfig) return ['not in the config', 'bad'];
  if (stopped?.source === name) return ['stopped', 'bad'];
  // What a reader last saw is not how it stands now.
  if (reader !== 'running' || stopped) return ['not being read', 'plain'];
  if (connected === false) return ['unreachable', 'bad'];
  return cutOff?.length ? ['cut off', 'bad'] : ['reading', 'good'];
}

export function deliveryState(subscription: SubscriptionReport, streams: StreamReport[]): State {
  if (subscription.notLoaded) return ['not loaded', 'bad'];
  if (subscription.fault) return ['failing', 'bad'];
  if (subscription.paused) return ['paused', subscription.pauseReason ? 'bad' : 'warning'];
  if (isFailing(subscription)) return ['failing', 'bad'];
  // An empty outbox says nothing while its streams are not being read.
  const own = streams.filter(({ name }) => subscription.streams.includes(name));
  if (subscription.outbox.messages > 0)
    return [own.some(({ reader }) => reader === 'running') ? 'delivering' : 'behind', 'plain'];
  const isFed = ({ reader, stopped, sources }: StreamReport) =>
    reader === 'running' && !stopped && !sources.some(({ cutOff }) => cutOff?.length);
  return own.every(isFed) ? ['caught up', 'good'] : ['idle', 'plain'];
}
