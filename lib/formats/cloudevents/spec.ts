import type { FormatSpec } from '../format.ts';
import { cloudEventsFormat } from './encode.ts';

export const cloudevents: FormatSpec = {
  description: 'CloudEvents 1.0',
  options: undefined,
  traits: {
    hasIds: true,
    hasData: true,
    hasTransactions: true,
    hasTimeZone: false,
    marksCopies: true,
    namesShard: true,
    packs: false,
    splitsKeyChanges: false,
    contentType: 'application/cloudevents+json',
  },
  create: () => cloudEventsFormat,
};
