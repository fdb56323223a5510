// The one codec of the ingest queue and the outboxes. A batch is lines of text, each named by its first letter:
//
//   B{"version":2,"stream":"shop"}
//   X{…}                                        a transaction opens; x if it opened in an earlier batch
//   X <source> <id> <sequence> <time> <tx> <position>     the same, for one that has nothing else
//   T{…}                                        a table definition, numbered from 1 in order of appearance
//   S"…"                                        the statement behind the changes that follow; S alone for none
//   R<serial>                                   the `firstSerial` of the changes that follow, which starts at 0
//   C<op> <table> <ordinal> <serial><half> <body>
//   E                                           the transaction closes. An outbox may leave it out, unless that is `large`
//
// Batches of one stream may follow each other in a buffer, and are then read as one.
// Bodies are already the events' JSON, so route and deliver copy bytes and parse only what a rule looks at.
import { ByteWriter } from '../base/byte-writer.ts';
import { RowfanError, requireFormat } from '../base/errors.ts';
import { type Change, type ChangeHead, type ChangeSink, OPS, type Transaction } from './change.ts';
import { toJson } from './json.ts';
import type { TableDefinition } from './table.ts';

const VERSION = 2;
const NEWLINE = 0x0a;
const SPACE = 0x20;

/** As much of one transaction as a batch holds. Only a `large` one can lack its start or its end. */
export interface Part {
  transaction: Transaction;
  opens: boolean;
  closes: boolean;
  changes: Change[];
}

export interface Batch {
  stream: string;
  parts: Part[];
  /** What it was read from. */
  bytes?: Buffer;
}

const tableLines = new WeakMap<TableDefinition, Buffer>();

function tableLine(table: TableDefinition): Buffer {
  let line = tableLines.get(table);
  if (!line) tableLines.set(table, (line = Buffer.from(`T${toJson(table)}\n`)));
  return line;
}

const PLAIN_TRANSACTION = /^.(?: [!-~]*){6}\n$/;

/** As JSON, transactions of a few rows took longer to write and to read than their rows did. */
function transactionLine(letter: 'X' | 'x', transaction: Transaction): string {
  const { source, id, sequence, time, tx, position } = transaction;
  const line = letter + ' ' + source + ' ' + id + ' ' + sequence + ' ' + time + ' ' + tx + ' ' + position + '\n';
  const isPlain = Object.keys(transaction).length === 6 && PLAIN_TRANSACTION.test(line);
  return isPlain ? line : `${letter}${toJson(transaction)}\n`;
}

function readTransaction(bytes: Buffer, start: number, end: number): Transaction {
  if (bytes[start] !== SPACE) return JSON.parse(bytes.toString('utf8', start, end)) as Transaction;
  const text = bytes.toString('latin1', start, end + 1);
  let at = 0;
  function next(separator = ' '): string {
    const from = at + 1;
    if ((at = text.indexOf(separator, from)) < 0) throw damaged(start);
    return text.slice(from, at);
  }
  return { source: next(), id: next(), sequence: next(), time: next(), tx: next(), position: next('\n') };
}

/** Builds batches. A transaction opens with its first change, so one without changes leaves no trace. */
export class BatchWriter implements ChangeSink {
  readonly out: ByteWriter;
  /** How many changes it has been given. */
  count = 0;
  readonly #header: string;
  readonly #tables = new Map<TableDefinition, { number: number; at: number }>();
  /** The open transaction, and whether this batch has its line yet. */
  #transaction: Transaction | undefined;
  #announced = false;
  #statement: string | undefined;
  #firstSerial = 0;

  constructor(stream: string, capacity?: number) {
    this.out = new ByteWriter(capacity);
    this.#header = `B${toJson({ version: VERSION, stream })}\n`;
  }

