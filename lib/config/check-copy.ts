// The keys that would keep a `mysql` or `postgres` copy from being equal to its sources.
import { parseWhere } from '../match/where.ts';
import { isCopy } from '../targets/registry.ts';
import type { Path } from './problems.ts';
import type { SubscriptionFields } from './schema.ts';

function readsOneRow(where: string): boolean {
  try {
    return parseWhere(where).columns.every(({ image }) => image === 'bare');
  } catch {
    return true; // It has been reported already.
  }
}

export function checkCopy(
  fields: Partial<SubscriptionFields>,
  sourcesByStream: Map<string, string[]>,
  report: (path: Path, message: string) => void,
): void {
  if (!isCopy(fields)) return;
  const { ops, changed, where, mirror, transform, retry, stream = [] } = fields;
  const missing = (['insert', 'update', 'delete'] as const).filter((op) => ops?.includes(op) === false);
  if (missing.length > 0)
    report(['ops'], `A copy would drift from its table without ${missing.join(' and ')}. Remove "ops".`);
  if (changed) report(['changed'], 'A copy would miss the updates of other columns. Remove it.');
  if (where !== undefined && !mirror && !readsOneRow(where))
    report(
      ['where'],
      'A copy asks of one row whether it belongs, so "old." and "new." have no meaning. Name the columns alone.',
    );
  if (transform)
    report(
      ['transform'],
      "A copy has its source's own rows, so that they can be compared. Remove it, and reshape them in a view.",
    );
  if (retry?.then === 'dead-letter')
    report(['retry', 'then'], 'A copy skips nothing, and so has no dead letters. Remove it.');
  const sources = [...new Set(stream)].flatMap((name) => sourcesByStream.get(name) ?? []);
  const shared = sources.find((name, at) => sources.indexOf(name) < at);
  if (shared !== undefined)
    report(
      ['stream'],
      `Two of these streams have a source named ${shared}, and a copy tells their rows apart by that name. Give each stream a subscription of its own.`,
    );
}
