import { ByteWriter } from '../../base/byte-writer.ts';
import { type Change, copyChange, isBlank, withBody } from '../../model/change.ts';
import { EventWriter } from '../../model/event.ts';
import { toJson } from '../../model/json.ts';
import { type Format, keptOf, type Offer } from '../format.ts';

const USUAL_ENVELOPE = 320;
const USUAL_EVENT = 64 * 1024;
const OPENING = '{"events":[';

/** Sized so that it seldom has to grow. */
function writerFor({ changes, start, end, mostBytes, room }: Offer): ByteWriter {
  let size = 0;
  for (let at = start; at < end && size < mostBytes; at++)
    size += changes[at]!.end - changes[at]!.start + USUAL_ENVELOPE;
  if (!room) return new ByteWriter(size);
  room.length = 0;
  room.reserve(size);
  return room;
}

/** Writes events until the next would take the output past `mostBytes`, and gives the index of that one. */
function writeEvents(events: EventWriter, { changes, start, end }: Offer, mostBytes: number): number {
  const { out } = events;
  const empty = out.length;
  for (let at = start; at < end; at++) {
    if (isBlank(changes[at]!)) continue;
    const before = out.length;
    copyChange(changes[at]!, events);
    if (out.length > mostBytes && before > empty) {
      out.length = before;
      return at;
    }
  }
  return end;
}

export const rowfanFormat: Format = {
  message(offer) {
    const events = new EventWriter(writerFor(offer), ',');
    const { out } = events;
    out.ascii(OPENING);
    // The two closing bytes take the place of the last comma.
    const end = writeEvents(events, offer, offer.mostBytes - 1);
    if (out.length === OPENING.length) return { body: Buffer.alloc(0), end };
    out.length--;
    out.ascii(']}');
    return { body: events.finished(), end };
  },

  lines(offer) {
    const events = new EventWriter(writerFor(offer), '\n');
    const end = writeEvents(events, offer, offer.mostBytes);
    return { body: events.finished(), end };
  },

  pointer(offer, url, as) {
    const line = eventText(asPointer(offer.changes[offer.start]!, url));
    return Buffer.from(as === 'line' ? line : `${OPENING}${line}]}`);
  },
};

export const asPointer = (change: Change, url: string): Change =>
  withBody({ ...change, statement: undefined }, `${keptOf(change)},"blob":${toJson(url)}`);

const single = new EventWriter(new ByteWriter(), '\n');

export function eventText(change: Change): string {
  // A huge event has a writer of its own, so that its memory is not kept.
  const events = change.end - change.start > USUAL_EVENT ? new EventWriter(new ByteWriter(), '\n') : single;
  events.out.length = 0;
  copyChange(change, events);
  const line = events.finished();
  return line.toString('utf8', 0, line.length - 1);
}