  open(head: ChangeHead): void {
    const { out } = this;
    if (head.transaction !== this.#transaction || !this.#announced) this.#announce(head.transaction);
    const table = head.table ? this.#tableNumber(head.table) : 0;
    if (head.statement !== this.#statement) {
      out.text(head.statement === undefined ? 'S\n' : `S${toJson(head.statement)}\n`);
      this.#statement = head.statement;
    }
    const { firstSerial = 0 } = head;
    if (firstSerial !== this.#firstSerial) {
      out.byte(0x52);
      out.digits((this.#firstSerial = firstSerial));
      out.byte(NEWLINE);
    }
    out.byte(0x43);
    out.digits(OPS.indexOf(head.op));
    out.byte(SPACE);
    out.digits(table);
    out.byte(SPACE);
    out.digits(head.ordinal);
    out.byte(SPACE);
    out.digits(head.serial);
    out.ascii(head.half);
    out.byte(SPACE);
  }

  close(): void {
    this.out.byte(NEWLINE);
    this.count++;
  }

  /** Closes the open transaction, if there is one. Route needs this to send `commit`. */
  endTransaction(): void {
    if (!this.#transaction) return;
    if (!this.#announced) this.#announce(this.#transaction);
    this.out.ascii('E\n');
    this.#transaction = undefined;
  }

  /** Takes back the open transaction's lines, which start at `length`. */
  rewind(length: number): void {
    this.out.length = length;
    for (const [table, { at }] of this.#tables) if (at >= length) this.#tables.delete(table);
    this.#transaction = undefined;
  }

  /** Those of the batch so far. */
  tables(): Iterable<TableDefinition> {
    return this.#tables.keys();
  }

  /** The batch so far; empty if `out` is. An open transaction goes on in the next one. */
  take(): Buffer {
    this.#tables.clear();
    this.#announced = false;
    return this.out.take();
  }

  #announce(transaction: Transaction): void {
    if (this.out.length === 0) this.out.text(this.#header);
    this.out.text(transactionLine(transaction === this.#transaction ? 'x' : 'X', transaction));
    this.#transaction = transaction;
    this.#announced = true;
    this.#statement = undefined;
    this.#firstSerial = 0;
  }

  #tableNumber(table: TableDefinition): number {
    let known = this.#tables.get(table);
    if (!known) {
      this.#tables.set(table, (known = { number: this.#tables.size + 1, at: this.out.length }));
      this.out.bytes(tableLine(table));
    }
    return known.number;
  }
}

/** Puts neighbours together while they stay within `mostBytes`. One that stays alone is not copied. */
export function joinBatches(batches: Buffer[], mostBytes: number): Buffer[] {
  const runs: Buffer[][] = [];
  let bytes = Infinity;
  for (const batch of batches) {
    if (bytes + batch.length > mostBytes) {
      runs.push([]);
      bytes = 0;
    }
    runs.at(-1)!.push(batch);
    bytes += batch.length;
  }
  return runs.map((run) => (run.length === 1 ? run[0]! : Buffer.concat(run)));
}

/** Equal definitions come back as the same object from batch to batch, so that work per table can be cached. */
const knownTables = new Map<string, TableDefinition>();
const MOST_KNOWN_TABLES = 2000;

function readTable(line: string, version: number): TableDefinition {
  const text = version === 1 ? `${line.slice(0, -1)},"unnoted":true}` : line;
  let table = knownTables.get(text);
  if (!table) {
    if (knownTables.size >= MOST_KNOWN_TABLES) knownTables.clear();
    knownTables.set(text, (table = JSON.parse(text) as TableDefinition));
  }
  return table;
}

const damaged = (at: number) =>
  new RowfanError(`A queued batch is damaged at byte ${at}. Only rowfan may write to its ingest queues and outboxes.`);

function readHeader(json: string) {
  const header = JSON.parse(json) as { version: number; stream: string };
  requireFormat('A queued batch', header.version, VERSION);
  return header;
}

export function readBatch(bytes: Buffer): Batch {
  let at = bytes.indexOf(NEWLINE) + 1;
  if (bytes[0] !== 0x42 || at === 0) throw damaged(0);
  let header = readHeader(bytes.toString('utf8', 1, at));
  const { stream } = header;

  const parts: Part[] = [];
  const tables: (TableDefinition | undefined)[] = [undefined];
  let part: Part | undefined;
  let statement: string | undefined;
  let firstSerial = 0;

  function number(): number {
    let value = 0;
    for (let digit; (digit = bytes[at++]! - 48) >= 0 && digit <= 9; ) value = value * 10 + digit;
    return value;
  }

  while (at < bytes.length) {
    const end = bytes.indexOf(NEWLINE, at);
    if (end < 0) throw damaged(at);
    const letter = String.fromCharCode(bytes[at++]!);
    if (letter === 'C' && part) {
      const op = OPS[number()];
      const tableNumber = number();
      const ordinal = number();
      const serial = number();
      const halfAt = at - 1;
      if (bytes[halfAt] !== SPACE) at = bytes.indexOf(SPACE, at) + 1 || end + 1;
      const half = (at - 1 === halfAt ? '' : bytes.toString('latin1', halfAt, at - 1)) as Change['half'];
      if (!op || tableNumber >= tables.length || at > end) throw damaged(at);
      const { transaction } = part;
      const table = tables[tableNumber];
      part.changes.push({
        op,
        transaction,
        table,
        ordinal,
        serial,
        firstSerial,
        half,
        statement,
        bytes,
        start: at,
        end,
      });
    } else if (letter === 'X' || letter === 'x') {
      const transaction = readTransaction(bytes, at, end);
      parts.push((part = { transaction, opens: letter === 'X', closes: false, changes: [] }));
      statement = undefined;
      firstSerial = 0;
    } else if (letter === 'E' && part) part.closes = true;
    else if (letter === 'R') firstSerial = number();
    else if (letter === 'T') tables.push(readTable(bytes.toString('utf8', at, end), header.version));
    else if (letter === 'S')
      statement = at === end ? undefined : (JSON.parse(bytes.toString('utf8', at, end)) as string);
    else if (letter === 'B') {
      header = readHeader(bytes.toString('utf8', at, end));
      if (header.stream !== stream) throw damaged(at);
      tables.length = 1;
      part = undefined;
    } else throw damaged(at);
    at = end + 1;
  }
  return { stream, parts, bytes };
}
