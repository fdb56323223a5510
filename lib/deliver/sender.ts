// Cuts payloads to the size that the target takes, and sends them.
import { createHash } from 'node:crypto';
import { ByteWriter } from '../base/byte-writer.ts';
import type { Clock } from '../base/clock.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { lineOf, type Offer } from '../formats/format.ts';
import { formatOf } from '../formats/registry.ts';
import { isBlank } from '../model/change.ts';
import type { Blobs } from '../store/store.ts';
import {
  type ChangeSending,
  type Entry,
  type EntrySending,
  type Limits,
  MOST_LINE_BYTES,
  type PayloadSending,
  type Receipt,
  Refusal,
  type Target,
} from '../targets/target.ts';
import { type Cut, callCutter, hasSingles } from './calls.ts';
import type { Cursor } from './cursor.ts';
import { digestOf, type Pending } from './pending.ts';

/** How long a target's refusal of a size is remembered. */
const SMALLER_FOR = 600_000;

/** An attempt at the changes up to `end`. Lines have no id. */
export type Outcome = { end: number } & ({ ok: true; events: number; id: string } | { ok: false; error: unknown });

/** A payload starts at the first of the `offered` changes. */
export interface Sender {
  /** The most changes that a payload has. */
  readonly most: number;
  /** False for lines, which fail whatever they say. */
  readonly canReject: boolean;
  /** How many of the changes fit the payload. */
  reach(offered: Pending, cursor: Cursor): number;
  /** `link` goes into the payload's id. Throws only if the store fails. */
  send(group: string, offered: Pending, cursor: Cursor, link: string | undefined): Promise<Outcome>;
}

function offerOf({ changes, origins }: Pending, { finished }: Cursor, mostBytes: number): Offer {
  return { changes, origins, start: 0, end: changes.length, mostBytes, finished };
}

const eventsIn = ({ changes }: Pending, end: number) =>
  changes.slice(0, end).filter((change) => !isBlank(change)).length;

async function attempt(offered: Pending, end: number, sending: Promise<void>): Promise<Outcome> {
  try {
    await sending;
    return { ok: true, end, id: '', events: eventsIn(offered, end) };
  } catch (error) {
    return { ok: false, end, error };
  }
}

/** Lines go out megabytes at a time, and a new buffer for each write made V8 run a full collection every few writes. */
let spareRoom: ByteWriter | undefined;

function lineSender(subscription: SubscriptionConfig, target: Limits & PayloadSending): Sender {
  const format = formatOf(subscription);
  return {
    most: Number.POSITIVE_INFINITY,
    canReject: false,
    reach: (offered, cursor) => format.lines(offerOf(offered, cursor, target.mostBytes)).end,
    async send(group, offered, cursor) {
      const room = spareRoom ?? new ByteWriter();
      spareRoom = undefined;
      const { body, end } = format.lines({ ...offerOf(offered, cursor, target.mostBytes), room });
      if (body.length === 0) return { ok: true, end, id: '', events: 0 };
      const outcome = await attempt(offered, end, target.send({ id: '', group, body }));
      if (room.buffer.length <= MOST_LINE_BYTES) spareRoom = room;
      return outcome;
    },
  };
}

const changeSender = (target: Limits & ChangeSending): Sender => ({
  most: Number.POSITIVE_INFINITY,
  canReject: false,
  reach: ({ changes }) => changes.length,
  send: (group, offered, cursor) =>
    attempt(offered, offered.changes.length, target.sendChanges(offerOf(offered, cursor, target.mostBytes), group)),
});

function messageSender(
  subscription: SubscriptionConfig,
  target: Limits & (PayloadSending | EntrySending),
  blobs: Blobs,
  clock: Clock,
): Sender {
  const format = formatOf(subscription);
  const cutCall = callCutter(subscription, target, format);
  const areSingles = hasSingles(subscription, target);
  let smaller = { bytes: 0, until: Number.NEGATIVE_INFINITY };

  /** A retry has the changes of the attempt before it, whatever has been learnt since. */
  function firstOffer(offered: Pending, cursor: Cursor): Offer {
    const isSmaller = cursor.failure?.changes === undefined && clock.monotonic() < smaller.until;
    return offerOf(offered, cursor, isSmaller ? smaller.bytes : target.mostBytes);
  }

  /** The blob's name is a hash of the whole event: the same on a retry, and known only to those who have the event. */
  async function pointerTo(offer: Offer): Promise<Buffer> {
    const whole = lineOf(format, offer);
    const key = `events/${subscription.name}/${createHash('sha256').update(whole).digest('hex')}.json`;
    await blobs.put(key, whole);
    return format.pointer(offer, await blobs.url(key), target.entries?.areLines ? 'line' : 'message');
  }

  async function post(group: string, offered: Pending, link: string | undefined, cuts: Cut[]): Promise<Outcome> {
    // Each id is the next one's link.
    const entries = cuts.map(({ start, end, body, address }): Entry => {
      link = `msg_${digestOf(link ? `${subscription.name} ${link}` : subscription.name, offered, end, start)}`;
      const change = areSingles ? offered.changes[start] : undefined;
      return { id: link, group, body, address, stream: offered.origins[start]!.stream, change };
    });
    const { id, body } = entries[0]!;
    if (body.length === 0) return { ok: true, end: cuts[0]!.end, id, events: 0 };
    try {
      const { accepted, error }: Receipt =
        'send' in target
          ? await target.send({ id, group, body }).then(() => ({ accepted: 1 }))
          : await target.sendEntries(entries);
      if (accepted === 0) return { ok: false, end: cuts[0]!.end, error };
      const { end } = cuts[accepted - 1]!;
      return { ok: true, end, id: entries[accepted - 1]!.id, events: eventsIn(offered, end) };
    } catch (error) {
      return { ok: false, end: cuts.at(-1)!.end, error };
    }
  }

  return {
    most: Math.max(subscription.batch.maxEvents, target.entries?.most ?? 0),
    canReject: true,
    reach: (offered, cursor) => cutCall(firstOffer(offered, cursor)).at(-1)!.end,
    async send(group, offered, cursor, link) {
      for (let offer = firstOffer(offered, cursor); ; offer = { ...offer, mostBytes: smaller.bytes }) {
        const cuts = cutCall(offer);
        const bytes = cuts.reduce((sum, { body }) => sum + body.length, 0);
        let { end } = cuts[0]!;
        if (bytes <= target.mostBytes) {
          const outcome = await post(group, offered, link, cuts);
          if (outcome.ok || !(outcome.error instanceof Refusal && outcome.error.kind === 'too-large')) return outcome;
          ({ end } = outcome);
        }
        if (eventsIn(offered, end) === 1) {
          const start = offered.changes.findIndex((change) => !isBlank(change));
          return post(group, offered, link, [{ ...cuts[0]!, body: await pointerTo({ ...offer, start }) }]);
        }
        smaller = { bytes: bytes >> 1, until: clock.monotonic() + SMALLER_FOR };
      }
    },
  };
}

export function createSender(subscription: SubscriptionConfig, target: Target, blobs: Blobs, clock: Clock): Sender {
  if ('sendChanges' in target) return changeSender(target);
  const isLines = target.takes === 'lines' && 'send' in target;
  return isLines ? lineSender(subscription, target) : messageSender(subscription, target, blobs, clock);
}
