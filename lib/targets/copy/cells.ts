// One spelling for each value of a copy's column, so that equal values are equal text.
import { eventJson, plainValue, rewriteJson, sliceElements } from '../../model/json.ts';
import type { Shape } from './shapes.ts';

/**
 * Null is SQL's NULL. Times have six fraction digits and no zone. Bytes are in hex, and so are a geometry and a vector,
 * as MySQL stores them.
 */
export type Cell = string | null;

export const numberCell = (value: number): string => (Object.is(value, -0) ? '-0' : String(value));
export const floatCell = (text: string): string => numberCell(Math.fround(Number(text)));

export function withFraction(text: string, digits: number): string {
  const point = text.indexOf('.');
  if (point >= 0) return text.padEnd(point + 1 + digits, '0');
  return digits === 0 ? text : `${text}.${'0'.repeat(digits)}`;
}

export function vectorCell(numbers: string[]): string {
  const bytes = Buffer.alloc(4 * numbers.length);
  numbers.forEach((text, at) => bytes.writeFloatLE(Number(text), 4 * at));
  return bytes.toString('hex');
}

function geometryCell(json: string): string {
  const { srid, wkb } = JSON.parse(json) as { srid: number; wkb: string };
  if (wkb === '') return '';
  const head = Buffer.alloc(4);
  head.writeUInt32LE(srid);
  return head.toString('hex') + Buffer.from(wkb, 'base64').toString('hex');
}

/** Only a SET is an array. */
const textCell = (json: string) => (json[0] === '[' ? (JSON.parse(json) as string[]).join() : plainValue(json));

/** From an event's JSON, which is not `null`, for a source's column of the shape `from` and a copy's of `to`. */
export function cellMaker(from: Shape, to: Shape): (json: string) => string {
  switch (to.kind) {
    case 'decimal':
      return (json) => withFraction(plainValue(json), to.scale);
    case 'float':
    case 'double':
      return from.kind === 'float' ? floatCell : (json) => numberCell(Number(json));
    case 'time':
    case 'datetime':
    case 'timestamp':
      return (json) => withFraction(json.slice(1, json.endsWith('Z"') ? -2 : -1).replace('T', ' '), 6);
    case 'binary':
      return (json) => Buffer.from(json.slice(1, -1), 'base64').toString('hex');
    case 'json':
      return eventJson;
    case 'geometry':
      return geometryCell;
    case 'vector':
      return (json) => vectorCell(sliceElements(json));
    case 'text':
    case 'mixed':
      return from.kind === 'text' ? textCell : from.kind === 'json' ? eventJson : plainValue;
    default:
      return plainValue;
  }
}

/** Servers differ in what they escape, and MySQL 5.7's SELECT has `2` where its binlog has `2.0`. */
const plainJson = (json: string) =>
  rewriteJson(
    json,
    (piece) => piece.replace(/\s+|\.0(?!\d)/g, ''),
    (piece) => (piece.includes('\\') ? JSON.stringify(JSON.parse(piece)) : piece),
  );

function plainCell({ kind }: Shape, cell: string): string {
  if (kind === 'json') return plainJson(cell);
  // MariaDB has no -0.
  return cell === '-0' && (kind === 'float' || kind === 'double') ? '0' : cell;
}

/** Equal for rows that are. */
export const rowText = (shapes: Shape[], cells: Cell[]): string =>
  JSON.stringify(cells.map((cell, at) => (cell === null ? null : plainCell(shapes[at]!, cell))));
