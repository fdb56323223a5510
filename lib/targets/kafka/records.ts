// An event's topic and key, and the records that it becomes.
import { hash } from 'node:crypto';
import { RowfanError } from '../../base/errors.ts';
import { type Change, hasRow } from '../../model/change.ts';
import { idOf } from '../../model/event.ts';
import { eventJson, toJson } from '../../model/json.ts';
import { imageJson, readBody, readRow } from '../../model/row.ts';
import { shardOf } from '../../model/shown.ts';
import { qualifiedName } from '../../model/table.ts';
import type { OpenContext } from '../spec.ts';
import type { Entry } from '../target.ts';
import { type KafkaOptions, noticeTopicOf, PLACEHOLDER } from './spec.ts';

export interface KafkaRecord {
  topic: string;
  key: Buffer | undefined;
  value: Buffer | undefined;
  headers: Record<string, string>;
  /** The bytes whose hash picks its partition. Undefined for a notice, which goes to every one. */
  partitionBy: Buffer | undefined;
}

const LONGEST_TOPIC = 249;
const TOPIC = /^(?!\.\.?$|__)[\w.-]{1,249}$/;

/** As in Debezium, any other character becomes an underscore. */
function topicOf(template: string, names: Record<string, string | undefined>): string {
  const topic = template.replace(PLACEHOLDER, (_, name: string) => names[name]!.replace(/[^\w.-]/g, '_'));
  return topic.length <= LONGEST_TOPIC ? topic : `${topic.slice(0, 200)}-${hash('sha256', topic).slice(0, 16)}`;
}

function plainKey(change: Change, _: string, shard: string | undefined): string {
  const key = new Map([...readRow(change).key!].map(([name, json]) => [name, eventJson(json)]));
  return imageJson(shard ? key.set('rowfan_shard', toJson(shard)) : key);
}

export function recordWriter(options: KafkaOptions, { format, traits, hasShards }: OpenContext) {
  const { records: rules } = format;
  const has = (name: string) => options.topic.includes(`{${name}}`);
  /** One topic for all tables has a place for the events without one. */
  const takesAll = !has('database') && !has('table') && !options.noticeTopic;

  /** Two rows with one key would overwrite each other in a compacted topic, and in most consumers. */
  function mayShareKeys({ table }: Change, topic: string | undefined): boolean {
    if (options.keys !== 'auto') return options.keys === 'sharded';
    const namesTable = has('database') && has('table') && !table!.origin && /^[\w.-]+$/.test(qualifiedName(table!));
    return topic !== undefined || !namesTable || (hasShards && !(has('source') && has('stream')));
  }

  return ({ body, address, stream, change: given }: Entry): KafkaRecord[] => {
    const change = given!;
    const { op, table, transaction } = change;
    if (address.topic !== undefined && !TOPIC.test(address.topic))
      throw new RowfanError(
        'The transform set a "topic" that Kafka does not allow. Use up to 249 letters, digits and . - _.',
      );
    const isAmongRows = (table ?? takesAll) && (hasRow(op) || (rules?.amongRows.includes(op) ?? true));
    const names = { stream, source: transaction.source, database: table?.database, table: table?.name };
    const topic = address.topic ?? topicOf(isAmongRows ? options.topic : noticeTopicOf(options), names);
    const record = { topic, value: body, headers: { 'content-type': traits.contentType } };
    if (!hasRow(op)) {
      // With a key of its own it outlasts compaction.
      const key = Buffer.from(rules?.noticeKey?.(change, idOf(change)) ?? toJson({ notice: idOf(change) }));
      return [{ ...record, key, partitionBy: isAmongRows ? undefined : Buffer.from(topic) }];
    }

    const shard = mayShareKeys(change, address.topic) ? shardOf(change, stream) : undefined;
    const isKeyed = readBody(change).get('key')!.startsWith('{');
    const text = address.key ?? (isKeyed ? (rules?.key ?? plainKey)(change, stream, shard) : undefined);
    const key = text === undefined ? undefined : Buffer.from(text);
    // Rows without a key keep their order by staying together.
    const partitionBy = key ?? Buffer.from(qualifiedName(table!));
    const row = {
      ...record,
      key,
      partitionBy,
      headers: { ...record.headers, ...rules?.headers?.(change, stream, shard) },
    };
    return op === 'delete' && rules?.hasTombstones ? [row, { ...row, value: undefined }] : [row];
  };
}
