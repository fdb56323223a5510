// The values that a source can hold and that no INSERT can write into a column of the same type.
import type { Dialect } from '../copy/dialect.ts';
import type { Shape } from '../copy/shapes.ts';

export function refuser(shape: Shape): ReturnType<Dialect['refuser']> {
  if ('isLoose' in shape) return undefined;
  switch (shape.kind) {
    // A NOT NULL column that was added to existing rows holds no bytes.
    case 'geometry':
    case 'vector':
      return (cell) => cell === '';
    // MariaDB also has the first second of 1970, and from 11.5 the years up to 2106.
    case 'timestamp':
      return (cell) => cell >= '2038-01-19 03:14:08' || cell.startsWith('1970-01-01 00:00:00');
    // MariaDB has fractions of the last second.
    case 'time':
      return (cell) => /838:59:59\.0*[1-9]/.test(cell);
    // MariaDB's COMPRESSED columns count bytes, and so hold more than they declare. Even strict mode cuts trailing spaces.
    case 'text':
      return (cell) => cell.length > shape.length && Array.from(cell).length > shape.length;
    default:
      return undefined;
  }
}

/** Such a column is a number, HHMMSS.ffffff, since ALTER gives each time one spelling as that and not as text. */
export const isLooseTime = (shape: Shape): boolean => shape.kind === 'time' && !!shape.isLoose;
export const timeAsNumber = (cell: string): string => cell.replaceAll(':', '');
export const numberAsTime = (printed: string): string =>
  printed.replace(/\d+/, (digits) => digits.padStart(6, '0').replace(/(..)(..)$/, ':$1:$2'));
