// A format that toys.slow.test.ts copies to lib/formats/tally. Its imports are right in both places.
import type { FormatSpec, Offer } from '../../../lib/formats/format.ts';

export const tally: FormatSpec<{ mark: string }> = {
  description: 'a mark and the op of each change',
  options: ({ section, text }) => section({ mark: text.default('+') }),
  traits: {
    hasIds: false,
    hasData: false,
    hasTransactions: false,
    hasTimeZone: false,
    marksCopies: false,
    namesShard: false,
    packs: false,
    splitsKeyChanges: false,
    contentType: 'text/plain',
  },
  create: (_, { mark }) => {
    const encoder =
      (ending: string) =>
      ({ changes, start }: Offer) => ({ body: Buffer.from(mark + changes[start]!.op + ending), end: start + 1 });
    return { message: encoder(''), lines: encoder('\n'), pointer: (_offer, url) => Buffer.from(url) };
  },
};
