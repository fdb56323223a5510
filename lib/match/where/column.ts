// Reads a column's value back from its JSON in a row image.
import { bare, eventJson } from '../../model/json.ts';
import type { Column, TableDefinition } from '../../model/table.ts';
import { stockCollation } from '../../values/collation.ts';
import { type Decimal, parseDecimal } from './decimal.ts';
import { FIRMNESS, mapRead, type Operand, type Read, Undecided, unquoteJson } from './operand.ts';
import type { ColumnReference } from './parse.ts';

const whole = (value: number | bigint): Decimal => ({ digits: BigInt(value), scale: 0 });

function jsonOf({ name, type, nullable }: Column, image: ColumnReference['image']): Read<string> {
  const missing = new Undecided(`the row image lacks the column ${name} (set binlog_row_image=FULL)`);
  // Batches of version 1 spell JSON's null as they do SQL's.
  const nullValue = type === 'json' && !nullable ? 'null' : null;
  return ({ before, after }) => {
    const row = image === 'old' ? before : image === 'new' ? after : (after ?? before);
    if (!row) return null;
    // What a partial `after` leaves out did not change.
    const json = row.get(name) ?? before?.get(name);
    if (json === undefined) throw missing;
    return json === 'null' ? nullValue : eventJson(json);
  };
}

function typed({ type, labels = [], charset = 'utf8mb4', collation }: Column, json: Read<string>): Operand {
  const collated = { name: collation ?? stockCollation(charset), firmness: FIRMNESS.column };
  switch (type) {
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'int':
    case 'bigint':
    case 'decimal':
    case 'bit':
    case 'year':
      return { type: 'exact', read: mapRead(json, (text) => parseDecimal(bare(text))) };
    case 'float':
      return { type: 'double', read: mapRead(json, (text) => Math.fround(Number(text))) };
    case 'double':
      return { type, read: mapRead(json, Number) };
    case 'date':
    case 'time':
      return { type, read: mapRead(json, bare) };
    case 'datetime':
    case 'timestamp':
      return { type: 'datetime', read: mapRead(json, (text) => bare(text).replace('T', ' ').replace('Z', '')) };
    case 'binary':
    case 'varbinary':
    case 'tinyblob':
    case 'blob':
    case 'mediumblob':
    case 'longblob':
      return { type: 'bytes', read: mapRead(json, (text) => Buffer.from(bare(text), 'base64').toString('latin1')) };
    case 'enum': {
      const read = mapRead(json, unquoteJson);
      return { type: 'string', collated, read, number: mapRead(read, (label) => whole(labels.indexOf(label) + 1)) };
    }
    case 'set': {
      const members = mapRead(json, (text) => JSON.parse(text) as string[]);
      const bits = (set: string[]) => set.reduce((sum, label) => sum | (1n << BigInt(labels.indexOf(label))), 0n);
      const number = mapRead(members, (set) => whole(bits(set)));
      return { type: 'string', collated, read: mapRead(members, (set) => set.join(',')), number };
    }
    case 'json':
      return { type, read: json };
    default:
      return /char|text|uuid|inet/.test(type)
        ? { type: 'string', collated, read: mapRead(json, unquoteJson) }
        : { type: 'opaque', read: json };
  }
}

/** Names compare without regard to case, as in MySQL. */
export const findColumn = ({ columns }: TableDefinition, name: string): Column | undefined =>
  columns.find((column) => column.name.toLowerCase() === name.toLowerCase());

export function columnOperand({ name, image }: ColumnReference, table: TableDefinition): Operand {
  const column = findColumn(table, name);
  if (column) return typed(column, jsonOf(column, image));
  // Thrown for each row and not now, since the other side of an AND or an OR may decide.
  const lacking = new Undecided(`the table has no column ${name}`);
  return {
    type: 'null',
    read: () => {
      throw lacking;
    },
  };
}
