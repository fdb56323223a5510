// Conditions on the parts of a table's key. Only the server ever compares two keys.
import type { Column } from '../../model/table.ts';
import { quoteName } from '../../sql/quote.ts';

export interface KeyPart {
  column: Column;
  /** Where its value is in a selected row. */
  index: number;
  sql: string;
  descending: boolean;
  collation: string | undefined;
}

/** The digits after the point of each FLOAT(M,D) and DOUBLE(M,D), by the column's name. */
export type Decimals = ReadonlyMap<string, number>;

export const isFloat = ({ type }: Column): boolean => type === 'float' || type === 'double';

/** The server sorts a SET as unsigned and compares it as signed, and it compares a FLOAT(M,D) only roughly. */
function compared({ column, sql }: KeyPart): string {
  if (isFloat(column)) return `${sql} * 1e0`;
  return column.type === 'set' && column.labels!.length === 64 ? `CAST(${sql} AS UNSIGNED)` : sql;
}

/** A product is not looked up in an index. These bounds are, and they leave out no row that the product lets in. */
function floatBounds({ column, sql }: KeyPart, literal: string, decimals: Decimals): { from: string; to: string } {
  const value = Number(literal);
  const digits = decimals.get(column.name);
  const margin = digits === undefined ? 0 : 10 ** -digits + Math.abs(value) * (column.type === 'float' ? 1e-6 : 1e-14);
  const bound = (operator: string, at: number) =>
    Number.isFinite(at) ? `${sql} ${operator} ${at.toExponential()}` : 'TRUE';
  return { from: bound('>=', value - margin), to: bound('<=', value + margin) };
}

export function equal(part: KeyPart, literal: string, decimals: Decimals): string {
  const exact = `${compared(part)} = ${literal}`;
  if (!isFloat(part.column)) return exact;
  const { from, to } = floatBounds(part, literal, decimals);
  return `${from} AND ${to} AND ${exact}`;
}

export function beyond(part: KeyPart, literal: string, decimals: Decimals): string {
  const { column, sql, descending } = part;
  if (column.type === 'enum') {
    // The server finds an ENUM in an index only by equality.
    const members = Array.from({ length: column.labels!.length + 1 }, (_, member) => member);
    const later = descending ? members.slice(0, Number(literal)) : members.slice(Number(literal) + 1);
    return later.length > 0 ? `${sql} IN (${later.join(', ')})` : 'FALSE';
  }
  const exact = `${compared(part)} ${descending ? '<' : '>'} ${literal}`;
  return isFloat(column) ? `${floatBounds(part, literal, decimals)[descending ? 'to' : 'from']} AND ${exact}` : exact;
}

/** The condition for a part of a key, as an event's JSON gives it. */
export function equalsJson(part: KeyPart, json: string, decimals: Decimals): string {
  const { labels } = part.column;
  if (!labels) return equal(part, literalOfJson(part, json), decimals);
  // An event cannot tell a member with an empty label from none.
  const value = JSON.parse(json) as string | string[];
  const bitsOf = (members: string[]) => members.reduce((bits, each) => bits | (1n << BigInt(labels.indexOf(each))), 0n);
  const stored = Array.isArray(value)
    ? [bitsOf(value), bitsOf([...value, ''])]
    : [labels.indexOf(value) + 1, ...(value === '' ? [0] : [])];
  return `${compared(part)} IN (${stored.join(', ')})`;
}

function literalOfJson({ column: { type, charset }, collation }: KeyPart, json: string): string {
  const value = JSON.parse(json) as string | number | { srid: number; wkb: string };
  if (typeof value === 'object') {
    const srid = Buffer.alloc(4);
    srid.writeUInt32LE(value.srid);
    return `x'${Buffer.concat([srid, Buffer.from(value.wkb, 'base64')]).toString('hex')}'`;
  }
  if (typeof value === 'number') return type === 'float' ? Math.fround(value).toExponential() : json;
  if (type === 'bigint' || type === 'decimal' || type === 'bit') return value;
  if (charset && charset !== 'binary')
    return `CONVERT(_utf8mb4 x'${Buffer.from(value).toString('hex')}' USING ${charset}) COLLATE ${quoteName(collation!)}`;
  if (charset || /binary|blob/.test(type)) return `x'${Buffer.from(value, 'base64').toString('hex')}'`;
  return `'${value.replace('T', ' ').replace('Z', '')}'`;
}
