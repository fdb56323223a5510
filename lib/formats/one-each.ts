// For the formats that give each change a message of its own, which is also its line.
import { isBlank } from '../model/change.ts';
import type { Encoded, Format, Offer } from './format.ts';

/** `blob` is given for a pointer. */
export type Encode = (offer: Offer, at: number, blob?: string) => string;

export function oneEach(encode: Encode): Format {
  const textAt = (offer: Offer, at: number, ending: string) =>
    Buffer.from(isBlank(offer.changes[at]!) ? '' : encode(offer, at) + ending);

  function lines(offer: Offer): Encoded {
    const pieces: Buffer[] = [];
    let end = offer.start;
    for (let size = 0; end < offer.end && size < offer.mostBytes; size += pieces.at(-1)!.length)
      pieces.push(textAt(offer, end++, '\n'));
    return { body: Buffer.concat(pieces), end };
  }

  return {
    message: (offer) => ({ body: textAt(offer, offer.start, ''), end: offer.start + 1 }),
    lines,
    pointer: (offer, url) => Buffer.from(encode(offer, offer.start, url)),
  };
}
