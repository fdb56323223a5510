import { rowfan, say } from '../base/advice.ts';
import { errorAt, RowfanError, UsageError } from '../base/errors.ts';
import { loadConfig } from '../config/load.ts';
import { findSubscription } from '../operate/names.ts';
import { eventSchema } from '../review/event-schema.ts';
import { knownTables, takenBy } from '../review/known-tables.ts';
import { typeScriptOf } from '../review/typescript.ts';
import { isCopy, spellingOf, traitsOf } from '../targets/registry.ts';
import { type ConfigOptions, statelessCommand } from './options.ts';
import { localRuntime } from './terminal.ts';

interface Options extends ConfigOptions {
  jsonSchema?: boolean;
}

export const command = statelessCommand('types')
  .description("print the TypeScript types of a subscription's events")
  .argument('<subscription>')
  .option('--json-schema', 'print a JSON Schema for one event')
  .addHelpText('after', '\nExample:\n  rowfan types search > src/events.ts')
  .action((name: string, options: Options) =>
    types(name, options).catch((error: unknown) => Promise.reject(errorAt(error, options))),
  );

async function types(name: string, options: Options): Promise<void> {
  const config = loadConfig(options.config);
  const subscription = findSubscription(config, name);
  if (isCopy(subscription))
    throw new UsageError(`${name} is a copy, which has tables and no events. Take the types from its database.`);
  // In such a format rowfan's events reach only a transform.
  if (!traitsOf(subscription).hasData && (options.jsonSchema || !subscription.transform)) {
    throw new UsageError(
      `${name} is delivered in the ${spellingOf(subscription)} format, and the types are those of rowfan's own events. Use that format's own, or deliver rowfan's.`,
    );
  }
  const taken = takenBy(subscription, config.streams, await knownTables(options.config, config, localRuntime()));
  const schema = eventSchema(subscription, taken);
  if (schema.definitions.RowEvent!.anyOf!.length === 0) {
    throw new RowfanError(
      say`${name} gets the rows of no known table. Check its "tables" and "columns.include", or run ${rowfan.pullSchema()}.`,
    );
  }
  process.stdout.write(options.jsonSchema ? `${JSON.stringify(schema, null, 2)}\n` : typeScriptOf(name, schema));
}
