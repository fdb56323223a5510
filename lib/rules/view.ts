// A table and its rows as one subscription sees them: `columns`, `sensitive`, `jsonColumns` and `rename`.
import { createHash, createHmac } from 'node:crypto';
import { splitName, unquoteName } from '../match/glob.ts';
import { globMatcher } from '../match/tables.ts';
import { eventJson, printJson, toJson } from '../model/json.ts';
import { allChanged, type Image, type Row } from '../model/row.ts';
import type { ShownColumn, ShownTable } from '../model/shown.ts';
import type { TableName } from '../model/table.ts';
import { type Rules, type Treatment, treatmentsOf } from './treatments.ts';

export interface View {
  table: ShownTable;
  /** By column name. */
  treatments: Map<string, Treatment>;
  /** Absent where rows pass as they are. */
  project?: (row: Row, hashKey: string) => Row;
}

export const REDACTED = '"[redacted]"';

export const whereNote = ({ where, mirror }: Rules): string | undefined =>
  where === undefined ? undefined : createHash('sha256').update(`${mirror} ${where}`).digest('base64url').slice(0, 16);

function shownColumn(column: ShownColumn, treated: Treatment = 'drop'): ShownColumn[] {
  const { name, nullable, formerNames, copiedNames, from, respelt, fill } = column;
  if (treated === 'drop') return [];
  if (treated === 'keep') return [column];
  if (treated === 'print') return [{ ...column, treated }];
  const masked = { type: 'varchar', nullable: nullable && treated === 'hash', length: 64, charset: 'utf8mb4' } as const;
  const source =
    treated === 'redact'
      ? { from, fill: fill && REDACTED }
      : { from, respelt, fill: fill === 'null' ? fill : undefined };
  return [{ name, ...masked, formerNames, copiedNames, ...source, treated }];
}

/** Whether a copy can tell its values after a `ddl`. A hash is of the spelling. */
const isDerivable = ({ from, fill, respelt, treated }: ShownColumn) =>
  fill !== undefined || (from !== undefined && !(respelt && treated === 'hash'));

/** Undefined where `rename` leaves the table alone. */
export function newName({ rename }: Pick<Rules, 'rename'>, table: TableName) {
  const renamed = rename.find(([glob]) => globMatcher([glob])(table));
  if (!renamed) return undefined;
  const parts = splitName(renamed[1]).map(unquoteName);
  return { database: parts[0]!, name: parts[1]!, origin: { database: table.database, name: table.name } };
}

/** A string is hashed without its quotes, so that an INT and a BIGINT that are equal still join. */
function hashValue(json: string, key: string): string {
  const text = json[0] === '"' ? (JSON.parse(json) as string) : eventJson(json);
  return `"${createHmac('sha256', key).update(text).digest('hex')}"`;
}

/** `isMasked` tells the values that must not be hashed again. */
export function treat(
  real: ShownTable,
  treatments: Map<string, Treatment>,
  isMasked?: (column: string, json: string) => boolean,
): View {
  if ([...treatments.values()].every((treatment) => treatment === 'keep')) return { table: real, treatments };

  const tellsValue = (column: string) => ['keep', 'hash', 'print'].includes(treatments.get(column) ?? 'drop');
  // Part of a key, or a redacted one, would make different rows look like one.
  const key = real.key.every(tellsValue) ? real.key : [];
  const realKey = real.realKey ?? (key === real.key ? undefined : real.key);
  const columns = real.columns.flatMap((column) => shownColumn(column, treatments.get(column.name)));
  const neverNull = new Set(real.columns.filter(({ nullable }) => !nullable).map((column) => column.name));

  function projectImage(image: Image | null, hashKey: string): Image | null {
    if (!image) return null;
    const shown: Image = new Map();
    for (const [column, json] of image) {
      const treatment = treatments.get(column) ?? 'drop';
      if (treatment === 'drop') continue;
      if (treatment === 'redact') shown.set(column, REDACTED);
      else if (treatment === 'keep' || (json === 'null' && !neverNull.has(column))) shown.set(column, json);
      else if (treatment === 'hash' && isMasked?.(column, json)) shown.set(column, json);
      else shown.set(column, treatment === 'hash' ? hashValue(json, hashKey) : toJson(printJson(json)));
    }
    return shown;
  }

  const project = (row: Row, hashKey: string): Row => ({
    key: key.length > 0 ? projectImage(row.key, hashKey) : null,
    before: projectImage(row.before, hashKey),
    after: projectImage(row.after, hashKey),
    // As text or as a hash, JSON's null differs from SQL's.
    changed: allChanged(row)?.filter((name) =>
      treatments.get(name) === 'keep' ? row.changed?.includes(name) : tellsValue(name),
    ),
  });
  const fate = real.fate === 'kept' && !columns.every(isDerivable) ? 'changed' : real.fate;
  return { table: { ...real, columns, key, realKey, fate }, treatments, project };
}

export function viewOf(rules: Rules, real: ShownTable): View {
  const view = treat(real, treatmentsOf(rules, real));
  const name = newName(rules, real);
  const passed = real.columns.length > 0 ? whereNote(rules) : undefined;
  if (view.table === real && !name && !passed) return view;
  return { ...view, table: { ...view.table, ...name, passed, unnoted: undefined } };
}
