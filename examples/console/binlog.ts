// Writes a binlog as MySQL 8.4 does with GTIDs and binlog_row_metadata=FULL, for the few column types that the shop has.
import { appendFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';

/** `money` is DECIMAL(10, 2), given in cents. A list is an ENUM's labels. */
type Type = 'bigint' | 'varchar' | 'money' | readonly string[];
/** By name. The first is the primary key. */
export type Columns = Record<string, Type>;
export type Row = Record<string, string | number>;

export interface RowChange {
  table: string;
  before?: Row;
  after?: Row;
}

const EVENT = {
  query: 2,
  format: 15,
  xid: 16,
  tableMap: 19,
  insert: 30,
  update: 31,
  delete: 32,
  gtid: 33,
  earlier: 35,
};
const FIELD = { signedness: 1, charset: 2, names: 4, labels: 6, key: 8, labelCharset: 10 };
const HEADER_LENGTHS = '000d0008000000000400040000006300041a08000000000000020000000a0a0a2a2a001234000a280000';
const UTF8MB4 = [0xfc, 0xff, 0];

type Part = Buffer | number[] | string;
const bytes = (...parts: Part[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const zeros = (count: number) => Buffer.alloc(count);
const counted = (...parts: Part[]) => bytes([bytes(...parts).length], ...parts);
const bitmap = (count: number, byte: number) => Buffer.alloc(Math.ceil(count / 8), byte);

function integer(value: number, size: number): Buffer {
  const buffer = zeros(8);
  buffer.writeBigUInt64LE(BigInt(value));
  return buffer.subarray(0, size);
}

function stored(type: Type): { code: number; parameters: number[] } {
  if (type === 'bigint') return { code: 8, parameters: [] };
  if (type === 'varchar') return { code: 15, parameters: [...integer(255 * 4, 2)] };
  return type === 'money' ? { code: 246, parameters: [10, 2] } : { code: 254, parameters: [247, 1] };
}

function value(type: Type, given: string | number): Buffer {
  if (typeof type !== 'string') return bytes([type.indexOf(String(given)) + 1]);
  if (type === 'varchar') return bytes(integer(Buffer.byteLength(String(given)), 2), String(given));
  if (type === 'bigint') return integer(Number(given), 8);
  return bytes(integer(2 ** 31 + Math.floor(Number(given) / 100), 4).reverse(), [Number(given) % 100]);
}

function tableMap(database: string, table: string, columns: Columns): Buffer {
  const types = Object.values(columns);
  const numbers = types.filter((type) => type === 'bigint' || type === 'money');
  const enums = types.filter((type) => typeof type !== 'string');
  const field = (id: number, ...parts: Part[]) => bytes([id], counted(...parts));
  return bytes(
    bytes(counted(database), [0], counted(table), [0]),
    counted(types.map((type) => stored(type).code)),
    counted(types.flatMap((type) => stored(type).parameters)),
    bitmap(types.length, 0),
    field(FIELD.signedness, bitmap(numbers.length, 0)),
    field(FIELD.charset, UTF8MB4),
    field(FIELD.names, ...Object.keys(columns).map((name) => counted(name))),
    field(FIELD.labelCharset, UTF8MB4),
    field(FIELD.labels, ...enums.map((labels) => bytes([labels.length], ...labels.map((label) => counted(label))))),
    field(FIELD.key, [0]),
  );
}

interface Server {
  id: number;
  database: string;
  tables: Record<string, Columns>;
}

/** Times are milliseconds since 1970. */
export function createBinlog(path: string, { id, database, tables }: Server, began: number) {
  const uuid = Buffer.from(`5ca1ab1e000040008000${String(id).padStart(12, '0')}`, 'hex');
  const unwritten: Buffer[] = [bytes([0xfe], 'bin')];
  let offset = 4;
  let transactions = 0;

  function add(time: number, type: number, ...parts: Part[]): void {
    const body = bytes(...parts);
    const size = 19 + body.length + 4;
    offset += size;
    const seconds = integer(Math.floor(time / 1000), 4);
    const event = bytes(seconds, [type], integer(id, 4), integer(size, 4), integer(offset, 4), zeros(2), body);
    unwritten.push(event, integer(crc32(event), 4));
  }

  function addRows(time: number, { table, before, after }: RowChange): void {
    const columns = Object.entries(tables[table]!);
    const tableId = bytes(integer(100 + Object.keys(tables).indexOf(table), 6), [1, 0]);
    const rows = [before, after].filter((row) => row !== undefined);
    add(time, EVENT.tableMap, tableId, tableMap(database, table, tables[table]!));
    add(
      time,
      before ? (after ? EVENT.update : EVENT.delete) : EVENT.insert,
      bytes(tableId, [2, 0], [columns.length]),
      ...rows.map(() => bitmap(columns.length, 0xff)),
      ...rows.map((row) => bytes(bitmap(columns.length, 0), ...columns.map(([name, type]) => value(type, row[name]!)))),
    );
  }

  const created = integer(Math.floor(began / 1000), 4);
  add(began, EVENT.format, [4, 0], '8.4.2'.padEnd(50, '\0'), created, [19], Buffer.from(HEADER_LENGTHS, 'hex'), [1]);
  add(began, EVENT.earlier, zeros(8));

  return {
    commit(time: number, change: RowChange): void {
      const number = integer(++transactions, 8);
      const committed = integer(Math.floor(time * 1000), 7);
      add(time, EVENT.gtid, [0], uuid, number, [2], integer(transactions - 1, 8), number, committed);
      add(time, EVENT.query, zeros(8), [database.length], zeros(4), `${database}\0BEGIN`);
      addRows(time, change);
      add(time, EVENT.xid, number);
    },
    /** In one write, so that the file ends with a whole transaction. */
    flush: () => appendFileSync(path, Buffer.concat(unwritten.splice(0))),
  };
}
