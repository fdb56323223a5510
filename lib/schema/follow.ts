// Advances the schema over one DDL statement, and says which events the statement gives.
import { type Position, positionText } from '../model/position.ts';
import type { TableName } from '../model/table.ts';
import { type Altered, applyAlteration, emptyTable } from './alter.ts';
import type { Alteration } from './alteration.ts';
import { resolved } from './columns.ts';
import { alteredRows, type Outcome } from './fates.ts';
import {
  alterLineage,
  createLineage,
  dropLineage,
  lastColumns,
  moveLineage,
  selectLineage,
  shareLineage,
} from './follow-lineage.ts';
import { alterForeignKeys, moveForeignKeys, setForeignKeys } from './foreign-keys.ts';
import { copiedIndexes } from './indexes.ts';
import type { AlterTable, CreateTable, Step } from './parse-ddl.ts';
import { recollatedColumns } from './recollated.ts';
import { type Removal, watchRows } from './removed-rows.ts';
import type { Relation, Schema, Unknown } from './schema.ts';
import type { Ddl } from './statement.ts';
import { type Table, UNKNOWN_CHARSET } from './table.ts';
import { settleFollowed, settleLearned } from './untraced.ts';
import { Contradiction, Unfollowable } from './words.ts';

export interface Effect {
  op: 'ddl' | 'truncate' | 'gap';
  /** An empty name stands for the tables of a dropped database that the history does not hold. */
  table: TableName;
  reason?: string;
  /** Of a `ddl` that takes the table's rows away. */
  rows?: Removal;
  /** Of a `ddl` that keeps the rows: the columns whose values now compare by another collation. */
  recollated?: string[];
  /** Of a `ddl`. */
  outcome?: Outcome;
}

export interface Followed {
  /** No table comes twice for one op. */
  effects: Effect[];
  /** The server would have refused the statement if it had been as the schema says. */
  contradicts: boolean;
}

interface Context {
  schema: Schema;
  ddl: Ddl;
  /** Names the statement in a reason, as in "the DDL at binlog.000007:4521". */
  subject: string;
  file: string;
  emit: (op: Effect['op'], table: TableName, reason?: string) => void;
  contradict: () => void;
  rows: ReturnType<typeof watchRows>;
  /** By the key of each name, where a step knows more than that its table was replaced. */
  outcomes: Map<string, Outcome | undefined>;
}

const ABSENT: Relation = { kind: 'absent' };
const unknown = (reason: string): Unknown => ({ kind: 'unknown', reason });
const exists = (relation: Relation | undefined) => relation?.kind === 'table' || relation?.kind === 'view';

/** The tables and views that a step names. */
export function namesIn(step: Step): TableName[] {
  if (step.action === 'rename') return [step.table, step.to];
  if (step.action !== 'alter-table') return 'table' in step ? [step.table] : [];
  return [step.table, step.alteration.renameTo, step.alteration.partner?.table].filter((name) => name !== undefined);
}

/** What is at `name`, for a statement that found a table there. */
function existing({ schema, subject, contradict }: Context, name: TableName, ifExists = false): Relation {
  const relation = schema.relation(name);
  if (!relation) return { ...unknown('it is older than the schema history'), older: true };
  if (relation.kind !== 'absent') return relation;
  if (!ifExists) contradict();
  return unknown(`${subject} found a table whose creation was not logged`);
}

function altered(
  { schema, subject, contradict }: Context,
  name: TableName,
  table: Table,
  alteration: Alteration,
  observe?: (result: Altered) => void,
): Relation {
  try {
    const result = applyAlteration(table, alteration, schema.databaseDefaults(name.database), schema.dialect);
    observe?.(result);
    return { kind: 'table', table: result.table };
  } catch (error) {
    if (!(error instanceof Unfollowable)) throw error;
    if (error instanceof Contradiction) contradict();
    return unknown(`${subject} could not be followed: ${error.message}`);
  }
}

/**
 * Follows a statement if its session has a temporary table of that name, which hides any real one. A crash drops such a
 * table without a trace, and session ids are then used again. It also starts a new file, so only there is doubt.
 */
function onTemporary({ schema, ddl, subject, file }: Context, name: TableName, newName: TableName): boolean {
  const madeIn = schema.temporary(name, ddl.session);
  if (madeIn === undefined) return false;
  schema.setTemporary(name, ddl.session, undefined);
  schema.setTemporary(newName, ddl.session, madeIn);
  if (madeIn !== file && schema.relation(name)?.kind !== 'absent') {
    for (const each of [name, newName])
      schema.setRelation(each, unknown(`${subject} may have meant a temporary table`));
  }
  return true;
}

