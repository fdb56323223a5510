// The value that a new column gets in the rows that a table already has, where that is certain.
import { toJson } from '../model/json.ts';
import type { ColumnClause } from './alteration.ts';
import { BLOBS, canHold, TEXTS } from './columns.ts';
import { hasDistinctLabels, integerRange } from './kept-values.ts';
import type { TableColumn } from './table.ts';

const DECIMAL = /^(-?)(\d+)(?:\.(\d+))?$/;
const DATE = /^([1-9]\d{3}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(?:\.(\d+))?)?$/;

const fractionOf = (digits: string, scale = 0) => (scale > 0 ? `.${digits.padEnd(scale, '0')}` : '');

function integerFill(column: TableColumn, text: string): string | undefined {
  if (!/^-?\d{1,20}$/.test(text)) return undefined;
  const [value, [least, most]] = [BigInt(text), integerRange(column)!];
  if (value < least || value > most) return undefined;
  return column.type === 'bigint' ? `"${value}"` : `${value}`;
}

function decimalFill({ length = 0, scale = 0, unsigned }: TableColumn, text: string): string | undefined {
  const [, sign, digits, decimals = ''] = DECIMAL.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const [whole, fraction] = [digits.replace(/^0+/, ''), decimals.replace(/0+$/, '')];
  if (whole.length > length - scale || fraction.length > scale) return undefined;
  if (sign && (unsigned || whole + fraction === '')) return undefined;
  return `"${sign}${whole || 0}${fractionOf(fraction, scale)}"`;
}

function dateFill({ type, scale = 0 }: TableColumn, text: string): string | undefined {
  const [, day, time = '00:00:00', fraction = ''] = DATE.exec(text) ?? [];
  const instant = `${day}T${time}`;
  if (new Date(`${instant}Z`).toJSON()?.slice(0, 19) !== instant || fraction.length > scale) return undefined;
  if (type === 'date') return text === day ? `"${day}"` : undefined;
  return `"${instant}${fractionOf(fraction, scale)}"`;
}

function textFill(column: TableColumn, text: string): string | undefined {
  const { type, length = 0, charset = 'binary', labels } = column;
  if (labels) return labels.includes(text) && hasDistinctLabels(column) ? toJson(text) : undefined;
  if (text.length > length || !canHold(charset, text)) return undefined;
  return toJson(type === 'char' ? text.replace(/ +$/, '') : text);
}

/** Of a column that is NOT NULL and has no default. */
function implicitFill(column: TableColumn): string | undefined {
  const { type, labels } = column;
  if (type === 'enum') return toJson(labels![0]);
  if (type === 'set') return '[]';
  if (['char', 'varchar', 'varbinary', ...TEXTS, ...BLOBS].includes(type)) return '""';
  return constantFill(column, '0', false);
}

function constantFill(column: TableColumn, text: string, isString: boolean): string | undefined {
  const { type } = column;
  if (integerRange(column)) return integerFill(column, text);
  if (type === 'decimal') return decimalFill(column, text);
  // Any other number may be rounded.
  if (type === 'float' || type === 'double') return /^\d{1,6}(\.0+)?$/.test(text) ? `${Number(text)}` : undefined;
  if (!isString) return undefined;
  if (type === 'date' || type === 'datetime') return dateFill(column, text);
  return type === 'char' || type === 'varchar' || type === 'enum' ? textFill(column, text) : undefined;
}

/** As JSON. `column` is as the whole statement leaves it. */
export function fillOf(column: TableColumn, { initial }: ColumnClause): string | undefined {
  if (column.generated || column.autoIncrement || column.period) return undefined;
  if (!initial) return column.nullable ? 'null' : implicitFill(column);
  if (initial.kind === 'null') return column.nullable ? 'null' : undefined;
  return initial.kind === 'other' ? undefined : constantFill(column, initial.text, initial.kind === 'string');
}
