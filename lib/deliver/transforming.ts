// Puts a transform before a sender. The rest of deliver goes on counting the changes as route passed them, so a cursor,
// a hold or a dead letter knows nothing of what came of them.
import type { Clock } from '../base/clock.ts';
import type { Change } from '../model/change.ts';
import type { Transform, Transformed } from '../transform/transform.ts';
import type { Cursor } from './cursor.ts';
import type { Pending } from './pending.ts';
import { withReshaped } from './reshaped.ts';
import type { Outcome, Sender } from './sender.ts';

/** What came of some changes, from the first. */
type Result = Transformed & { changes: Change[] };

/** For `fillFor` milliseconds it goes on transforming what it is offered, to make one send of it. */
export function withTransform(sender: Sender, transform: Pick<Transform, 'run'>, clock: Clock, fillFor = 0): Sender {
  /** By its first change. What did not fit a payload waits here for the next, for as long as its message is at hand. */
  const waiting = new WeakMap<Change, Result>();

  async function resultFor(changes: Change[]): Promise<Result> {
    const known = waiting.get(changes[0]!);
    waiting.delete(changes[0]!);
    if (!known) return { ...(await transform.run(changes)), changes };
    // The offer may be shorter than the last, or lack changes that are now held.
    const covered = known.changes.slice(0, known.outputs.length + Number(!!known.failure));
    const differs = covered.findIndex((change, at) => change !== changes[at]);
    return differs < 0 ? known : { changes, outputs: known.outputs.slice(0, differs) };
  }

  async function filled(changes: Change[]): Promise<Result> {
    const until = clock.monotonic() + fillFor;
    let { outputs, failure } = await resultFor(changes);
    while (!failure && outputs.length < changes.length && clock.monotonic() < until) {
      const more = await resultFor(changes.slice(outputs.length));
      [outputs, failure] = [outputs.concat(more.outputs), more.failure];
    }
    return { changes, outputs, failure };
  }

  function keep({ changes, outputs, failure }: Result, from: number): void {
    if (changes[from] && (from < outputs.length || failure))
      waiting.set(changes[from], { changes: changes.slice(from), outputs: outputs.slice(from), failure });
  }

  /** The transform's process works on the next changes while the target has these. */
  async function prepare(changes: Change[]): Promise<void> {
    if (changes.length > 0 && !waiting.has(changes[0]!)) keep(await resultFor(changes), 0);
  }

  return {
    ...sender,
    async send(group, offered, cursor, link) {
      const result = await filled(offered.changes);
      const { outputs, failure } = result;
      if (outputs.length === 0) return { ok: false, end: 1, error: failure };
      const preparing = failure ? undefined : prepare(offered.changes.slice(outputs.length)).catch(() => {});
      const outcome = await sendLists(group, offered, cursor, link, outputs).finally(() => preparing);
      if (outcome.ok) cursor.reshaped = withReshaped(cursor.reshaped, offered.changes, outputs.slice(0, outcome.end));
      keep(result, outcome.ok ? outcome.end : 0);
      return outcome;
    },
  };

  async function sendLists(
    group: string,
    offered: Pending,
    cursor: Cursor,
    link: string | undefined,
    lists: Change[][],
  ): Promise<Outcome> {
    const changes: Change[] = [];
    /** For each output, the place of the change that it came of. */
    const places: number[] = [];
    for (let at = 0; at < lists.length; at++) for (const output of lists[at]!) places[changes.push(output) - 1] = at;
    const sendFrom = (start: number, end: number, after: string | undefined) => {
      const most = Math.min(end, start + sender.most);
      const origins = places.slice(start, most).map((at) => offered.origins[at]!);
      const pending: Pending = { ...offered, changes: changes.slice(start, most), origins };
      return sender.send(group, pending, cursor, after);
    };
    if (changes.length === 0) return { ok: true, end: lists.length, events: 0, id: link ?? '' };

    let outcome = await sendFrom(0, changes.length, link);
    const last = places[outcome.end - 1]!;
    if (!outcome.ok) return { ...outcome, end: last + 1 };
    // A change is finished only with the whole of its list, which may take further payloads.
    const listEnd = places.lastIndexOf(last) + 1;
    let { events, id } = outcome;
    for (let sent = outcome.end; sent < listEnd; sent += outcome.end) {
      outcome = await sendFrom(sent, listEnd, id);
      if (!outcome.ok) return places[0] === last ? { ...outcome, end: last + 1 } : { ok: true, end: last, events, id };
      events += outcome.events;
      id = outcome.id;
    }
    return { ok: true, end: places[listEnd] ?? lists.length, events, id };
  }
}
