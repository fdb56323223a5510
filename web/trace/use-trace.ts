import { useEffect, useRef, useState } from 'react';
import type { Outcome, TraceNews } from '../../lib/operate/trace.ts';
import { call, follow } from '../api.ts';
import { type ChangeEvent, readEvent } from '../change.tsx';
import type { TraceForm } from './address.ts';

export interface Found {
  event: ChangeEvent;
  subscriptions: Record<string, Outcome>;
  takers: string[];
}

export interface Trace {
  state: 'searching' | 'ended' | 'stopped' | 'failed';
  command?: string;
  error?: Error;
  progress: Extract<TraceNews, { progress: unknown }>['progress'];
  found: Found[];
  notes: string[];
}

const STARTED: Trace = { state: 'searching', progress: [], found: [], notes: [] };

function withNews(trace: Trace, news: TraceNews): Trace {
  if ('progress' in news) return { ...trace, progress: news.progress };
  if ('note' in news) return { ...trace, notes: [...new Set([...trace.notes, news.note])] };
  return { ...trace, found: [...trace.found, { ...news.change, event: readEvent(news.change.event) }] };
}

/** Searches once. Leaving the page ends the search. */
export function useTrace(form: TraceForm): Trace & { stop(this: void): void } {
  const [trace, setTrace] = useState(STARTED);
  const stopper = useRef<AbortController>(null);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    stopper.current = controller;
    const update = (changes: Partial<Trace>) => setTrace((before) => ({ ...before, ...changes }));
    async function search(): Promise<void> {
      const { query, command } = await call('traceQuery', form, signal);
      update({ command });
      for await (const news of follow('trace', query, signal)) setTrace((before) => withNews(before, news));
      update({ state: 'ended' });
    }
    search().catch((error: Error) => update(signal.aborted ? { state: 'stopped' } : { state: 'failed', error }));
    return () => controller.abort();
  }, [form]);
  return { ...trace, stop: () => stopper.current?.abort() };
}
