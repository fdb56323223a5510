// Reads the body of CREATE TABLE and the clauses of ALTER TABLE, skipping what decides neither columns nor keys.
import type { Alteration, IndexSpec, Rename } from './alteration.ts';
import { readColumn, readReference } from './parse-column.ts';
import { ENCODING_WORDS, readEncoding, withDefaultCollate } from './parse-encoding.ts';
import { readSelection } from './parse-select.ts';
import { type IndexPart, PRIMARY, UNKNOWN_CHARSET } from './table.ts';
import { Unfollowable, type Words } from './words.ts';

const CLAUSE_ENDS = [',', ')', 'PARTITION', 'REMOVE PARTITIONING'];
const QUERY_STARTS = ['SELECT', 'WITH', 'TABLE', 'VALUES', 'AS'];

const UNSEEN = {
  'DROP PARTITION': 'DROP PARTITION removes rows without logging them',
  'TRUNCATE PARTITION': 'TRUNCATE PARTITION removes rows without logging them',
  'EXCHANGE PARTITION': 'EXCHANGE PARTITION moves rows without logging them',
  'CONVERT PARTITION': 'CONVERT PARTITION moves rows without logging them',
  'CONVERT TABLE': 'CONVERT TABLE moves rows without logging them',
  DISCARD: 'DISCARD TABLESPACE removes rows without logging them',
  IMPORT: 'IMPORT TABLESPACE brings in rows without logging them',
};
const NEWLY_VERSIONED = 'ADD SYSTEM VERSIONING changes the key of every row without logging it';
const UNSEEN_CLAUSES = Object.keys(UNSEEN) as (keyof typeof UNSEEN)[];

function readIndexPart(words: Words): IndexPart {
  const part: IndexPart = {};
  if (!words.at('(')) {
    part.column = words.name();
    if (words.take('(')) {
      part.prefix = Number(words.next().text);
      words.expect(')');
    }
  }
  words.skipTo(',', ')');
  return part;
}

/** Reads an index from its optional name on. */
export function readIndex(words: Words): IndexSpec {
  const index: IndexSpec = { parts: [], ifNotExists: Boolean(words.take('IF NOT EXISTS')) };
  if (!words.at('(', 'USING')) index.name = words.columnName();
  while (!words.done && !words.at(...CLAUSE_ENDS, 'REFERENCES')) {
    if (words.take('USING HASH', 'TYPE HASH')) index.hash = true;
    else if (index.parts.length === 0 && words.take('(')) {
      words.list(() => {
        if (words.keyword(1) === 'WITHOUT') index.withoutOverlaps = true;
        const part = readIndexPart(words);
        if (!index.withoutOverlaps) index.parts.push(part);
      });
      words.expect(')');
    } else words.skip();
  }
  return index.parts.length > 0 ? index : words.fail('the columns of an index');
}

/** Reads an index, a constraint or a period, if one is ahead. */
function readConstraint(words: Words, made: Alteration): boolean {
  const named = words.take('CONSTRAINT IF NOT EXISTS', 'CONSTRAINT');
  const symbol = named && !words.at('PRIMARY', 'UNIQUE', 'FOREIGN', 'CHECK') ? words.columnName() : undefined;
  if (symbol !== undefined && words.at('FOREIGN', 'CHECK')) made.constraints.push(symbol);

  if (words.take('PRIMARY KEY')) made.indexes.push({ ...readIndex(words), name: PRIMARY, unique: true });
  else if (words.take('UNIQUE')) {
    words.take('KEY', 'INDEX');
    made.indexes.push({ name: symbol, ...readIndex(words), unique: true });
  } else if (words.take('FOREIGN KEY')) {
    const index = readIndex(words);
    // Without a name of its own, MariaDB's foreign key takes its index's.
    if (words.mariadb && symbol === undefined && index.name !== undefined) made.constraints.push(index.name);
    made.indexes.push({ ...index, name: symbol ?? index.name, implicit: true });
    words.expect('REFERENCES');
    const key = readReference(
      words,
      index.parts.map(({ column = '' }) => column),
    );
    const names = words.mariadb ? { name: symbol ?? index.name } : { name: symbol, alias: index.name };
    made.foreignKeys.push({ ...key, ...names, ifNotExists: index.ifNotExists });
    words.skipTo(...CLAUSE_ENDS);
  } else if (
    words.at('KEY', 'INDEX', 'FULLTEXT', 'SPATIAL') ||
    (words.mariadb && words.at('VECTOR INDEX', 'VECTOR KEY'))
  ) {
    words.take('FULLTEXT', 'SPATIAL', 'VECTOR');
    words.take('KEY', 'INDEX');
    made.indexes.push(readIndex(words));
  } else if (words.take('PERIOD FOR', 'PERIOD IF NOT EXISTS FOR')) {
    const system = words.at('SYSTEM_TIME');
    words.skip();
    words.expect('(');
    const columns = words.list(() => words.name());
    words.expect(')');
    if (!system) made.period = columns;
  } else if (words.take('CHECK')) words.skipTo(...CLAUSE_ENDS);
  else return false;
  return true;
}

