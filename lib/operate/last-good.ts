// Each subscription's last good definition, on which it goes on while its team's file is broken.

import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { requireFormat } from '../base/errors.ts';
import { readTextFile } from '../config/text-file.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import type { Meta, MetaKey } from '../store/store.ts';
import { keysHolding, withTexts } from '../targets/registry.ts';
import type { Headers } from '../targets/spec.ts';

const VERSION = 1;
const PARTITION = 'definitions';
/** A shorter value is no secret, and would also be found where its variable did not put it. */
const SHORTEST_SECRET = 4;
/** Stands for a variable's value. Neither a URL nor a header can hold a NUL. */
const BLANK = /\0(\w+)\0/g;

export interface LastGood {
  /** By its name in the config, with blanks for the variables in its private texts. */
  subscription: SubscriptionConfig;
  /** It has left the config. It is kept until it is forgotten, to show whose its name was. */
  left?: true;
}

export const lastGoodKey = (name: string): MetaKey => ({ partition: PARTITION, name });

export async function readLastGood(meta: Meta): Promise<LastGood[]> {
  return (await meta.list(PARTITION)).map(({ name, value }) => {
    const { version, ...entry } = value as LastGood & { version: number };
    requireFormat(`The last good definition of ${name}`, version, VERSION);
    return entry;
  });
}

export async function saveLastGood(meta: Meta, entries: LastGood[]): Promise<void> {
  const items = await meta.list(PARTITION);
  for (const entry of entries) {
    const { name } = entry.subscription;
    const item = items.find((each) => each.name === name);
    const value = { version: VERSION, ...entry };
    if (!isDeepStrictEqual(item?.value, value)) await meta.put(lastGoodKey(name), value, item?.revision);
  }
  for (const item of items) if (!entries.some((each) => each.subscription.name === item.name)) await meta.delete(item);
}

function withPrivateTexts(subscription: SubscriptionConfig, change: (text: string) => string): SubscriptionConfig {
  const { deliver, transform } = subscription;
  const env = transform?.env.map(([name, value]): Headers[number] => [
    name,
    typeof value === 'string' ? change(value) : value,
  ]);
  return {
    ...subscription,
    ...(transform && env && { transform: { ...transform, env } }),
    deliver: withTexts(deliver, ['private', 'headers'], change),
  };
}

/** `${TOKEN}` may have put a secret into a URL, a header or a transform's `env`, and the store must not hold that. */
export function withBlanks(subscription: SubscriptionConfig, mainFile: string, env: NodeJS.ProcessEnv) {
  if (keysHolding(subscription.deliver.kind, 'private', 'headers').length === 0 && !subscription.transform)
    return subscription;
  const file = subscription.file === undefined ? undefined : join(dirname(mainFile), subscription.file);
  const written = file && readTextFile(file);
  // The main file's are never run from here.
  if (!written) return withPrivateTexts(subscription, () => '');
  const variables = Array.from(written.matchAll(/\$\{(\w+)/g), ([, name]) => ({ name, value: env[name!] ?? '' }))
    .filter(({ value }) => value.length >= SHORTEST_SECRET)
    .sort((a, b) => b.value.length - a.value.length);
  function blank(text: string): string {
    const found = variables.find(({ value }) => text.includes(value));
    return found ? text.split(found.value).map(blank).join(`\0${found.name}\0`) : text;
  }
  return withPrivateTexts(subscription, blank);
}

/** `missing` is a variable that is not set, without which nothing can be sent. */
export function withValues(stored: SubscriptionConfig, env: NodeJS.ProcessEnv) {
  let missing: string | undefined;
  const subscription = withPrivateTexts(stored, (text) =>
    text.replace(BLANK, (_, name: string) => {
      if (!env[name]) missing = name;
      return env[name] || 'missing';
    }),
  );
  return { subscription, missing };
}
