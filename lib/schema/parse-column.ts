// Reads a column's type and attributes.
import type { ColumnType } from '../model/table.ts';
import type { Alteration, ColumnClause, ColumnSpec, ForeignKeySpec, Initial } from './alteration.ts';
import { canHold } from './columns.ts';
import { ENCODING_WORDS, readEncoding, withDefaultCollate } from './parse-encoding.ts';
import { readNamesIn } from './parse-select.ts';
import { isText, PRIMARY } from './table.ts';
import { Unfollowable, type Words } from './words.ts';

const ALIASES: Record<ColumnType, string[]> = {
  tinyint: ['INT1', 'BOOL', 'BOOLEAN'],
  smallint: ['INT2'],
  mediumint: ['INT3', 'MIDDLEINT'],
  int: ['INT4', 'INTEGER'],
  bigint: ['INT8', 'SERIAL'],
  decimal: ['DEC', 'NUMERIC', 'FIXED', 'NUMBER'],
  float: ['FLOAT4'],
  double: ['DOUBLE PRECISION', 'FLOAT8', 'REAL'],
  bit: [],
  year: ['SQL_TSI_YEAR'],
  date: [],
  time: [],
  datetime: [],
  timestamp: [],
  char: ['CHARACTER', 'NCHAR'],
  varchar: [
    'CHAR VARYING',
    'CHARACTER VARYING',
    'VARCHARACTER',
    'VARCHAR2',
    'NVARCHAR',
    'NCHAR VARCHAR',
    'NCHAR VARCHARACTER',
    'NCHAR VARYING',
  ],
  tinytext: [],
  text: [],
  mediumtext: ['LONG', 'LONG VARCHAR', 'LONG VARCHARACTER', 'LONG CHAR VARYING', 'LONG CHARACTER VARYING'],
  longtext: ['CLOB'],
  binary: [],
  varbinary: ['RAW'],
  tinyblob: [],
  blob: [],
  mediumblob: ['LONG VARBINARY'],
  longblob: [],
  enum: [],
  set: [],
  json: [],
  vector: [],
  geometry: [],
  point: [],
  linestring: [],
  polygon: [],
  multipoint: [],
  multilinestring: [],
  multipolygon: [],
  geomcollection: ['GEOMETRYCOLLECTION'],
  uuid: [],
  inet4: [],
  inet6: [],
};

const TYPES = new Map(
  (Object.keys(ALIASES) as ColumnType[]).flatMap((type) =>
    [type.toUpperCase(), ...ALIASES[type]].map((spelling) => [spelling, type] as const),
  ),
);
/** Spellings of several words, which are tried first. */
const PHRASES = [...TYPES.keys()].filter((spelling) => spelling.includes(' '));

const DEFAULT_LENGTHS: Partial<Record<ColumnType, number>> = { char: 1, binary: 1, bit: 1, vector: 2048 };
const CHARSET_WORDS = { ASCII: 'latin1', UNICODE: 'ucs2', BYTE: 'binary' };

function readLabel(words: Words): string | Buffer {
  const { kind, text } = words.next();
  if (kind === 'hex') return Buffer.from(text.length % 2 ? `0${text}` : text, 'hex');
  if (kind === 'bits') {
    const bytes = text.padStart(Math.ceil(text.length / 8) * 8, '0').match(/.{8}/g) ?? [];
    return Buffer.from(bytes.map((byte) => Number.parseInt(byte, 2)));
  }
  if (kind !== 'string') words.fail('a label');
  const { clientCharset = 'utf8mb4', connectionCharset = clientCharset } = words.query;
  if (text.includes('\ufffd') || !canHold(clientCharset, text) || !canHold(connectionCharset, text)) {
    throw new Unfollowable('a label does not fit the charset of its connection');
  }
  // The server prints escapes under any sql_mode.
  if (words.query.printed && words.query.sqlMode?.includes('NO_BACKSLASH_ESCAPES') && text.includes('\\')) {
    throw new Unfollowable('the server may have escaped a label');
  }
  // The bytes of a binary connection are not converted.
  return connectionCharset === 'binary' ? Buffer.from(text) : text;
}

function readStoredLabel(words: Words): string | Buffer {
  const label = readLabel(words);
  if (!words.mariadb && words.dialect.version < 80000 && label.includes('\0')) {
    throw new Unfollowable('MySQL 5.7 may cut a label at its NUL');
  }
  return label;
}

function readSize(words: Words): number {
  return words.peek()?.kind === 'number' ? Number.parseInt(words.next().text, 10) || 0 : words.fail('a number');
}

function inParentheses<Item>(words: Words, item: (words: Words) => Item): Item[] {
  if (!words.take('(')) return [];
  const items = words.list(() => item(words));
  words.expect(')');
  return items;
}

