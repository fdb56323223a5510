// One allowance for the queued bytes that all of a run's deliveries hold in memory at once. Unpacked and formatted, they
// take about three times as much.
import { onAbort } from '../base/abort.ts';

const TOTAL = 16 * 1024 * 1024;
/** A subscription that holds nothing gets this much at once, so that backlogs and hanging targets never delay a live one. */
const SMALL = 64 * 1024;
/** How long the first in line waits while nobody is served. */
const PATIENCE = 5000;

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

export function createBudget(total = TOTAL, patience = PATIENCE): Budget {
  const waiting = new Set<{ least: number; grant(): void }>();
  const sharesBy = new Map<string, number>();
  const counted = new Set<Share>();
  let used = 0;
  let stalling: NodeJS.Timeout | undefined;

  function serve(): void {
    for (const waiter of waiting) {
      if (used > 0 && used + waiter.least > total) return void (stalling ??= setTimeout(writeOff, patience).unref());
      stopStalling();
      waiter.grant();
    }
    stopStalling();
  }

  function stopStalling(): void {
    clearTimeout(stalling);
    stalling = undefined;
  }

  /** What is held now is with slow targets, and must not hold up the others. */
  function writeOff(): void {
    counted.clear();
    used = 0;
    serve();
  }

  function shareOf(holder: string, bytes: number): Share {
    const note = (step: number) => sharesBy.set(holder, (sharesBy.get(holder) ?? 0) + step);
    function giveBack(): void {
      note(-1);
      if (counted.delete(share)) used -= bytes;
      serve();
    }
    const share = { bytes, giveBack };
    note(1);
    counted.add(share);
    used += bytes;
    return share;
  }

  return {
    take: (holder, least, most, signal) =>
      new Promise((resolve) => {
        const fair = () =>
          Math.max(least, Math.min(most, total - used, Math.floor(total / (counted.size + waiting.size + 1))));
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
