// Whether a column's new type holds every value of its old one. A server that is not strict alters those that do not
// fit, and logs no rows for that.
import type { SqlMode } from '../model/query.ts';
import { fold } from '../model/same-value.ts';
import type { ColumnType } from '../model/table.ts';
import { BLOBS, CAPACITIES, TEXTS } from './columns.ts';
import { isInherited, plainCharset, type TableColumn, widthOf } from './table.ts';

/** `respelt` if the values are equal, but may be spelt or compared otherwise. Undefined if one of them may change. */
export type Keeping = 'same' | 'respelt' | undefined;

const BITS: Partial<Record<ColumnType, bigint>> = { tinyint: 8n, smallint: 16n, mediumint: 24n, int: 32n, bigint: 64n };

export function integerRange({ type, unsigned }: TableColumn): [least: bigint, most: bigint] | undefined {
  const bits = BITS[type];
  if (!bits) return undefined;
  return unsigned ? [0n, 2n ** bits - 1n] : [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
}

/** The server finds a label by its text, and takes the first that its collation finds equal. */
export const hasDistinctLabels = ({ labels = [] }: TableColumn): boolean =>
  new Set(labels.map((label) => fold(JSON.stringify(label)))).size === labels.length;

const wholeDigits = ({ length = 0, scale = 0 }: TableColumn) => length - scale;

function keepsInteger([least, most]: [bigint, bigint], now: TableColumn): Keeping {
  const range = integerRange(now);
  if (range) return range[0] <= least && range[1] >= most ? 'same' : undefined;
  const isSigned = least < 0;
  if (now.type === 'decimal')
    return wholeDigits(now) >= `${most}`.length && !(isSigned && now.unsigned) ? 'respelt' : undefined;
  // An unsigned one may be ZEROFILL, whose zeros go into the text.
  return now.type === 'varchar' && isSigned && now.length! >= `${least}`.length ? 'respelt' : undefined;
}

function holdsCharset(old: TableColumn, now: TableColumn): boolean {
  if (old.charset === now.charset) return true;
  if (!old.charset || !now.charset || old.charset === 'binary' || isInherited(old.charset)) return false;
  const fitsThreeBytes = widthOf(old) === 1 || old.charset === 'utf8mb3';
  if (plainCharset(now.charset) === 'utf8mb3') return fitsThreeBytes;
  return now.charset === 'utf8mb4' && (fitsThreeBytes || plainCharset(old.charset) === 'utf8mb3');
}

const capacityOf = ({ type }: TableColumn) => CAPACITIES[Math.max(TEXTS.indexOf(type), BLOBS.indexOf(type))];

/** For text and bytes, of which the new charset holds all. */
function hasRoom(old: TableColumn, now: TableColumn, modes: SqlMode[]): boolean {
  if (old.unsized || now.unsized) return false;
  if (now.type === 'binary') return old.type === 'binary' && old.length === now.length;
  if (now.type === 'char' && old.type !== 'char') return false;
  if (old.type === 'char' && now.type !== 'char' && modes.includes('PAD_CHAR_TO_FULL_LENGTH')) return false;
  const [had, has] = [capacityOf(old), capacityOf(now)];
  if (has === undefined) return had === undefined && now.length! >= old.length!;
  if (had === undefined) return old.length! * widthOf(now) <= has;
  const keepsBytes = old.charset === now.charset || old.charset!.startsWith('utf8');
  return had * (keepsBytes ? 1 : widthOf(now)) <= has;
}

function keepsLabels(old: TableColumn, now: TableColumn): boolean {
  if (old.type !== now.type || !hasDistinctLabels(now) || (now.type === 'set' && now.labels!.includes('')))
    return false;
  return old.labels!.every((label, i) => label === now.labels![i]);
}

const isString = ({ type }: TableColumn) => /char|text|binary|blob|enum|set/.test(type);

function keepsString(old: TableColumn, now: TableColumn, modes: SqlMode[]): Keeping {
  if (!isString(now) || !holdsCharset(old, now)) return undefined;
  if (!((old.labels ?? now.labels) ? keepsLabels(old, now) : hasRoom(old, now, modes))) return undefined;
  const comparesAlike = !old.charset || (old.charset === now.charset && !!old.collate && old.collate === now.collate);
  return comparesAlike ? 'same' : 'respelt';
}

function keepsFraction(old: TableColumn, now: TableColumn): Keeping {
  if (now.scale === old.scale) return 'same';
  // A TIMESTAMP goes through local time, in which one hour of a year comes twice.
  if (now.type === 'timestamp') return undefined;
  return now.scale! > old.scale! ? 'respelt' : undefined;
}

/** For a column that a statement under these `modes` declares again, or converts. */
export function keepsValues(old: TableColumn, now: TableColumn, modes: SqlMode[]): Keeping {
  if (old.generated || now.generated || old.period !== now.period) return undefined;
  if (now.autoIncrement && !old.autoIncrement) return undefined;
  const range = integerRange(old);
  if (range) return keepsInteger(range, now);
  if (isString(old)) return keepsString(old, now, modes);
  if (old.type !== now.type || (now.unsigned && !old.unsigned)) return undefined;
  if (old.type === 'decimal') {
    if (wholeDigits(now) < wholeDigits(old) || now.scale! < old.scale!) return undefined;
    return now.scale === old.scale ? 'same' : 'respelt';
  }
  if (old.scale !== undefined) return keepsFraction(old, now);
  return old.length === now.length ? 'same' : undefined;
}
