// A thread in the transform's process that ends it when the team's code hangs or grows. The process's own timers cannot,
// behind an endless loop, and rowfan cannot if it has been killed.
import { Worker } from 'node:worker_threads';
import { LAST_WORDS, type LastWords, MOST_RESIDENT_MB } from './protocol.ts';

/** The cells of the shared array. Each piece of work has a new turn, and between them it is 0. */
const TURN = 0;
const AT = 1;
const TICK = 20;

/** Time is counted in ticks, so that a laptop's sleep, or a frozen Lambda function, does not count against the code. */
const SOURCE = `
const { writeSync } = require('node:fs');
const { parentPort, receiveMessageOnPort, workerData: { cells, tooLarge } } = require('node:worker_threads');
const pause = new Int32Array(new SharedArrayBuffer(4));
function end(words) {
  try { writeSync(${LAST_WORDS}, JSON.stringify({ ...words, at: cells[${AT}] }) + '\\n'); }
  finally { process.kill(process.pid, 'SIGKILL'); }
}
for (let limit, ticks = 0, turn = 0; ; ) {
  if (turn === 0) Atomics.wait(cells, ${TURN}, 0, 1000);
  else Atomics.wait(pause, 0, 0, ${TICK});
  const now = Atomics.load(cells, ${TURN});
  for (let next; (next = receiveMessageOnPort(parentPort)); ) limit = next.message;
  ticks = now === turn ? ticks + 1 : 0;
  turn = now;
  if (turn !== 0 && ticks * ${TICK} >= limit?.time) end(limit.words);
  if (process.memoryUsage.rss() > ${MOST_RESIDENT_MB * 2 ** 20}) end(tooLarge);
}`;

const TOO_LARGE = {
  what: `took more than ${MOST_RESIDENT_MB} MB of memory`,
  fix: 'Keep less from one event to the next.',
};

export function startWatchdog() {
  const cells = new Int32Array(new SharedArrayBuffer(8));
  const worker = new Worker(SOURCE, { eval: true, execArgv: [], workerData: { cells, tooLarge: TOO_LARGE } });
  worker.unref();
  let turns = 0;
  return {
    /** How long each piece of work may take from now on, and what to say if it takes longer. */
    allow: (time: number, words: Omit<LastWords, 'at'>) => worker.postMessage({ time, words }),
    /** The event at this place is begun. */
    begin(at: number): void {
      cells[AT] = at;
      const wasIdle = Atomics.exchange(cells, TURN, (turns = (turns % 2 ** 30) + 1)) === 0;
      if (wasIdle) Atomics.notify(cells, TURN);
    },
    rest: () => void Atomics.store(cells, TURN, 0),
    at: () => cells[AT]!,
  };
}
