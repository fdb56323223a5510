// Holds what is in an outbox or a dead letter against today's rules, which may hide more than those that it has met.
import { constants } from 'node:buffer';
import type { SubscriptionConfig } from '../config/types.ts';
import { tableMatcher } from '../match/tables.ts';
import { parseWhere, Undecided } from '../match/where.ts';
import { asBlank, type Change, hasRow, isBlank, withBody } from '../model/change.ts';
import { bodyOf, type Image, newImage, type Row, readBody, readRow, rowBody } from '../model/row.ts';
import type { ShownColumn, ShownTable } from '../model/shown.ts';
import { caseless, isMarker, nameOnly, qualifiedName } from '../model/table.ts';
import { isCopy } from '../targets/registry.ts';
import {
  asGap,
  asSide,
  cascadeIn,
  isNamedIn,
  NO_HASH_KEY,
  PARTIAL_INSERT,
  TOO_LARGE,
  UNNAMED_CASCADE,
  undecidedReason,
} from './events.ts';
import type { Finding } from './filter.ts';
import { safeFilterOf } from './safe-filter.ts';
import { showsDml, showsSql } from './statements.ts';
import { type Rules, rulesOf, type Treatment, treatmentsOf, whyWithheld } from './treatments.ts';
import { newName, REDACTED, treat, type View, whereNote } from './view.ts';

/**
 * Gives each change as it may go out now, with its id: as it is, masked, a gap, or a blank. Where nothing more is
 * hidden it gives `changes` itself. A second pass alters nothing. A row that needs a hash becomes a gap without
 * `hashKey`.
 */
export type Screen = (stream: string, changes: Change[], hashKey?: string) => Change[];

/** Gives nothing for a change that is not the subscription's any more, or the reason for a gap in its place. */
type Step = (change: Change, hashKey: string | undefined) => Change | string | undefined;

const HASH = /^"[\da-f]{64}"$/;
const HALF_UPDATE = new Undecided('the update was queued as a delete and an insert, under other rules');

const hasMaskType = ({ type, length, charset, collation }: ShownColumn) =>
  type === 'varchar' && length === 64 && charset === 'utf8mb4' && !collation;

/** Version 1 has no notes, so there a mask is known by its type and its value. */
function maskFinder({ unnoted, columns }: ShownTable): (column: string, json: string) => boolean {
  const names = new Set(unnoted ? columns.filter(hasMaskType).map(({ name }) => name) : []);
  return (column, json) => names.has(column) && (json === REDACTED || HASH.test(json));
}

/** Undefined where the rows have passed this `where` already. */
function whereOf(rules: Rules, real: ShownTable): ((change: Change, row: Row) => Finding | Undecided) | undefined {
  const { where, mirror } = rules;
  if (where === undefined || real.passed === whereNote(rules)) return undefined;
  const isPrinted = ({ type }: ShownColumn) => real.unnoted && type === 'json' && rules.jsonColumns === 'text';
  const columns = real.columns.filter((column) => !column.treated && !isPrinted(column));
  const filter = safeFilterOf({ ...rules, changed: undefined }, { ...real, columns })!;
  const references = parseWhere(where).columns;
  const needsBothImages = references.some(({ image }) => image !== 'bare');
  const isMasked = maskFinder(real);
  const clear = (image: Image | null) => image && new Map([...image].filter(([name, json]) => !isMasked(name, json)));

  // Version 1 does not say which `where` a row has passed. If today's rules are what keeps this one from being
  // decided, they are taken to be the same, or an upgrade alone would turn the backlog into gaps.
  const named = references.map(
    ({ name }): ShownColumn =>
      real.columns.find((column) => column.name.toLowerCase() === name.toLowerCase()) ?? {
        name,
        type: 'text',
        nullable: true,
      },
  );
  const ownTreatments = treatmentsOf({ ...rules, sensitive: [] }, { ...real, columns: named });
  const isTrusted = real.unnoted && [...ownTreatments.values()].some((treatment) => treatment !== 'keep');

  return ({ half }, row) => {
    const finding = filter(real.unnoted ? { ...row, before: clear(row.before), after: clear(row.after) } : row);
    if (finding instanceof Undecided) return isTrusted ? 'passes' : finding;
    if (mirror || half === '') return finding;
    return needsBothImages || (half === 'a' && finding !== 'passes') ? HALF_UPDATE : finding;
  };
}

/** What is still to be done to each column. */
function owedTreatments(rules: Rules, real: ShownTable): Map<string, Treatment> {
  const treatments = treatmentsOf({ ...rules, jsonColumns: 'embed' }, real);
  for (const { name, treated } of real.columns) {
    const today = treatments.get(name);
    if (today === treated || (today === 'hash' && treated === 'redact')) treatments.set(name, 'keep');
  }
  return treatments;
}

function noticeStep(rules: Rules, real: ShownTable | undefined, change: Change): Change {
  const members = readBody(change);
  const sql = members.get('sql');
  if (sql === undefined || showsSql(rules, change.op, real, sql)) return change;
  members.delete('sql');
  return withBody(change, bodyOf(members));
}

