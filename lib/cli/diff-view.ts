// `diff` for people: on a terminal, or in a pull request.
import { printable } from '../base/text.ts';
import type { ColumnChange, Diff, TeamDiff } from '../review/diff.ts';
import { paint, type Style } from './screen.ts';

const MOST_NAMED = 8;
const NOTHING = 'Nothing changes for any team.';

function named(all: string[]): string {
  const more = all.length - MOST_NAMED;
  return all.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** The tables that have the same text share a line, as shards do. */
function byTables(changes: ColumnChange[], textOf: (change: ColumnChange) => string): string[] {
  const texts = new Map<string, string[]>();
  for (const change of changes) texts.set(change.table, [...(texts.get(change.table) ?? []), textOf(change)]);
  const tables = new Map<string, string[]>();
  for (const [table, columns] of texts)
    tables.set(columns.join(', '), [...(tables.get(columns.join(', ')) ?? []), table]);
  return [...tables].map(([columns, names]) => `${named(names)} (${columns})`);
}

function rowLines({ rows, state }: TeamDiff): string[] {
  if (!rows) return [];
  const [before, after] = [rows.before, rows.after].map(
    (where) => where?.trim().replace(/\s*\n\s*/g, ' ') ?? 'every row',
  );
  if (state === 'added') return [`Rows: ${after}`];
  const what = !rows.vanish ? 'Rows appear' : rows.appear ? 'Rows may appear and vanish' : 'Rows vanish';
  return [`${what}: ${before} → ${after}`];
}

function linesOf(team: TeamDiff): string[] {
  const { tables, columns, settings, backfillReasons, state, subscription } = team;
  const appearing = new Set(tables.appear);
  const kept = columns.filter(({ table }) => !appearing.has(table));
  const shown = ({ column, after }: ColumnChange) =>
    after === 'hashed' || after === 'redacted' ? `${column} ${after}` : column;
  const section = (title: string, changes: ColumnChange[], textOf = shown) =>
    byTables(changes, textOf).map((line) => `${title}: ${line}`);
  const backfill = `A backfill is needed, since ${backfillReasons.join(', and ')}: rowfan backfill ${subscription}`;
  return [
    ...section(
      'Tables appear',
      columns.filter(({ table }) => appearing.has(table)),
    ),
    ...(tables.vanish.length > 0 ? [`Tables vanish: ${named(tables.vanish)}`] : []),
    ...rowLines(team),
    ...section(
      'Columns appear',
      kept.filter(({ before }) => before === null),
    ),
    ...section(
      'Columns vanish',
      kept.filter(({ after }) => after === null),
    ),
    ...section(
      'Columns change',
      kept.filter(({ before, after }) => before && after),
      ({ column, before, after }) => `${column}: ${before} → ${after}`,
    ),
    ...settings.map((setting) => `Setting: ${setting}`),
    state === 'removed' ? 'It gets nothing more.' : team.backfill ? backfill : 'No backfill is needed.',
  ];
}

const titleOf = ({ subscription, owner, state }: TeamDiff) => `${subscription}${owner ? ` (${owner})` : ''}: ${state}`;

function sectionsOf({ teams, losses, exposures, warnings }: Diff): [title: string, lines: string[], style: Style][] {
  const sections: ReturnType<typeof sectionsOf> = [
    ['Stored data would be lost', losses, 'red'],
    ['Hidden columns would be shown', exposures, 'red'],
    ...teams.map((team): [string, string[], Style] => [titleOf(team), linesOf(team), 'bold']),
    ['Warnings', warnings, 'yellow'],
  ];
  return sections.filter(([, lines]) => lines.length > 0);
}

const isEmpty = ({ teams, losses, exposures }: Diff) => teams.length + losses.length + exposures.length === 0;
const oneLine = (text: string) => printable(text).replaceAll('\n', ' ');

export function diffText(diff: Diff): string[] {
  const sections = sectionsOf(diff).map(([title, lines, style]) =>
    [paint(oneLine(title), style), ...lines.map((line) => `  ${oneLine(line)}`)].join('\n'),
  );
  return [[...(isEmpty(diff) ? [NOTHING] : []), ...sections].join('\n\n')];
}

/** Names and conditions come from users and databases, and must make no link, image, tag or mention. */
const inert = (text: string) =>
  oneLine(text)
    .replace(/[\\`*[\]<>|~&#$]|(?<![A-Za-z\d])_|_(?![A-Za-z\d])/g, '\\$&')
    .replace(/@|:(?=\/\/)|(?<=www)\./gi, '$&\u200b');

export function diffMarkdown(diff: Diff): string[] {
  const sections = sectionsOf(diff).map(([title, lines]) =>
    [`### ${inert(title)}`, '', ...lines.map((line) => `- ${inert(line)}`)].join('\n'),
  );
  return [[...(isEmpty(diff) ? [NOTHING] : []), ...sections].join('\n\n')];
}
