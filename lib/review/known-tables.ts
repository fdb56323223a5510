// Where the commands that review a config get the tables' definitions.
import { rowfan, say } from '../base/advice.ts';
import { RowfanError, textOf } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { Config, StreamConfig, SubscriptionConfig } from '../config/types.ts';
import { quoteName } from '../match/glob.ts';
import { globMatcher, tableMatcher } from '../match/tables.ts';
import type { TableDefinition, TableName } from '../model/table.ts';
import { readSourceCatalog } from '../source/tables.ts';
import { type KnownSource, readTablesFile, TABLES_FILE, tablesFileOf } from './tables-file.ts';

/** There is no file, and a source does not answer. */
export class NoTables extends RowfanError {}

export function askSources({ streams }: Config, runtime: Pick<Runtime, 'secrets'>): Promise<KnownSource[]> {
  const asked = streams.flatMap(({ name: stream, sources }) =>
    sources.map(async (source) => ({
      stream,
      source: source.name,
      ...(await readSourceCatalog(source, runtime).catch((error: unknown) => {
        throw new RowfanError(say`The tables of ${stream}/${source.name} could not be read. ${textOf(error)}`);
      })),
    })),
  );
  return Promise.all(asked);
}

/** From the file beside the config, or else from the sources. */
export async function knownTables(
  configFile: string,
  config: Config,
  runtime: Pick<Runtime, 'secrets'>,
): Promise<KnownSource[]> {
  return (
    readTablesFile(tablesFileOf(configFile), config) ??
    askSources(config, runtime).catch((error: unknown) => {
      throw new NoTables(
        say`There is no ${TABLES_FILE}. Write it with ${rowfan.pullSchema()} where the servers can be reached, and commit it.\n${textOf(error)}`,
      );
    })
  );
}

export const findTable = (tables: TableDefinition[], { database, name }: TableName): TableDefinition | undefined =>
  tables.find(globMatcher([`${quoteName(database)}.${quoteName(name)}`]));

/** The sources of the subscription's streams, each with only the tables that it takes. */
export function takenBy(
  subscription: SubscriptionConfig,
  streams: StreamConfig[],
  known: KnownSource[],
): KnownSource[] {
  const matches = tableMatcher(subscription);
  return streams
    .filter(({ name }) => subscription.streams.includes(name))
    .flatMap(({ name, exclude }) => {
      const isRead = tableMatcher({ exclude });
      return known
        .filter(({ stream }) => stream === name)
        .map((each) => ({ ...each, tables: each.tables.filter((table) => isRead(table) && matches(table)) }));
    });
}
