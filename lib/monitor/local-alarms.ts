// A local run's alarms: it watches the rules' signals as CloudWatch does for a deployment.

import { MINUTE } from '../base/durations.ts';
import { METRICS } from '../base/metrics.ts';
import type { Runtime } from '../base/runtime.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { streamKey } from '../model/stream-state.ts';
import { stateOf } from '../reader/lease.ts';
import type { Store } from '../store/store.ts';
import type { AlarmRule, Finding, StreamSighting } from './rule.ts';
import { alarmsOf, STREAM_ALARMS, type SubjectKind } from './rules.ts';

export interface Alarm {
  alarm: string;
  /** `stream/NAME` or `subscription/NAME`. */
  subject: string;
  state: 'alarm' | 'ok';
  message: string;
}

export interface Watched {
  streams: string[];
  subscriptions: SubscriptionConfig[];
}

/** Gives the function that checks every alarm, and returns those that have changed. */
export function watchAlarms(watched: Watched, store: Store, { clock, metrics }: Runtime) {
  const runStartedAt = clock.now();
  const revisions = new Map<string, string | undefined>();
  const counters = new Map<string, { total: number; rises: number[] }>();
  const holding = new Map<string, { since: number; raised: boolean }>();

  async function sight(stream: string): Promise<StreamSighting> {
    const item = await store.meta.get(streamKey(stream));
    const isUnchanged = revisions.has(stream) && revisions.get(stream) === item?.revision;
    revisions.set(stream, item?.revision);
    return { ...stateOf(stream, item).status, isUnchanged, runStartedAt };
  }

  async function holds(key: string, rule: AlarmRule, kind: SubjectKind, name: string): Promise<boolean> {
    const { signal, minutes, within } = rule;
    if ('queue' in signal) {
      const { messages, oldestSentAt = Infinity } = await store.queues.backlog(`${signal.queue}/${name}`);
      return 'age' in signal ? clock.now() - oldestSentAt >= signal.age : messages >= signal.messages;
    }
    const { metric, atLeast = 1, silence = false } = signal;
    const values = metrics.valuesOf(metric, { [kind]: name });
    if (METRICS[metric].kind === 'gauge') return values.some((value) => value >= atLeast) !== silence;
    const total = values.reduce((sum, value) => sum + value, 0);
    const now = clock.monotonic();
    const before = counters.get(key) ?? { total: 0, rises: [] };
    // As in CloudWatch, an alarm that one minute raises stands for three.
    const rises = before.rises.filter((at) => now - at < (within ?? (minutes === 1 ? 3 : 1)) * MINUTE);
    const hasRisen = total >= before.total + atLeast;
    if (hasRisen) rises.push(now);
    counters.set(key, { total: hasRisen ? total : before.total, rises });
    const risingMinutes = new Set(rises.map((at) => Math.floor(at / MINUTE))).size;
    return risingMinutes >= (within ? minutes : 1) !== silence;
  }

  /** Raises the alarm once its finding has stood for `after`, and clears it when that is gone. */
  function change(subject: string, alarm: string, finding: Finding, after: number): Alarm[] {
    const key = `${subject}/${alarm}`;
    const held = holding.get(key) ?? { since: clock.monotonic(), raised: false };
    if (!finding) {
      holding.delete(key);
      return held.raised ? [{ alarm, subject, state: 'ok', message: 'Its condition no longer holds.' }] : [];
    }
    holding.set(key, held);
    if (held.raised || clock.monotonic() - held.since < after) return [];
    held.raised = true;
    return [{ alarm, subject, state: 'alarm', message: String(finding) }];
  }

  async function look(kind: SubjectKind, name: string, alarms: [string, AlarmRule][]) {
    const subject = `${kind}/${name}`;
    const stream = kind === 'stream' && (await sight(name));
    return Promise.all(
      alarms.map(async ([alarm, rule]) => {
        const { local, minutes, within, signal } = rule;
        if (!local) return { subject, alarm, finding: undefined, after: 0 };
        if ('finding' in local) return { subject, alarm, finding: stream && local.finding(stream), after: local.after };
        const finding = (await holds(`${subject}/${alarm}`, rule, kind, name)) && local(name);
        const isCounted = minutes === 1 || (within !== undefined && 'metric' in signal);
        return { subject, alarm, finding, after: isCounted ? 0 : minutes * MINUTE };
      }),
    );
  }

  /** `isLast` raises a stop at once, since a run ends as soon as all its streams have stopped. */
  return async (isLast = false): Promise<Alarm[]> => {
    const found = await Promise.all([
      ...watched.streams.map((name) => look('stream', name, STREAM_ALARMS)),
      ...watched.subscriptions.map((each) => look('subscription', each.name, alarmsOf(each))),
    ]);
    return found
      .flat()
      .flatMap(({ subject, alarm, finding, after }) =>
        change(subject, alarm, finding, isLast && alarm === 'stream-stopped' ? 0 : after),
      );
  };
}
