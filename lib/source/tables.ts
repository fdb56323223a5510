// A source's tables as they are now, for the commands that review a config.

import { withScope } from '../base/abort.ts';
import type { Runtime } from '../base/runtime.ts';
import { EVENT, FIRST_OFFSET } from '../binlog/event.ts';
import { writerOf } from '../binlog/framing.ts';
import { definitionFromMetadata } from '../binlog/metadata.ts';
import { parseTableMap } from '../binlog/table-map.ts';
import type { SourceConfig } from '../config/types.ts';
import { isUserTable } from '../match/user-tables.ts';
import type { Flavor } from '../model/query.ts';
import type { TableDefinition } from '../model/table.ts';
import { openFiles } from './files/file-source.ts';
import { filesInFolder } from './files/folder.ts';
import { openServer } from './protocol/server.ts';
import { readCatalog } from './schema/catalog.ts';
import { mapOf, tableKey } from './transaction/table-maps.ts';

export interface SourceCatalog {
  tables: TableDefinition[];
  /** The server logs only some columns of a row, unless a session says otherwise. */
  partialRows?: true | undefined;
}

export async function readSourceCatalog(
  config: SourceConfig,
  { secrets }: Pick<Runtime, 'secrets'>,
): Promise<SourceCatalog> {
  if ('binlogs' in config) return { tables: await tablesInFolder(config.binlogs) };
  return withScope(new AbortController().signal, async ({ signal }) => {
    const server = await openServer(config.name, { config, endpoint: config.url, secrets, signal });
    const tables = await readCatalog(server, server.dialect, isUserTable, () => {});
    return { tables, partialRows: server.settings.get('binlog_row_image') !== 'FULL' || undefined };
  });
}

/** Files have no catalog. These are the tables whose rows carry full metadata, and every checksum is verified on the way. */
export async function tablesInFolder(folder: string): Promise<TableDefinition[]> {
  const { binlogs } = await openFiles(await filesInFolder(folder));
  const [first] = await binlogs.files();
  const maps = new Map<string, Flavor>();
  let flavor: Flavor = 'mysql';
  for await (const events of binlogs.read({ file: first!.name, offset: FIRST_OFFSET })) {
    for (const event of events) {
      if (event.type === EVENT.formatDescription) ({ flavor } = writerOf(event));
      else if (event.type === EVENT.tableMap) maps.set(mapOf(event).toString('latin1'), flavor);
    }
  }
  const tables = [...maps].flatMap(
    ([map, writer]) => definitionFromMetadata(parseTableMap(Buffer.from(map, 'latin1'), writer)) ?? [],
  );
  return [...new Map(tables.filter(isUserTable).map((table) => [tableKey(table), table])).values()];
}
