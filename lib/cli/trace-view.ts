// One change of a trace, for a person.
import { bare, sliceMembers } from '../model/json.ts';
import type { Outcome } from '../operate/trace.ts';
import { paint, paragraph, type Style } from './screen.ts';

const LONGEST_VALUE = 60;
const STYLES: Record<Outcome['state'], Style> = {
  delivered: 'green',
  waiting: 'yellow',
  'dead-letter': 'red',
  skipped: 'dim',
  'before-start': 'dim',
};

const short = (json = '?') => (json.length > LONGEST_VALUE ? `${json.slice(0, LONGEST_VALUE).toWellFormed()}…` : json);
/** A name may hold a line break, which `paint` lets through. */
const oneLine = (text: string) => text.replaceAll('\n', '\\n');

function detailsOf(event: Map<string, string>): string[] {
  const image = (name: string) =>
    event.get(name)?.[0] === '{' ? sliceMembers(event.get(name)!) : new Map<string, string>();
  const listed = (name: string) => [...image(name)].map(([column, json]) => `${column}=${short(json)}`).join(', ');
  const op = bare(event.get('op')!);
  if (op === 'insert' || op === 'delete') return [listed(op === 'insert' ? 'after' : 'before')];
  if (op === 'update') {
    const [before, after] = [image('before'), image('after')];
    const changed = JSON.parse(event.get('changed') ?? '[]') as string[];
    const moves = changed.map((column) => `${column}: ${short(before.get(column))} → ${short(after.get(column))}`);
    return [listed('key'), ...(moves.length > 0 ? moves : ['No column that can be shown has changed.'])];
  }
  if (op === 'gap') return [JSON.parse(event.get('reason') ?? '""') as string];
  if (op !== 'cascade')
    return [op === 'ddl' && event.get('rows') === '"replaced"' ? 'All its rows were replaced.' : 'All its rows went.'];
  const rows = listed('match') ? `the rows with ${listed('match')}` : 'rows that cannot be named';
  return [
    `A foreign key ${event.get('set') === 'null' ? 'deleted' : 'changed'} ${rows}, which may include this one.`,
    listed('set'),
  ];
}

export function changeLines({
  event,
  subscriptions,
}: {
  event: string;
  subscriptions: Record<string, Outcome>;
}): string[] {
  const members = sliceMembers(event);
  const text = (name: string) => oneLine((JSON.parse(members.get(name)!) as string | null) ?? '*');
  const what = paint(`${text('op')} ${text('database')}.${text('table')}`, 'bold');
  const outcomes = Object.entries(subscriptions);
  const width = Math.max(...outcomes.map(([name]) => name.length));
  const indent = ' '.repeat(width + 18);
  return [
    `${text('time')}  ${what}  ${paint(`on ${text('source')}, at ${text('position')}`, 'dim')}`,
    ...detailsOf(members)
      .filter(Boolean)
      .map((line) => `    ${paint(oneLine(line))}`),
    ...outcomes.flatMap(([name, { state, why, ids }]) => {
      const [first = '', ...rest] = paragraph(why, indent);
      const head = `  ${paint(name.padEnd(width))}  ${paint(state.padEnd(12), STYLES[state])}  ${first.trimStart()}`;
      return [head, ...rest, ...ids.map((id) => indent + paint(id, 'dim'))];
    }),
  ];
}
