// Checks what a transform returned, and writes it as a change's body.
import { toJson } from '../model/json.ts';
import { ROW_FIELDS } from '../model/row.ts';
import { type Digits, writeExactly } from './digits.ts';
import { type Fault, type Head, MOST_IN_LIST, SAME_ROWS } from './protocol.ts';
import { hasSameRows } from './snapshot.ts';

const ROW_OPS: unknown[] = ['insert', 'update', 'delete', 'read'];
/** These are rowfan's to write. */
const ENVELOPE = new Set('id op source database table origin time sequence tx position late job sql'.split(' '));
/** MySQL allows a document 100. */
const DEEPEST = 200;
const RETURN_ONE = 'Return an event, a list of events, or null to drop it.';

export class Nonsense extends Error {
  readonly fault: Fault;

  constructor(what: string, fix: string) {
    super(what);
    this.fault = { what: `returned ${what}`, fix };
  }
}

type Fields = Record<string, unknown>;

const isMap = (value: unknown): value is Fields => typeof value === 'object' && value !== null && !Array.isArray(value);

/** Never the value itself, which may be a row's. */
function kindOf(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (typeof value !== 'object') return `a ${typeof value}`;
  const name = Array.isArray(value) ? 'list' : Object.prototype.toString.call(value).slice(8, -1);
  return name === 'Object' ? 'an object' : `${/^[AEIO]/.test(name) ? 'an' : 'a'} ${name}`;
}

let hasBigInt = false;

/** JSON.stringify would turn each of these into `null`, `{}` or nothing, without a word. */
function unwritableIn(value: unknown, depth: number): string | undefined {
  if (typeof value === 'string' || value === null || value === undefined) return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === 'bigint') hasBigInt = true;
  if (typeof value === 'function' || typeof value === 'symbol') return kindOf(value);
  if (typeof value !== 'object') return undefined;
  if (depth > DEEPEST) return 'a circle of references';
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'an invalid Date' : undefined;
  if (value.constructor !== Object && !Array.isArray(value)) {
    if ('toJSON' in value) return undefined;
    if (kindOf(value) !== 'an object') return kindOf(value);
  }
  for (const name in value) {
    const found = unwritableIn((value as Fields)[name], depth + 1);
    if (found) return found;
  }
  return undefined;
}

const isImage = (value: unknown) => value === null || (isMap(value) && !('toJSON' in value));
const isText = (value: unknown) => typeof value === 'string';

/** What each field must be, if it is there. */
const FIELDS = new Map<string, [fits: (value: unknown) => boolean, needed: string]>([
  ['before', [isImage, 'an object or null']],
  ['after', [isImage, 'an object or null']],
  ['key', [(value) => isImage(value) || isText(value) || typeof value === 'number', 'an object, text or a number']],
  ['changed', [(value) => Array.isArray(value) && value.every(isText), 'a list of names']],
  ['type', [isText, 'text']],
  ['topic', [isText, 'text']],
  ['blob', [() => false, 'left out, since consumers would fetch it']],
  ['copy', [() => false, 'left out, since consumers would take the event for a repeat']],
]);

export function listOf(returned: unknown): unknown[] {
  if (!Array.isArray(returned)) return returned === null ? [] : [returned];
  if (returned.length <= MOST_IN_LIST) return returned;
  throw new Nonsense(`a list of ${returned.length} events`, `Return at most ${MOST_IN_LIST}.`);
}

export function headOf(event: unknown): Head {
  if (!isMap(event) || event instanceof Promise)
    throw new Nonsense(`${kindOf(event)} in place of an event`, RETURN_ONE);
  const { op, database, table, sql } = event;
  if (!ROW_OPS.includes(op)) {
    const fix = `Return { ...event, data: … }, with an "op" that is one of ${ROW_OPS.join(', ')}.`;
    throw new Nonsense(`an object with ${op === undefined ? 'no' : 'an unknown'} "op"`, fix);
  }
  if (!isText(database) || !isText(table) || !database || !table)
    throw new Nonsense('an event without a "database" and a "table"', 'Return { ...event, data: … }.');
  return { op: op as Head['op'], database, table, sql: isText(sql) ? sql : undefined };
}

/** `event` has passed `headOf`. Gives a line of a reply's `bodies`. */
export function bodyOf(event: Fields, digits: Digits | undefined): string {
  const isSame = hasSameRows(event);
  let body: Fields | undefined = isSame ? undefined : { before: null, after: null, key: null };
  hasBigInt = false;
  for (const name in event) {
    const value = event[name];
    if (value === undefined || ENVELOPE.has(name) || (isSame && ROW_FIELDS.includes(name))) continue;
    const field = FIELDS.get(name);
    if (field && !field[0](value)) throw new Nonsense(`${kindOf(value)} as "${name}"`, `It must be ${field[1]}.`);
    const unwritable = unwritableIn(value, 0);
    if (unwritable) throw new Nonsense(`${unwritable} inside "${name}"`, 'Return only what JSON can hold.');
    (body ??= {})[name] = value;
  }
  const json = !body ? '' : digits || hasBigInt ? writeExactly(body, digits)! : toJson(body);
  return (isSame ? SAME_ROWS : '') + (json.length > 2 ? `,${json.slice(1, -1)}` : '');
}
