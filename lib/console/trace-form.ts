// A trace as it is typed into the page, which spells it as the command line does.
import * as z from 'zod';
import { Advice, type StateFlags } from '../base/advice.ts';
import { UsageError } from '../base/errors.ts';
import type { TraceQuery } from '../operate/trace.ts';
import { parseTimeOrAge } from '../options/time.ts';

export const traceFormSchema = z.object({ table: z.string(), key: z.array(z.string()).min(1), since: z.string() });

function columnAndValue(text: string): [string, string] {
  const at = text.indexOf('=');
  if (at < 1) throw new UsageError(`The key is "${text}". Write a column and its value, such as id=42.`);
  return [text.slice(0, at).trim(), text.slice(at + 1)];
}

export function readTraceForm({ table, key, since }: z.output<typeof traceFormSchema>, flags: StateFlags, now: number) {
  const query: TraceQuery = {
    table,
    key: Object.fromEntries(key.map(columnAndValue)),
    since: since ? parseTimeOrAge(since, now) : undefined,
  };
  const words = ['trace', table, ...key.flatMap((part) => ['--key', part]), ...(since ? ['--since', since] : [])];
  const quoted = new Advice([{ words, takes: ['stack', 'config', 'state'] }]).toString(flags);
  return { query, command: quoted.slice(1, -1) };
}
