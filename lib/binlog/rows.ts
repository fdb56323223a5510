// The rows of a rows event, written as the bodies of changes with no value in between.
//
//   rows    column count, a bitmap of the columns in each image (two for an update), then row after row
//   row     one image, or for an update the image before and the image after
//   image   a bitmap of which of its columns are NULL, then the values of the others
import type { ByteWriter } from '../base/byte-writer.ts';
import { DecodeError } from '../base/errors.ts';
import type { ChangeHead, ChangeSink } from '../model/change.ts';
import { TAB, toJson } from '../model/json.ts';
import type { TableDefinition } from '../model/table.ts';
import { ByteReader, bitAt, uintLE } from '../values/byte-reader.ts';
import { editsWriter } from '../values/json-diff.ts';
import { COMMA, type ValueWriter } from '../values/value.ts';
import { type Fragment, fragment, input, output, sameBytes, writeAgain, writeFragment } from '../values/words.ts';
import { compileRow, GAVE_UP, MOST_COMPILED_COLUMNS, type RowWriter } from './rows-compiled.ts';
import { type Layout, layoutOf } from './rows-layout.ts';
import type { TableMap } from './table-map.ts';

export interface Rows {
  op: 'insert' | 'update' | 'delete';
  /** The event is PARTIAL_UPDATE_ROWS. */
  partialJson: boolean;
  bytes: Buffer;
  /** At the column count. */
  start: number;
  /** Before the checksum. */
  end: number;
}

/** Sends each row to `sink`. It moves `head.ordinal` on from the event's base, and counts `head.serial` up. */
export type RowsDecoder = (rows: Rows, head: ChangeHead, sink: ChangeSink) => void;

/** A column, and where its value lies in the row at hand. */
interface Field extends Layout {
  name: string;
  /** An index's hidden column, which is only stepped over. */
  hidden: boolean;
  /** `,"name":` */
  label: Fragment;
  /** Its number among the table's JSON columns, or -1. */
  json: number;
  /** The stored value in the latest image that has the column. */
  start: number;
  length: number;
  /** The same as a member in the output, from just after its comma. `textEnd` is 0 until the row has given one. */
  textStart: number;
  textEnd: number;
  changed: boolean;
}

/** Rows of one op. Compiled code starts slow, and pays for that only in a table that goes on like this. */
const COMPILE_AFTER = 50_000;
const WHAT = 'A rows event';
const PARTIAL_JSON = 1;
const NO_EDITS = -1;
/** The length of NULL. */
const NONE = -1;
const [BRACE, BRACKET] = [0x7b, 0x5b];

const NULL = fragment('null');
const ONLY_AFTER = fragment(',"before":null,"after":');
const BEFORE = fragment(',"before":');
const AFTER = fragment(',"after":');
const KEY = fragment(',"key":');
const CHANGED = fragment(',"changed":');

const cutShort = () => new DecodeError(`${WHAT} ends inside a row.`);

/** Members are written each after a comma. This makes the first one's the opening bracket, and adds the closing one. */
function enclose(out: ByteWriter, first: number, opening: number): void {
  if (out.length === first) out.byte(opening);
  else out.buffer[first] = opening;
  out.byte(opening + 2);
}

function repeatMember(out: ByteWriter, { textStart, textEnd }: Field): void {
  out.byte(COMMA);
  writeAgain(out, textStart, textEnd);
}

/** Where a member ends without the tab of a JSON_NULL, since `changed` goes by what an event shows. */
const eventEnd = (out: ByteWriter, field: Field, end: number) =>
  field.json >= 0 && end > 0 && out.buffer[end - 1] === TAB ? end - 1 : end;

