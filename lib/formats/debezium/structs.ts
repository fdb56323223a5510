// A row as a struct of Kafka Connect, and the schemas of all that goes around it.

import { toJson } from '../../model/json.ts';
import type { Image } from '../../model/row.ts';
import type { Column, TableDefinition } from '../../model/table.ts';
import { columnCache } from '../column-cache.ts';
import { type ConnectType, connectTypeOf, preciseDecimal, type Schema, type TypeOptions } from './types.ts';

/** Both as JSON text. `fields` is a list's inside. */
export interface Struct {
  value: string;
  fields: string;
}

interface Field {
  /** `"name":` */
  label: string;
  schema: string;
  /** For a NULL, which a transform can put in any column. */
  optionalSchema: string;
  value: ConnectType['value'];
  /** For a BIGINT UNSIGNED that Connect's int64 would turn negative. */
  wide?: Field;
}

const MOST_INT64 = 2n ** 63n - 1n;

function fieldFor(column: Column, options: TypeOptions & { schemas: boolean }): Field {
  const { name, type, unsigned, nullable } = column;
  const fieldOf = ({ schema, value }: ConnectType): Field => ({
    label: `${toJson(name)}:`,
    schema: toJson({ ...schema, optional: nullable, field: name }),
    optionalSchema: toJson({ ...schema, optional: true, field: name }),
    value,
  });
  const wide = options.schemas && type === 'bigint' && unsigned ? fieldOf(preciseDecimal(20, 0)) : undefined;
  return { ...fieldOf(connectTypeOf(column, options)), wide };
}

/** A struct has only the image's columns, since Connect would read any other as NULL. */
export function structWriter(options: TypeOptions & { schemas: boolean }) {
  const fieldsOf = columnCache((column) => fieldFor(column, options));
  return (table: TableDefinition, image: Image): Struct => {
    const fields = fieldsOf(table);
    let [members, schemas] = ['', ''];
    for (const [name, json] of image) {
      let field = fields.get(name)!;
      if (field.wide && json !== 'null' && BigInt(json.slice(1, -1)) > MOST_INT64) field = field.wide;
      members += `,${field.label}${json === 'null' ? json : field.value(json)}`;
      if (options.schemas) schemas += `,${json === 'null' ? field.optionalSchema : field.schema}`;
    }
    return { value: `{${members.slice(1)}}`, fields: schemas.slice(1) };
  };
}

/** `more` has the struct's other members. */
export const structSchema = (fields: string, more: Omit<Schema, 'type'>): string =>
  `{"type":"struct","fields":[${fields}],${toJson(more).slice(1)}`;

/** Each is `name:type`, with a `?` if it is optional. */
export const plainFields = (list: string): string =>
  list
    .split(' ')
    .map((each) => each.split(/[:?]/))
    .map(([field, type, optional]) => toJson({ type, optional: optional !== undefined, field }))
    .join();

const SNAPSHOT: Schema = {
  type: 'string',
  optional: true,
  name: 'io.debezium.data.Enum',
  version: 1,
  parameters: { allowed: 'true,first,first_in_data_collection,last_in_data_collection,last,false,incremental' },
  field: 'snapshot',
};

export const sourceSchema = (hasShard: boolean): string =>
  structSchema(
    [
      plainFields('version:string connector:string name:string ts_ms:int64'),
      toJson(SNAPSHOT),
      plainFields('db:string sequence:string? ts_us:int64? ts_ns:int64? table:string? server_id:int64 gtid:string?'),
      plainFields(`file:string pos:int64 row:int32 thread:int64? query:string?${hasShard ? ' shard:string?' : ''}`),
    ].join(),
    { optional: false, name: 'io.debezium.connector.mysql.Source', version: 1, field: 'source' },
  );

export const AFTER_SOURCE = [
  structSchema(plainFields('id:string total_order:int64 data_collection_order:int64'), {
    optional: true,
    name: 'event.block',
    version: 1,
    field: 'transaction',
  }),
  plainFields('op:string ts_ms:int64? ts_us:int64? ts_ns:int64?'),
].join();

export const MESSAGE = structSchema(plainFields('prefix:string? content:bytes?'), {
  optional: false,
  field: 'message',
});
