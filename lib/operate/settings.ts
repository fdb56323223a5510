// The settings in force, defaults included, under the keys that the config gives them. They hold no secret.
import { durationText } from '../base/durations.ts';
import { UsageError } from '../base/errors.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { isCopy, spellingOf, TARGETS, type TargetConfig } from '../targets/registry.ts';
import type { Headers, Holding } from '../targets/spec.ts';
import { findSubscription } from './names.ts';
import { shownAmong, shownName } from './stored-names.ts';

export type Setting = [key: string, values: string[]];
type Given = [key: string, values: string | number | boolean | string[] | undefined];

const HIDDEN = '(hidden)';
/** The options of targets that are in milliseconds. */
const DURATIONS = ['timeout', 'visibilityTimeout', 'every'];

/** Those without a value are left out. */
const listed = (given: Given[]): Setting[] =>
  given.map(([key, values = []]): Setting => [key, [values].flat().map(String)]).filter(([, { length }]) => length > 0);

const pairs = (entries: [string, string][] = []) => entries.map(([key, value]) => `${key}: ${value}`);
const hiddenPairs = (entries: Headers = []) => entries.map(([name]) => `${name}: ${HIDDEN}`);

/** A web address may have an @ after its host, and a database's password a / before it. */
function hostOnly(text: string): string {
  const host = /^https?:/i.test(text) ? URL.parse(text)?.host : /^\w+:\/\/.*@([^/?#]*)/s.exec(text)?.[1];
  return host ? `${host} (the rest is hidden)` : HIDDEN;
}

function optionOf(key: string, value: unknown, holding: Holding | undefined): Given[1] {
  if (value === undefined) return undefined;
  if (holding === 'secret') return HIDDEN;
  if (holding === 'headers') return hiddenPairs(value as Headers);
  if (holding === 'private') return hostOnly(value as string);
  return typeof value === 'number' && DURATIONS.includes(key) ? durationText(value) : (value as Given[1]);
}

function targetSettings({ kind, ...options }: TargetConfig): Given[] {
  const holds: Record<string, Holding> = TARGETS[kind].holds;
  return Object.entries(options).map(([key, value]) => [key, optionOf(key, value, holds[key])]);
}

function deliverySettings(subscription: SubscriptionConfig): Given[] {
  const { transform, formatOptions, retry } = subscription;
  const options = isCopy(subscription) ? [] : Object.entries(formatOptions ?? {});
  return [
    ['concurrency', subscription.concurrency],
    ['partitionBy', subscription.partitionBy],
    ['transform.module', transform?.module],
    ['transform.timeout', transform && durationText(transform.timeout)],
    ['transform.env', hiddenPairs(transform?.env)],
    ['format', spellingOf(subscription)],
    ...options.map(
      ([key, value]): Given => [`format.${key}`, typeof value === 'string' ? value : JSON.stringify(value)],
    ),
    ['jsonColumns', subscription.jsonColumns],
    ['statements', subscription.statements || undefined],
    ['timeZone', subscription.timeZone],
    ['batch.maxEvents', subscription.batch.maxEvents],
    ['retry.for', durationText(retry.for)],
    ['retry.then', retry.afterwards],
  ];
}

export function subscriptionSettings(config: Config, name: string) {
  const subscription = findSubscription(config, name);
  const { tables, tableRegex, columns, deliver } = subscription;
  return {
    file: subscription.file,
    rules: listed([
      ['tables', tables ?? (tableRegex === undefined ? '*.*' : undefined)],
      ['tableRegex', tableRegex],
      ['exclude', subscription.exclude],
      ['excludeRegex', subscription.excludeRegex],
      ['ops', subscription.ops],
      ['where', subscription.where],
      ['mirror', subscription.mirror || undefined],
      ['changed', subscription.changed],
      ['columns.include', columns?.include],
      ['columns.exclude', columns?.exclude],
      ['columns.mask', pairs(columns?.mask)],
      ['columns.hashKey', columns?.hashKey && HIDDEN],
      ['rename', pairs(subscription.rename)],
      ...deliverySettings(subscription),
    ]),
    /** The `sensitive` patterns that are hidden from it, by stream. */
    hidden: listed(Object.entries(subscription.sensitive).map(([key, all]) => [shownAmong(config.streams, key), all])),
    target: listed([['deliver', deliver.kind], ...targetSettings(deliver)]),
  };
}

export function streamSettings({ streams, subscriptions }: Config, name: string): Setting[] {
  const stream = streams.find((each) => shownName(each) === name);
  if (!stream)
    throw new UsageError(`There is no stream named ${name}. The config has ${streams.map(shownName).join(', ')}.`);
  const { exclude, sensitive, merge } = stream;
  const allowed = (names: string[]) => names.map((each) => shownAmong(subscriptions, each)).join(', ');
  return listed([
    ['exclude', exclude],
    ['sensitive', sensitive.map(([pattern, names]) => `${pattern}: [${allowed(names)}]`)],
    ['merge.maxWait', merge.maxWait === undefined ? undefined : durationText(merge.maxWait)],
  ]);
}
