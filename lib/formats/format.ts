import type { ByteWriter } from '../base/byte-writer.ts';
import type { Part } from '../model/batch.ts';
import type { Change, Op } from '../model/change.ts';
import { readBody } from '../model/row.ts';
import type { OptionsSchema } from '../options/fields.ts';

/** What a format says about itself. The config, route and the targets go by this, and never by its name. */
export interface FormatSpec<Options = undefined> {
  /** For the JSON Schema, as in "rowfan's events". */
  description: string;
  /** Of `format: { NAME: { … } }`. Each needs a default, since the name may stand alone. */
  options: OptionsSchema<Options> | undefined;
  traits: Traits;
  create(settings: Settings, options: Options): Format;
}

export interface Traits {
  /** Each line has an id, so a line that equals an earlier one is a repeat of it. */
  hasIds: boolean;
  /** It has whatever a transform sets, such as `data`. Otherwise it has only rows, and reads them by their columns' types. */
  hasData: boolean;
  /** It has messages for `begin` and `commit`. */
  hasTransactions: boolean;
  /** It writes TIMESTAMP values in `timeZone`. */
  hasTimeZone: boolean;
  /** An event that concerns every group goes to each, marked as a copy. Otherwise it goes to the first, and the others wait. */
  marksCopies: boolean;
  /** A truncate or a statement says which shard of a merged table it is of. Otherwise one that removes rows becomes a gap. */
  namesShard: boolean;
  /** A message may hold several events. */
  packs: boolean;
  /** An update of a row's key becomes a delete and an insert. */
  splitsKeyChanges: boolean;
  contentType: string;
}

/** What a format may go by, of a subscription's config. */
export interface Settings {
  timeZone: string;
  jsonColumns: 'embed' | 'text';
  batch: { maxEvents: number };
  /** Present if any column is hidden. */
  columns?: object;
  hasShards?: true;
}

/** Where a queued change came from. */
export interface Origin {
  stream: string;
  /** `sentAt` is when it entered the outbox. */
  message: { id: string; sentAt: number };
  /** All that the message has, unless the change was held or a dead letter. */
  parts?: Part[];
}

/** The changes from `start` up to `end` are on offer, and `start` is taken whatever its size. */
export interface Offer {
  changes: Change[];
  origins: Origin[];
  start: number;
  end: number;
  mostBytes: number;
  /** How many changes the group has finished before `start`. */
  finished: number;
  /** Where the body may be written, over whatever is there. */
  room?: ByteWriter | undefined;
}

/** Covers the changes from the offer's `start` up to `end`. `body` is empty if the format has no use for them. */
export interface Encoded {
  body: Buffer;
  end: number;
}

/** The same offer always gives the same bytes. */
export interface Format {
  /** One request or queue message. */
  message(offer: Offer): Encoded;
  lines(offer: Offer): Encoded;
  /** A message, or a line without its end, that stands in for the offer's first change, whose own line is at `url`. */
  pointer(offer: Offer, url: string, as: 'message' | 'line'): Buffer;
  /** What the format's own consumers expect on Kafka. */
  records?: RecordRules;
}

export interface RecordRules {
  /** Of a row that has a key. `shard` is given where the key must also tell the row's source and real table. */
  key(change: Change, stream: string, shard: string | undefined): string;
  /** Of any other event. `id` tells it from all others. */
  noticeKey?(change: Change, id: string): string;
  headers?(change: Change, stream: string, shard: string | undefined): Record<string, string>;
  /** A delete is followed by a record without a value. */
  hasTombstones: boolean;
  /** The notices that may stand in a table's topic. Its consumers would fail on any other. */
  amongRows: Op[];
}

/** The offer's first change as a line, without the line's end. */
export const lineOf = (format: Format, offer: Offer): Buffer =>
  format.lines({ ...offer, end: offer.start + 1 }).body.subarray(0, -1);

/** A key over a prefix of a long column carries the whole value, which a pointer has no room for. */
const MOST_KEY_LENGTH = 16_384;

/**
 * What a pointer keeps of the body, after a comma: what a row is routed by, and `partial`, without which a `done` would
 * mislead.
 */
export function keptOf(change: Change): string {
  const body = readBody(change);
  const key = body.get('key');
  if (key === undefined) return body.has('partial') ? ',"partial":true' : '';
  const kept = (name: string, json = body.get(name)) =>
    json === undefined ? '' : `,"${name}":${json.length > MOST_KEY_LENGTH ? 'null' : json}`;
  return kept('key') + kept('type') + kept('topic');
}