/** For a `ddl` with a fate. The rows that a copy has are those of the rules that this has met. */
function fateStep(rules: Rules, queued: ShownTable, { table: shown }: View, withheld: string | undefined): Step {
  if (!isCopy(rules)) {
    const table = { ...nameOnly(queued), origin: queued.origin, merged: queued.merged };
    return (change) => (isMarker(queued) ? undefined : { ...change, table });
  }
  if (withheld && queued.fate !== 'absent') return () => undefined;
  const passed = whereNote(rules);
  if (queued.columns.length === 0 || (shown === queued && passed === queued.passed)) return (change) => change;
  const table: ShownTable = { ...shown, passed, fate: queued.fate === 'kept' ? 'changed' : queued.fate };
  return (change) => ({ ...change, table });
}

function stepOf(rules: Rules, queued: ShownTable): Step {
  const real = { ...queued, ...queued.origin, key: queued.realKey ?? queued.key };
  // Under column rules, version 1 did not keep that a server ignores case.
  if (![real, real.unnoted ? caseless(real) : real].some(tableMatcher(rules))) return () => undefined;
  const withheld = whyWithheld(rules, real);
  const where = whereOf(rules, real);
  const isMasked = maskFinder(real);
  const view = treat(queued, owedTreatments(rules, real), isMasked);
  if (queued.fate) return fateStep(rules, queued, view, withheld);
  const { project } = view;
  const table = where ? { ...view.table, passed: whereNote(rules) } : view.table;
  const keepsStatement = showsDml(rules);
  const needsHash = ([name, json]: [string, string]) =>
    view.treatments.get(name) === 'hash' && json !== 'null' && !isMasked(name, json);

  function rowStep(change: Change, hashKey: string | undefined): ReturnType<Step> {
    if (withheld) return withheld;
    if (!where && !project)
      return keepsStatement || change.statement === undefined ? change : { ...change, statement: undefined };
    if (change.end - change.start > constants.MAX_STRING_LENGTH) return TOO_LARGE;
    const old = readRow(change);
    const finding = where?.(change, old) ?? 'passes';
    if (finding instanceof Undecided) return undecidedReason(finding);
    if (finding !== 'passes' && finding !== 'enters' && finding !== 'leaves') return undefined;
    if (hashKey === undefined && [...(old.before ?? []), ...(old.after ?? [])].some(needsHash)) return NO_HASH_KEY;
    const row = project?.(old, hashKey ?? '') ?? old;
    const head = { ...change, table, statement: undefined };
    if (finding === 'passes') return project ? withBody(head, rowBody(row)) : head;
    if (finding === 'leaves') return asSide(head, 'delete', row.before!);
    const image = newImage(row)!;
    return image.size < table.columns.length ? PARTIAL_INSERT : asSide(head, 'insert', image);
  }

  return (change, hashKey) => {
    if (hasRow(change.op)) return rowStep(change, hashKey);
    if (change.op !== 'cascade') return noticeStep(rules, real, change);
    const isNamed = rules.where === undefined && isNamedIn(view, cascadeIn(readBody(change)));
    return withheld ?? (isNamed ? change : UNNAMED_CASCADE);
  };
}

/** A copy stops at a name that it cannot use, and `rename` is the way out. So it holds for the backlog too. */
function renamingStepOf(rules: Rules, queued: ShownTable): Step {
  const real = queued.origin ?? queued;
  const name = newName(rules, real) ?? { database: real.database, name: real.name, origin: undefined };
  if (qualifiedName(name) === qualifiedName(queued)) return stepOf(rules, queued);
  const table = { ...queued, ...name };
  const step = stepOf(rules, table);
  return (change, hashKey) => step({ ...change, table }, hashKey);
}

function streamScreen(rules: Rules): (changes: Change[], hashKey: string | undefined) => Change[] {
  const steps = new WeakMap<ShownTable, Step>();
  const tableless: Step = (change) => (change.op === 'gap' ? noticeStep(rules, undefined, change) : change);

  function stepFor(table: ShownTable | undefined): Step {
    if (!table) return tableless;
    let step = steps.get(table);
    if (!step) steps.set(table, (step = (isCopy(rules) ? renamingStepOf : stepOf)(rules, table)));
    return step;
  }

  return (changes, hashKey) => {
    let passed: Change[] | undefined;
    let table: ShownTable | undefined;
    let step = tableless;
    let gap: { change: Change; reason: string } | undefined;
    for (let at = 0; at < changes.length; at++) {
      const change = changes[at]!;
      if (change.table !== table) step = stepFor((table = change.table));
      const result = isBlank(change) ? change : (step(change, hashKey) ?? asBlank(change));
      if (result !== change) passed ??= changes.slice(0, at);
      if (typeof result === 'string') {
        // One gap stands for a run of a transaction's rows.
        const { transaction } = change;
        const isSaid = gap?.reason === result && gap.change.transaction === transaction && gap.change.table === table;
        gap = { change, reason: result };
        passed!.push(isSaid ? asBlank(change) : asGap(change, result));
      } else passed?.push(result);
    }
    return passed ?? changes;
  };
}

export function createScreen(subscription: SubscriptionConfig): Screen {
  const screens = new Map<string, ReturnType<typeof streamScreen>>();
  return (stream, changes, hashKey) => {
    let screen = screens.get(stream);
    if (!screen) screens.set(stream, (screen = streamScreen(rulesOf(subscription, stream))));
    return screen(changes, hashKey);
  };
}
