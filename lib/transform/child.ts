// The program in a transform's process. compile.ts bundles it with the team's module.
import { writeSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { ByteWriter } from '../base/byte-writer.ts';
import { parseEvent } from './digits.ts';
import { type Fault, type Head, LAST_WORDS, ONE, type Reply, SAME_ROWS, type Setup } from './protocol.ts';
import { bodyOf, headOf, listOf, Nonsense } from './returned.ts';
import { takeSnapshot } from './snapshot.ts';
import { startWatchdog } from './watchdog.ts';

type Transform = (event: unknown, context: object) => unknown;

const LOAD_TIME = 20_000;
/** What is done after this long goes back, so that a slow transform neither outlasts a call nor holds events up. */
const REPLY_AFTER = 500;
const MOST_REPLY_BYTES = 4 * 1024 * 1024;
const NEWLINE = 0x0a;

function faultOf(error: unknown, what = 'threw'): Fault {
  if (error instanceof Nonsense) return error.fault;
  const { name = 'an object', message, stack } = Object(error) as Partial<Record<keyof Error, unknown>>;
  if (typeof message !== 'string') return { what, said: typeof error === 'string' ? error : 'what is no Error' };
  return { what, said: `${String(name)}: ${message}`, stack: typeof stack === 'string' ? stack : '' };
}

const isSameHead = (a: Head, b: Head) =>
  a.op === b.op && a.database === b.database && a.table === b.table && a.sql === b.sql;

export function serve(load: () => Promise<{ default?: unknown }>): void {
  const watchdog = startWatchdog();
  const send = process.send!.bind(process) as (reply: Reply) => void;
  // Some packages talk to a parent process if there seems to be one.
  process.send = undefined;
  const out = new ByteWriter(65_536);
  const lastWords = (fault: Fault) => writeSync(LAST_WORDS, `${JSON.stringify(fault)}\n`);
  let transform: Transform;
  let context: object;

  async function setUp({ env, timeout }: Setup): Promise<Fault | undefined> {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, env);
    context = Object.freeze({ env: Object.freeze(env) });
    watchdog.allow(LOAD_TIME, { what: `took longer than ${LOAD_TIME / 1000} s to load`, fix: 'Do less at its top.' });
    watchdog.begin(0);
    let exported = (await load()).default;
    // A module that was compiled to CommonJS has its default export one level down.
    if (typeof exported === 'object' && exported && 'default' in exported) exported = exported.default;
    if (typeof exported !== 'function')
      return { what: 'has no function as its default export', fix: 'Write "export default (event) => event".' };
    transform = exported as Transform;
    watchdog.allow(timeout, { what: `took longer than ${timeout / 1000} s`, fix: 'Mend it, or raise its "timeout".' });
    return undefined;
  }

  async function transformAll(lines: Buffer, { counts, heads }: Reply): Promise<undefined> {
    const due = performance.now() + REPLY_AFTER;
    for (let start = 0, written = 0; start < lines.length && out.length < MOST_REPLY_BYTES; ) {
      const end = lines.indexOf(NEWLINE, start);
      watchdog.begin(counts.length, end - start);
      const { event, digits } = parseEvent(lines.toString('utf8', start, end));
      start = end + 1;
      const given = headOf(event);
      takeSnapshot(event as Record<string, unknown>);
      let returned = transform(event, context);
      if (typeof (returned as PromiseLike<unknown> | undefined)?.then === 'function') returned = await returned;
      const list = listOf(returned);
      for (const each of list) {
        const head = headOf(each);
        if (!isSameHead(head, given)) heads.set(written, head);
        const body = bodyOf(each as Record<string, unknown>, digits);
        if (body === SAME_ROWS) out.ascii(body);
        else out.text(body);
        out.byte(NEWLINE);
        written++;
      }
      counts.push(returned === null || Array.isArray(returned) ? list.length : ONE);
      if (performance.now() > due) break;
    }
    return undefined;
  }

  async function answer(message: Setup | Buffer): Promise<void> {
    const reply: Reply = { counts: [], bodies: out.buffer, heads: new Map() };
    out.length = 0;
    const fault = await ('timeout' in message
      ? setUp(message).catch((error: unknown) => faultOf(error, 'threw as it was loaded:'))
      : transformAll(message, reply).catch(faultOf));
    // A promise that the code forgot to await is reported only now.
    await setImmediate();
    watchdog.rest();
    send({ ...reply, bodies: out.buffer.subarray(0, out.length), ...(fault && { fault }) });
  }

  process.on('message', (message: Setup | Buffer) => void answer(message));
  process.on('uncaughtException', (error) => {
    lastWords(faultOf(error, 'crashed with'));
    process.exit(1);
  });
  process.on('exit', () => lastWords({ what: 'ended its process', stack: new Error('exit').stack ?? '' }));
  // A terminal or a service manager signals every process. rowfan finishes its deliveries, and then lets go of this one.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
}
