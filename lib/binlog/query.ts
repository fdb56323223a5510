// Query events: a statement as text, with the session's settings that decide what it means.
import { isUtf8 } from 'node:buffer';
import { inflateSync } from 'node:zlib';
import { DecodeError, messageOf } from '../base/errors.ts';
import type { Flavor, Query, SqlMode } from '../model/query.ts';
import { ByteReader } from '../values/byte-reader.ts';
import { charsetOfCollation, decodeText } from '../values/charsets.ts';
import { endingOfCollation } from '../values/collation-names.ts';

const WHAT = 'A query event';
const TYPE = { executeLoad: 18, compressed: 165 };
/** Longer text is cut, since it would not fit in a string. Only DML is ever that long, and its start names the table. */
const LONGEST_SQL = 256 * 2 ** 20;
/** The largest max_allowed_packet. */
const LARGEST_STATEMENT = 2 ** 30;

const STATUS = {
  flags: 0,
  sqlMode: 1,
  oldCatalog: 2,
  charsets: 4,
  timeZone: 5,
  catalog: 6,
  invoker: 11,
  databases: 12,
  explicitTimestamps: 16,
  ddlXid: 17,
  utf8mb4Collation: 18,
  alterPhase: 130,
  defaultCollations: 131,
};
/** The sizes of the status variables that say nothing about DDL. */
const SKIPPED: Record<number, number> = {
  3: 4,
  7: 2,
  8: 2,
  9: 8,
  10: 4,
  13: 3,
  19: 1,
  20: 1,
  128: 3,
  129: 8,
};
const MODE_MASKS: [SqlMode, number][] = [
  ['REAL_AS_FLOAT', 1],
  ['ANSI_QUOTES', 1 << 2],
  ['ORACLE', 1 << 9],
  ['MAXDB', 1 << 12],
  ['NO_BACKSLASH_ESCAPES', 1 << 20],
  ['STRICT', 0b11 << 21],
  ['PAD_CHAR_TO_FULL_LENGTH', 1 << 31],
  // ANSI and the modes that imitate other servers have the same effect on what the server prints.
  ['NO_TABLE_OPTIONS', (0b11111 << 8) | (1 << 14) | (0b111 << 16)],
];
const MARIADB_EXPLICIT_TIMESTAMPS = 1 << 24;
const MARIADB_IF_EXISTS = 1 << 28;
const TOO_MANY_DATABASES = 254;

function readDatabases(reader: ByteReader): string[] | undefined {
  const names = Array.from({ length: reader.byte() % TOO_MANY_DATABASES }, () => {
    const start = reader.at;
    while (reader.byte() !== 0);
    return reader.bytes.toString('utf8', start, reader.at - 1);
  });
  return names.length > 0 && !names.includes('') ? names : undefined;
}

/** A variable does not state its size, so an unknown one ends the list. The server writes new ones last. */
function readStatus(reader: ByteReader, query: Query, flavor: Flavor): void {
  const collation = () => {
    const id = reader.take(2).readUInt16LE();
    return { charset: charsetOfCollation(id, flavor), ending: endingOfCollation(id, flavor) };
  };
  const readDefault = () => {
    const { charset, ending } = collation();
    if (charset && ending) query.defaultCollates = { ...query.defaultCollates, [charset]: ending };
  };
  const skipText = () => reader.skip(reader.byte());
  while (!reader.done) {
    const code = reader.byte();
    switch (code) {
      case STATUS.flags: {
        const flags = reader.take(4).readUInt32LE();
        if (flavor === 'mariadb') query.explicitTimestamps = (flags & MARIADB_EXPLICIT_TIMESTAMPS) !== 0;
        if (flavor === 'mariadb' && flags & MARIADB_IF_EXISTS) query.ifExists = true;
        break;
      }
      case STATUS.sqlMode: {
        const bits = reader.take(8).readUInt32LE();
        query.sqlMode = MODE_MASKS.filter(([, mask]) => bits & mask).map(([mode]) => mode);
        break;
      }
      case STATUS.charsets:
        query.clientCharset = collation().charset;
        query.connectionCharset = collation().charset;
        ({ charset: query.serverCharset, ending: query.serverCollate } = collation());
        break;
      case STATUS.utf8mb4Collation:
        readDefault();
        break;
      case STATUS.explicitTimestamps:
        query.explicitTimestamps = reader.byte() !== 0;
        break;
      case STATUS.ddlXid:
        reader.skip(8);
        query.tookEffect = true;
        break;
      case STATUS.alterPhase: {
        const flags = reader.byte();
        if (flags & 14) query.alterPhase = flags & 2 ? 'start' : flags & 4 ? 'commit' : 'rollback';
        if (flags & 12) reader.skip(8);
        break;
      }
      case STATUS.oldCatalog:
        reader.skip(reader.byte() + 1);
        break;
      case STATUS.timeZone:
      case STATUS.catalog:
        skipText();
        break;
      case STATUS.invoker:
        skipText();
        skipText();
        break;
      case STATUS.databases: {
        const databases = readDatabases(reader);
        if (databases) query.databases = databases;
        break;
      }
      case STATUS.defaultCollations:
        for (let left = reader.byte(); left > 0; left--) {
          reader.skip(2);
          readDefault();
        }
        break;
      default:
        if (!SKIPPED[code]) return;
        reader.skip(SKIPPED[code]);
    }
  }
}

/** A byte whose low bits give the size of the length, the length, and then zlib's data. */
function inflate(reader: ByteReader): Buffer {
  const header = reader.byte();
  if (header < 0x81 || header > 0x84)
    throw new DecodeError(`${WHAT} is compressed in a way that rowfan does not know.`);
  const size = reader.take(header & 7).readUIntBE(0, header & 7);
  try {
    return inflateSync(reader.bytes.subarray(reader.at), { maxOutputLength: Math.min(size, LARGEST_STATEMENT) || 1 });
  } catch (error) {
    throw new DecodeError(`${WHAT} does not inflate (${messageOf(error)}).`);
  }
}

/** The server logs its own CREATE TABLE for CREATE … SELECT, for LIKE a temporary table, and when it generates a key. */
const PRINTED = /^CREATE (OR REPLACE )?TABLE (IF NOT EXISTS )?[^\n]+ \(\n {2}[`"]/;
/** A dump has the same layout, and is in its client's charset. */
const DUMPED = /\n\) ENGINE=\w+ (AUTO_INCREMENT=\d+ )?DEFAULT CHARSET=/;

/** `body` is the event after its common header, without the checksum. */
export function parseQuery(body: Buffer, type: number, flavor: Flavor): Query {
  const reader = new ByteReader(WHAT, body);
  const header = reader.take(type === TYPE.executeLoad ? 26 : 13);
  const query: Query = { database: '', sql: '', errorCode: header.readUInt16LE(9), session: header.readUInt32LE(0) };
  readStatus(new ByteReader(WHAT, reader.take(header.readUInt16LE(11))), query, flavor);
  query.database = reader.take(header[8]!).toString();
  reader.skip(1);

  const bytes = (type === TYPE.compressed ? inflate(reader) : body.subarray(reader.at)).subarray(0, LONGEST_SQL);
  // What the server prints is UTF-8, whatever the event says. Text in another charset is hardly ever valid UTF-8.
  if (PRINTED.test(bytes.toString('latin1', 0, 1024)) && isUtf8(bytes) && !DUMPED.test(bytes.toString('latin1'))) {
    query.printed = 'perhaps';
    query.clientCharset = query.connectionCharset = 'utf8mb4';
  }
  query.sql = decodeText(bytes, query.clientCharset ?? 'utf8mb4');
  return query;
}
