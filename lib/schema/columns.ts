// Settles what a column's declaration leaves to the server: its charset, the size of a TEXT, the labels as stored.
import type { Dialect } from '../model/query.ts';
import type { ColumnType } from '../model/table.ts';
import { bytesPerCharacter, characterReader, decodeText } from '../values/charsets.ts';
import type { ColumnSpec } from './alteration.ts';
import { defaultCollate } from './parse-encoding.ts';
import {
  type Defaults,
  EITHER_UTF8,
  type Encoding,
  isInherited,
  isText,
  plainCharset,
  type Table,
  type TableColumn,
  widthOf,
} from './table.ts';
import { Unfollowable } from './words.ts';

export const TEXTS: ColumnType[] = ['tinytext', 'text', 'mediumtext', 'longtext'];
export const BLOBS: ColumnType[] = ['tinyblob', 'blob', 'mediumblob', 'longblob'];
export const CAPACITIES = [0xff, 0xffff, 0xffffff, Number.POSITIVE_INFINITY];
const LONGEST_VARCHAR = 0xffff;
/** Charsets in which even ASCII takes several bytes. */
const WIDE = /^(ucs2|utf16|utf16le|utf32)$/;

const isAscii = (text: string) => /^\p{ASCII}*$/u.test(text);

export const holdsAllUnicode = (charset: string): boolean =>
  /^(utf8mb4|utf16|utf16le|utf32|gb18030|binary)$/.test(charset);

const repertoires = new Map<string, Set<number>>();

/** Whether `text` survives conversion to `charset`. Where it does not, the server puts a ? or refuses. */
export function canHold(charset: string, text: string): boolean {
  if (holdsAllUnicode(charset) || (isAscii(text) && charset !== 'swe7')) return true;
  if (plainCharset(charset) === 'utf8mb3' || charset === 'ucs2') return !/[\u{10000}-\u{10ffff}]/u.test(text);
  if (isInherited(charset)) return false;
  let repertoire = repertoires.get(charset);
  if (!repertoire) {
    repertoires.set(charset, (repertoire = new Set()));
    const read = characterReader(charset);
    const pair = Buffer.alloc(2);
    for (let code = 0; code <= 0xffff; code++) repertoire.add(read(pair, 0, pair.writeUInt16BE(code)) >> 3);
  }
  return Array.from(text).every((character) => repertoire.has(character.codePointAt(0)!));
}

function storedLabel(label: string | Buffer, column: string, charset: string): string {
  if (typeof label === 'string' ? !canHold(charset, label) : isInherited(charset) || WIDE.test(charset)) {
    throw new Unfollowable(`a label of the column ${column} may not be stored as it was typed`);
  }
  const text = typeof label === 'string' ? label : decodeText(label, plainCharset(charset));
  let end = text.length;
  if (charset !== 'binary') while (text[end - 1] === ' ') end--;
  return text.slice(0, end);
}

/** The smallest TEXT or BLOB that holds `length` characters. */
function sized({ length = 0, ...column }: TableColumn): TableColumn {
  if (isInherited(column.charset))
    throw new Unfollowable(`the size of the column ${column.name} depends on an unknown charset`);
  const size = CAPACITIES.findIndex((capacity) => length * widthOf(column) <= capacity);
  if (column.charset === EITHER_UTF8) column.unsized = true;
  return { ...column, type: (column.charset ? TEXTS : BLOBS)[size]! };
}

/** Gives a text column its charset. Text in the charset `binary` is a binary type. */
function withCharset(column: TableColumn, { charset, collate }: Defaults): TableColumn {
  if (!isInherited(charset) && !bytesPerCharacter(plainCharset(charset)))
    throw new Unfollowable(`the charset ${charset} is unknown`);
  if (charset !== 'binary' || column.labels) return { ...column, charset, collate };
  const { charset: _none, collate: _neither, type, ...rest } = column;
  return { ...rest, type: type === 'char' ? 'binary' : type === 'varchar' ? 'varbinary' : BLOBS[TEXTS.indexOf(type)]! };
}

