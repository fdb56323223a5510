// Cells as PostgreSQL spells them, with a place for those that it has no value for.
import { createHash } from 'node:crypto';
import { floatCell, numberCell, vectorCell, withFraction } from '../copy/cells.ts';
import type { Shape } from '../copy/shapes.ts';

const MOST_NAME_BYTES = 63;
const SYSTEM_COLUMN = /^(tableoid|ctid|[xc]m(in|ax))$/;
export const ZERO_DATE = '0000-00-00';
export const ZERO_TIME = `${ZERO_DATE} 00:00:00.000000`;
/** In EWKB, says that an SRID follows the type. */
const HAS_SRID = 0x20000000;

export function nameOf(name: string): string {
  if (Buffer.byteLength(name) <= MOST_NAME_BYTES && !SYSTEM_COLUMN.test(name)) return name;
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(MOST_NAME_BYTES - 9));
  return `${name.slice(0, read)}_${createHash('sha256').update(name).digest('hex').slice(0, 8)}`;
}

/** Text cannot hold NUL. It becomes its picture, and U+FFFF goes before a real one of either. */
export const withoutNul = (text: string): string =>
  text.replace(/[\0\u2400\uffff]/g, (found) => (found === '\0' ? '\u2400' : `\uffff${found}`));
const withNul = (text: string) =>
  text.replace(/\uffff([\u2400\uffff])|\u2400/g, (_, real: string | undefined) => real ?? '\0');

export const isDated = (shape: Shape): boolean =>
  (shape.kind === 'date' || shape.kind === 'datetime' || shape.kind === 'timestamp') && !shape.isLoose;

/** Such as 2019-02-31 or 2019-00-00, which MySQL keeps. PostgreSQL has no year 0 either. */
export function isOffCalendar(cell: string): boolean {
  if (cell === ZERO_DATE || cell === ZERO_TIME) return false;
  const [year, month, day] = [Number(cell.slice(0, 4)), Number(cell.slice(5, 7)), Number(cell.slice(8, 10))];
  if (year === 0 || month === 0 || day === 0) return true;
  // The calendar repeats after 400 years, and Date takes years below 100 for the 1900s.
  return day > 28 && new Date(Date.UTC(2000 + (year % 400), month - 1, day)).getUTCDate() !== day;
}

/** MySQL stores an SRID and then WKB, always little-endian. */
function toEwkb(cell: string): string {
  const type = Buffer.from(cell.slice(10, 18), 'hex');
  if (type.length < 4) return cell;
  type.writeUInt32LE((type.readUInt32LE() | HAS_SRID) >>> 0);
  return cell.slice(8, 10) + type.toString('hex') + cell.slice(0, 8) + cell.slice(18);
}

function fromEwkb(hex: string): string {
  const type = Buffer.from(hex.slice(2, 10), 'hex');
  if (hex.length < 18) return hex;
  type.writeUInt32LE((type.readUInt32LE() & ~HAS_SRID) >>> 0);
  return hex.slice(10, 18) + hex.slice(0, 2) + type.toString('hex') + hex.slice(18);
}

function vectorText(cell: string): string {
  const bytes = Buffer.from(cell, 'hex');
  return `{${Array.from({ length: bytes.length / 4 }, (_, at) => numberCell(bytes.readFloatLE(4 * at))).join()}}`;
}

const same = (text: string) => text;

/** From a cell to the text that PostgreSQL takes. */
export function writer(shape: Shape): (cell: string) => string {
  if (isDated(shape)) return (cell) => (cell.startsWith(ZERO_DATE) ? '-infinity' : cell);
  switch (shape.kind) {
    case 'text':
    case 'mixed':
      return withoutNul;
    case 'binary':
      return (cell) => `\\x${cell}`;
    case 'geometry':
      return (cell) => `\\x${toEwkb(cell)}`;
    case 'vector':
      return vectorText;
    default:
      return same;
  }
}

export function reader(shape: Shape): (text: string) => string {
  if (isDated(shape) && shape.kind === 'date') return (text) => (text === '-infinity' ? ZERO_DATE : text);
  if (isDated(shape)) return (text) => (text === '-infinity' ? ZERO_TIME : withFraction(text.replace(/\+00$/, ''), 6));
  switch (shape.kind) {
    case 'text':
    case 'mixed':
      return withNul;
    case 'time':
      return (text) => withFraction(text, 6);
    case 'float':
      return floatCell;
    case 'double':
      return (text) => numberCell(Number(text));
    case 'binary':
      return (text) => text.slice(2);
    case 'geometry':
      return (text) => fromEwkb(text.slice(2));
    case 'vector':
      return (text) => vectorCell(text === '{}' ? [] : text.slice(1, -1).split(','));
    default:
      return same;
  }
}
