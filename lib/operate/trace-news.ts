import { onAbort, sharedController, withScope } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import { createWakeup } from '../base/wakeup.ts';

/** Gives what `task` tells, as it tells it. An abort, or a caller that has had enough, ends it quietly and waits for it. */
export async function* newsOf<News>(
  clock: Clock,
  parent: AbortSignal,
  task: (tell: (news: News) => void, signal: AbortSignal) => Promise<unknown>,
): AsyncGenerator<News> {
  const scope = sharedController();
  const forget = onAbort(parent, () => scope.abort());
  const wakeup = createWakeup(clock);
  const told: News[] = [];
  let isOver = false;
  const running = task((news) => {
    told.push(news);
    wakeup.notify();
  }, scope.signal);
  const ended = Promise.allSettled([running]).then(() => {
    isOver = true;
    wakeup.notify();
  });
  try {
    while (!parent.aborted && (told.length > 0 || !isOver)) {
      if (told.length > 0) yield told.shift()!;
      else await wakeup.wait();
    }
    if (!parent.aborted) await running;
  } finally {
    forget();
    scope.abort();
    await ended;
  }
}

/** Runs the tasks side by side. The first failure ends the others, and is thrown once they have cleaned up. */
export async function together<Each, Result>(
  all: Each[],
  parent: AbortSignal,
  task: (each: Each, signal: AbortSignal) => Promise<Result>,
): Promise<Result[]> {
  let running: Promise<Result>[] = [];
  try {
    return await withScope(parent, ({ signal }) => Promise.all((running = all.map((each) => task(each, signal)))));
  } finally {
    await Promise.allSettled(running);
  }
}
