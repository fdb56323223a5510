// What Debezium's MySQL connector writes through Kafka Connect's JSON converter.
import { type Change, hasRow, type Op } from '../../model/change.ts';
import { sequenceOf } from '../../model/ids.ts';
import { toJson } from '../../model/json.ts';
import { type Image, newImage, readRow } from '../../model/row.ts';
import { shardOf } from '../../model/shown.ts';
import { microsecondsOf } from '../../values/instants.ts';
import type { Format, RecordRules, Settings } from '../format.ts';
import type { Half } from '../key-changes.ts';
import { type Encode, oneEach } from '../one-each.ts';
import { asPointer, eventText } from '../rowfan/encode.ts';
import { AFTER_SOURCE, MESSAGE, plainFields, sourceSchema, structSchema, structWriter } from './structs.ts';
import type { TypeOptions } from './types.ts';

export interface DebeziumOptions extends TypeOptions {
  schemas: boolean;
}

const OPS: Partial<Record<Op, string>> = { insert: 'c', update: 'u', delete: 'd', read: 'r', truncate: 't' };
/** The field that Debezium's own router adds to a key, where tables share a topic. */
const SHARD_FIELD = '__dbz__physicalTableIdentifier';
const SOURCE_SCHEMAS = [sourceSchema(false), sourceSchema(true)];

const timesOf = (microseconds: bigint) => ({
  ms: `"ts_ms":${microseconds / 1000n}`,
  finer: `"ts_us":${microseconds},"ts_ns":${microseconds * 1000n}`,
});

function sourceOf(change: Change, stream: string, shard: string | undefined): string {
  const { op, table, serial, firstSerial = 0, statement = null, transaction } = change;
  const { time, tx, position } = transaction;
  const { ms, finer } = timesOf(microsecondsOf(time)!);
  const colon = position.lastIndexOf(':');
  const isLogged = op !== 'read' && op !== 'done';
  return (
    `{"version":"3.6.0.rowfan","connector":"mysql","name":${toJson(stream)},${ms},` +
    `"snapshot":"${op === 'read' ? 'incremental' : 'false'}","db":${toJson(table?.database ?? '')},` +
    `"sequence":"${sequenceOf(change)}",${finer},"table":${toJson(table?.name ?? null)},"server_id":0,` +
    `"gtid":${isLogged && tx !== position ? `"${tx}"` : null},"file":"${position.slice(0, colon)}",` +
    `"pos":${Number(position.slice(colon + 1)) || 0},"row":${isLogged && hasRow(op) ? serial - firstSerial : 0},` +
    `"thread":null,"query":${toJson(statement)}${shard ? `,"shard":${toJson(shard)}` : ''}}`
  );
}

export function debeziumFormat({ hasShards }: Settings, options: DebeziumOptions): Format {
  const structOf = structWriter(options);
  const withSchema = (payload: string, schema: () => string) =>
    options.schemas ? `{"schema":${schema()},"payload":${payload}}` : payload;
  const nameOf = ({ table }: Change, stream: string, kind: string) =>
    `${stream}.${table!.database}.${table!.name}.${kind}`;

  const encode: Encode = ({ changes, origins }, at, blob) => {
    const change = blob ? asPointer(changes[at]!, blob) : changes[at]!;
    const { stream, message } = origins[at]!;
    const shard = hasShards || change.table?.origin ? shardOf(change, stream) : undefined;
    const op = blob ? undefined : OPS[change.op];
    const { ms, finer } = timesOf(BigInt(Math.round(message.sentAt)) * 1000n);
    const rest = `"source":${sourceOf(change, stream, shard)},"transaction":null,"op":"${op ?? 'm'}",${ms},${finer}`;
    const restSchema = () => `${SOURCE_SCHEMAS[Number(!!shard)]},${AFTER_SOURCE}`;
    if (!op) {
      // The shape of the logical messages that Debezium passes on from PostgreSQL.
      const content = Buffer.from(eventText(change)).toString('base64');
      return withSchema(
        `{${rest},"message":{"prefix":"rowfan.${blob ? 'pointer' : change.op}","content":"${content}"}}`,
        () => structSchema(`${restSchema()},${MESSAGE}`, { optional: false, name: 'rowfan.Message', version: 1 }),
      );
    }
    const row = readRow(change);
    const [before, after] = [row.before, newImage(row)].map((image) => image && structOf(change.table!, image));
    const imageSchema = (field: string, struct = before ?? after) =>
      structSchema(struct?.fields ?? '', { optional: true, name: nameOf(change, stream, 'Value'), field });
    return withSchema(`{"before":${before?.value ?? null},"after":${after?.value ?? null},${rest}}`, () =>
      structSchema(`${imageSchema('before')},${imageSchema('after', after ?? before)},${restSchema()}`, {
        optional: false,
        name: nameOf(change, stream, 'Envelope'),
        version: 2,
      }),
    );
  };

  function keyText(change: Change, key: Image, stream: string, shard: string | undefined): string {
    let { value, fields } = structOf(change.table!, key);
    if (shard) {
      value = `${value.slice(0, -1)},"${SHARD_FIELD}":${toJson(shard)}}`;
      fields += `,${plainFields(`${SHARD_FIELD}:string`)}`;
    }
    return withSchema(value, () => structSchema(fields, { optional: false, name: nameOf(change, stream, 'Key') }));
  }

  const records: RecordRules = {
    key: (change, stream, shard) => keyText(change, readRow(change).key!, stream, shard),
    // Debezium's truncate has no key, which a compacted topic would refuse. Its consumers read this one as none.
    noticeKey: ({ op }, id) =>
      op === 'truncate'
        ? withSchema('null', () => 'null')
        : withSchema(toJson({ notice: id }), () => structSchema(plainFields('notice:string'), { optional: false })),
    headers(change: Half, stream, shard) {
      const name = `__debezium.${change.op === 'delete' ? 'newkey' : 'oldkey'}`;
      return change.otherKey ? { [name]: keyText(change, change.otherKey, stream, shard) } : {};
    },
    hasTombstones: true,
    amongRows: ['truncate'],
  };
  return { ...oneEach(encode), records };
}
