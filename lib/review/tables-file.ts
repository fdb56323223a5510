// rowfan.tables.json: the tables' definitions, committed beside the config so that a review needs no server.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { rowfan, say } from '../base/advice.ts';
import { requireFormat, UsageError } from '../base/errors.ts';
import { decodeFile } from '../config/text-file.ts';
import type { Config } from '../config/types.ts';
import { COLUMN_TYPES, qualifiedName, type TableDefinition } from '../model/table.ts';
import type { SourceCatalog } from '../source/tables.ts';

export const TABLES_FILE = 'rowfan.tables.json';
const VERSION = 1;

/** The tables of one source. */
export interface KnownSource extends SourceCatalog {
  stream: string;
  source: string;
}

const names = z.array(z.string());
const marked = z.literal(true).optional();
const fileSchema = z.object({
  sources: z.record(z.string(), z.object({ partialRows: marked })),
  tables: z.array(
    z.object({
      database: z.string(),
      name: z.string(),
      caseless: marked,
      sources: names,
      key: names,
      columns: z.array(
        z.object({
          name: z.string(),
          type: z.enum(COLUMN_TYPES),
          nullable: z.boolean(),
          unsigned: marked,
          length: z.int().optional(),
          scale: z.int().min(0).max(65).optional(),
          charset: z.string().optional(),
          collation: z.string().optional(),
          formerNames: names.optional(),
          copiedNames: names.optional(),
          labels: names.optional(),
        }),
      ),
    }),
  ),
});

export const tablesFileOf = (configFile: string): string => join(dirname(configFile), TABLES_FILE);
const labelOf = ({ stream, source }: Pick<KnownSource, 'stream' | 'source'>) => `${stream}/${source}`;

/** Shards share an entry, and each column has a line, so that a migration makes a small diff. */
export function tablesText(known: KnownSource[]): string {
  const entries = new Map<string, { table: TableDefinition; sources: string[] }>();
  for (const each of known) {
    for (const { database, name, caseless, key, columns } of each.tables) {
      const table = { database, name, caseless, key, columns };
      const text = qualifiedName(table) + ' ' + JSON.stringify(table);
      if (!entries.has(text)) entries.set(text, { table, sources: [] });
      entries.get(text)!.sources.push(labelOf(each));
    }
  }
  const tables = [...entries.keys()].sort().map((text) => {
    const { table, sources } = entries.get(text)!;
    const { columns, ...head } = table;
    const lines = columns.map(
      (column) => `      ${JSON.stringify(fileSchema.shape.tables.element.shape.columns.element.parse(column))}`,
    );
    return `    ${JSON.stringify({ ...head, sources }).slice(0, -1)},"columns":[\n${lines.join(',\n')}\n    ]}`;
  });
  const sources = known.map((each) => `    "${labelOf(each)}": ${JSON.stringify({ partialRows: each.partialRows })}`);
  return `{\n  "version": ${VERSION},\n  "sources": {\n${sources.join(',\n')}\n  },\n  "tables": [\n${tables.join(',\n')}\n  ]\n}\n`;
}

export function writeTablesFile(path: string, known: KnownSource[]): void {
  writeFileSync(`${path}.new`, tablesText(known));
  renameSync(`${path}.new`, path);
}

function parse(path: string) {
  const damaged = (how: string) => new UsageError(say`${path} ${how}. Write it anew with ${rowfan.pullSchema()}.`);
  const text = decodeFile(path, readFileSync(path));
  if (/^<{7} /m.test(text)) throw damaged('has a merge conflict');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw damaged('is not JSON');
  }
  const { version } = (value ?? {}) as { version?: unknown };
  if (typeof version !== 'number') throw damaged('has no "version"');
  requireFormat(path, version, VERSION);
  const { data, error } = fileSchema.safeParse(value);
  if (!data) throw damaged(`is damaged at ${error.issues[0]!.path.join('.')}`);
  return data;
}

/** Undefined if there is no such file. Every source of `config` must be in it. */
export function readTablesFile(path: string, { streams }: Config): KnownSource[] | undefined {
  if (!existsSync(path)) return undefined;
  const file = parse(path);
  const entries = file.tables.map(({ sources, ...table }) => ({ sources, table }));
  return streams.flatMap(({ name: stream, sources }) =>
    sources.map(({ name: source }) => {
      const label = labelOf({ stream, source });
      if (!Object.hasOwn(file.sources, label))
        throw new UsageError(say`${path} lacks the source ${label}. Bring it up to date with ${rowfan.pullSchema()}.`);
      const tables = entries.filter((each) => each.sources.includes(label)).map(({ table }) => table);
      return { stream, source, ...file.sources[label], tables };
    }),
  );
}