/** The table that a CREATE makes, if it makes one. */
function created(context: Context, { table: name, like, alteration }: CreateTable): Relation {
  const { schema, ddl, subject } = context;
  if (like && schema.temporary(like, ddl.session)) return unknown(`${subject} copies a temporary table`);
  const relation = like
    ? copyOf(existing(context, like))
    : altered(context, name, emptyTable(schema.databaseDefaults(name.database)), alteration);
  return relation.kind === 'table' ? { kind: 'table', table: { ...relation.table, triggerless: true } } : relation;
}

/** The step did nothing to these names, or may have done nothing. */
function leaveAlone({ schema, outcomes }: Context, ...names: TableName[]): void {
  for (const key of names.map((name) => schema.keyOf(name)))
    if (!outcomes.has(key)) outcomes.set(key, { kind: 'untouched' });
}

function create(context: Context, step: CreateTable): void {
  const { schema, ddl, subject, emit, contradict } = context;
  const { table: name, ifNotExists, alteration } = step;
  if (step.temporary) return schema.setTemporary(name, ddl.session, context.file);
  emit('ddl', name);
  const before = schema.relation(name);
  if (ifNotExists) leaveAlone(context, name);
  if (exists(before)) {
    // The statement is logged even if it did nothing.
    if (ifNotExists) return;
    if (!step.replace) contradict();
  }
  if (alteration.gap) emit('gap', name, alteration.gap);
  const relation = created(context, step);
  if (!ifNotExists || before?.kind === 'absent') {
    context.outcomes.set(schema.keyOf(name), { kind: 'created' });
    context.rows.created(name, step.replace || exists(before));
    createLineage(schema, name, step.like, alteration);
    schema.setRelation(name, relation);
    setForeignKeys(schema, name, []);
    return alterForeignKeys(schema, name, alteration);
  }
  if (step.like) shareLineage(schema, name, step.like, false);
  if (alteration.selection) selectLineage(schema, name, alteration.selection);
  // If the table was there, its keys came from the catalog, and were most likely these.
  if (!schema.note('foreign-keys', name)) alterForeignKeys(schema, name, alteration);
  if (before?.kind === 'unknown' && (!before.older || before.presumed)) return;
  const reason = `${subject} is a CREATE TABLE IF NOT EXISTS, which may have done nothing`;
  const presumed = relation.kind === 'table' ? relation.table : undefined;
  schema.setRelation(name, { ...unknown(reason), older: true, presumed });
}

/** LIKE copies no foreign keys. */
function copyOf(relation: Relation): Relation {
  if (relation.kind !== 'table') return relation;
  const { constraints: _constraints, ...table } = relation.table;
  return { kind: 'table', table: { ...table, indexes: copiedIndexes(table) } };
}

function alteredUnknown(context: Context, name: TableName, relation: Unknown, alteration: Alteration): Unknown {
  if (relation.seen) return unknown(`${context.subject} altered it`);
  if (!relation.presumed) return relation;
  const after = altered({ ...context, contradict() {} }, name, relation.presumed, alteration);
  return { ...relation, presumed: after.kind === 'table' ? after.table : undefined };
}

function createTrigger({ schema }: Context, name: TableName, trigger: string): void {
  if (trigger.startsWith('pt_osc_')) schema.setNote('swap', name, 'mirrored');
  const relation = schema.relation(name);
  if (relation?.kind !== 'table') return;
  const { triggerless: _triggerless, ...table } = relation.table;
  schema.setRelation(name, { kind: 'table', table });
}

/** Whether a statement with IF EXISTS did nothing. It could not have moved a table to a name that is taken. */
function foundNothing(schema: Schema, from: TableName, to: TableName): boolean {
  const found = schema.relation(from);
  return found?.kind === 'absent' || (!exists(found) && exists(schema.relation(to)));
}

function move({ schema, rows, outcomes }: Context, from: TableName, to: TableName, relation: Relation): void {
  if (schema.keyOf(from) !== schema.keyOf(to)) outcomes.set(schema.keyOf(to), undefined);
  if (relation.kind !== 'view') moveLineage(schema, from, to, rows.moved(from, to));
  moveForeignKeys(schema, from, to);
  schema.setRelation(from, ABSENT);
  schema.setRelation(to, relation);
}

