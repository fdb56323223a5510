// A stream's changes, for people to look at. None has a `sensitive` value or a statement's text.
import type { Change } from '../model/change.ts';
import type { Installation } from './installation.ts';

export interface Seen {
  stream: string;
  change: Change;
}

export type WatchNews = { seen: Seen[]; passedOver: number } | { note: string };

export interface RecentQuery {
  stream: string;
  /** Globs. */
  tables?: string[] | undefined;
  /** Milliseconds since 1970. */
  since: number;
  most: number;
}

export async function* watchChanges(
  _installation: Installation,
  _query: { table?: string | undefined },
  _signal: AbortSignal,
): AsyncGenerator<WatchNews> {
  yield { note: 'Nothing is watched.' };
}

export async function recentChanges(
  _installation: Installation,
  _query: RecentQuery,
  _signal: AbortSignal,
): Promise<Seen[]> {
  return [];
}

export const eventText = (_seen: Seen): string => '{}';
