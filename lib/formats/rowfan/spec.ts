import type { FormatSpec } from '../format.ts';
import { rowfanFormat } from './encode.ts';

export const rowfan: FormatSpec = {
  description: "rowfan's events",
  options: undefined,
  traits: {
    hasIds: true,
    hasData: true,
    hasTransactions: true,
    hasTimeZone: false,
    marksCopies: true,
    namesShard: true,
    packs: true,
    splitsKeyChanges: false,
    contentType: 'application/json',
  },
  create: () => rowfanFormat,
};
