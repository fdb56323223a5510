import { ByteWriter } from '../../base/byte-writer.ts';
import { copyChange, isBlank } from '../../model/change.ts';
import { EventWriter } from '../../model/event.ts';
import { toJson } from '../../model/json.ts';
import { type Format, keptOf, type Offer } from '../format.ts';

const USUAL_ENVELOPE = 320;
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

  pointer(offer, url) {
    const change = offer.changes[offer.start]!;
    const bytes = Buffer.from(`${keptOf(change)},"blob":${toJson(url)}`);
    const changes = [{ ...change, statement: undefined, bytes, start: 0, end: bytes.length }];
    return rowfanFormat.message({ ...offer, changes, start: 0, end: 1 }).body;
  },
};
