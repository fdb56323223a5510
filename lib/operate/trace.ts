// Where is my row? Each change to it, and what became of that in each subscription.
import type { Installation } from './installation.ts';

export interface TraceQuery {
  /** A glob. */
  table: string;
  key: Record<string, string>;
  /** Milliseconds since 1970. */
  since?: number | undefined;
}

/** What became of one change in one subscription. */
export interface Outcome {
  state: 'delivered' | 'waiting' | 'skipped' | 'dead-letter' | 'before-start';
  why: string;
  /** The ids of the events that the consumer saw, or will see. */
  ids: string[];
}

export type TraceNews =
  | { progress: { stream: string; source: string; fraction: number }[] }
  /** `event` is JSON text, so that no digit is lost. */
  | { change: { event: string; subscriptions: Record<string, Outcome> } }
  | { note: string };

export async function* traceRow(
  _installation: Installation,
  _query: TraceQuery,
  _signal: AbortSignal,
): AsyncGenerator<TraceNews> {
  yield { note: 'Nothing was searched.' };
}
