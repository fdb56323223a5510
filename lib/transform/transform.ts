// Runs a subscription's transform on its row changes.
import pLimit from 'p-limit';
import { ByteWriter } from '../base/byte-writer.ts';
import { RowfanError, UsageError } from '../base/errors.ts';
import type { Runtime } from '../base/runtime.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { type Change, copyChange, hasRow } from '../model/change.ts';
import { EventWriter } from '../model/event.ts';
import { qualifiedName } from '../model/table.ts';
import { spellingOf, traitsOf } from '../targets/registry.ts';
import type { Program } from './compile.ts';
import { faultText, LoadFailure, TransformFailure, valuesIn } from './faults.ts';
import { asTypedRow, outputsOf } from './outputs.ts';
import { startProcess, type TransformProcess } from './process.ts';
import type { Fault } from './protocol.ts';

/** Each has one group's events at a time, so that its end is no other group's failure. */
const MOST_PROCESSES = 4;
const MOST_REQUEST_BYTES = 4 * 1024 * 1024;

/** It covers the first change, as an output or as the failure, and as many more as there was time for. */
export interface Transformed {
  /** What came of each change, from the first. One without a row comes back as it is. */
  outputs: Change[][];
  /** Of the change that follows those. */
  failure?: TransformFailure | undefined;
}

export interface Transform {
  /** Throws where no event is to blame, as when a secret cannot be read. */
  run(changes: Change[]): Promise<Transformed>;
  close(): Promise<void>;
}

/** How long to allow for one `run`: the events that it has time for, and one that then times out. */
export const transformTime = ({ transform }: SubscriptionConfig): number => (transform ? transform.timeout + 2000 : 0);

let room = new ByteWriter();

/** Good until the next call, which is enough, since a process is sent a copy. */
function linesOf(rows: Change[]): Buffer {
  if (room.buffer.length > 2 * MOST_REQUEST_BYTES) room = new ByteWriter();
  room.length = 0;
  const events = new EventWriter(room, '\n');
  for (const row of rows) copyChange(row, events);
  return events.finished();
}

interface Running {
  process: TransformProcess;
  /** As JSON. A process outlives neither a rotation of its secrets nor the transform. */
  env: string;
}

/** Starts a first process, and so fails at once if the module cannot be loaded or a secret is missing. */
export async function openTransform(
  subscription: SubscriptionConfig,
  program: Program,
  { secrets, log }: Pick<Runtime, 'secrets' | 'log'>,
): Promise<Transform> {
  const { module, timeout, env: settings } = subscription.transform!;
  const subject = `The transform ${module}`;
  const ownLog = log.child({ subscription: subscription.name });
  const limit = pLimit(Math.min(subscription.concurrency, MOST_PROCESSES));
  const idle: Running[] = [];
  let secretValues: string[] = [];

  async function readEnv(): Promise<Record<string, string>> {
    const values = await Promise.all(
      settings.map(async ([, value]) => (typeof value === 'string' ? value : secrets.read(value))),
    );
    secretValues = values.filter((_, index) => typeof settings[index]![1] !== 'string');
    return Object.fromEntries(settings.map(([name], index) => [name, values[index]!]));
  }

  async function take(mustBeNew = false): Promise<Running> {
    const env = await readEnv();
    for (let running; (running = idle.pop()); await running.process.stop())
      if (!mustBeNew && running.process.isAlive() && running.env === JSON.stringify(env)) return running;
    const process = startProcess(program, ownLog);
    const answer = await process.ask({ env, timeout });
    const fault = 'death' in answer ? answer.death : answer.fault;
    if (!fault) return { process, env: JSON.stringify(env) };
    await process.stop();
    throw new (fault.said === undefined ? RowfanError : LoadFailure)(
      faultText(subject, '', fault, program, secretValues),
    );
  }

  function failureOf(change: Change, fault: Fault): TransformFailure {
    const row: unknown = JSON.parse(`{${change.bytes.toString('utf8', change.start + 1, change.end)}}`);
    const { before, after } = row as Record<string, unknown>;
    const when = `, on ${change.op === 'insert' || change.op === 'update' ? 'an' : 'a'} ${change.op} of ${qualifiedName(change.table!)}`;
    return new TransformFailure(
      faultText(subject, when, fault, program, [...secretValues, ...valuesIn([before, after])]),
    );
  }

  async function runRows(rows: Change[], alone = false): Promise<Transformed> {
    const running = await take(alone);
    const answer = await running.process.ask(linesOf(rows));
    if (!('death' in answer)) {
      idle.push(running);
      const outputs = outputsOf(rows, answer);
      return { outputs, failure: answer.fault && failureOf(rows[outputs.length]!, answer.fault) };
    }
    // What it had done is lost with it. A crash is an event's fault only if it comes again with that event alone, in a new process.
    const { at = alone ? 0 : undefined } = answer.death;
    if (at === undefined) {
      ownLog.warn(`${subject} crashed. It is started again with fewer events, to find which is the cause.`);
      return runRows(rows.slice(0, Math.ceil(rows.length / 8)), rows.length <= 8);
    }
    const before = at > 0 ? await runRows(rows.slice(0, at)) : { outputs: [] };
    return before.outputs.length < at ? before : { ...before, failure: failureOf(rows[at]!, answer.death) };
  }

  function forFormat({ outputs, failure }: Transformed, rows: Change[]): Transformed {
    if (traitsOf(subscription).hasData) return { outputs, failure };
    const typed: Change[][] = [];
    try {
      for (const list of outputs) typed.push(list.map(asTypedRow));
      return { outputs: typed, failure };
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      const what = `returned an event that the ${spellingOf(subscription)} format cannot carry`;
      return { outputs: typed, failure: failureOf(rows[typed.length]!, { what, fix: error.message }) };
    }
  }

  async function run(changes: Change[]): Promise<Transformed> {
    const rows: Change[] = [];
    for (let at = 0, bytes = 0; at < changes.length && bytes < MOST_REQUEST_BYTES; at++) {
      const change = changes[at]!;
      if (hasRow(change.op)) rows.push(change);
      bytes += change.end - change.start;
    }
    const done = rows.length > 0 ? forFormat(await limit(runRows, rows), rows) : { outputs: [] };
    const outputs: Change[][] = [];
    let next = 0;
    for (const change of changes) {
      const list = hasRow(change.op) ? done.outputs[next++] : [change];
      if (!list) break;
      outputs.push(list);
    }
    return { outputs, failure: done.failure };
  }

  idle.push(await take());
  return {
    run,
    async close() {
      for (const { process } of idle.splice(0)) await process.stop();
    },
  };
}
