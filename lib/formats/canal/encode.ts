// canal's flat message. docs/canal-format.md lists where it differs from canal's own.

import { type Change, hasRow, isBlank } from '../../model/change.ts';
import { eventJson, sliceMembers, toJson } from '../../model/json.ts';
import { type Image, readBody, readRow } from '../../model/row.ts';
import type { ShownTable } from '../../model/shown.ts';
import { type Column, qualifiedName } from '../../model/table.ts';
import { quoteName } from '../../sql/quote.ts';
import { columnCache } from '../column-cache.ts';
import { type Encoded, type Format, keptOf, type Offer, type Settings } from '../format.ts';
import { ddlType, mysqlType, removesRows, sqlType } from './types.ts';
import { canalValue, type ValueSettings, zoneConverter } from './values.ts';

/** What differs between messages for rows and for statements. The first five are JSON text. */
interface Content {
  data: string;
  old: string;
  mysqlType: string;
  sqlType: string;
  pkNames: string;
  type: string;
  isDdl: boolean;
  sql: string;
  /** Members that canal does not have, each after a comma. */
  extra: string;
}

const NO_ROWS = { data: 'null', old: 'null', mysqlType: 'null', sqlType: 'null', pkNames: 'null' };

function flatMessage({ changes, origins, start, finished }: Offer, content: Content): string {
  const { table, transaction } = changes[start]!;
  const seconds = Date.parse(`${transaction.time.slice(0, 19)}Z`);
  const gtid = transaction.tx === transaction.position ? '' : transaction.tx;
  return (
    `{"data":${content.data},"database":${toJson(table?.database ?? '')},"es":${seconds},"gtid":${toJson(gtid)},` +
    `"id":${finished + 1},"isDdl":${content.isDdl},"mysqlType":${content.mysqlType},"old":${content.old},` +
    `"pkNames":${content.pkNames},"sql":${toJson(content.sql)},"sqlType":${content.sqlType},` +
    `"table":${toJson(table?.name ?? '')},"ts":${Math.round(origins[start]!.message.sentAt)},"type":"${content.type}"${content.extra}}`
  );
}

interface Field {
  column: Column;
  /** `"name":` */
  label: string;
  declared: string;
}

const fieldsOf = columnCache(
  (column): Field => ({ column, label: `${toJson(column.name)}:`, declared: toJson(mysqlType(column)) }),
);

type Values = Map<Field, string | null>;

function objectOf(values: Values, text: (field: Field, value: string | null) => string | number): string {
  let members = '';
  for (const [field, value] of values) members += `,${field.label}${text(field, value)}`;
  return `{${members.slice(1)}}`;
}

const valuesJson = (values: Values) => objectOf(values, (_, value) => toJson(value));

const rowType = ({ op }: Change) => (op === 'read' ? 'INSERT' : op.toUpperCase());

/** Whether canal would have found the two in one rows event. */
const belongTogether = (a: Change, b: Change) =>
  a.op === b.op &&
  a.table === b.table &&
  a.statement === b.statement &&
  a.transaction.source === b.transaction.source &&
  a.transaction.id === b.transaction.id;

const isMerged = (table: ShownTable | undefined) => !!table && (table.merged ?? (table.unnoted && !!table.origin));

/** Members that say which shard an event is of. */
const shardMembers = ({ table, transaction }: Change) =>
  `,"source":"${transaction.source}","origin":${toJson(qualifiedName(table!.origin ?? table!))}`;

