// A foreign key's action that the server does not log: sent where it can name its rows, and else a gap.
import { findColumn } from '../match/where.ts';
import { type Change, withBody } from '../model/change.ts';
import { sequenceOf } from '../model/ids.ts';
import { bodyOf, type Image, readBody } from '../model/row.ts';
import { qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { asGap, cascadeIn, isNamedIn, UNNAMED_CASCADE } from '../rules/events.ts';
import { whyWithheld } from '../rules/treatments.ts';
import { viewOf } from '../rules/view.ts';
import { isCopy } from '../targets/registry.ts';
import { groupingOf } from './groups.ts';
import { sendToAll } from './notices.ts';
import type { Plan, Subscriber } from './plan.ts';
import { withMerged } from './shown.ts';

const GAP_EVERY = 60_000;

/** One gap a minute for each table of a source. It goes by commit time, so a batch that is routed again has its gaps again. */
export class CascadeGaps {
  readonly #latest = new Map<string, Map<string, { time: number; place: string }>>();

  isDue(table: TableName, change: Change): boolean {
    const { transaction } = change;
    const name = qualifiedName(table);
    const ofTable = this.#latest.get(name) ?? new Map<string, { time: number; place: string }>();
    const feed = `${transaction.source} ${transaction.job?.id}`;
    const now = { time: Date.parse(transaction.time), place: sequenceOf(change) };
    const last = ofTable.get(feed);
    if (last && now.place > last.place && now.time - last.time < GAP_EVERY) return false;
    this.#latest.set(name, ofTable.set(feed, now));
    return true;
  }

  /** A backfill answers the gaps so far, so the next cascade needs one of its own. */
  forget(table: TableName): void {
    if (this.#latest.size > 0) this.#latest.delete(qualifiedName(table));
  }
}

export function planCascades(subscriber: Subscriber, real: TableDefinition): Plan {
  const { rules, cascadeGaps } = subscriber;
  const view = viewOf(rules, real);
  const copies = isCopy(rules);
  const table = copies ? withMerged(subscriber, view.table) : view.table;
  const { ofTable, ofRow } = groupingOf(rules, table);
  const withheld = whyWithheld(rules, real);
  const watched = rules.changed?.map((name) => findColumn(real, name)?.name);

  /** Undefined where the rows may be in any group, or change group. */
  function onlyGroup(match: Image, set: Image | null): number | undefined {
    if (!ofRow) return ofTable;
    const group = ofRow(match);
    return !set || ofRow(new Map([...match, ...set])) === group ? group : undefined;
  }

  return (change, recipient) => {
    const members = readBody(change);
    const cascade = cascadeIn(members);
    const { match, set } = cascade;
    if (!rules.ops.includes(set ? 'update' : 'delete')) return 'op';
    const head = { ...change, table, statement: undefined };
    if (withheld || rules.where !== undefined || !isNamedIn(view, cascade)) {
      const reason = withheld ?? UNNAMED_CASCADE;
      if (cascadeGaps.isDue(real, change)) recipient.gap(ofTable, asGap(head, reason), reason);
      return 'unnamed';
    }
    const isWatched = (name: string) => watched?.includes(name) ?? true;
    if (set && ![...set.keys()].some(isWatched)) return 'unchanged';
    const group = onlyGroup(match!, set) ?? (copies ? ofTable : undefined);
    if (group === undefined) sendToAll(recipient, rules, head, bodyOf(members));
    else recipient.send(group, withBody(head, bodyOf(members)));
    return 'passes';
  };
}
