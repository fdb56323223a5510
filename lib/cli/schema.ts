import { Command } from 'commander';
import { plural } from '../base/text.ts';
import { loadConfig } from '../config/load.ts';
import { type Column, qualifiedName, type TableDefinition } from '../model/table.ts';
import { reloadSchema, showSchemas } from '../operate/schema.ts';
import { askSources } from '../review/known-tables.ts';
import { TABLES_FILE, tablesFileOf, writeTablesFile } from '../review/tables-file.ts';
import { carryOut, YES } from './confirm.ts';
import { withInstallation } from './operating.ts';
import { type ConfigOptions, collect, statelessCommand } from './options.ts';
import { paint, paragraph, print, table } from './screen.ts';
import { reportOrder, type SourceOptions, sourceCommand } from './source-commands.ts';
import { localRuntime } from './terminal.ts';

interface SchemaOptions extends SourceOptions {
  table?: string[];
}

const tableCommand = (name: string) =>
  sourceCommand(name).option('--table <glob>', 'only these tables, as database.table; can be repeated', collect);

export const command = new Command('schema')
  .description('show the schema history, take tables from the catalog again, or save their definitions for reviews')
  .addCommand(
    tableCommand('show').description('list the tables at the saved cursor; with --table, their columns').action(show),
    { isDefault: true },
  )
  .addCommand(
    tableCommand('reload')
      .description("take today's catalog for the tables' definitions at the cursor")
      .option(...YES)
      .action(reload),
  )
  .addCommand(
    statelessCommand('pull')
      .description(
        `write the tables' definitions to ${TABLES_FILE}, for check --offline, explain, types, test and diff`,
      )
      .action(pull),
  );

function typeText({ type, length, scale, labels, unsigned }: Column): string {
  const sizes = labels?.map((label) => `'${label}'`) ?? [length, scale].filter((size) => size !== undefined);
  return `${type}${sizes.length > 0 ? `(${sizes.join()})` : ''}${unsigned ? ' unsigned' : ''}`;
}

function columnLines(definition: TableDefinition): string[] {
  const rows = definition.columns.map((column) => {
    const { name, charset = '', nullable } = column;
    const inKey = String(definition.key.indexOf(name) + 1 || '');
    return [name, typeText(column), charset, nullable ? 'yes' : 'no', inKey].map((cell) => paint(cell));
  });
  const lines = table(['COLUMN', 'TYPE', 'CHARSET', 'NULL', 'KEY'], rows);
  return [paint(qualifiedName(definition), 'bold'), ...lines.map((line) => `  ${line}`)];
}

function tableLines(tables: TableDefinition[]): string[] {
  const rows = tables.map((each) => [qualifiedName(each), String(each.columns.length), each.key.join(', ')]);
  const painted = rows.map((row) => row.map((cell) => paint(cell)));
  return rows.length === 0 ? [] : table(['TABLE', 'COLUMNS', 'KEY'], painted);
}

async function show(name: string | undefined, options: SchemaOptions): Promise<void> {
  const choice = { stream: options.stream, source: name, globs: options.table };
  const schemas = await withInstallation(options, (installation) => showSchemas(installation, choice));
  print(options, schemas, () =>
    schemas.flatMap(({ stream, source, position, tables, unknown }) => [
      `${paint(`${stream}/${source}`, 'bold')}  ${position ? paint(`${plural(tables.length, 'table')} known at ${position}`) : 'has no position yet'}`,
      ...(options.table ? tables.flatMap(columnLines) : tableLines(tables)).map((line) => `  ${line}`),
      ...unknown.flatMap((each) =>
        paragraph(`${qualifiedName(each.table)} is unknown: ${each.reason}.`, '  ', 'yellow'),
      ),
    ]),
  );
}

async function pull(options: ConfigOptions): Promise<void> {
  const known = await askSources(loadConfig(options.config), localRuntime());
  const path = tablesFileOf(options.config);
  writeTablesFile(path, known);
  const lines = known.map(({ stream, source, tables }) => {
    const doubt =
      tables.length > 0
        ? ''
        : '. A server shows those that the account may SELECT from, and a folder those with full row metadata';
    return `${stream}/${source}: ${plural(tables.length, 'table')}${doubt}`;
  });
  print({}, undefined, () =>
    [...lines, `Wrote ${path}. Commit it, and pull again after a migration.`].map((line) => paint(line)),
  );
}

async function reload(source: string | undefined, options: SchemaOptions): Promise<void> {
  const choice = { stream: options.stream, source, globs: options.table };
  reportOrder(await carryOut(reloadSchema, choice, options, { loses: false }), options);
}
