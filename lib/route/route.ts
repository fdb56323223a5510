// The stage between the ingest queues and the outboxes. The router decides, and outgoing.ts sends.
import { backOff } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config } from '../config/types.ts';
import { NO_HASH_KEY } from '../rules/events.ts';
import { mostCopied, unpackFrom } from '../store/packing.ts';
import type { Handler, Message, Store } from '../store/store.ts';
import { hashKeysOf } from './hash-keys.ts';
import { type RoutedMessage, sendRouted } from './outgoing.ts';
import { createRouter } from './router.ts';
import { noteWithheld } from './withheld.ts';

const FIRST_RETRY = 1000;
const LONGEST_RETRY = 30_000;
/** A cause of gaps tends to last, and would otherwise fill the log. */
const WARN_EVERY = 60_000;
/** Messages that have piled up are sent on together, until they fill their memory or took this long to route. */
const TOGETHER_MS = 2000;

interface Front extends RoutedMessage {
  others: (() => RoutedMessage)[];
}

/** What a message holds in memory once it is routed. Subscriptions that take all of it share its bytes. */
function sizeOf({ batch, routed }: RoutedMessage): number {
  const buffers = new Set([batch.bytes, ...routed.flatMap(({ groups }) => groups.flatMap(({ batches }) => batches))]);
  return [...buffers].reduce((sum, buffer) => sum + (buffer?.length ?? 0), 0);
}

/** The handler of every `ingest/<stream>`. */
export function createRoute(config: Config, store: Store, runtime: Runtime): Handler {
  const { clock, log, metrics } = runtime;
  const router = createRouter(config);
  const hashKeysFor = hashKeysOf(config.subscriptions, runtime);
  const warnedAt = new Map<string, number>();

  function reportGaps({ batch: { stream }, routed }: RoutedMessage): void {
    for (const { subscription, gaps } of routed.filter((each) => each.gaps.length > 0)) {
      metrics.record('gaps', { stream }, gaps.length);
      if (clock.monotonic() - (warnedAt.get(subscription) ?? -WARN_EVERY) < WARN_EVERY) continue;
      warnedAt.set(subscription, clock.monotonic());
      for (const gap of new Set(gaps)) log.child({ subscription }).warn(gap);
    }
  }

  /** A message whose copies would not fit in memory is routed for the first set of subscriptions, and has the `others`. */
  async function route({ id, receiveCount, group, body }: Message): Promise<Front> {
    const batch = await unpackFrom(store, `ingest/${group}`, body);
    const message = { id, isRetry: receiveCount > 1, batch, routed: [], others: [] };
    if (batch.parts.length === 0) return message;
    const hashKeys = await hashKeysFor(batch.stream, receiveCount);
    const [first, ...sets] = router.split(batch, mostCopied(store));
    const routeFor = (among?: Set<string>) => ({ ...message, routed: router.route(batch, hashKeys, { among }) });
    return { ...routeFor(first), others: sets.map((among) => () => routeFor(among)) };
  }

  /** Takes one or more messages from the front, and throws only for the first. A retry goes alone, and a split one last. */
  async function routeFront([first, ...rest]: Message[]): Promise<Front[]> {
    const until = clock.monotonic() + TOGETHER_MS;
    const front = [await route(first!)];
    let bytes = 0;
    for (const message of rest) {
      const last = front.at(-1)!;
      bytes += sizeOf(last);
      if (last.isRetry || last.others.length > 0 || message.receiveCount > 1 || message.group !== first!.group) break;
      if (bytes >= mostCopied(store) || clock.monotonic() >= until) break;
      const next = await route(message).catch(() => undefined);
      if (!next) break;
      front.push(next);
    }
    return front;
  }

  async function send(messages: RoutedMessage[]): Promise<void> {
    for (const { batch, routed } of messages)
      for (const { subscription, gaps } of routed)
        if (gaps.some((gap) => gap.endsWith(NO_HASH_KEY))) await noteWithheld(store.meta, subscription, batch);
    await sendRouted(store, config.subscriptions, messages);
    messages.forEach(reportGaps);
  }

  /** A stream gives nothing while one of its messages is invisible, so all of them are handed back, in order. */
  async function handBack(messages: Message[], delay: number): Promise<string[]> {
    try {
      for (const { group, receipt } of messages) await store.queues.setVisibility(`ingest/${group}`, receipt, delay);
    } catch (error) {
      log.warn(`Batches could not be handed back, and will return when their time runs out. ${messageOf(error)}`);
    }
    return messages.map(({ id }) => id);
  }

  return async (messages, deadline) => {
    for (let rest = messages; rest.length > 0; ) {
      if (clock.monotonic() >= deadline) return handBack(rest, 0);
      try {
        const front = await routeFront(rest);
        await send(front);
        for (const routeNext of front.at(-1)!.others) await send([routeNext()]);
        rest = rest.slice(front.length);
      } catch (error) {
        const { group: stream, receiveCount } = rest[0]!;
        log.child({ stream }).error(`A batch could not be routed, and will be tried again. ${messageOf(error)}`);
        metrics.record('routeFailures', { stream }, 1);
        return handBack(rest, backOff(receiveCount, FIRST_RETRY, LONGEST_RETRY));
      }
    }
    return [];
  };
}
