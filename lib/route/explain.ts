// Puts the router's decisions into words.
import type { Config, StreamConfig, SubscriptionConfig } from '../config/types.ts';
import { columnPattern } from '../match/columns.ts';
import { splitName, unquoteName } from '../match/glob.ts';
import { globMatcher, tableMatcher } from '../match/tables.ts';
import { isUserTable } from '../match/user-tables.ts';
import { readBatch } from '../model/batch.ts';
import type { Change } from '../model/change.ts';
import { qualifiedName, type TableDefinition, type TableName } from '../model/table.ts';
import { maskedBy, rulesOf, whyWithheld } from '../rules/treatments.ts';
import { viewOf } from '../rules/view.ts';
import { checkColumns } from './check.ts';
import type { Verdict } from './plan.ts';
import { createRouter, type HashKeys } from './router.ts';

export interface Explanation {
  subscription: SubscriptionConfig;
  verdict: 'sent' | 'skipped' | 'gap';
  /** The config key that decided. */
  rule: string;
  reason: string;
  /** What else happens to the table's changes. */
  notes: string[];
  /** What goes to each group. */
  sent: Change[][];
  /** The number of each of those groups. */
  groups: number[];
}

type Decision = [verdict: Explanation['verdict'], rule: string, reason: string];

/** The rule that lets a table through or keeps it out, before any row is looked at. */
function tableDecision(subscription: SubscriptionConfig, stream: StreamConfig, table: TableName | undefined): Decision {
  const { streams, tables, tableRegex, exclude, excludeRegex } = subscription;
  if (!streams.includes(stream.name)) return ['skipped', 'stream', `it reads only ${streams.join(', ')}`];
  if (!table) return ['sent', 'stream', 'an event without a table goes to all'];
  if (!isUserTable(table)) return ['skipped', 'stream', "the server's own tables are never read"];
  const matching = (globs: string[] = []) => globs.find((glob) => globMatcher([glob])(table));
  const excluding = (globs: string[]) => globs.find((glob) => !tableMatcher({ exclude: [glob] })(table));
  const withheld = excluding(stream.exclude);
  if (withheld) return ['skipped', 'stream', `${stream.name} excludes ${withheld}`];
  const rule = tableRegex ? 'tableRegex' : 'tables';
  if (tableMatcher(subscription)(table)) {
    const pattern = tableRegex ?? matching(tables);
    return ['sent', rule, pattern ? `it matches ${pattern}` : 'it takes every table'];
  }
  if (!tableMatcher({ tables, tableRegex, exclude: [] })(table)) {
    return ['skipped', rule, `it does not match ${tableRegex ?? tables?.join(', ')}`];
  }
  const glob = excluding(exclude);
  return ['skipped', glob ? 'exclude' : 'excludeRegex', `it matches ${glob ?? excludeRegex}`];
}

function notesOn(subscription: SubscriptionConfig, stream: StreamConfig, table: TableDefinition): string[] {
  const { ops, where, mirror, changed, columns, concurrency, partitionBy } = subscription;
  const rules = rulesOf(subscription, stream.name);
  const shown = viewOf(rules, table).table;
  const listed = (what: string, entries: string[] = []) => {
    const names = entries
      .filter((entry) => columnPattern(entry).appliesTo(table))
      .map((entry) => unquoteName(splitName(entry).at(-1)!).toLowerCase());
    return names.length > 0 && `${what}: ${names.join(', ')}`;
  };
  return [
    `ops: ${ops.join(', ')}`,
    where !== undefined && `${mirror ? 'mirror of' : 'where'}: ${where.trim().replace(/\s*\n\s*/g, ' ')}`,
    changed && `updates that change: ${changed.join(', ')}`,
    listed('only', columns?.include),
    listed('without', columns?.exclude),
    listed('sensitive', rules.sensitive),
    listed('redacted', maskedBy(rules, 'redact')),
    listed('hashed', maskedBy(rules, 'hash')),
    whyWithheld(rules, table)?.replace('The change was withheld', 'rows become gaps'),
    shown.origin && `arrives as: ${qualifiedName(shown)}`,
    subscription.transform && `transform: ${subscription.transform.module}`,
    concurrency > 1 && `${concurrency} groups, by ${[partitionBy].flat().join(', ')}`,
    ...(where === undefined ? [] : checkColumns({ ...subscription, ...ONLY_WHERE }, [table])),
  ].filter((note) => typeof note === 'string');
}

