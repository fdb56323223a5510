// A job's reading of one origin: its start, and after its end the sweep of the rows that it did not meet.
import type { Transaction } from '../../model/change.ts';
import { DIFFERENCES } from '../../model/differences.ts';
import { indexOn } from './arrange.ts';
import type { Draft } from './catalog.ts';
import type { Cell } from './cells.ts';
import { noteDifferences } from './compare.ts';
import type { SqlColumn, SqlTable } from './dialect.ts';
import { keyNames } from './layouts.ts';
import { type Rows, rowsOf } from './rows.ts';
import { ALL, countRows, deleteRows, PAGE_ROWS, pageAfter, rangeOf, selectRows } from './sql.ts';
import { clearStale, markAllStale, staleOf } from './stale.ts';
import { createTable, dropTable, endPass } from './steps.ts';
import {
  digestOf,
  type Findings,
  keyOf,
  layoutOf,
  type Origin,
  OWN_PREFIX,
  originId,
  type Place,
  primaryOf,
} from './tables.ts';

type Job = NonNullable<Transaction['job']>;

/** Of each kind, for each origin. */
export const MOST_KEYS_SHOWN = 5;
const MOST_KEY_LENGTH = 100;

/** The origin's key, and last how the row differs. */
function seenTable(draft: Draft, place: Place): SqlTable {
  const name = `${OWN_PREFIX}seen_${digestOf([draft.subscription, originId(place.origin)])}`;
  const key = keyOf(place).map(
    ({ shape }, at): SqlColumn => ({
      id: at + 1,
      name: `${OWN_PREFIX}key_${at}`,
      shape,
      isExact: true,
      isRequired: true,
    }),
  );
  const columns: SqlColumn[] = [
    ...key,
    { id: key.length + 1, name: `${OWN_PREFIX}is`, shape: { kind: 'text', length: 9 } },
  ];
  return {
    name,
    columns,
    indexes: [
      indexOn(
        draft.session.dialect,
        { name, columns },
        key.map(({ id }) => id),
        true,
      ),
    ],
  };
}

function endPasses(draft: Draft, isLeft: (origin: Origin) => unknown): void {
  for (const table of [...draft.tables.values()].filter(({ origins }) => origins.some(isLeft)))
    for (const origin of draft.own(table).origins.filter(isLeft)) endPass(draft, origin);
}

/** A stream runs a subscription's jobs one by one, so a pass that is not of the job `running` will never be read to its end. */
export const endOtherPasses = (draft: Draft, stream: string, running: string | undefined): void =>
  endPasses(draft, ({ stream: its, pass }) => its === stream && pass && pass.job !== running && !pass.sweep);

/** The copy has missed changes. A job's rows may be among them, and must not be swept. */
export function loseTrack(draft: Draft, reason: string): void {
  endPasses(draft, ({ pass }) => pass);
  markAllStale(draft, {}, reason);
}

/** `isEmpty` if the copy is known to have none of its rows. */
export function beginPass(draft: Draft, place: Place, { id, verify }: Job, isEmpty: boolean): void {
  const { origin } = place;
  const mark = staleOf(draft, origin)?.mark;
  // What a job has seen of a table still holds when it starts over.
  if (origin.pass?.job === id && origin.pass.mark === mark) return;
  const seen = isEmpty && !verify ? undefined : seenTable(draft, place);
  if (seen) {
    dropTable(draft, seen.name);
    createTable(draft, seen);
  }
  origin.pass = { job: id, verify, mark, seen };
}

/** A job that compares an origin twice finds the same again, unless it repairs. */
export function findingsOf(origin: Origin, { id, verify }: Pick<Job, 'id' | 'verify'>): Findings {
  if (origin.findings?.job !== id || verify !== 'repair')
    origin.findings = { job: id, missing: 0, extra: 0, different: 0, keys: [] };
  return origin.findings;
}

/** `mark` is the origin's stale mark from before the job read it. */
export function finishReading(
  draft: Draft,
  origin: Origin,
  { id, verify }: Pick<Job, 'id' | 'verify'>,
  mark: number | undefined,
): void {
  if (staleOf(draft, origin)?.mark !== mark) return;
  clearStale(draft, origin);
  if (verify) origin.verified = id;
}

export const keyJson = (names: string[], key: Cell[]): string =>
  JSON.stringify(Object.fromEntries(names.map((name, at) => [name, key[at]?.slice(0, MOST_KEY_LENGTH) ?? null])));

/** One page of the copy's rows. Gives where to go on, or false at the end. */
async function sweepRows(draft: Draft, rows: Rows, seen: SqlTable, after: Cell[] | undefined) {
  const { session, scope, table, origin, key } = rows;
  const { dialect } = session;
  const { condition, last } = await pageAfter(session, scope, primaryOf(table), after);
  const range =
    primaryOf(seen).length > 0 && primaryOf(table).length > 0 ? rangeOf(dialect, primaryOf(seen), after, last) : ALL;
  const isSame = key
    .map((column, at) => `${dialect.compared(seen.columns[at]!)} = ${dialect.compared(column)}`)
    .join(' AND ');
  const unseen = `NOT EXISTS (SELECT 1 FROM ${dialect.table(seen.name)} WHERE ${range} AND ${isSame})`;
  const keys = await selectRows(session, scope, key, `${condition} AND ${unseen} LIMIT ${PAGE_ROWS}`);
  const verify = staleOf(draft, origin) ? undefined : origin.pass!.verify;
  if (verify) await noteDifferences(rows, keys, 'extra');
  if (verify !== 'compare') await deleteRows(session, scope, key, keys);
  return keys.length === PAGE_ROWS ? { after } : !!last && { after: last };
}

/** One page of `seen`. */
async function countDifferences(rows: Rows, seen: SqlTable, after: Cell[] | undefined) {
  const { session, origin } = rows;
  const { dialect } = session;
  const scope = { table: seen.name, only: ALL };
  const findings = origin.findings!;
  const { condition, last } = await pageAfter(session, scope, primaryOf(seen), after);
  const how = `${condition} AND ${dialect.quote(seen.columns.at(-1)!.name)}`;
  for (const is of (await countRows(session, scope, `${how} IS NOT NULL`)) > 0 ? DIFFERENCES : []) {
    findings[is] += await countRows(session, scope, `${how} = ${dialect.text(is)}`);
    const room = MOST_KEYS_SHOWN - findings.keys.filter((key) => key.is === is).length;
    for (const key of await selectRows(
      session,
      scope,
      seen.columns.slice(0, -1),
      `${how} = ${dialect.text(is)} LIMIT ${room}`,
    ))
      findings.keys.push({ is, key: keyJson(keyNames(layoutOf(rows)), key) });
  }
  return !!last && { after: last };
}

/** Takes a sweep one page further. */
export async function sweepOn(draft: Draft, place: Place): Promise<void> {
  const { origin } = place;
  const pass = origin.pass!;
  const { job: id, verify, mark, seen } = pass;
  const { of, after } = pass.sweep!;
  const rows = rowsOf(draft.session, place);
  const next =
    seen && (await (of === 'rows' ? sweepRows(draft, rows, seen, after) : countDifferences(rows, seen, after)));
  if (next) pass.sweep = { of, ...next };
  else if (of === 'rows' && verify) {
    findingsOf(origin, { id, verify });
    pass.sweep = { of: 'seen' };
    await sweepOn(draft, place);
  } else {
    endPass(draft, origin);
    finishReading(draft, origin, { id, verify }, mark);
  }
}
