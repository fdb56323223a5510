// The threads that decode rows for all of a process's sources. Each is started when there is first work for it.
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import type { RowsStep } from '../transaction/held.ts';
import type { CapturedTable } from '../transaction/table-maps.ts';
import { type Order, type Result, ROW_OPS } from './messages.ts';

/** The reader's own thread does over a third of the work, so more would only wait for it. */
const MOST_THREADS = 2;
/** Enough that a thread never waits. Past that the reader decodes a run itself, which keeps both busy. */
const MOST_ORDERS = 3;
/** Each binlog file brings its tables anew. */
const MOST_TABLES = 2000;
/** Handing over fewer takes longer than decoding them, so a quiet stream never waits for a thread. */
const LEAST_BYTES = 8 * 1024;

export interface Pool {
  /** Gives steps their `decoded`, as far as it can. Undefined if every thread is busy. It never rejects. */
  decode(this: void, steps: RowsStep[]): Promise<void> | undefined;
  /** Fewer bytes of rows than this are left to the reader. */
  leastBytes: number;
  /** The bytes that all sources have read and not passed on yet. */
  ahead: number;
}

interface Thread {
  worker: Worker;
  tables: Map<CapturedTable, number>;
  /** Loading takes it a fifth of a second, in which the reader does not wait for it. */
  isReady: boolean;
  orders: { steps: RowsStep[]; done: () => void }[];
}

function orderFor({ tables: numbers }: Thread, steps: RowsStep[]): Order {
  const startsOver = numbers.size > MOST_TABLES;
  if (startsOver) numbers.clear();
  const tables: Order['tables'] = [];
  const bytes = Buffer.allocUnsafeSlow(steps.reduce((sum, { rows }) => sum + rows.end - rows.start, 0));
  const events = new Int32Array(4 * steps.length);
  let [at, end] = [0, 0];
  for (const { table, rows } of steps) {
    if (!numbers.has(table)) {
      numbers.set(table, numbers.size);
      // A copy, since a small Buffer would take its whole pool along.
      tables.push({ definition: table.definition, flavor: table.flavor, map: new Uint8Array(table.map) });
    }
    events[at++] = numbers.get(table)!;
    events[at++] = ROW_OPS.indexOf(rows.op);
    events[at++] = Number(rows.partialJson);
    events[at++] = end += rows.bytes.copy(bytes, end, rows.start, rows.end);
  }
  return { startsOver, tables, bytes: bytes.buffer as ArrayBuffer, events };
}

function takeResult(steps: RowsStep[], { bytes: buffer, rows, events }: Result): void {
  const bytes = Buffer.from(buffer);
  for (let at = 0; at < events.length; at++)
    steps[at]!.decoded = { bytes, rows, from: events[at - 1] ?? 0, to: events[at]! };
}

/** Undefined where there is no vCPU to spare. `file` is a module that calls `serveDecoding`. */
export function createPool(cpus: number, file: URL, log: Log): Pool | undefined {
  let most = Math.min(Math.ceil(cpus) - 1, MOST_THREADS);
  const threads = new Set<Thread>();

  function start(): void {
    // Its garbage is small and dies young.
    const worker = new Worker(file, { resourceLimits: { maxYoungGenerationSizeMb: 4 } });
    const thread: Thread = { worker, tables: new Map(), isReady: false, orders: [] };
    worker.on('message', (result: Result | 'ready') => {
      if (result === 'ready') return void (thread.isReady = true);
      const { steps, done } = thread.orders.shift()!;
      if (thread.orders.length === 0) worker.unref();
      takeResult(steps, result);
      done();
    });
    worker.on('error', (error) =>
      log.warn(`A decoding thread failed, and the reader does its work: ${messageOf(error)}`),
    );
    worker.on('exit', () => {
      most--;
      threads.delete(thread);
      for (const { done } of thread.orders) done();
    });
    worker.unref();
    threads.add(thread);
  }

  function decode(steps: RowsStep[]): Promise<void> | undefined {
    const thread = [...threads].find(({ isReady, orders }) => isReady && orders.length < MOST_ORDERS);
    if (!thread && threads.size < most && [...threads].every(({ isReady }) => isReady)) start();
    if (!thread) return undefined;
    const order = orderFor(thread, steps);
    thread.worker.ref();
    thread.worker.postMessage(order, [order.bytes, order.events.buffer]);
    return new Promise((done) => thread.orders.push({ steps, done }));
  }

  return most > 0 ? { decode, leastBytes: LEAST_BYTES, ahead: 0 } : undefined;
}
