// What a copy's column must hold, whichever database it is in.
import type { ShownColumn } from '../../model/shown.ts';

export type Shape =
  | { kind: 'integer'; bits: number; unsigned: boolean }
  | { kind: 'decimal'; whole: number; scale: number }
  | { kind: 'bit' | 'text' | 'binary'; length: number }
  /** `isLoose` once it has met a value that its database refuses for the type. It then has a type that takes any. */
  | { kind: 'date' | 'time' | 'datetime' | 'timestamp'; scale: number; isLoose?: true }
  | { kind: 'vector'; length: number; isLoose?: true }
  | { kind: 'geometry'; isLoose?: true }
  /** `mixed` is text, for origins that disagree. `foreign` is whatever an adopted table had. */
  | { kind: 'float' | 'double' | 'year' | 'json' | 'mixed' | 'foreign' };

/** The length of TEXT and BLOB. */
export const UNBOUNDED = 2 ** 32;
const BITS = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };
const MOST_DECIMAL_DIGITS = 65;
/** That of an IPv6 address, which is longer than a UUID. */
const ADDRESS_LENGTH = 45;

export function shapeOf({ type, unsigned, length, scale = 0, labels = [], treated }: ShownColumn): Shape {
  if (treated === 'print') return { kind: 'text', length: UNBOUNDED };
  switch (type) {
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'int':
    case 'bigint':
      return { kind: 'integer', bits: BITS[type], unsigned: !!unsigned };
    case 'decimal':
      return { kind: 'decimal', whole: length! - scale, scale };
    case 'float':
    case 'double':
    case 'year':
    case 'json':
      return { kind: type };
    case 'date':
    case 'time':
    case 'datetime':
    case 'timestamp':
      return { kind: type, scale };
    case 'bit':
    case 'vector':
      return { kind: type, length: length! };
    case 'char':
    case 'varchar':
      return { kind: 'text', length: length ?? UNBOUNDED };
    case 'binary':
    case 'varbinary':
      return { kind: 'binary', length: length ?? UNBOUNDED };
    case 'enum':
      return { kind: 'text', length: labels.reduce((most, label) => Math.max(most, label.length), 1) };
    case 'set':
      return { kind: 'text', length: Math.max(1, labels.join().length) };
    case 'uuid':
    case 'inet4':
    case 'inet6':
      return { kind: 'text', length: ADDRESS_LENGTH };
    default:
      if (type.endsWith('text')) return { kind: 'text', length: UNBOUNDED };
      return type.endsWith('blob') ? { kind: 'binary', length: UNBOUNDED } : { kind: 'geometry' };
  }
}

type Integer = Extract<Shape, { kind: 'integer' }>;
const digitsOf = ({ bits, unsigned }: Integer) => Math.ceil((unsigned ? bits : bits - 1) * Math.log10(2));

function widerInteger(a: Integer, b: Integer): Shape {
  if (a.unsigned === b.unsigned) return a.bits >= b.bits ? a : b;
  const needed = Math.max(...[a, b].map(({ bits, unsigned }) => bits + Number(unsigned)));
  const bits = Object.values(BITS).find((each) => each >= needed);
  return bits ? { kind: 'integer', bits, unsigned: false } : { kind: 'decimal', whole: 20, scale: 0 };
}

/** `to`, or as much more as it takes for a database to convert every value of `from` to it unchanged. */
export function widened(from: Shape, to: Shape): Shape | undefined {
  if (from.kind === 'integer') {
    if (to.kind === 'integer') return widerInteger(from, to);
    if (to.kind === 'text') return { ...to, length: Math.max(to.length, digitsOf(from) + 1) };
    return widened({ kind: 'decimal', whole: digitsOf(from), scale: 0 }, to);
  }
  if (from.kind === 'float' && to.kind === 'double') return to;
  if (from.kind !== to.kind) return undefined;
  if (from.kind === 'decimal' && to.kind === 'decimal') {
    const [whole, scale] = [Math.max(from.whole, to.whole), Math.max(from.scale, to.scale)];
    return whole + scale > MOST_DECIMAL_DIGITS ? undefined : { kind: 'decimal', whole, scale };
  }
  if ('length' in from && 'length' in to) return { ...from, length: Math.max(from.length, to.length) };
  return 'scale' in from && 'scale' in to ? { ...from, scale: Math.max(from.scale, to.scale) } : from;
}

/** For a column that has met a value which its database refuses. */
export const loosened = (shape: Shape): Shape =>
  shape.kind === 'text' ? { ...shape, length: UNBOUNDED } : ({ ...shape, isLoose: true } as Shape);

/** Holds the values of all of them. */
export const joined = (shapes: Shape[]): Shape =>
  shapes.reduce((a, b) => widened(a, b) ?? widened(b, a) ?? { kind: 'mixed' });

/** The most that a value adds to a key. It is infinite if the value cannot be part of a primary key. */
export function keyBytes(shape: Shape): number {
  if (shape.kind === 'text') return 4 * shape.length;
  if (shape.kind === 'binary') return shape.length;
  return ['json', 'geometry', 'vector', 'mixed'].includes(shape.kind) ? Infinity : 32;
}