function readElements(words: Words, made: Alteration, conditional?: boolean): void {
  words.list(() => readConstraint(words, made) || readColumn(words, made, { conditional }));
  words.expect(')');
}

function readOption(words: Words, made: Alteration): void {
  if (words.at(...ENCODING_WORDS)) made.defaults = readEncoding(words, made.defaults);
  else if (words.take('ENGINE')) made.engine = words.setting();
  else if (words.take('ALGORITHM = COPY', 'ALGORITHM COPY')) made.copies = true;
  else if (words.take('WITH SYSTEM VERSIONING')) made.versioned = true;
  else {
    words.take('TABLESPACE =', 'TABLESPACE', '=');
    words.skip();
  }
}

/** Whether a query is ahead, inside any number of parentheses. */
function atQuery(words: Words): boolean {
  let depth = 0;
  while (words.keyword(depth) === '(') depth++;
  return QUERY_STARTS.includes(words.keyword(depth)) && !words.at('WITH SYSTEM VERSIONING');
}

export function readTableBody(words: Words, made: Alteration): void {
  if (!atQuery(words) && words.take('(')) readElements(words, made);
  let partitioned = false;
  while (!words.done && !atQuery(words)) {
    partitioned ||= words.at('PARTITION BY');
    if (partitioned) words.skip();
    else readOption(words, made);
  }
  const { printed, sqlMode } = words.query;
  made.defaults &&= withDefaultCollate(words, made.defaults);
  if (printed && sqlMode?.includes('NO_TABLE_OPTIONS')) made.defaults ??= { charset: UNKNOWN_CHARSET };
  if (words.done) return;
  // In row format the server logs the columns and then the rows, and never the query.
  made.gap = 'CREATE TABLE … SELECT was logged as a statement, without its rows';
  made.problem = 'its columns come from a SELECT';
  made.selection = readSelection(words);
}

function readAdd(words: Words, made: Alteration): void {
  if (words.take('SYSTEM VERSIONING')) {
    made.versioned = true;
    made.gap = NEWLY_VERSIONED;
  } else if (words.take('COLUMN') || !readConstraint(words, made)) {
    const conditional = Boolean(words.take('IF NOT EXISTS'));
    if (words.take('(')) readElements(words, made, conditional);
    else readColumn(words, made, { conditional });
  }
}

function readDrop(words: Words, made: Alteration): void {
  if (words.take('SYSTEM VERSIONING')) {
    made.versioned = false;
    made.gap = 'DROP SYSTEM VERSIONING removes the past versions of rows without logging them';
  } else if (words.take('PRIMARY KEY')) made.dropIndexes.push({ name: PRIMARY, ifExists: false });
  else if (words.take('FOREIGN KEY', 'CHECK')) {
    words.take('IF EXISTS');
    if (words.atName()) made.dropConstraints.push(words.columnName());
  } else if (words.take('PERIOD FOR', 'PERIOD IF EXISTS FOR')) {
    if (!words.at('SYSTEM_TIME')) made.period = [];
  } else {
    const object = words.take('KEY', 'INDEX', 'CONSTRAINT', 'COLUMN') ?? 'COLUMN';
    const ifExists = Boolean(words.take('IF EXISTS'));
    const name = words.columnName();
    if (object === 'CONSTRAINT') made.dropConstraints.push(name);
    if (object === 'COLUMN') made.dropColumns.push({ name, ifExists });
    else made.dropIndexes.push({ name, ifExists, constraint: object === 'CONSTRAINT' });
  }
}