/** Writes with `write`, and notes where the member lies and whether it differs from the row's earlier one. */
function writeMember(out: ByteWriter, field: Field, write: ValueWriter, bytes: Buffer, start: number, length: number) {
  const textStart = out.length + 1;
  writeFragment(out, field.label);
  try {
    if (length === NONE) writeFragment(out, NULL);
    else write(out, bytes, start, start + length);
  } catch (error) {
    throw error instanceof DecodeError ? new DecodeError(`Column ${field.name}: ${error.message}`) : error;
  }
  // Other bytes can hold the same value, as in JSON that was edited in place.
  const textLength = eventEnd(out, field, out.length) - textStart;
  field.changed =
    textLength !== eventEnd(out, field, field.textEnd) - field.textStart ||
    !sameBytes(output.of(out.buffer), textStart, field.textStart, textLength);
  field.start = start;
  field.length = length;
  field.textStart = textStart;
  field.textEnd = out.length;
}

/** A JSON column that is logged as a list of edits. An empty list says that it did not change. */
function writeEditedMember(out: ByteWriter, field: Field, bytes: Buffer, start: number, length: number): void {
  const known = field.textEnd !== 0;
  if (length === 0) return known ? repeatMember(out, field) : undefined;
  if (!known || field.length === NONE) {
    throw new DecodeError(
      `The binlog has only the edits to the JSON column ${field.name}, without the document that they apply to. Use binlog_row_value_options=PARTIAL_JSON only with binlog_row_image=FULL or NOBLOB.`,
    );
  }
  writeMember(out, field, editsWriter(bytes.subarray(field.start, field.start + field.length)), bytes, start, length);
}

/** Writes the image at `from`, and returns where it ends. `edits` is where the bitmap of edited JSON columns lies. */
function writeImage(out: ByteWriter, fields: Field[], { bytes, end }: Rows, from: number, edits: number): number {
  const view = input.of(bytes);
  const first = out.length;
  let at = from + ((fields.length + 7) >> 3);
  if (at > end) throw cutShort();
  for (let i = 0; i < fields.length; i++) {
    const field = fields[i]!;
    let start = at;
    let length = NONE;
    if (!bitAt(bytes, from, i)) {
      start += field.prefix;
      if (start > end) throw cutShort();
      length = field.prefix === 0 ? field.size : uintLE(bytes, at, field.prefix);
      at = start + length;
      if (at > end) throw cutShort();
    }
    field.changed = false;
    if (field.hidden) continue;
    if (edits !== NO_EDITS && length !== NONE && field.json >= 0 && bitAt(bytes, edits, field.json)) {
      writeEditedMember(out, field, bytes, start, length);
    } else if (field.textEnd !== 0 && length === field.length && sameBytes(view, start, field.start, length)) {
      repeatMember(out, field);
    } else writeMember(out, field, field.write, bytes, start, length);
  }
  enclose(out, first, BRACE);
  return at;
}

function writeKey(out: ByteWriter, key: Field[]): void {
  writeFragment(out, KEY);
  if (key.length === 0 || key.some((field) => field.textEnd === 0)) return writeFragment(out, NULL);
  const first = out.length;
  for (const field of key) repeatMember(out, field);
  enclose(out, first, BRACE);
}

function writeChanged(out: ByteWriter, fields: Field[]): void {
  writeFragment(out, CHANGED);
  const first = out.length;
  for (const { changed, label } of fields) {
    if (!changed) continue;
    writeFragment(out, label);
    out.length--; // The label's colon.
  }
  enclose(out, first, BRACKET);
}

function fieldsOf(map: TableMap, definition: TableDefinition): Field[] {
  let jsonColumns = 0;
  return map.columns.map((mapped, i) => {
    const column = definition.columns[i];
    const { size, prefix, write } = layoutOf(mapped, column);
    const name = column?.name ?? '';
    // Spelt out, so that all fields share one hidden class.
    return {
      size,
      prefix,
      write,
      name,
      hidden: !column,
      label: fragment(`,${toJson(name)}:`),
      json: mapped.storage === 'json' ? jsonColumns++ : -1,
      start: 0,
      length: 0,
      textStart: 0,
      textEnd: 0,
      changed: false,
    };
  });
}

