import { useEffect, useState } from 'react';
import { Disconnected, follow } from '../api.ts';
import { type ChangeEvent, readEvent } from '../change.tsx';

export const MOST_CHANGES = 200;
const AGAIN_AFTER = 3000;

export interface Arrival {
  /** Counts from 1. An id would not do, since a change may come twice. */
  number: number;
  event: ChangeEvent;
}

export interface Watch {
  /** Newest first. */
  arrivals: Arrival[];
  passedOver: number;
  note?: string | undefined;
  error?: Error | undefined;
  /** The connection was lost at some time, and what changed meanwhile is missing. */
  hasHole?: true;
}

function withEvents({ arrivals, passedOver, hasHole, note }: Watch, events: string[], more: number): Watch {
  const last = arrivals[0]?.number ?? 0;
  const fresh = events.map((json, at) => ({ number: last + at + 1, event: readEvent(json) })).reverse();
  return {
    arrivals: [...fresh, ...arrivals].slice(0, MOST_CHANGES),
    passedOver: passedOver + more,
    hasHole,
    // News with nothing in it says that a reader has begun.
    note: events.length + more > 0 ? note : undefined,
  };
}

/** Connects again whenever the feed ends. */
export function useWatch(table: string): Watch {
  const [watch, setWatch] = useState<Watch>({ arrivals: [], passedOver: 0 });
  useEffect(() => {
    const leaving = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function listen(): Promise<void> {
      // A quiet feed says nothing, so a connection that lasts counts as good.
      timer = setTimeout(() => setWatch((before) => ({ ...before, error: undefined })), AGAIN_AFTER);
      try {
        for await (const news of follow('watch', { table: table || undefined }, leaving.signal)) {
          setWatch((before) =>
            'note' in news
              ? { ...before, note: news.note, error: undefined }
              : withEvents(before, news.events, news.passedOver),
          );
        }
      } catch (error) {
        if (leaving.signal.aborted) return;
        setWatch((before) => ({
          ...before,
          error: error as Error,
          ...(error instanceof Disconnected && { hasHole: true }),
        }));
      }
      clearTimeout(timer);
      timer = setTimeout(() => void listen(), AGAIN_AFTER);
    }
    void listen();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [table]);
  return watch;
}
