// What Maxwell writes with its default settings, and the `position` and `gtid` that it can be asked for.

import type { Part } from '../../model/batch.ts';
import { type Change, hasRow, type Transaction } from '../../model/change.ts';
import { toJson } from '../../model/json.ts';
import { allChanged, type Image, imageJson, newImage, readBody, readRow } from '../../model/row.ts';
import { shardOf } from '../../model/shown.ts';
import type { TableDefinition } from '../../model/table.ts';
import { ddlType } from '../canal/types.ts';
import { columnCache } from '../column-cache.ts';
import type { Format, Offer, RecordRules, Settings } from '../format.ts';
import { type Encode, oneEach } from '../one-each.ts';
import { asPointer, eventText } from '../rowfan/encode.ts';
import { maxwellValue } from './values.ts';

const DDL_TYPES: Record<string, string> = { CREATE: 'table-create', ERASE: 'table-drop' };

const columnsOf = columnCache((column) => column);

function valuesOf(table: TableDefinition, image: Image, names = [...image.keys()]): Image {
  const columns = columnsOf(table);
  return new Map(names.map((name) => [name, maxwellValue(columns.get(name)!, image.get(name)!)]));
}

interface Places {
  /** By ordinal, each row's number in its transaction. Empty if that began in an earlier message. */
  numbers: Map<number, number>;
  /** Of its last row, unless it goes on in a later message. */
  lastOrdinal: number | undefined;
}

const placesByMessage = new WeakMap<Part[], Map<Transaction, Places>>();

function placesIn({ transaction, closes, changes }: Part): Places {
  const rows = changes.filter(({ op }) => hasRow(op));
  return {
    numbers: new Map(transaction.large ? [] : rows.map(({ ordinal }, number) => [ordinal, number])),
    lastOrdinal: closes || !transaction.large ? rows.at(-1)?.ordinal : undefined,
  };
}

/** The server's own xid is not kept. This one, too, is shared by a transaction's rows, and rises within a source. */
const xidOf = ({ sequence }: Transaction) =>
  Number.parseInt(sequence.slice(4, 12), 16) * 2 ** 32 + Number.parseInt(sequence.slice(12, 22), 16);

function placeOf({ changes, origins }: Offer, at: number): string {
  const { transaction, ordinal, serial } = changes[at]!;
  const { parts = [] } = origins[at]!;
  if (!placesByMessage.has(parts))
    placesByMessage.set(parts, new Map(parts.map((part) => [part.transaction, placesIn(part)])));
  const places = placesByMessage.get(parts)!.get(transaction);
  // A transform or a change of key makes several of one.
  const next = changes[at + 1];
  const isLast =
    places?.lastOrdinal === ordinal &&
    !(next?.transaction === transaction && next.ordinal === ordinal && hasRow(next.op));
  return `,"xid":${xidOf(transaction)},${isLast ? '"commit":true' : `"xoffset":${places?.numbers.get(ordinal) ?? serial}`}`;
}

function rowMembers(change: Change): string {
  const row = readRow(change);
  const { before } = row;
  const changed = allChanged(row)?.filter((name) => before?.has(name)) ?? [];
  const old = changed.length > 0 ? `,"old":${imageJson(valuesOf(change.table!, before!, changed))}` : '';
  return `,"data":${imageJson(valuesOf(change.table!, newImage(row) ?? before!))}${old}`;
}

const namesOf = ({ table }: Change) =>
  `"database":${toJson(table?.database ?? null)},"table":${toJson(table?.name ?? null)}`;

const records: RecordRules = {
  key(change, _, shard) {
    const parts = [...valuesOf(change.table!, readRow(change).key!)].map(
      ([name, json]) => `,${toJson(`pk.${name.toLowerCase()}`)}:${json}`,
    );
    return `{${namesOf(change)}${parts.join('')}${shard ? `,"shard":${toJson(shard)}` : ''}}`;
  },
  hasTombstones: false,
  amongRows: ['truncate', 'cascade', 'gap'],
};

export function maxwellFormat({ hasShards }: Settings): Format {
  const encode: Encode = (offer, at, blob) => {
    const change = offer.changes[at]!;
    const { op, table, statement, transaction } = change;
    const { time, tx, position, job } = transaction;
    const milliseconds = Date.parse(`${time.slice(0, 23)}Z`);
    const start = (type: string, ts = Math.floor(milliseconds / 1000)) =>
      `{${namesOf(change)}${statement === undefined || blob ? '' : `,"query":${toJson(statement)}`},"type":"${type}","ts":${ts}`;
    const where =
      (op === 'read' || op === 'done' ? '' : `,"position":"${position}"${tx === position ? '' : `,"gtid":"${tx}"`}`) +
      (hasShards || table?.origin ? `,"shard":${toJson(shardOf(change, offer.origins[at]!.stream))}` : '') +
      (job ? `,"job":${toJson(job.id)}` : '');

    if (blob) return `${start('pointer')}${where},"data":{},"event":${eventText(asPointer(change, blob))}}`;
    if (op === 'read') return `${start('bootstrap-insert')}${where}${rowMembers(change)}}`;
    if (hasRow(op)) return `${start(op)}${placeOf(offer, at)}${where}${rowMembers(change)}}`;
    if (op !== 'ddl') return `${start(op)}${where},"data":{},"event":${eventText(change)}}`;
    const sql = readBody(change).get('sql') ?? '""';
    return `${start(DDL_TYPES[ddlType(JSON.parse(sql) as string)] ?? 'table-alter', milliseconds)}${where},"sql":${sql}}`;
  };
  return { ...oneEach(encode), records };
}