/** The columns that an image holds. */
function readColumns(reader: ByteReader, fields: Field[]): Field[] {
  const bitmap = reader.skip((fields.length + 7) >> 3);
  // Eight at a time, while all are there.
  for (let i = 0; i < fields.length; i += reader.bytes[bitmap + (i >> 3)] === 0xff ? 8 : 1) {
    if (!bitAt(reader.bytes, bitmap, i)) return fields.filter((_, each) => bitAt(reader.bytes, bitmap, each));
  }
  return fields;
}

/** `definition` is one that has no `mismatch` with the map. */
export function rowsDecoder(map: TableMap, definition: TableDefinition): RowsDecoder {
  const fields = fieldsOf(map, definition);
  const jsonColumns = fields.filter(({ json }) => json >= 0).length;
  const key = definition.key.map((name) => {
    const field = fields.find((each) => each.name === name);
    if (!field) throw new DecodeError(`The key names ${name}, which is not a column of the table.`);
    return field;
  });

  const canCompile =
    fields.length > 0 && fields.length <= MOST_COMPILED_COLUMNS && !fields.some(({ hidden }) => hidden);
  const keyPlaces = key.map((field) => fields.indexOf(field));
  const use = (): { rows: number; compiled: RowWriter | undefined } => ({ rows: 0, compiled: undefined });
  const uses = { insert: use(), update: use(), delete: use() };

  function writeRow(out: ByteWriter, rows: Rows, reader: ByteReader, columns: Field[], afterColumns: Field[]): void {
    const { op } = rows;
    const rowStart = reader.at;
    for (const field of fields) field.textEnd = 0;
    writeFragment(out, op === 'insert' ? ONLY_AFTER : BEFORE);
    reader.at = writeImage(out, columns, rows, rowStart, NO_EDITS);
    if (op === 'update') {
      const hasEdits = rows.partialJson && (reader.packed() & PARTIAL_JSON) !== 0;
      const edits = hasEdits ? reader.skip((jsonColumns + 7) >> 3) : NO_EDITS;
      writeFragment(out, AFTER);
      reader.at = writeImage(out, afterColumns, rows, reader.at, edits);
      writeChanged(out, afterColumns);
    } else if (op === 'delete') {
      writeFragment(out, AFTER);
      writeFragment(out, NULL);
    }
    if (reader.at === rowStart && !reader.done) throw new DecodeError(`${WHAT} has values, but no columns.`);
    writeKey(out, key);
  }

  return (rows, head, sink) => {
    const { op, bytes, end } = rows;
    const reader = new ByteReader(WHAT, bytes, rows.start, end);
    const count = reader.packed();
    if (count !== fields.length) {
      throw new DecodeError(`${WHAT} has ${count} columns, and its TABLE_MAP has ${fields.length}.`);
    }
    const columns = readColumns(reader, fields);
    const afterColumns = op === 'update' ? readColumns(reader, fields) : columns;
    const base = head.ordinal - rows.start;
    // With MINIMAL images, a row of nothing but defaults takes no bytes at all.
    if (reader.done && columns.length > 0) return;
    const used = op === 'insert' ? uses.insert : op === 'update' ? uses.update : uses.delete;
    const isWhole = canCompile && columns === fields && afterColumns === fields && !rows.partialJson;
    const compiled = isWhole && used.rows >= COMPILE_AFTER && (used.compiled ??= compileRow(op, fields, keyPlaces));

    do {
      head.ordinal = base + reader.at;
      sink.open(head);
      const { out } = sink;
      const bodyStart = out.length;
      const rowEnd = compiled ? compiled(out, bytes, reader.at, end) : GAVE_UP;
      if (rowEnd !== GAVE_UP) reader.at = rowEnd;
      else {
        out.length = bodyStart;
        writeRow(out, rows, reader, columns, afterColumns);
        used.rows++;
      }
      sink.close();
      head.serial++;
    } while (!reader.done);
  };
}
