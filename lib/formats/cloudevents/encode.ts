// CloudEvents 1.0 in structured mode. Its data is rowfan's event, or the `data` that a transform set.
import { idOf } from '../../model/event.ts';
import { sequenceOf } from '../../model/ids.ts';
import { toJson } from '../../model/json.ts';
import { readBody } from '../../model/row.ts';
import { qualifiedName } from '../../model/table.ts';
import { oneEach } from '../one-each.ts';
import { asPointer, eventText } from '../rowfan/encode.ts';

/** An attribute may hold no control character and no noncharacter. */
const attribute = (text: string) => toJson(text.replace(/[\p{Cc}\p{Noncharacter_Code_Point}]/gu, encodeURIComponent));

export const cloudEventsFormat = oneEach(({ changes, origins }, at, blob) => {
  const change = blob ? asPointer(changes[at]!, blob) : changes[at]!;
  const { op, table, transaction } = change;
  const body = readBody(change);
  const type = (JSON.parse(body.get('type') ?? '""') as string) || `rowfan.${op}`;
  return (
    `{"specversion":"1.0","id":"${idOf(change)}","source":"/rowfan/${origins[at]!.stream}/${transaction.source}",` +
    `"type":${attribute(type)}${table ? `,"subject":${attribute(qualifiedName(table))}` : ''},` +
    `"time":"${transaction.time}","sequence":"${sequenceOf(change)}"` +
    `${transaction.job ? `,"job":${attribute(transaction.job.id)}` : ''}${blob ? `,"dataref":${attribute(blob)}` : ''},` +
    `"datacontenttype":"application/json","data":${body.get('data') ?? eventText(change)}}`
  );
});