function readType(words: Words, name: string): ColumnSpec & Pick<ColumnClause, 'rounds'> {
  const modes = words.query.sqlMode ?? [];
  const family = words.keyword(1) === '.' ? words.setting() : undefined;
  words.take('.');
  const oracle = words.mariadb && (family ? family === 'oracle_schema' : modes.includes('ORACLE'));
  const maxdb = family ? family === 'maxdb_schema' : modes.includes('MAXDB');
  const national = words.take('NATIONAL');
  const spelling = words.take(...PHRASES) ?? (family || TYPES.has(words.keyword()) ? words.name().toUpperCase() : '');
  const type = TYPES.get(spelling) ?? words.fail('a known type');

  const column: ReturnType<typeof readType> = { name, type, nullable: true };
  if (national || /^N(VAR)?CHAR/.test(spelling)) column.charset = 'utf8mb3';
  if (type === 'enum' || type === 'set') {
    return { ...column, labels: inParentheses(words, readStoredLabel), reprinted: words.query.printed === 'perhaps' };
  }
  const [size, scale] = inParentheses(words, readSize);
  if ((type === 'float' || type === 'double') && scale !== undefined) column.rounds = true;

  if (spelling.startsWith('BOOL')) return { ...column, boolean: true };
  if (spelling === 'SERIAL') return { ...column, unsigned: true, nullable: false, autoIncrement: true };
  if (spelling === 'REAL' && modes.includes('REAL_AS_FLOAT')) return { ...column, type: 'float' };
  if (spelling === 'NUMBER' && size === undefined) return { ...column, type: 'double' };
  if (type === 'float' && scale === undefined && (size ?? 0) > 24) return { ...column, type: 'double' };
  if (type === 'json' && words.mariadb) return { ...column, type: 'longtext', charset: 'utf8mb4', collate: 'bin' };
  if (type === 'blob' && oracle && size === undefined) return { ...column, type: 'longblob' };
  if ((type === 'date' && oracle) || (type === 'timestamp' && maxdb)) column.type = 'datetime';
  if (type === 'decimal') return { ...column, length: size || 10, scale: scale ?? 0 };
  if (/^(time|datetime|timestamp)$/.test(column.type)) return { ...column, scale: size ?? 0 };
  if (/^((var)?(char|binary)|text|blob|bit|vector)$/.test(type)) {
    const length = type === 'bit' ? size || 1 : (size ?? DEFAULT_LENGTHS[type]);
    if (length !== undefined) column.length = length;
  }
  return column;
}

/** Passes a value, so that one such as NULL is not taken for an attribute. */
function skipValue(words: Words): void {
  while (words.take('-', '+'));
  if (words.take('CASE')) words.skipTo('END');
  words.take('NEXT VALUE FOR', 'PREVIOUS VALUE FOR');
  words.skip();
}

/** Whether the server reads this string as it stands. */
function isPlain({ query }: Words, text: string): boolean {
  const { clientCharset = 'utf8mb4', connectionCharset = clientCharset } = query;
  if (/[\p{C}\ufffd\u{10000}-\u{10ffff}]/u.test(text)) return false;
  return [clientCharset, connectionCharset].every((charset) => canHold(charset === 'binary' ? 'ascii' : charset, text));
}

/** The default that is ahead. */
function initialAt(words: Words): Initial {
  const sign = words.at('-') ? '-' : '';
  const [token, next] = [words.peek(sign.length), words.peek(sign.length + 1)];
  if (!token || (next && next.kind !== 'word' && !/^[,)]$/.test(words.keyword(sign.length + 1))))
    return { kind: 'other' };
  if (token.kind === 'number') return { kind: 'number', text: sign + token.text };
  if (words.at('TRUE', 'FALSE')) return { kind: 'number', text: words.at('TRUE') ? '1' : '0' };
  if (words.at('NULL')) return { kind: 'null' };
  const isString = token.kind === 'string' && !sign && !token.charset && isPlain(words, token.text);
  return isString ? { kind: 'string', text: token.text } : { kind: 'other' };
}

/** An expression can copy other columns. MariaDB needs no parentheses around a name or a call. */
function readDefault(words: Words, column: ColumnSpec): void {
  if (words.keyword(1) === '(' && words.atName() && !words.at('CASE')) words.next();
  if (words.at('(') || words.peek()?.kind === 'name') column.formerNames = readNamesIn(words);
  else {
    if (words.mariadb && words.atName() && !words.at('NULL')) column.formerNames = [words.peek()!.text];
    skipValue(words);
  }
}

