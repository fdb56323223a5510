// The changes that carry no row: `truncate`, `ddl`, `gap` and `done`.

import { parseWhere } from '../match/where.ts';
import { type Change, type ChangeHead, type Op, withBody } from '../model/change.ts';
import { toJson } from '../model/json.ts';
import { bodyOf, readBody } from '../model/row.ts';
import { isMarker, nameOnly, qualifiedName, type TableDefinition } from '../model/table.ts';
import { asGap } from '../rules/events.ts';
import { fatedView } from '../rules/fates.ts';
import { showsSql } from '../rules/statements.ts';
import { type Rules, whyWithheld } from '../rules/treatments.ts';
import { viewOf } from '../rules/view.ts';
import { isCopy, traitsOf } from '../targets/registry.ts';
import { groupingOf } from './groups.ts';
import type { Plan, Recipient, Subscriber } from './plan.ts';
import { withMerged } from './shown.ts';

const RECOLLATED = 'A column that "where" reads has a new collation, so other rows may match. Backfill the table.';

/** Each copy has its own id, or a consumer that drops repeats would see only the first. */
export function sendToAll(recipient: Recipient, rules: Rules, head: ChangeHead, body: string): void {
  const groups = rules.concurrency;
  if (!traitsOf(rules).marksCopies) return recipient.send(0, withBody(head, body));
  for (let group = 0; group < groups; group++) {
    const transaction = { ...head.transaction, id: `${head.transaction.id}.g${group}` };
    recipient.send(group, withBody({ ...head, transaction }, `${body},"copy":${toJson({ group, of: groups })}`));
  }
}

/** Whether a mirror's `where` reads one of these columns. `names` is JSON text. */
function mirrorsBy({ mirror, where }: Rules, names: string): boolean {
  if (!mirror || where === undefined) return false;
  const columns = (JSON.parse(names) as string[]).map((name) => name.toLowerCase());
  return parseWhere(where).columns.some(({ name }) => columns.includes(name.toLowerCase()));
}

/** A copy goes by the fate alone. */
function planFate(subscriber: Subscriber, real: TableDefinition): Plan {
  const { rules } = subscriber;
  if (real.fate !== 'absent' && whyWithheld(rules, real)) return () => 'withheld';
  const table = withMerged(subscriber, fatedView(rules, real));
  const { ofTable } = groupingOf(rules, table);
  return (change, recipient) => {
    recipient.send(ofTable, withBody({ ...change, table, statement: undefined }, ''));
    return 'passes';
  };
}

export function planNotices(subscriber: Subscriber, real: TableDefinition | undefined): Plan {
  const { rules } = subscriber;
  const copies = isCopy(rules);
  if (real?.fate) {
    if (copies) return planFate(subscriber, real);
    return isMarker(real) ? () => 'op' : planNotices(subscriber, nameOnly(real));
  }
  const { concurrency, partitionBy } = rules;
  const ops = new Set<Op>([...rules.ops, 'done', 'gap']);
  const table = real && withMerged(subscriber, viewOf(rules, real).table);
  const ofTable = table ? groupingOf(rules, table).ofTable : 0;
  const namesShard = copies || traitsOf(rules).namesShard || !table?.merged;

  function send(recipient: Recipient, head: ChangeHead, body: string): void {
    const isOnce = concurrency === 1 || head.op === 'gap' || (table && (copies || partitionBy === 'table'));
    if (isOnce) recipient.send(ofTable, withBody(head, body));
    else sendToAll(recipient, rules, head, body);
  }

  function sendRemoval(recipient: Recipient, head: ChangeHead, isReplaced: boolean): void {
    if (!isReplaced && namesShard && ops.has('truncate')) return send(recipient, { ...head, op: 'truncate' }, '');
    const subject = `${qualifiedName(real!)} on ${head.transaction.source}`;
    const reason = isReplaced
      ? `The rows of ${subject} were replaced by another table's.`
      : `The rows of ${subject} are gone.`;
    recipient.gap(ofTable, asGap(head, reason), reason);
  }

  return (change: Change, recipient) => {
    const { op } = change;
    const head = { ...change, table, statement: undefined };
    const members = readBody(change);
    const rows = members.get('rows');
    const sql = members.get('sql');
    const isStale = mirrorsBy(rules, members.get('recollated') ?? '[]');
    members.delete('rows');
    members.delete('recollated');
    if (sql !== undefined && !showsSql(rules, op, real, sql)) members.delete('sql');

    if (!ops.has(op)) {
      if (isStale) recipient.gap(ofTable, asGap(head, RECOLLATED), RECOLLATED);
      if (!rows) return 'op';
      sendRemoval(recipient, head, rows === '"replaced"');
      return 'removes';
    }
    if (op === 'truncate') sendRemoval(recipient, head, false);
    else send(recipient, head, bodyOf(members));
    if (isStale) recipient.gap(ofTable, asGap({ ...head, half: 'a' }, RECOLLATED), RECOLLATED);
    // Without a statement to go by, a `ddl` does not tell that rows went. It keeps its id, so this takes a half.
    if (rows && !(members.has('sql') && namesShard))
      sendRemoval(recipient, { ...head, half: 'a' }, rows === '"replaced"');
    return 'passes';
  };
}
