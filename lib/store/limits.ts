// The limits of SQS, DynamoDB and S3. Every store checks them, so that what works locally works deployed.
import { isUtf8 } from 'node:buffer';
import { RowfanError } from '../base/errors.ts';
import { MOST_MESSAGE_BYTES, type Outgoing } from './store.ts';

export const DEDUPLICATION_WINDOW = 5 * 60_000;
export const LONGEST_VISIBILITY = 12 * 3_600_000;
/** In one receive, and in one of SQS's batch calls. */
export const MOST_ENTRIES = 10;
const MOST_ITEM_BYTES = 350 * 1024;

export const isMessageToken = (text: string): boolean => /^[!-~]{1,128}$/.test(text);

const NONCHARACTERS = [Buffer.from('\ufffe'), Buffer.from('\uffff')];
const isForbidden = (byte: number) => byte < 0x20 && byte !== 0x09 && byte !== 0x0a && byte !== 0x0d;

/** Whether SQS accepts these bytes: UTF-8 without U+FFFE, U+FFFF or a control character other than tab, LF and CR. */
export function isMessageText(body: Buffer): boolean {
  if (!isUtf8(body) || NONCHARACTERS.some((bytes) => body.includes(bytes))) return false;
  // Every byte for a queue passes here, so look at four at a time.
  const view = new DataView(body.buffer, body.byteOffset, body.length);
  const whole = body.length & ~3;
  for (let at = 0; at < whole; at += 4) {
    const word = view.getInt32(at, true);
    if (((word - 0x20202020) & ~word & 0x80808080) === 0) continue;
    for (let i = at; i < at + 4; i++) if (isForbidden(body[i]!)) return false;
  }
  return !body.subarray(whole).some(isForbidden);
}

export function checkMessages(queue: string, messages: Outgoing[], { bodies } = { bodies: true }): void {
  const refuse = (problem: string) => new RowfanError(`A message for the queue ${queue} ${problem}.`);
  const groups = new Set<string>();
  for (const { body, group, deduplicationId } of messages) {
    if (body.length < 1 || (bodies && body.length > MOST_MESSAGE_BYTES))
      throw refuse(`has ${body.length} bytes, and must have 1 to ${MOST_MESSAGE_BYTES}`);
    if (bodies && !isMessageText(body)) throw refuse('is not UTF-8, or has a character that SQS forbids');
    if (!isMessageToken(group) || !isMessageToken(deduplicationId))
      throw refuse('needs a group and a deduplication id of 1 to 128 ASCII letters, digits and punctuation');
    if (groups.has(group)) throw refuse(`shares the group ${group} with another in one send, which could reorder them`);
    groups.add(group);
  }
}

export function checkReceive(most: number, visibility: number): void {
  if (!Number.isInteger(most) || most < 1 || most > MOST_ENTRIES)
    throw new RowfanError(`A receive asked for ${most} messages, and must ask for 1 to ${MOST_ENTRIES}.`);
  checkVisibility(visibility);
}

export function checkVisibility(visibility: number): void {
  if (!(visibility >= 0 && visibility <= LONGEST_VISIBILITY))
    throw new RowfanError(`A message cannot be hidden for ${visibility} ms. The range is 0 to 12 hours.`);
}

/** The JSON that stands for an item's value. */
export function itemJson({ partition, name }: { partition: string; name: string }, value: unknown): string {
  const keyBytes = Buffer.byteLength(partition + name);
  if (!partition || !name || keyBytes > 1024)
    throw new RowfanError(`An item needs a partition and a name, of at most 1024 bytes together: ${partition} ${name}`);
  const json = JSON.stringify(value ?? null);
  const bytes = Buffer.byteLength(json);
  if (bytes > MOST_ITEM_BYTES)
    throw new RowfanError(`The item ${partition} ${name} has ${bytes} bytes, and can have at most ${MOST_ITEM_BYTES}.`);
  return json;
}

export function checkBlobKey(key: string): void {
  if (key.length <= 900 && key.split('/').every((part) => /^[\w.-]{1,255}$/.test(part) && !/^\.\.?$/.test(part)))
    return;
  throw new RowfanError(`${JSON.stringify(key)} is not a blob's key: a path of ASCII letters, digits and ._-`);
}

/** The order of DynamoDB's sort keys and S3's keys. */
export const compareUtf8 = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));
