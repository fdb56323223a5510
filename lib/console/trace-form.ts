// A trace as it is typed into the page, which spells it as the command line does.
import * as z from 'zod';
import { Advice, type StateFlags } from '../base/advice.ts';
import type { TraceQuery } from '../operate/trace.ts';
import { parseKey } from '../operate/trace-key.ts';
import { parseTimeOrAge } from '../options/time.ts';

export const traceFormSchema = z.object({ table: z.string(), key: z.array(z.string()).min(1), since: z.string() });

export function readTraceForm({ table, key, since }: z.output<typeof traceFormSchema>, flags: StateFlags, now: number) {
  const query: TraceQuery = {
    table,
    key: parseKey(key),
    since: since ? parseTimeOrAge(since, now) : undefined,
  };
  const words = ['trace', table, ...key.flatMap((part) => ['--key', part]), ...(since ? ['--since', since] : [])];
  const quoted = new Advice([{ words, takes: ['stack', 'config', 'state'] }]).toString(flags);
  return { query, command: quoted.slice(1, -1) };
}
