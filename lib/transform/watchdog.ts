// A thread in the transform's process that ends it when the team's code hangs or grows. The process's own timers cannot,
// behind an endless loop, and rowfan cannot if it has been killed.
import { Worker } from 'node:worker_threads';
import { type Fault, LAST_WORDS, MOST_RESIDENT_MB } from './protocol.ts';

/** The cells of the shared array. BEAT changes whenever the code shows that it is not stuck. AT is -1 between events. */
const [BEAT, AT, SPARE_MB] = [0, 1, 2];
const TICK = { busy: 20, idle: 250 };
/** An event is held as bytes, as text and as objects, on its way in and on its way out. */
const COPIES = 8;

/** Time is counted in ticks, so that a laptop's sleep, or a frozen Lambda function, does not count against the code. */
const SOURCE = `
const { writeSync } = require('node:fs');
const { parentPort, receiveMessageOnPort, workerData: { cells, tooLarge, parent } } = require('node:worker_threads');
function end(words) {
  const at = cells[${AT}] < 0 ? undefined : cells[${AT}];
  try { writeSync(${LAST_WORDS}, JSON.stringify({ ...words, at }) + '\\n'); }
  finally { process.kill(process.pid, 'SIGKILL'); }
}
const pause = new Int32Array(new SharedArrayBuffer(4));
for (let limit, still = 0, beat; ; beat = Atomics.load(cells, ${BEAT})) {
  const isIdle = Atomics.load(cells, ${AT}) < 0;
  const waited = isIdle ? Atomics.wait(cells, ${AT}, -1, ${TICK.idle}) : Atomics.wait(pause, 0, 0, ${TICK.busy});
  for (let next; (next = receiveMessageOnPort(parentPort)); ) limit = next.message;
  if (Atomics.load(cells, ${BEAT}) !== beat) still = 0;
  else if (waited === 'timed-out') still += isIdle ? ${TICK.idle} : ${TICK.busy};
  if (limit && still >= limit.time + (isIdle ? ${8 * TICK.idle} : 0)) end(limit.words);
  if (process.memoryUsage.rss() / 2 ** 20 > ${MOST_RESIDENT_MB} + cells[${SPARE_MB}]) end(tooLarge);
  if (process.ppid !== parent) end({});
}`;

const tooLarge = { what: `took more than ${MOST_RESIDENT_MB} MB of memory`, fix: 'Keep less from event to event.' };

export function startWatchdog() {
  const cells = new Int32Array(new SharedArrayBuffer(12));
  cells[AT] = -1;
  const workerData = { cells, tooLarge, parent: process.ppid };
  const worker = new Worker(SOURCE, { eval: true, execArgv: [], workerData });
  worker.unref();
  // Between events a timer of the code's can hang too.
  setInterval(() => cells[AT]! < 0 && Atomics.add(cells, BEAT, 1), 2 * TICK.idle);
  return {
    /** How long each piece of work may take from now on, and what to say if it takes longer. */
    allow: (time: number, words: Fault) => worker.postMessage({ time, words }),
    /** The event at this place is begun. A huge one may take memory in proportion. */
    begin(at: number, bytes = 0): void {
      cells[SPARE_MB] = Math.max(cells[SPARE_MB]!, (COPIES * bytes) / 2 ** 20);
      Atomics.add(cells, BEAT, 1);
      if (Atomics.exchange(cells, AT, at) < 0) Atomics.notify(cells, AT);
    },
    rest(): void {
      Atomics.add(cells, BEAT, 1);
      Atomics.store(cells, AT, -1);
    },
  };
}
