// A selected row becomes the body of a `read`.
import type { ByteWriter } from '../../base/byte-writer.ts';
import { toJson } from '../../model/json.ts';
import type { TableDefinition } from '../../model/table.ts';
import { fragment, writeAgain, writeFragment } from '../../values/words.ts';
import { selectedAs } from './columns.ts';
import type { KeyPart } from './key-sql.ts';
import type { SelectedRow } from './select.ts';

/** Returns where the row's key starts. */
export type RowWriter = (out: ByteWriter, row: SelectedRow) => number;

const AFTER = fragment(',"before":null,"after":');
const KEY = fragment('},"key":');
const NULL = fragment('null');

export function rowWriter({ columns }: TableDefinition, key: KeyPart[]): RowWriter {
  const fields = columns.map((column, i) => ({
    label: fragment(`${i === 0 ? '{' : ','}${toJson(column.name)}:`),
    write: selectedAs(column).write,
    start: 0,
    end: 0,
  }));
  return (out, { bytes, bounds }) => {
    writeFragment(out, AFTER);
    for (let i = 0; i < fields.length; i++) {
      const field = fields[i]!;
      const start = bounds[2 * i]!;
      field.start = out.length + 1;
      writeFragment(out, field.label);
      if (start >= 0) field.write(out, bytes, start, bounds[2 * i + 1]!);
      else writeFragment(out, NULL);
      field.end = out.length;
    }
    writeFragment(out, KEY);
    const keyStart = out.length;
    for (const { index } of key) {
      out.ascii(out.length === keyStart ? '{' : ',');
      writeAgain(out, fields[index]!.start, fields[index]!.end);
    }
    out.ascii(key.length > 0 ? '}' : 'null');
    return keyStart;
  };
}
