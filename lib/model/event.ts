// An event is a change as subscribers see it: the envelope, then the body.
import { createHash } from 'node:crypto';
import { ByteWriter } from '../base/byte-writer.ts';
import { type ChangeHead, type ChangeSink, OPS, type Op, type Transaction } from './change.ts';
import { TAB, toJson } from './json.ts';
import { qualifiedName, type TableDefinition } from './table.ts';

const HEX = Buffer.from('0123456789abcdef');

/** Joining short strings makes a tree of them, which would be walked again for every envelope that it goes into. */
const flat = (text: string) => Buffer.from(text).toString();

const OP_TEXTS = new Map(OPS.map((op) => [op, flat(`","op":"${op}","source":"`)]));

interface TableText {
  /** Stands for the table in an id, between colons. It follows the real name, so `rename` leaves ids alone. */
  tag: string;
  /** The envelope from the end of the source to the start of the time. */
  members: string;
  /** How many more bytes than characters `members` has. */
  extraBytes: number;
}

const NO_TABLE: TableText = {
  tag: '',
  members: '","database":null,"table":null,"time":"',
  extraBytes: 0,
};
const tableTexts = new WeakMap<TableDefinition, TableText>();

function tableText(table: TableDefinition | undefined): TableText {
  if (!table) return NO_TABLE;
  let text = tableTexts.get(table);
  if (!text) {
    const real = table.origin ?? table;
    const origin = table.origin ? `,"origin":${toJson(qualifiedName(real))}` : '';
    const members = flat(`","database":${toJson(table.database)},"table":${toJson(table.name)}${origin},"time":"`);
    text = {
      tag: `:${createHash('sha256').update(`${real.database}\0${real.name}`).digest('base64url').slice(0, 8)}:`,
      members,
      extraBytes: Buffer.byteLength(members) - members.length,
    };
    tableTexts.set(table, text);
  }
  return text;
}

/** Events without a table take their op as the tag, which keeps `begin`, `commit` and a gap apart. */
const tagOf = ({ tag }: TableText, op: Op) => tag || `:${op}:`;

export const idOf = ({ transaction, table, op, serial, half }: ChangeHead): string =>
  transaction.id + tagOf(tableText(table), op) + serial + half;

/** Writes whole events to `out`, each followed by the byte `separator`. Take them from `finished`. */
export class EventWriter implements ChangeSink {
  readonly out: ByteWriter;
  readonly #separator: number;
  // A run of changes has one envelope but for two numbers, so it is built once, and then patched and copied.
  readonly #scratch = new ByteWriter();
  #envelope: Uint8Array = this.#scratch.buffer;
  #afterSerial = 0;
  #atOrdinal = 0;
  /** The serials that have as many digits as the envelope has room for. */
  #lowestSerial = 0;
  #serialLimit = 0;
  #transaction: Transaction | undefined;
  #table: TableDefinition | undefined;
  #op: Op | undefined;
  #half = '';
  #statement: string | undefined;

  constructor(out: ByteWriter, separator: '\n' | ',') {
    this.out = out;
    this.#separator = separator.charCodeAt(0);
  }

  open(head: ChangeHead): void {
    const { transaction, table, op, statement, half, serial } = head;
    const isSameRun = transaction === this.#transaction && table === this.#table && op === this.#op;
    const fits = serial >= this.#lowestSerial && serial < this.#serialLimit && half === this.#half;
    if (!isSameRun || !fits || statement !== this.#statement) this.#startRun(head);
    const envelope = this.#envelope;
    patchDigits(envelope, this.#afterSerial, serial);
    patchOrdinal(envelope, this.#atOrdinal, head.ordinal);
    const { out } = this;
    out.reserve(envelope.length).set(envelope, out.length);
    out.length += envelope.length;
  }

  close(): void {
    this.out.byte(0x7d);
    this.out.byte(this.#separator);
  }

  /** All that is in `out`, with each JSON_NULL made a plain `null`. Looking for them event by event took a tenth of writing. */
  finished(): Buffer {
    const { out } = this;
    const { buffer, length } = out;
    const first = buffer.subarray(0, length).indexOf(TAB);
    if (first >= 0) {
      out.length = first;
      for (let at = first; at < length; at++) if (buffer[at] !== TAB) buffer[out.length++] = buffer[at]!;
    }
    return buffer.subarray(0, out.length);
  }

  #startRun(head: ChangeHead): void {
    const { transaction, table, op, statement, half, serial } = head;
    const { source, time, sequence, tx, position, late, job } = transaction;
    const ofTable = tableText(table);
    // With small transactions, templates and more pieces took twice as long here, and a tenth of all the time.
    // Before the ordinal, only the table's members can hold more than ASCII.
    const id = '{"id":"' + transaction.id + (tagOf(ofTable, op) + serial);
    const start = id + half + OP_TEXTS.get(op)! + source + ofTable.members + time + '","sequence":"' + sequence;
    let text = start + ('0000000000' + half + '","tx":"') + tx + '","position":"' + position + '"';
    if (late) text += ',"late":true';
    if (job) text += `,"job":${toJson(job.id)}`;
    if (statement !== undefined) text += `,"sql":${toJson(statement)}`;
    const scratch = this.#scratch;
    const { buffer } = scratch;
    scratch.length = 0;
    scratch.text(text);
    if (scratch.buffer !== buffer || scratch.length !== this.#envelope.length)
      this.#envelope = new Uint8Array(scratch.buffer.buffer, scratch.buffer.byteOffset, scratch.length);
    this.#afterSerial = id.length;
    this.#atOrdinal = start.length + ofTable.extraBytes;
    this.#lowestSerial = 0;
    for (this.#serialLimit = 10; serial >= this.#serialLimit; this.#serialLimit *= 10)
      this.#lowestSerial = this.#serialLimit;
    this.#transaction = transaction;
    this.#table = table;
    this.#op = op;
    this.#half = half;
    this.#statement = statement;
  }
}

function patchDigits(envelope: Uint8Array, end: number, value: number): void {
  envelope[end - 1] = 48 + (value % 10);
  if (value >= 10) patchDigits(envelope, end - 1, Math.floor(value / 10));
}

/** Ten hex digits, as `sequenceOf` gives them. */
function patchOrdinal(envelope: Uint8Array, at: number, ordinal: number): void {
  const high = (ordinal / 2 ** 32) | 0;
  envelope[at] = HEX[high >> 4]!;
  envelope[at + 1] = HEX[high & 15]!;
  for (let i = 9, low = ordinal >>> 0; i >= 2; i--, low >>>= 4) envelope[at + i] = HEX[low & 15]!;
}
