// Every format. The config's `format` key, its checks and what route does are derived from this list.
import { canal } from './canal/spec.ts';
import { cloudevents } from './cloudevents/spec.ts';
import { debezium } from './debezium/spec.ts';
import type { Format, FormatSpec, Settings } from './format.ts';
import { maxwell } from './maxwell/spec.ts';
import { rowfan } from './rowfan/spec.ts';

const formats = {
  rowfan,
  canal,
  debezium,
  maxwell,
  cloudevents,
};

export type FormatName = keyof typeof formats;

export const FORMATS: Record<FormatName, FormatSpec<unknown>> = formats;
export const FORMAT_NAMES = Object.keys(FORMATS) as FormatName[];

/** A subscription's choice. Only a format that has options has `formatOptions`. */
export interface FormatConfig {
  format: FormatName;
  formatOptions?: unknown;
}

export const formatOf = (subscription: FormatConfig & Settings): Format =>
  FORMATS[subscription.format].create(subscription, subscription.formatOptions);