/** Reads what follows REFERENCES. */
export function readReference(words: Words, columns: string[]): ForeignKeySpec {
  const parent = words.tableName('');
  const named = inParentheses(words, () => words.name());
  // Without a list, MariaDB means the columns of the same names.
  const key: ForeignKeySpec = { columns, parent, parentColumns: named.length === 0 && words.mariadb ? columns : named };
  for (let clause; (clause = words.take('MATCH', 'ON DELETE', 'ON UPDATE')); ) {
    const action = words.take('CASCADE', 'SET NULL', 'SET DEFAULT', 'NO ACTION');
    if (!action) words.skip();
    else if (action === 'CASCADE' || action === 'SET NULL') {
      key[clause === 'ON DELETE' ? 'onDelete' : 'onUpdate'] = action === 'CASCADE' ? 'cascade' : 'set null';
    }
  }
  return key;
}

/** Reads a column from its name on, with the keys that it declares, into `made`. */
export function readColumn(words: Words, made: Alteration, clause: Omit<ColumnClause, 'column'> = {}): void {
  const name = words.columnName();
  let unique = words.at('SERIAL');
  const { rounds, ...column } = readType(words, name);
  let initial: Initial | undefined;
  let { place } = clause;
  let primary = false;
  let saidNull = false;
  let constraint: string | undefined;
  const index = { parts: [{ column: name }], ifNotExists: clause.conditional };

  while (!words.done && !words.at(',', ')', 'PARTITION', 'REMOVE PARTITIONING')) {
    const charsetWord = words.take('ASCII', 'UNICODE', 'BYTE');
    if (charsetWord) column.charset = CHARSET_WORDS[charsetWord];
    else if (words.at(...ENCODING_WORDS)) Object.assign(column, readEncoding(words, { charset: column.charset }));
    else if (words.take('BINARY')) column.binary = true;
    else if (words.take('UNSIGNED', 'ZEROFILL')) {
      if (/int$|^(decimal|float|double)$/.test(column.type)) column.unsigned = true;
    } else if (words.take('NOT NULL')) column.nullable = false;
    else if (words.take('NULL')) column.nullable = saidNull = true;
    else if (words.at('AUTO_INCREMENT', 'SERIAL DEFAULT VALUE')) {
      unique ||= words.at('SERIAL');
      words.take('AUTO_INCREMENT', 'SERIAL DEFAULT VALUE');
      column.autoIncrement = true;
      // MySQL prints nothing for one that was declared AUTO_INCREMENT NULL.
      if (words.query.printed !== 'certainly') column.nullable = false;
    } else if (words.take('DEFAULT')) {
      initial = initial ? { kind: 'other' } : initialAt(words);
      readDefault(words, column);
    } else if (words.take('ON UPDATE', 'COLUMN_FORMAT', 'STORAGE')) skipValue(words);
    else if (words.take('UNIQUE KEY', 'UNIQUE')) unique = true;
    else if (words.take('PRIMARY KEY', 'KEY')) primary = true;
    else if (words.take('INVISIBLE')) column.invisible = true;
    else if (words.take('VISIBLE')) delete column.invisible;
    else if (words.take('AS ROW START')) column.period = 'start';
    else if (words.take('AS ROW END')) column.period = 'end';
    else if (words.take('AS')) {
      column.generated = 'virtual';
      column.formerNames = readNamesIn(words);
    } else if (words.take('STORED', 'PERSISTENT')) column.generated = 'stored';
    else if (words.take('WITH SYSTEM VERSIONING')) made.versioned = true;
    else if (words.take('CONSTRAINT')) {
      if (!words.at('CHECK', 'REFERENCES')) made.constraints.push((constraint = words.name()));
    } else if (words.take('REFERENCES')) {
      const key = readReference(words, [name]);
      // MySQL ignored this clause before 9.0.
      if (words.mariadb || words.dialect.version >= 90000) {
        made.indexes.push({ ...index, name: constraint, implicit: true });
        made.foreignKeys.push({ ...key, name: constraint });
      }
    } else if (words.take('FIRST')) place = 'first';
    else if (words.take('AFTER')) place = { after: words.name() };
    else words.skip();
  }

  if (column.period) column.nullable = false;
  if (isText(column.type)) {
    if (column.binary) column.collate = 'bin';
    Object.assign(column, withDefaultCollate(words, column));
  } else for (const member of ['charset', 'collate'] as const) delete column[member];
  const explicitTimestamps = words.query.explicitTimestamps ?? (!words.mariadb && words.dialect.version >= 80000);
  if (column.type === 'timestamp' && !explicitTimestamps && !saidNull && !column.generated) column.nullable = false;
  if (primary) made.indexes.push({ ...index, name: PRIMARY, unique: true });
  if (unique && !(primary && words.mariadb)) made.indexes.push({ ...index, unique: true });
  // MariaDB's EMPTY_STRING_IS_NULL may be set.
  if (words.mariadb && column.nullable && initial?.kind === 'string' && !initial.text) initial = { kind: 'other' };
  made.columns.push({ ...clause, column, place, initial, rounds });
}
