import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

const MOST_YOUNG_BYTES = 32 * 1024 * 1024;

/**
 * On a machine with much memory, Node 24 lets the young generation grow to four times this. That is 90 MB more for a
 * run, and no faster. Its limit cannot be set once the process has started, but its growth can be ended.
 */
function capYoungGeneration(): void {
  const observer = new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space')!;
    if (young.space_size < MOST_YOUNG_BYTES) return;
    setFlagsFromString('--semi-space-growth-factor=1');
    observer.disconnect();
  });
  observer.observe({ entryTypes: ['gc'] });
}

export function limitHeapGrowth(): void {
  capYoungGeneration();
  // Otherwise garbage may reach three times what is alive. With rows of 10 MB that took a run past 400 MB.
  setFlagsFromString('--heap-growing-percent=70');
}
