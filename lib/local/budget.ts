// One allowance for the queued bytes that all of a run's deliveries hold in memory at once. Unpacked and formatted, they
// take about three times as much.
import { onAbort } from '../base/abort.ts';

const TOTAL = 24 * 1024 * 1024;
/** A subscription that holds nothing gets this much at once, so that backlogs and hanging targets never delay a live one. */
const SMALL = 64 * 1024;

export interface Share {
  bytes: number;
  giveBack(this: void): void;
}

export interface Budget {
  /**
   * Waits its turn for `least` bytes, and gives up to `most` if few others want any. More than the whole is had alone.
   * An abort gives a share of nothing.
   */
  take(holder: string, least: number, most: number, signal: AbortSignal): Promise<Share>;
}

export function createBudget(total = TOTAL): Budget {
  const waiting = new Set<{ least: number; grant(): void }>();
  const sharesBy = new Map<string, number>();
  let [used, shares] = [0, 0];

  function serve(): void {
    for (const waiter of waiting) {
      if (used > 0 && used + waiter.least > total) return;
      waiter.grant();
    }
  }

  function shareOf(holder: string, bytes: number): Share {
    const count = (step: number) => {
      used += step * bytes;
      shares += step;
      sharesBy.set(holder, (sharesBy.get(holder) ?? 0) + step);
    };
    count(1);
    return { bytes, giveBack: () => (count(-1), serve()) };
  }

  return {
    take: (holder, least, most, signal) =>
      new Promise((resolve) => {
        const fair = () =>
          Math.max(least, Math.min(most, total - used, Math.floor(total / (shares + waiting.size + 1))));
        if (least <= SMALL && !sharesBy.get(holder))
          return resolve(shareOf(holder, Math.max(Math.min(most, SMALL), fair())));
        let forget = () => {};
        function end(bytes: number): void {
          waiting.delete(waiter);
          forget();
          resolve(shareOf(holder, bytes));
        }
        const waiter = { least, grant: () => end(fair()) };
        waiting.add(waiter);
        forget = onAbort(signal, () => end(0));
        serve();
      }),
  };
}
