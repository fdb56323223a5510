import { durationText } from '../lib/base/durations.ts';

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 });

export const countText = (count: number): string => compact.format(count);
export const ago = (time: number, now: number): string =>
  now - time < 1000 ? 'just now' : `${durationText(now - time)} ago`;
