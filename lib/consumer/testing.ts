// Events and deliveries for a consumer's unit tests.
import type { RowfanEvent } from './events.ts';
import { keysIn, signatureHeaders } from './signature.ts';
import type { SqsEvent } from './sqs.ts';
import type { WebhookSettings } from './webhook.ts';

/** An `op`, and any of the fields that go with it. */
export type EventDraft<Event> = Event extends { op: string } ? Pick<Event, 'op'> & Partial<Event> : never;

type Fields = Record<string, unknown>;

let built = 0;

function rowFields({ op, before = null, after = null }: Fields): Fields {
  const [old, row] = [before, after ?? before] as (Fields | null)[];
  const differs = (column: string) => JSON.stringify(row![column]) !== JSON.stringify(old?.[column]);
  const changed = op === 'update' ? { changed: Object.keys(row ?? {}).filter(differs) } : {};
  return { before, after, ...changed, key: row && 'id' in row ? { id: row.id } : null };
}

/** Fills in what the draft leaves out: a new id, a rising sequence, `changed`, and a `key` from the column `id`. */
export function buildEvent<Event extends { op: string } = RowfanEvent>(draft: EventDraft<Event>): Event {
  const fields: Fields = draft;
  const position = `binlog.000001:${++built}`;
  return {
    id: `test:${built}`,
    source: 'test',
    database: null,
    table: null,
    time: new Date().toISOString().replace('Z', '000Z'),
    sequence: built.toString(16).padStart(32, '0'),
    tx: position,
    position,
    ...(['insert', 'update', 'delete', 'read'].includes(draft.op) && rowFields(fields)),
    ...(draft.op === 'gap' && { reason: 'A test made it.' }),
    ...fields,
  } as unknown as Event;
}

/** The request that rowfan would post for these events. */
export async function signedRequest({ secret }: WebhookSettings, events: object[]): Promise<Request> {
  const body = JSON.stringify({ events });
  const signed = await signatureHeaders(keysIn(secret), `msg_${crypto.randomUUID()}`, body);
  const headers = { 'content-type': 'application/json', ...signed };
  return new Request('http://localhost/', { method: 'POST', headers, body });
}

/** What Lambda would be given, with a message of one group for each list of events. Their ids are "0", "1" and so on. */
export const sqsEvent = (...payloads: object[][]): SqsEvent => ({
  Records: payloads.map((events, index) => ({
    messageId: String(index),
    body: JSON.stringify({ events }),
    attributes: { MessageGroupId: 'test' },
  })),
});