function drop({ schema, rows }: Context, names: TableName[]): void {
  dropLineage(schema, names);
  for (const name of names) {
    rows.dropped(name);
    setForeignKeys(schema, name, []);
    schema.setRelation(name, ABSENT);
  }
}

function alter(context: Context, { table: name, alteration }: AlterTable): void {
  const { schema, emit } = context;
  const { renameTo = name, partner, gap } = alteration;
  if (onTemporary(context, name, renameTo)) return;
  let relation = existing(context, name, alteration.ifExists);
  if (relation.kind !== 'view') {
    const names = [name, renameTo, ...(partner ? [partner.table] : [])];
    for (const each of names) emit('ddl', each);
    if (gap) for (const each of names) emit('gap', each, gap);
  }
  if (alteration.ifExists && foundNothing(schema, name, renameTo)) return leaveAlone(context, name, renameTo);
  if (relation.kind !== 'view') alterLineage(schema, name, alteration, context.ddl.failed);
  if (relation.kind === 'table') {
    const { table } = relation;
    relation = altered(context, name, table, alteration, (result) =>
      context.outcomes.set(schema.keyOf(name), alteredRows(table, result, alteration, context.ddl.sqlMode)),
    );
  } else if (relation.kind === 'unknown') relation = alteredUnknown(context, name, relation, alteration);
  schema.setRelation(name, relation);
  if (alteration.renameTo) move(context, name, renameTo, relation);
  alterForeignKeys(schema, renameTo, alteration);
  if (partner) shareLineage(schema, partner.table, renameTo, partner.fate !== 'created');
  if (partner?.fate === 'created') schema.setRelation(partner.table, relation);
  if (partner?.fate === 'dropped') drop(context, [partner.table]);
}

function rename(context: Context, from: TableName, to: TableName, ifExists: boolean): void {
  const { schema, emit } = context;
  if (onTemporary(context, from, to)) return;
  const relation = existing(context, from, ifExists);
  if (relation.kind !== 'view') for (const name of [from, to]) emit('ddl', name);
  if (ifExists && foundNothing(schema, from, to)) return leaveAlone(context, from, to);
  if (exists(schema.relation(to)) && schema.keyOf(from) !== schema.keyOf(to)) context.contradict();
  move(context, from, to, relation);
}

function dropDatabase(context: Context, database: string, ifExists: boolean): void {
  const { schema, emit } = context;
  const known = schema.database(database);
  const held = schema.relations(database);
  const noted = [...schema.notes('lineage'), ...schema.notes('foreign-keys'), ...schema.notes('swap')]
    .filter(({ table }) => schema.keyOf(table.database) === schema.keyOf(database))
    .filter(
      ({ table, kind, value }) => kind === 'swap' || (!schema.relation(table) && !(kind === 'lineage' && value.left)),
    );
  const tables = [
    ...held.filter(({ kind }) => kind === 'table' || kind === 'unknown'),
    ...noted.map(({ table }) => table),
  ];
  for (const name of tables) emit('ddl', name);
  if (!known?.complete && (!ifExists || known || tables.length > 0)) {
    emit('gap', { database, name: '' }, 'DROP DATABASE removed tables that are older than the schema history');
  }
  drop(context, tables);
  schema.setDatabase(database, undefined, true);
  for (const relation of held) schema.setRelation(relation, ABSENT);
}