export function canalFormat(subscription: Settings): Format {
  const settings: ValueSettings = {
    fromUtc: zoneConverter(subscription.timeZone),
    jsonAsText: subscription.jsonColumns === 'text',
  };

  function valuesOf(fields: Map<string, Field>, image: Image | null, only?: string[]): Values {
    const values: Values = new Map();
    for (const [name, json] of image ?? []) {
      if (only && !only.includes(name)) continue;
      const field = fields.get(name)!;
      values.set(field, eventJson(json) === 'null' ? null : canalValue(field.column, json, settings));
    }
    return values;
  }

  /** The rows from `start` that belong together, until they alone fill the message. */
  function rowsContent({ changes, start, end, mostBytes }: Offer): { content: Content; count: number } {
    const first = changes[start]!;
    const table = first.table!;
    const fields = fieldsOf(table);
    const data: string[] = [];
    const old: string[] = [];
    /** Each column's value in the last row that has it, which decides its sqlType. */
    const last: Values = new Map();
    const most = Math.min(end, start + subscription.batch.maxEvents);
    for (let at = start, size = 0; at < most && belongTogether(first, changes[at]!); at++) {
      const { before, after, changed = [] } = readRow(changes[at]!);
      const values = valuesOf(fields, after ?? before);
      const oldValues: Values = first.op === 'update' ? valuesOf(fields, before, changed) : new Map();
      const texts = { data: valuesJson(values), old: valuesJson(oldValues) };
      size += texts.data.length + texts.old.length;
      if (size > mostBytes && at > start) break;
      data.push(texts.data);
      old.push(texts.old);
      for (const [field, value] of values) last.set(field, value);
    }
    const pkNames = [...fields.keys()].filter((name) => table.key.includes(name));
    const content = {
      data: `[${data.join()}]`,
      old: first.op === 'update' ? `[${old.join()}]` : 'null',
      mysqlType: objectOf(last, (field) => field.declared),
      sqlType: objectOf(last, (field, value) => sqlType(field.column, value)),
      pkNames: toJson(pkNames.length > 0 ? pkNames : null),
      type: rowType(first),
      isDdl: false,
      sql: first.statement ?? '',
      extra: '',
    };
    return { content, count: data.length };
  }

  function statementContent(change: Change, members = ['reason', 'tables', 'sources', 'partial']): Content {
    const { op, table, transaction } = change;
    const body = readBody(change);
    const sql = JSON.parse(body.get('sql') ?? '""') as string;
    const query = { ...NO_ROWS, type: 'QUERY', isDdl: false, sql: '' };
    if (op === 'cascade') {
      const image = (json = 'null') =>
        json === 'null' ? json : valuesJson(valuesOf(fieldsOf(table!), sliceMembers(json)));
      const rows = `,"match":${image(body.get('match'))},"set":${image(body.get('set'))}`;
      return { ...query, extra: `,"op":"cascade"${shardMembers(change)}${rows}` };
    }
    // A consumer would run it on all shards' rows.
    if (isMerged(table) && (op === 'truncate' || (op === 'ddl' && removesRows(sql)))) {
      return { ...query, extra: `,"op":"${op}"${shardMembers(change)}` };
    }
    if (op === 'ddl') return { ...NO_ROWS, type: ddlType(sql), isDdl: true, sql, extra: '' };
    if (op === 'truncate') {
      const statement = table && !subscription.columns ? `TRUNCATE TABLE ${quoteName(table.name)}` : '';
      return { ...NO_ROWS, type: 'TRUNCATE', isDdl: true, sql: statement, extra: '' };
    }
    const added = members.map((name) => (body.has(name) ? `,"${name}":${body.get(name)}` : '')).join('');
    const job = transaction.job ? `,"job":${toJson(transaction.job.id)}` : '';
    return { ...query, sql, extra: `,"op":"${op}"${added}${job}` };
  }

  function message(offer: Offer): Encoded {
    const { changes, start, mostBytes } = offer;
    const first = changes[start]!;
    if (first.op === 'begin' || first.op === 'commit' || isBlank(first))
      return { body: Buffer.alloc(0), end: start + 1 };
    if (!hasRow(first.op)) return { body: Buffer.from(flatMessage(offer, statementContent(first))), end: start + 1 };
    const { content, count } = rowsContent(offer);
    const body = Buffer.from(flatMessage(offer, content));
    if (body.length <= mostBytes || count === 1) return { body, end: start + count };
    // The rows were measured in characters and without the envelope.
    return message({ ...offer, end: start + Math.max(1, Math.floor((count * mostBytes) / body.length)) });
  }

  function lines(offer: Offer): Encoded {
    const pieces: Buffer[] = [];
    const newline = Buffer.from('\n');
    let start = offer.start;
    for (let size = 0; start < offer.end && size < offer.mostBytes; ) {
      const { body, end } = message({ ...offer, start, finished: offer.finished + start - offer.start });
      if (body.length > 0) pieces.push(body, newline);
      size += body.length;
      start = end;
    }
    return { body: Buffer.concat(pieces), end: start };
  }

  function pointer(offer: Offer, url: string): Buffer {
    const change = offer.changes[offer.start]!;
    const whole = hasRow(change.op)
      ? { type: rowType(change), isDdl: false, extra: '' }
      : statementContent(change, ['reason']);
    const extra = `${whole.extra}${keptOf(change)},"blob":${toJson(url)}`;
    return Buffer.from(flatMessage(offer, { ...whole, ...NO_ROWS, sql: '', extra }));
  }

  return { message, lines, pointer };
}
