import type { FormatSpec } from '../format.ts';
import { canalFormat } from './encode.ts';

export const canal: FormatSpec = {
  description: "canal's flat messages",
  options: undefined,
  // canal's consumers run each statement that they get, and canal gives it to its first partition.
  traits: {
    hasIds: true,
    hasData: false,
    hasTransactions: false,
    hasTimeZone: true,
    marksCopies: false,
    namesShard: false,
    packs: true,
    splitsKeyChanges: false,
    contentType: 'application/json',
  },
  create: canalFormat,
};
