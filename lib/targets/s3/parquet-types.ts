// Each column's type in Parquet, and its value there. docs/targets.md has the table.
import type { parquetWriteBuffer } from 'hyparquet-writer';
import { bare, eventJson } from '../../model/json.ts';
import type { ShownColumn } from '../../model/shown.ts';
import { daysOf, microsecondsOf, microsecondsOfTime, unscaled } from '../../values/instants.ts';

type SchemaElement = NonNullable<Parameters<typeof parquetWriteBuffer>[0]['schema']>[number];

export interface ParquetType {
  element: Omit<SchemaElement, 'name'>;
  /** From JSON text that is not SQL's NULL. Undefined for a value that the type cannot hold. */
  value(json: string): unknown;
}

/** Most engines read no wider decimal exactly. */
const MOST_DIGITS = 38;

const parsed = (json: string) => JSON.parse(json) as string;
const text = (value: ParquetType['value']): ParquetType => ({
  element: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  value,
});
const INT32: ParquetType = { element: { type: 'INT32' }, value: Number };
const INT64: ParquetType = { element: { type: 'INT64' }, value: (json) => BigInt(bare(json)) };

function decimal(precision: number, scale: number): ParquetType {
  if (precision > MOST_DIGITS) return text(parsed);
  const stored =
    precision <= 18 ? ({ type: 'INT64' } as const) : ({ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 } as const);
  return {
    element: {
      ...stored,
      converted_type: 'DECIMAL',
      precision,
      scale,
      logical_type: { type: 'DECIMAL', precision, scale },
    },
    value: (json) => unscaled(bare(json)),
  };
}

export const timestamp = (isAdjustedToUTC: boolean): ParquetType => ({
  element: { type: 'INT64', logical_type: { type: 'TIMESTAMP', isAdjustedToUTC, unit: 'MICROS' } },
  value: (json) => microsecondsOf(bare(json)),
});

export const TEXT = text(parsed);

export function parquetTypeOf({ type, unsigned, length = 0, scale = 0, treated }: ShownColumn): ParquetType {
  switch (type) {
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'year':
      return INT32;
    case 'int':
      return unsigned ? INT64 : INT32;
    // Several engines lack unsigned types.
    case 'bigint':
      return unsigned ? decimal(20, 0) : INT64;
    case 'bit':
      return length === 64 ? decimal(20, 0) : INT64;
    case 'decimal':
      return decimal(length, scale);
    case 'float':
      return { element: { type: 'FLOAT' }, value: (json) => Math.fround(Number(json)) };
    case 'double':
      return { element: { type: 'DOUBLE' }, value: Number };
    case 'date':
      return { element: { type: 'INT32', converted_type: 'DATE' }, value: (json) => daysOf(bare(json)) };
    // Parquet's own TIME ends at midnight.
    case 'time':
      return { ...INT64, value: (json) => BigInt(microsecondsOfTime(bare(json))) };
    case 'datetime':
    case 'timestamp':
      return timestamp(type === 'timestamp');
    case 'set':
      return text((json) => (JSON.parse(json) as string[]).join());
    case 'json':
      return treated === 'print' ? TEXT : text(eventJson);
    default:
      if (/^(vector|geom|multi|point|line|poly)/.test(type)) return text(eventJson);
      return /binary|blob/.test(type)
        ? { element: { type: 'BYTE_ARRAY' }, value: (json) => Buffer.from(json, 'base64') }
        : TEXT;
  }
}