function apply(context: Context, step: Step): void {
  const { schema, ddl, subject, emit } = context;
  switch (step.action) {
    case 'create-table':
      return create(context, step);
    case 'alter-table':
      return alter(context, step);
    case 'rename':
      return rename(context, step.table, step.to, step.ifExists);
    case 'drop-table':
      // The server logs the drop of a temporary table as such, however it was typed.
      if (step.temporary) return schema.setTemporary(step.table, ddl.session, undefined);
      if (schema.relation(step.table)?.kind === 'view') return;
      emit('ddl', step.table);
      return drop(context, [step.table]);
    case 'truncate':
      if (onTemporary(context, step.table, step.table)) return;
      if (schema.relation(step.table)?.kind === 'absent') context.contradict();
      return emit('truncate', step.table);
    case 'create-trigger':
      return createTrigger(context, step.table, step.name);
    case 'create-view':
      return schema.setRelation(step.table, { kind: 'view' });
    case 'drop-view':
      return schema.relation(step.table)?.kind === 'view' ? schema.setRelation(step.table, ABSENT) : undefined;
    case 'create-database': {
      const before = schema.database(step.database);
      if (step.ifNotExists && !before) {
        return schema.setDatabase(step.database, schema.databaseDefaults(step.database), false, step.defaults);
      }
      if (before?.charset !== undefined) {
        if (step.ifNotExists) return;
        context.contradict();
      }
      dropDatabase({ ...context, emit() {}, rows: watchRows(schema) }, step.database, true);
      return schema.setDatabase(
        step.database,
        resolved(step.defaults, { charset: UNKNOWN_CHARSET }, schema.dialect),
        true,
      );
    }
    case 'alter-database': {
      const complete = schema.database(step.database)?.complete ?? false;
      const around = step.defaults.collate ? schema.databaseDefaults(step.database) : { charset: UNKNOWN_CHARSET };
      return schema.setDatabase(step.database, resolved(step.defaults, around, schema.dialect), complete);
    }
    case 'drop-database':
      return dropDatabase(context, step.database, step.ifExists);
    case 'anything': {
      const tables = schema.relations().filter(({ kind }) => kind === 'table' || kind === 'unknown');
      for (const name of tables) schema.setRelation(name, ABSENT); // This notes what they were.
      schema.clear({ keepNotes: true });
      for (const name of tables) schema.setRelation(name, unknown(`${subject} could not be read: ${step.problem}`));
    }
  }
}

const isAwaited = (schema: Schema, name: TableName) => schema.note('swap', name) === 'awaited';

/** The columns that a copy has under this name. It keeps those of a table that is halfway through a swap. */
function columnsAt(schema: Schema, name: TableName): string[] {
  const isGone = schema.relation(name)?.kind === 'absent' && !isAwaited(schema, name);
  return isGone ? [] : (lastColumns(schema, name) ?? []).map((column) => column.name);
}

/** After the last step. */
function outcomeAt({ schema, ddl, outcomes }: Context, name: TableName, former: string[] = []): Outcome {
  const replaced: Outcome = { kind: 'replaced', former };
  if (ddl.failed) return replaced;
  if (isAwaited(schema, name)) return { kind: 'untouched' };
  if (schema.relation(name)?.kind.match(/absent|view/)) return { kind: 'absent' };
  return outcomes.get(schema.keyOf(name)) ?? replaced;
}

export function followDdl(schema: Schema, ddl: Ddl, position: Position): Followed {
  let contradicts = false;
  const contradict = () => void (contradicts = !ddl.failed);
  const effects = new Map<string, Effect>();
  const subject = `the DDL at ${positionText(position)}`;
  function emit(op: Effect['op'], { database, name }: TableName, reason?: string) {
    effects.set(`${op} ${schema.keyOf({ database, name })}`, {
      op,
      table: schema.stored({ database, name }),
      ...(reason && { reason }),
    });
  }
  const rows = watchRows(schema);
  settleLearned(schema);
  const named = ddl.steps.flatMap(namesIn);
  const earlier = new Map(named.map((name) => [schema.keyOf(name), schema.relation(name)]));
  const former = new Map(named.map((name) => [schema.keyOf(name), columnsAt(schema, name)]));
  const context: Context = { schema, ddl, subject, file: position.file, emit, contradict, rows, outcomes: new Map() };
  for (const step of ddl.steps) apply(context, step);
  for (const [table, removal] of rows.removals()) {
    emit('ddl', table);
    effects.get(`ddl ${schema.keyOf(table)}`)!.rows = ddl.failed ? 'replaced' : removal;
  }
  for (const effect of [...effects.values()].filter(({ op, rows }) => op === 'ddl' && !rows)) {
    const names = recollatedColumns(earlier.get(schema.keyOf(effect.table)), schema.relation(effect.table));
    if (names.length > 0) effect.recollated = names;
  }
  for (const effect of effects.values()) {
    if (effect.op === 'ddl') effect.outcome = outcomeAt(context, effect.table, former.get(schema.keyOf(effect.table)));
  }
  if (ddl.failed) {
    for (const { op, table } of effects.values()) {
      if (op === 'ddl') schema.setRelation(table, unknown(`${subject} failed partway`));
    }
  }
  settleFollowed(schema, ddl.startsTransaction);
  return { effects: [...effects.values()], contradicts };
}
