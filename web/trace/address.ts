// A trace's query in the URL: /trace?table=shop.orders&key=id=42&since=2h
import { quoteName } from '../../lib/match/glob.ts';
import { plainValue } from '../../lib/model/json.ts';
import type { InputOf } from '../api.ts';
import type { ChangeEvent } from '../change.tsx';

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

/** Undefined for a change that has no key. */
export const tracePathOf = ({ database, table, key }: ChangeEvent): string | undefined =>
  key &&
  tracePath({
    table: `${quoteName(database)}.${quoteName(table)}`,
    key: [...key].map(([column, json]) => `${column}=${plainValue(json)}`),
    since: '',
  });
