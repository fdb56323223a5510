// SELECT cannot seek to the rows after a key that has a prefix or a SET. HANDLER can, but does not give every value exactly.
// So it walks the index for the next keys, and SELECT then looks those up.
import { hash } from 'node:crypto';
import { quoteName } from '../../sql/quote.ts';
import { isConnectionLost } from '../errors.ts';
import type { ServerView } from '../schema/catalog.ts';
import { selectedAs } from './columns.ts';
import { isFloat, type KeyPart } from './key-sql.ts';
import type { Stretch } from './scan.ts';
import type { Select, SelectedRow } from './select.ts';

/** Gives the statements that select the stretch's rows, or the last row, in the order of the index. */
export type Walk = (
  run: Select,
  stretch: Stretch | 'last',
) => Promise<{ statements: string[]; count: number; isLast: boolean }>;

interface Walked {
  from: string;
  index: string;
  key: KeyPart[];
  /** For each part, or 0. */
  prefixes: number[];
  /** The columns that HANDLER gives. */
  visible: string[];
}

/** Each row is placed by trying the statement's keys in turn. A statement must also fit in max_allowed_packet. */
const MOST_IN_STATEMENT = { keys: 50, length: 250_000 };
/** A longer value is found by its digest, which takes a scan. */
const LONGEST_LITERAL = 64 * 1024;
const MOST_STATEMENTS = 40;

/** HANDLER gives a member as its label, so no two may be taken for each other. */
function areDistinct(labels: string[]): boolean {
  const { compare } = new Intl.Collator('en', { sensitivity: 'base', ignorePunctuation: true });
  const sorted = ['', ...labels].sort(compare);
  return sorted.every((label, i) => i === 0 || compare(sorted[i - 1]!, label) !== 0);
}

export async function canWalk(server: Pick<ServerView, 'query'>, { from, key, prefixes, visible }: Walked) {
  if (!key.some(({ column }, i) => prefixes[i] || column.type === 'set')) return false;
  const isExact = ({ column }: KeyPart, i: number) =>
    visible.includes(column.name) &&
    !isFloat(column) &&
    (column.labels ? areDistinct(column.labels) : !prefixes[i] || /char|text|binary|blob/.test(column.type));
  if (!key.every(isExact)) return false;
  try {
    await server.query(`HANDLER ${from} OPEN AS walked`);
    await server.query('HANDLER walked CLOSE');
    return true;
  } catch (error) {
    // Some engines lack it, and so does an account that may select only by column.
    if (isConnectionLost(error)) throw error;
    return false;
  }
}

/** MySQL makes no range of a VARCHAR value that is longer than the index's prefix, but it does of a pattern. */
function startsAlike({ column, sql, collation }: KeyPart, literal: string, prefix: number): string {
  const own = (signs: string) => `CONVERT(_ascii'${signs}' USING ${column.charset ?? 'binary'})`;
  const escaping = (text: string, sign: string) => `REPLACE(${text}, ${own(sign)}, ${own(`!${sign}`)})`;
  const start = ['!', '%', '_'].reduce(escaping, `LEFT(${literal}, ${prefix})`);
  return `${sql} LIKE CONCAT(${start}, ${own('%')}) COLLATE ${quoteName(collation ?? 'binary')} ESCAPE '!'`;
}

function equalsGiven(part: KeyPart, value: Buffer, prefix: number): string {
  const { column, sql } = part;
  if (value.length > LONGEST_LITERAL) return `SHA2(${sql}, 256) = '${hash('sha256', value)}'`;
  if (column.labels)
    return `${sql} = ${value.length === 0 ? 0 : `_${column.charset ?? 'binary'} x'${value.toString('hex')}'`}`;
  const literal = selectedAs(column).literal(value);
  // Keys that the collation takes for equal, as it does ß and ss, can differ in their prefixes.
  const exactly = column.charset ? ` AND CAST(${sql} AS BINARY) = x'${value.toString('hex')}'` : '';
  const isCut = prefix > 0 && value.length > prefix && /char|binary/.test(column.type);
  return `${isCut ? `${startsAlike(part, literal, prefix)} AND ` : ''}${sql} = ${literal}${exactly}`;
}

/** `select` gives a statement up to its WHERE, which marks the row with that key, and the one that meets `orElse`. */
export function planWalk(
  { from, index, key, prefixes, visible }: Walked,
  select: (marked: string[] | undefined, orElse: string) => string,
): Walk {
  const places = key.map(({ column }) => 2 * visible.indexOf(column.name));
  const conditionOf = ({ bytes, bounds }: SelectedRow) =>
    key
      .map((part, i) => equalsGiven(part, bytes.subarray(bounds[places[i]!], bounds[places[i]! + 1]), prefixes[i]!))
      .join(' AND ');

  return async (run, stretch) => {
    const { after, until, limit }: Stretch = stretch === 'last' ? { limit: 1 } : stretch;
    const start = stretch === 'last' ? 'LAST' : after ? `> (${after.join(', ')})` : 'FIRST';
    const groups: string[][] = [];
    let length = Infinity;
    let listed = 0;
    const most = Math.min(limit, MOST_STATEMENTS * MOST_IN_STATEMENT.keys);
    await run(`HANDLER ${from} OPEN AS walked`, () => {});
    await run(`HANDLER walked READ ${quoteName(index)} ${start} LIMIT ${most}`, (row) => {
      listed++;
      if (length > MOST_IN_STATEMENT.length || groups.at(-1)!.length === MOST_IN_STATEMENT.keys) {
        if (groups.length === MOST_STATEMENTS) return;
        groups.push([]);
        length = 0;
      }
      const condition = conditionOf(row);
      groups.at(-1)!.push(condition);
      length += 2 * condition.length;
    });
    // The row at `until` may have been deleted, and then the next one shows that the walk is over.
    let past = 'FALSE';
    if (until)
      await run(
        `HANDLER walked READ ${quoteName(index)} > (${until.join(', ')}) LIMIT 1`,
        (row) => void (past = conditionOf(row)),
      );
    // While it is open, DDL on the table waits.
    await run('HANDLER walked CLOSE', () => {});
    const count = groups.flat().length;
    const inTurn = (rows: string[]) => rows.map((row, place) => `WHEN ${row} THEN ${place}`).join(' ');
    return {
      statements: groups.map(
        (rows) => `${select(until, past)} WHERE ${rows.join(' OR ')} ORDER BY CASE ${inTurn(rows)} END`,
      ),
      count,
      isLast: count === listed && listed < most,
    };
  };
}
