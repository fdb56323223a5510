// A trace's query in the URL: /trace?table=shop.orders&key=id=42&since=2h
import type { InputOf } from '../api.ts';
import { type ChangeEvent, plainValue } from '../change.tsx';

export type TraceForm = InputOf<'traceQuery'>;

export const formIn = (search: URLSearchParams): TraceForm => ({
  table: search.get('table') ?? '',
  key: search.getAll('key'),
  since: search.get('since') ?? '',
});

export function tracePath({ table, key, since }: TraceForm): string {
  const search = new URLSearchParams([['table', table], ...key.map((part) => ['key', part])]);
  if (since) search.set('since', since);
  return `/trace?${search}`;
}

/** In a glob, every character between backticks is itself. */
const quoted = (name: string) => (/^[\w$-]+$/.test(name) ? name : `\`${name.replaceAll('`', '``')}\``);

/** Undefined for a change that has no key. */
export const tracePathOf = ({ database, table, key }: ChangeEvent): string | undefined =>
  key &&
  tracePath({
    table: `${quoted(database)}.${quoted(table)}`,
    key: [...key].map(([column, json]) => `${column}=${plainValue(json)}`),
    since: '',
  });
