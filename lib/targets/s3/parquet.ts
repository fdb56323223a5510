// Changes to one table as a Parquet file: the row's own columns, and then rowfan's.
import type { parquetWriteBuffer } from 'hyparquet-writer';
import type { Offer, Origin } from '../../formats/format.ts';
import { type Change, hasRow } from '../../model/change.ts';
import { idOf } from '../../model/event.ts';
import { sequenceOf } from '../../model/ids.ts';
import { TAB, toJson } from '../../model/json.ts';
import { type Image, imageJson, newImage, readBody, readRow } from '../../model/row.ts';
import { qualifiedName } from '../../model/table.ts';
import { parquetTypeOf, TEXT, timestamp } from './parquet-types.ts';

const TIME = timestamp(true);

const OWN: [name: string, element: typeof TEXT.element, valueOf: (change: Change, origin: Origin) => unknown][] = [
  ['rowfan_op', TEXT.element, ({ op }) => op],
  ['rowfan_id', TEXT.element, idOf],
  ['rowfan_stream', TEXT.element, (_, { stream }) => stream],
  ['rowfan_source', TEXT.element, ({ transaction }) => transaction.source],
  ['rowfan_origin', TEXT.element, ({ table }) => table && qualifiedName(table.origin ?? table)],
  ['rowfan_time', TIME.element, ({ transaction }) => TIME.value(transaction.time)],
  ['rowfan_sequence', TEXT.element, sequenceOf],
  ['rowfan_tx', TEXT.element, ({ transaction }) => transaction.tx],
  ['rowfan_job', TEXT.element, ({ transaction }) => transaction.job?.id],
];

/** Engines ignore the case of names, so a table's column that looks like one of rowfan's gets a further prefix. */
const nameOf = (column: string) => (/^rowfan_/i.test(column) ? `rowfan_column_${column}` : column);

export function parquetOf({ changes, origins }: Offer, write: typeof parquetWriteBuffer): Buffer {
  const { columns = [] } = changes.find(({ op }) => hasRow(op))?.table ?? {};
  const fields = columns.map((column) => ({ name: column.name, ...parquetTypeOf(column), data: [] as unknown[] }));

  /** Fills the columns, and gives what they have no place for. */
  function addRow(change: Change): Image {
    const row = readRow(change);
    const image = newImage(row) ?? row.before!;
    const absent: string[] = [];
    const unfit: Image = new Map();
    for (const field of fields) {
      const json = image.get(field.name);
      const value = json === undefined || json === 'null' ? null : field.value(json);
      if (json === undefined) absent.push(field.name);
      if (value === undefined) unfit.set(field.name, json!);
      field.data.push(value ?? null);
    }
    const old = row.changed?.flatMap((name) => (row.before?.has(name) ? [[name, row.before.get(name)!] as const] : []));
    const more: Image = new Map(old ? [['old', imageJson(new Map(old))]] : []);
    if (absent.length > 0) more.set('absent', toJson(absent));
    if (unfit.size > 0) more.set('unfit', imageJson(unfit));
    if (change.statement !== undefined) more.set('sql', toJson(change.statement));
    return more;
  }

  const more = changes.map((change) => {
    if (!hasRow(change.op)) for (const { data } of fields) data.push(null);
    const members = hasRow(change.op) ? addRow(change) : readBody(change);
    return members.size > 0 ? imageJson(members).replaceAll(String.fromCharCode(TAB), '') : null;
  });
  const all = [
    ...fields.map(({ name, element, data }) => ({ name: nameOf(name), element, data })),
    ...OWN.map(([name, element, valueOf]) => ({
      name,
      element,
      data: changes.map((change, at) => valueOf(change, origins[at]!) ?? null),
    })),
    { name: 'rowfan_more', element: TEXT.element, data: more },
  ];
  const file = write({
    columnData: all.map(({ name, data }) => ({ name, data })),
    schema: [
      { name: 'root', num_children: all.length },
      ...all.map(({ name, element }) => ({ name, ...element, repetition_type: 'OPTIONAL' as const })),
    ],
    rowGroupSize: changes.length,
  });
  return Buffer.from(file);
}