function readRename(words: Words): Rename {
  const ifExists = Boolean(words.take('IF EXISTS'));
  const from = words.columnName();
  words.expect('TO');
  return { from, to: words.columnName(), ifExists };
}

function readReplacement(words: Words, made: Alteration, renames: boolean): void {
  words.take('COLUMN');
  const conditional = Boolean(words.take('IF EXISTS'));
  const replaces = renames ? words.columnName() : undefined;
  readColumn(words, made, { conditional });
  const clause = made.columns.at(-1)!;
  clause.replaces = replaces ?? clause.column.name;
}

function readAlterColumn(words: Words, made: Alteration): void {
  words.take('COLUMN');
  const name = words.columnName();
  const change = words.take('SET VISIBLE', 'SET INVISIBLE');
  if (change) made.visibility.push({ name, invisible: change === 'SET INVISIBLE' });
  else (made.newDefaults ??= []).push(name);
}

function readClause(words: Words, made: Alteration): void {
  if (words.take('ADD')) readAdd(words, made);
  else if (words.take('DROP')) readDrop(words, made);
  else if (words.take('CHANGE')) readReplacement(words, made, true);
  else if (words.take('MODIFY')) readReplacement(words, made, false);
  else if (words.take('ALTER')) readAlterColumn(words, made);
  else if (words.take('RENAME COLUMN')) made.renameColumns.push(readRename(words));
  else if (words.take('RENAME KEY', 'RENAME INDEX')) made.renameIndexes.push(readRename(words));
  else if (words.take('RENAME TO', 'RENAME AS', 'RENAME =', 'RENAME')) made.renameTo = words.tableName();
  else if (words.take('CONVERT TO')) {
    const charset = readEncoding(words);
    made.convertTo = withDefaultCollate(words, words.at('COLLATE') ? readEncoding(words, charset) : charset);
  } else {
    const { versioned } = made;
    while (!words.done && !words.at(...CLAUSE_ENDS)) readOption(words, made);
    if (made.versioned !== versioned) made.gap = NEWLY_VERSIONED;
  }
}

function readUnseen(words: Words, made: Alteration, clause: keyof typeof UNSEEN): void {
  made.gap = UNSEEN[clause];
  if (clause === 'CONVERT TABLE') made.partner = { table: words.tableName(), fate: 'dropped' };
  else if (clause === 'EXCHANGE PARTITION' || clause === 'CONVERT PARTITION') {
    words.name();
    words.expect('WITH TABLE', 'TO TABLE');
    made.partner = { table: words.tableName(), fate: clause === 'EXCHANGE PARTITION' ? 'exchanged' : 'created' };
  }
}

/** Ranges must cover what they covered before. Lists need not. */
function readReorganize(words: Words, made: Alteration): void {
  while (!words.done && !words.at('VALUES IN')) words.next();
  if (!words.done) made.gap = 'REORGANIZE PARTITION removes the rows that its lists leave out without logging them';
}

function readClauses(words: Words, made: Alteration): void {
  do {
    const unseen = words.take(...UNSEEN_CLAUSES);
    if (unseen) return readUnseen(words, made, unseen);
    if (words.take('REORGANIZE PARTITION')) return readReorganize(words, made);
    // These come last, and hold lists of names that could pass for clauses.
    if (words.at('ORDER BY', 'PARTITION') || words.keyword(1) === 'PARTITION') return;
    try {
      readClause(words, made);
    } catch (error) {
      // A later clause may rename the table.
      if (!(error instanceof Unfollowable)) throw error;
      made.problem ??= error.message;
    }
    words.skipTo(',', 'PARTITION');
  } while (words.take(','));
  if (made.engine === 'blackhole') made.gap = 'ENGINE=BLACKHOLE removes rows without logging them';
}

export function readAlterClauses(words: Words, made: Alteration): void {
  readClauses(words, made);
  if (made.convertTo && made.defaults?.collate) made.problem ??= 'it sets a collation beside CONVERT TO';
  made.defaults &&= withDefaultCollate(words, made.defaults);
}
