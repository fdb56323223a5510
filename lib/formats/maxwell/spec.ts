import type { FormatSpec } from '../format.ts';
import { maxwellFormat } from './encode.ts';

export const maxwell: FormatSpec = {
  description: "Maxwell's rows",
  options: undefined,
  traits: {
    hasIds: true,
    hasData: false,
    hasTransactions: false,
    hasTimeZone: false,
    marksCopies: false,
    namesShard: true,
    packs: false,
    splitsKeyChanges: false,
    contentType: 'application/json',
  },
  create: maxwellFormat,
};
