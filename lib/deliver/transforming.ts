// Puts a transform before a sender. The rest of deliver goes on counting the changes as route passed them, so a cursor,
// a hold or a dead letter knows nothing of what came of them.
import type { Change } from '../model/change.ts';
import type { TransformFailure } from '../transform/faults.ts';
import type { Transform } from '../transform/transform.ts';
import type { Pending } from './pending.ts';
import type { Sender } from './sender.ts';

export function withTransform(sender: Sender, transform: Transform): Sender {
  /** What did not fit a payload waits here for the next, for as long as its message is at hand. */
  const results = new WeakMap<Change, Change[] | TransformFailure>();

  /** What came of the changes at the front, up to the first failure. */
  async function outputsOf(changes: Change[]): Promise<Change[][]> {
    if (!results.has(changes[0]!)) {
      const { outputs, failure } = await transform.run(changes);
      for (const [at, list] of outputs.entries()) results.set(changes[at]!, list);
      if (failure) results.set(changes[outputs.length]!, failure);
    }
    const lists: Change[][] = [];
    for (const change of changes) {
      const list = results.get(change);
      if (!Array.isArray(list)) break;
      lists.push(list);
    }
    return lists;
  }

  return {
    ...sender,
    async send(group, offered, cursor, link) {
      const lists = await outputsOf(offered.changes);
      if (lists.length === 0) {
        const error = results.get(offered.changes[0]!);
        results.delete(offered.changes[0]!);
        return { ok: false, end: 1, error };
      }
      const changes = lists.flat();
      /** For each output, the place of the change that it came of. */
      const places = lists.flatMap((list, at) => list.map(() => at));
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
        if (!outcome.ok)
          return places[0] === last ? { ...outcome, end: last + 1 } : { ok: true, end: last, events, id };
        events += outcome.events;
        id = outcome.id;
      }
      return { ok: true, end: places[listEnd] ?? lists.length, events, id };
    },
  };
}