/** A VARCHAR that is too long becomes a TEXT, and TEXT(n) the smallest that will do. */
function fitted(column: TableColumn): TableColumn {
  const { length, ...rest } = column;
  if (column.type === 'text' || column.type === 'blob') return length ? sized(column) : rest;
  const tooLong = /^var(char|binary)$/.test(column.type) && (length ?? 0) * widthOf(column) > LONGEST_VARCHAR;
  return tooLong ? sized(column) : column;
}

/** What `stated` comes to, where `around` holds for all that it leaves out. */
export function resolved({ charset, collate }: Encoding, around: Defaults, dialect: Dialect): Defaults {
  if (charset !== undefined) return { charset, collate };
  if (collate !== 'default') return { charset: around.charset, collate: collate ?? around.collate };
  const isKnown = !isInherited(around.charset);
  return { charset: around.charset, collate: isKnown ? defaultCollate(around.charset, dialect) : undefined };
}

/** CONVERT TO overrides even a charset that a column declares in the same statement. */
export function declaredColumn(spec: ColumnSpec, table: Defaults, converting: boolean, dialect: Dialect): TableColumn {
  const { labels, reprinted, binary, ...column } = spec;
  if (!isText(spec.type)) return fitted(column);
  const isOverridden = converting && spec.charset !== 'binary';
  const encoding = resolved(isOverridden ? { collate: binary ? 'bin' : undefined } : spec, table, dialect);
  const { charset } = encoding;
  if (reprinted && (holdsAllUnicode(charset) || isInherited(charset)) && labels?.some((label) => label.includes('?'))) {
    throw new Unfollowable(`a ? in a label of the column ${spec.name} may stand for another character`);
  }
  const typed = withCharset(labels ? { ...column, labels: [] } : column, encoding);
  return labels ? { ...typed, labels: labels.map((label) => storedLabel(label, spec.name, charset)) } : fitted(typed);
}

/** CONVERT TO keeps a column's room in characters, so a TEXT may grow into the next size. */
export function convertedColumn(column: TableColumn, to: Defaults): TableColumn {
  const [from, { charset, collate }] = [column.charset, to];
  if (from === undefined || from === 'binary') return column;
  if (from === charset && from !== EITHER_UTF8) return { ...column, collate };
  if (column.labels) {
    // The server keeps the labels' bytes, and reads them in the new charset.
    const intact = column.labels.every(isAscii) && !WIDE.test(from) && !WIDE.test(charset);
    const widened = plainCharset(from) === 'utf8mb3' && charset.startsWith('utf8');
    if (!intact && !widened)
      throw new Unfollowable(`CONVERT TO may have garbled the labels of the column ${column.name}`);
  }
  const capacity = CAPACITIES[TEXTS.indexOf(column.type)];
  if (capacity === undefined) return fitted(withCharset(column, to));
  if (isInherited(from)) throw new Unfollowable(`the size of the column ${column.name} depends on an unknown charset`);
  const length = Math.floor(capacity / widthOf(column));
  return sized(withCharset({ ...column, length, ...(from === EITHER_UTF8 && { unsized: true }) }, to));
}

export const usesInherited = (table: Table): boolean =>
  [table, ...table.columns].some(({ charset }) => isInherited(charset));

/** Puts `known` wherever `placeholder` stood for it. */
export function withKnownCharset(table: Table, placeholder: string, known: Defaults): Table {
  if (![table, ...table.columns].some((each) => each.charset === placeholder)) return table;
  const settled = ({ collate = known.collate }: Encoding) => ({ charset: known.charset, collate });
  return {
    ...table,
    ...(table.charset === placeholder && settled(table)),
    columns: table.columns.map((column) =>
      column.charset === placeholder ? fitted(withCharset(column, settled(column))) : column,
    ),
  };
}
