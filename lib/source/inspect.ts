// What `check` finds out about one server or folder.

import { withScope } from '../base/abort.ts';
import { messageOf } from '../base/errors.ts';
import type { Secrets } from '../base/secrets.ts';
import { plural } from '../base/text.ts';
import type { Endpoint, FolderSourceConfig, ServerSourceConfig } from '../config/types.ts';
import { isUserTable } from '../match/user-tables.ts';
import { asNamedOn, qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { addressOf } from '../options/url.ts';
import type { Capture } from './feed.ts';
import { filesInFolder } from './files/folder.ts';
import { findCutOffs } from './live/cut-off.ts';
import { type Findings, preflight } from './live/preflight.ts';
import { readGtidState } from './position/gtids.ts';
import { openServer } from './protocol/server.ts';
import { readCatalog } from './schema/catalog.ts';
import { tablesInFolder } from './tables.ts';

export interface Inspection extends Findings {
  summary: string;
  /** Undefined where they cannot all be known. */
  tables?: TableDefinition[];
  views?: TableName[];
  identity?: string;
}

const failed =
  (summary: string) =>
  (error: unknown): Inspection => ({ summary, problems: [messageOf(error)], warnings: [] });

export function inspectServer(
  config: ServerSourceConfig,
  endpoint: Endpoint,
  capture: Capture,
  secrets: Secrets,
): Promise<Inspection> {
  return withScope(new AbortController().signal, async ({ signal }) => {
    const server = await openServer(config.name, { config, endpoint, secrets, signal });
    const { problems, warnings } = await preflight(server);
    const hasGtids = problems.length === 0 && (await readGtidState(server)) !== undefined;
    if (problems.length === 0 && config.standby && !hasGtids && config.failover.rewind === undefined) {
      warnings.push(
        'GTIDs are off, so a failover would stop the stream. Turn gtid_mode ON, or set "failover: { rewind: 60s }".',
      );
    }
    const cutOffs = await findCutOffs(server, capture);
    problems.push(...cutOffs.losses, ...cutOffs.hazards, ...cutOffs.faults);
    warnings.push(...cutOffs.warnings);
    const tables = await readCatalog(
      server,
      server.dialect,
      (table) => capture.table(table),
      (table, reason) => {
        if (server.settings.get('binlog_row_metadata') === 'FULL') return;
        warnings.push(
          `The catalog does not give ${qualifiedName(table)} for certain (${reason}), so its rows need binlog_row_metadata=FULL.`,
        );
      },
    );
    const views = await server.query(
      "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_TYPE = 'VIEW'",
    );
    return {
      summary: `${server.address}, version ${server.settings.get('version')}, GTIDs ${hasGtids ? 'on' : 'off'}`,
      problems,
      warnings,
      tables,
      views: views
        .map(([database, name]) => asNamedOn(server.dialect, { database: database!, name: name! }))
        .filter(isUserTable),
      identity: server.identity,
    };
  }).catch(failed(addressOf(endpoint)));
}

export function inspectFolder({ binlogs }: FolderSourceConfig): Promise<Inspection> {
  const inspect = async (): Promise<Inspection> => {
    const summary = `${binlogs}, ${plural((await filesInFolder(binlogs)).length, 'file')}`;
    const tables = await tablesInFolder(binlogs);
    return { summary, problems: [], warnings: [], tables: tables.length > 0 ? tables : undefined };
  };
  return inspect().catch(failed(binlogs));
}
