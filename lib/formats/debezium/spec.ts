import type { FormatSpec } from '../format.ts';
import { type DebeziumOptions, debeziumFormat } from './encode.ts';

export const debezium: FormatSpec<DebeziumOptions> = {
  description: "Debezium's change events",
  options: ({ flag, section, word }) =>
    section({
      decimals: word('precise', 'string', 'double').default('precise').describe("Debezium's decimal.handling.mode."),
      times: word('adaptive', 'connect', 'isostring').default('adaptive').describe("Debezium's time.precision.mode."),
      schemas: flag
        .default(false)
        .describe("Each key and value carries its schema, as with Kafka Connect's schemas.enable."),
    }),
  // Its consumers would run a truncate on the rows of all shards.
  traits: {
    hasIds: true,
    hasData: false,
    hasTransactions: false,
    hasTimeZone: false,
    marksCopies: false,
    namesShard: false,
    packs: false,
    splitsKeyChanges: true,
    contentType: 'application/json',
  },
  create: debeziumFormat,
};
