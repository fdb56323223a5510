// Calls the operations of lib/console/api.ts, with their types.
import { useQuery } from '@tanstack/react-query';
import type { Api } from '../lib/console/api.ts';
import type { Operation } from '../lib/console/operation.ts';

type Named<Kind> = { [Name in keyof Api]: Api[Name]['kind'] extends Kind ? Name : never }[keyof Api];
export type InputOf<Name extends keyof Api> = Parameters<Api[Name]['run']>[1];
export type ResultOf<Name extends keyof Api> =
  Api[Name] extends Operation<Api[Name]['kind'], InputOf<Name>, infer Result> ? Result : never;

export type Overview = ResultOf<'overview'>;
export type Stream = Overview['streams'][number];
export type Source = Stream['sources'][number];
export type Subscription = Overview['subscriptions'][number];
export type Job = Overview['jobs'][number];

/** The console's own process does not answer, or no longer knows the token. */
export class Disconnected extends Error {}

const LOST = 'The console does not answer. Is "rowfan console" still running?';

/** Moves the token out of the address bar, so that a view's URL can be shared. */
export function takeToken(): void {
  const url = new URL(location.href);
  const token = url.searchParams.get('token');
  if (token === null) return;
  localStorage.setItem('token', token);
  url.searchParams.delete('token');
  history.replaceState(null, '', url);
}

async function post(name: string, input: unknown, signal: AbortSignal | undefined): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem('token')}`, 'content-type': 'application/json' };
  const response = await fetch(`/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input), signal }).catch(
    (error: unknown) => Promise.reject(signal?.aborted ? error : new Disconnected(LOST)),
  );
  if (response.ok) return response;
  throw new (response.status === 401 ? Disconnected : Error)(await response.text());
}

export async function call<Name extends Named<'query' | 'action'>>(
  name: Name,
  input: InputOf<Name>,
  signal?: AbortSignal,
) {
  return (await (await post(name, input, signal)).json()) as ResultOf<Name>;
}

/** Throws if it fails, or if the connection ends before the feed does. */
export async function* follow<Name extends Named<'feed'>>(name: Name, input: InputOf<Name>, signal: AbortSignal) {
  const reader = (await post(name, input, signal)).body!.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ; ) {
    const { done, value = '' } = await reader.read().catch(() => ({ done: true, value: '' }));
    signal.throwIfAborted();
    if (done) throw new Disconnected(LOST);
    const lines = (rest + value).split('\n');
    rest = lines.pop()!;
    for (const line of lines) {
      const message = JSON.parse(line) as { result: ResultOf<Name> } | { error: string } | { isEnd: true };
      if ('isEnd' in message) return;
      if ('error' in message) throw new Error(message.error);
      yield message.result;
    }
  }
}

export const useAnswer = <Name extends Named<'query'>>(name: Name, input: InputOf<Name>, refetchInterval?: number) =>
  useQuery({ queryKey: [name, input], queryFn: ({ signal }) => call(name, input, signal), refetchInterval });

/** It goes on in a hidden tab, so that the charts have no hole. */
export const useOverviewQuery = () =>
  useQuery({
    queryKey: ['overview'],
    queryFn: ({ signal }) => call('overview', {}, signal),
    refetchInterval: ({ state }) => state.data?.every ?? 2000,
    refetchIntervalInBackground: true,
    staleTime: 1000,
  });

/** For pages, which are drawn only once there is one. */
export const useOverview = (): Overview => useOverviewQuery().data!;

export const useReadOnly = (): boolean => useAnswer('about', {}).data?.readOnly ?? true;
