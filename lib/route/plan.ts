// What one subscription does with the changes of one table. Route and `rowfan explain` both decide here.
import { constants } from 'node:buffer';
import { Undecided } from '../match/where.ts';
import { type Change, hasRow, type Op, withBody } from '../model/change.ts';
import { type Image, newImage, type Row, readRow, readSteadyKey, rowBody } from '../model/row.ts';
import { fold } from '../model/same-value.ts';
import { isMarker, type TableDefinition } from '../model/table.ts';
import { asGap, asSide, NO_HASH_KEY, PARTIAL_INSERT, TOO_LARGE, undecidedReason } from '../rules/events.ts';
import type { Finding } from '../rules/filter.ts';
import { safeFilterOf } from '../rules/safe-filter.ts';
import { showsDml } from '../rules/statements.ts';
import { type Rules, whyWithheld } from '../rules/treatments.ts';
import { viewOf } from '../rules/view.ts';
import { isCopy } from '../targets/registry.ts';
import { type CascadeGaps, planCascades } from './cascades.ts';
import { groupingOf } from './groups.ts';
import { planNotices } from './notices.ts';
import { withMerged } from './shown.ts';

/** A subscription on one stream, with what route alone knows of it. */
export interface Subscriber {
  rules: Rules;
  /** Its streams have more than one source between them. */
  hasShards: boolean;
  cascadeGaps: CascadeGaps;
}

export type Verdict = Finding | 'moves' | 'op' | 'undecided' | 'withheld' | 'unnamed' | 'removes';

/** Where a plan's results go. */
export interface Recipient {
  /** Undefined if the subscription has none, or it could not be read. */
  readonly hashKey: string | undefined;
  send(group: number, change: Change): void;
  /** Takes a gap that route itself made. */
  gap(group: number, change: Change, reason: string): void;
}

export type Plan = (change: Change, recipient: Recipient) => Verdict;

const PARTIAL_GROUP =
  'A change may be out of order, because its row image lacks a column that decides its group (set binlog_row_image=FULL).';

/** Subscriptions take a change in turn, so remembering the last one parses each row once at most. */
let parsed: { change: Change; row: Row } | undefined;

function rowOf(change: Change): Row {
  if (parsed?.change !== change) parsed = { change, row: readRow(change) };
  return parsed.row;
}

function planRows(subscriber: Subscriber, real: TableDefinition): Plan {
  const { rules } = subscriber;
  const filter = safeFilterOf(rules, real);
  const { table: shown, treatments, project } = viewOf(rules, real);
  const table = isCopy(rules) ? withMerged(subscriber, shown) : shown;
  const { ofTable, ofRow, columns } = groupingOf(rules, table);
  const goesByKey = columns?.every((name) => table.key.includes(name));
  const needsHashKey = [...treatments.values()].includes('hash');
  const keepsStatement = rules.statements && showsDml(rules);
  const withheld = whyWithheld(rules, real);

  const relabelled = (change: Change): Change =>
    table === real && (keepsStatement || change.statement === undefined)
      ? change
      : { ...change, table, statement: keepsStatement ? change.statement : undefined };

  function gap(recipient: Recipient, change: Change, half: Change['half'], reason: string): void {
    recipient.gap(ofTable, asGap({ ...change, table, half }, reason), reason);
  }

  const side = (change: Change, op: 'insert' | 'delete', half: Change['half'], image: Image) =>
    asSide({ ...relabelled(change), half }, op, image);

  function place(change: Change, row: Row, finding: Finding, recipient: Recipient): Verdict {
    const before = finding === 'enters' ? null : row.before;
    const after = finding === 'leaves' ? null : newImage(row);
    const groupOf = (image: Image) => (ofRow ? ofRow(image) : ofTable);
    const from = groupOf((before ?? after)!);
    const to = before && after ? groupOf(after) : from;
    const isPartial = after !== null && after.size < table.columns.length;

    if (from !== undefined && to !== undefined && from !== to) {
      if (isPartial) gap(recipient, change, '', PARTIAL_INSERT);
      recipient.send(from, side(change, 'delete', 'a', before!));
      const arrival = side(change, 'insert', 'b', after!);
      const keepsKey =
        table.key.length > 0 &&
        table.key.every((name) => fold(before!.get(name) ?? '') === fold(after!.get(name) ?? ''));
      recipient.send(to, keepsKey ? { ...arrival, transaction: { ...change.transaction, follows: from } } : arrival);
      return 'moves';
    }
    const group = to ?? from ?? ofTable;
    if (finding === 'enters') recipient.send(group, side(change, 'insert', '', after!));
    else if (finding === 'leaves') recipient.send(group, side(change, 'delete', '', before!));
    else recipient.send(group, project ? withBody(relabelled(change), rowBody(row)) : relabelled(change));
    // The row keeps its id, so the gap beside it takes a half.
    if (from === undefined || to === undefined) gap(recipient, change, 'a', PARTIAL_GROUP);
    else if (finding === 'enters' && isPartial) gap(recipient, change, 'a', PARTIAL_INSERT);
    return finding;
  }

  /** Where that can be told without reading the row. */
  function plainGroup(change: Change): number | undefined {
    if (!ofRow) return ofTable;
    const key = goesByKey && readSteadyKey(change);
    return key ? ofRow(key) : undefined;
  }

  return (change, recipient) => {
    if (withheld) {
      gap(recipient, change, '', withheld);
      return 'withheld';
    }
    if (change.end - change.start > constants.MAX_STRING_LENGTH && (filter || project || ofRow)) {
      gap(recipient, change, '', TOO_LARGE);
      return 'undecided';
    }
    const finding = filter ? filter(rowOf(change)) : 'passes';
    if (finding instanceof Undecided) {
      gap(recipient, change, '', undecidedReason(finding));
      return 'undecided';
    }
    if (finding !== 'passes' && finding !== 'enters' && finding !== 'leaves') return finding;
    const group = finding === 'passes' && !project ? plainGroup(change) : undefined;
    if (group !== undefined) {
      recipient.send(group, relabelled(change));
      return finding;
    }
    if (needsHashKey && recipient.hashKey === undefined) {
      gap(recipient, change, '', NO_HASH_KEY);
      return 'undecided';
    }
    return place(change, project?.(rowOf(change), recipient.hashKey ?? '') ?? rowOf(change), finding, recipient);
  };
}

/** `table` is one that the subscription matches, or undefined for the changes that have none. */
export function planOf(subscriber: Subscriber, table: TableDefinition | undefined): Plan {
  const { rules, cascadeGaps } = subscriber;
  const ops = new Set<Op>([...rules.ops, 'read']);
  let rows: Plan | undefined;
  let cascades: Plan | undefined;
  let notices: Plan | undefined;
  return (change, recipient) => {
    if (table && hasRow(change.op)) {
      if (change.op === 'read') cascadeGaps.forget(table);
      return ops.has(change.op) ? (rows ??= planRows(subscriber, table))(change, recipient) : 'op';
    }
    if (table && change.op === 'cascade') return (cascades ??= planCascades(subscriber, table))(change, recipient);
    if (table && isMarker(table)) cascadeGaps.forget(table);
    return (notices ??= planNotices(subscriber, table))(change, recipient);
  };
}