/** The other rules may be meant for the subscription's other tables. */
const ONLY_WHERE = { changed: undefined, columns: undefined, partitionBy: 'row' } as const;

export function explainTable(config: Config, stream: StreamConfig, table: TableDefinition): Explanation[] {
  return config.subscriptions.map((subscription) => {
    const [verdict, rule, reason] = tableDecision(subscription, stream, table);
    const notes = verdict === 'sent' ? notesOn(subscription, stream, table) : [];
    return { subscription, verdict, rule, reason, notes, sent: [], groups: [] };
  });
}

function rowDecision(subscription: SubscriptionConfig, { op }: Change, verdict: Verdict): Decision | undefined {
  const { ops, changed, partitionBy } = subscription;
  const where = subscription.where?.trim().replace(/\s*\n\s*/g, ' ');
  const isFiltered = where !== undefined && ['insert', 'update', 'delete', 'read'].includes(op);
  const by = Array.isArray(partitionBy) ? partitionBy.join(', ') : 'its key';
  const decisions: Record<Verdict, Decision | undefined> = {
    op: ['skipped', 'ops', `${op} is not one of ${ops.join(', ')}`],
    unchanged: ['skipped', 'changed', `the update changes none of ${changed?.join(', ')}`],
    whereFalse: ['skipped', 'where', `${where} is false`],
    whereNull: ['skipped', 'where', `${where} is NULL, which is not true`],
    undecided: ['gap', 'where', `${where} cannot be decided`],
    withheld: ['gap', 'columns', 'the rules cannot tell which of its columns may be sent'],
    unnamed: ['gap', 'ops', 'the rows of the cascade cannot be named'],
    removes: ['sent', 'ops', 'it takes the rows of the table away'],
    enters: ['sent', 'mirror', `the row enters ${where}, so it is an insert`],
    leaves: ['sent', 'mirror', `the row leaves ${where}, so it is a delete`],
    moves: ['sent', 'partitionBy', `${by} moves the row to another group, so it is a delete and an insert`],
    passes: isFiltered ? ['sent', 'where', `${where} is true`] : undefined,
  };
  return decisions[verdict];
}

/** `hashKeys` has a key for each subscription that needs one. */
export function explainChange(config: Config, stream: StreamConfig, change: Change, hashKeys: HashKeys): Explanation[] {
  const verdicts = new Map<string, Verdict>();
  const parts = [{ transaction: change.transaction, opens: true, closes: true, changes: [change] }];
  const routed = createRouter(config).route({ stream: stream.name, parts }, hashKeys, {
    observe: (name, verdict) => verdicts.set(name, verdict),
  });
  return config.subscriptions.map((subscription) => {
    const byTable = tableDecision(subscription, stream, change.table);
    const byRow = byTable[0] === 'sent' && rowDecision(subscription, change, verdicts.get(subscription.name)!);
    const [verdict, rule, reason] = byRow || byTable;
    const groups = verdict === 'skipped' ? [] : routed.find((each) => each.subscription === subscription.name)?.groups;
    const sent = (groups ?? []).map(({ batches }) =>
      batches.flatMap((batch) => readBatch(batch).parts.flatMap((part) => part.changes)),
    );
    return { subscription, verdict, rule, reason, notes: [], sent, groups: (groups ?? []).map(({ group }) => group) };
  });
}
