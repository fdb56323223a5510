// Cuts the messages that go to a target in one call.
import type { SubscriptionConfig } from '../config/types.ts';
import { type Encoded, type Format, lineOf, type Offer } from '../formats/format.ts';
import { type Change, hasRow } from '../model/change.ts';
import { readBody, readSteadyKey } from '../model/row.ts';
import { fold } from '../model/same-value.ts';
import { shardOf } from '../model/shown.ts';
import { traitsOf } from '../targets/registry.ts';
import type { Address, Limits } from '../targets/target.ts';

/** It covers the changes from `start` up to `end`. */
export interface Cut extends Encoded {
  start: number;
  address: Address;
}

function addressOf(change: Change): Address {
  const body = readBody(change);
  const text = (json: string | undefined) => (json?.startsWith('"') ? (JSON.parse(json) as string) : undefined);
  const key = body.get('key');
  return {
    key: /^[-\d]/.test(key ?? '') ? key : text(key),
    type: text(body.get('type')),
    topic: text(body.get('topic')),
  };
}

/** Undefined for what may concern several rows. */
function rowOf(change: Change, stream: string): string | undefined {
  const key = hasRow(change.op) ? readSteadyKey(change) : undefined;
  return key && [shardOf(change, stream), ...[...key.values()].map(fold)].join('\0');
}

/** Whether no message of the subscription holds more than one event. */
export const hasSingles = (subscription: SubscriptionConfig, { entries }: Limits): boolean =>
  !!entries?.areLines || !traitsOf(subscription).packs || subscription.batch.maxEvents === 1;

/** The first cut is there whatever its size. If its body is empty, it is the only one. */
export function callCutter(subscription: SubscriptionConfig, limits: Limits, format: Format): (offer: Offer) => Cut[] {
  const { entries } = limits;
  if (!entries) return (offer) => [{ ...format.message(offer), start: 0, address: {} }];
  const areSingles = hasSingles(subscription, limits);

  function cutAt(offer: Offer, start: number): Cut {
    const { changes } = offer;
    const address = subscription.transform ? addressOf(changes[start]!) : {};
    const from = { ...offer, start, finished: offer.finished + start };
    if (entries!.areLines) return { body: lineOf(format, from), start, end: start + 1, address };
    const most = areSingles ? start + 1 : Math.min(offer.end, start + subscription.batch.maxEvents);
    let end = subscription.transform ? start + 1 : most;
    while (end < most && JSON.stringify(addressOf(changes[end]!)) === JSON.stringify(address)) end++;
    return { ...format.message({ ...from, end }), start, address };
  }

  /** Cuts with different orders may overtake each other. One with none goes alone. */
  function orderAt({ changes, origins }: Offer, at: number): string | undefined {
    const key = subscription.transform && addressOf(changes[at]!).key;
    return key ?? (entries!.oneFor === 'row' && areSingles ? rowOf(changes[at]!, origins[at]!.stream) : undefined);
  }

  return (offer) => {
    const cuts: Cut[] = [];
    const orders = new Set<string | undefined>();
    for (let start = 0, bytes = 0; start < offer.end && cuts.length < entries.most; start = cuts.at(-1)!.end) {
      const order = entries.oneFor ? orderAt(offer, start) : String(start);
      if (start > 0 && (order === undefined || orders.has(undefined) || orders.has(order))) break;
      orders.add(order);
      const cut = cutAt(offer, start);
      if (cut.body.length === 0) return start > 0 ? cuts : [cut];
      if ((bytes += cut.body.length) > offer.mostBytes && start > 0) break;
      cuts.push(cut);
    }
    return cuts;
  };
}
