// What every table looks like at the place being read, and how that is kept with the cursor.
import { isDeepStrictEqual } from 'node:util';
import type { Runtime } from '../../base/runtime.ts';
import { definitionFromMetadata } from '../../binlog/metadata.ts';
import type { TableMap } from '../../binlog/table-map.ts';
import { type Position, positionText } from '../../model/position.ts';
import type { Dialect } from '../../model/query.ts';
import { nameOnly, qualifiedName, type TableDefinition, type TableName } from '../../model/table.ts';
import { fated } from '../../schema/fates.ts';
import type { Effect as FollowedEffect } from '../../schema/follow.ts';
import { selectLineage } from '../../schema/follow-lineage.ts';
import { Candidates } from '../../schema/letter-case.ts';
import { lineageOf, withLineage } from '../../schema/lineage.ts';
import { type Reach, reachOf } from '../../schema/reach.ts';
import { type Ddl, type Dml, parseStatement } from '../../schema/statement.ts';
import { settleLearned, withLearned } from '../../schema/untraced.ts';
import type { Reading } from '../feed.ts';
import type { Binlogs } from '../position/binlogs.ts';
import { adopt, adoptForeignKeys } from './adopt.ts';
import { carryBack, carryForward, followPassed, type Predecessor } from './carry.ts';
import { type Cascade, cascadesIn } from './cascades.ts';
import { isUserData, type ServerView, surveyCatalog } from './catalog.ts';
import { BrokenChain, expireChain, type Location, openChain, sourceOf } from './chain.ts';
import { fitting, knownDefinition, misfits } from './fit.ts';
import { healFromFiles, healFromServer } from './heal.ts';
import { scanLaterDdl } from './later.ts';
import { surveyFiles, surveyServer } from './survey.ts';
import { cannotHeal, LETTER_CASE, NO_CHARSET, whyUnknown } from './unknown.ts';

export { schemaVersionAt } from './chain.ts';
export type { Cascade };

export interface Effect extends Omit<FollowedEffect, 'outcome'> {
  /** Of a `ddl`: the table as the statement leaves it, with its fate. */
  after?: TableDefinition;
}

/** The start of a transaction, and its time in milliseconds. */
interface At {
  position: Position;
  time: number;
}

export interface SchemaHistory {
  follow(statement: Ddl, at: At): Effect[];
  /** Takes note of the statement behind the rows that follow. Only it shows what a CREATE TABLE … SELECT copies. */
  noteStatement(sql: () => string): void;
  /** The tables that statement-format DML may write. */
  written(statement: Dml): Reach;
  /** Whether the source ignores the case of table names. Files are taken to, until they show otherwise. */
  isCaseless(): boolean;
  /** Takes note of the name that rows are logged under, whether or not they are captured. */
  noteName(table: TableName): void;
  /** Undefined if the table is unknown, or if the history disagrees with the map. */
  definitionFor(map: TableMap): TableDefinition | undefined;
  /** Resolves an unknown table from the catalog and the binlog, and every other that it can in the same pass; or says why not. */
  heal(map: TableMap, at: At, server: ServerView | undefined): Promise<TableDefinition>;
  /** The foreign keys through which a change to `parent` changes other rows. The same until the history changes. */
  cascadesFrom(parent: TableName): Cascade[];
  /** Learns the collations and foreign keys that are older than the history, unless it has done so. */
  survey(at: At, server: ServerView | undefined): Promise<void>;
  /** A definition from the catalog, with the former names that the history has for its table. Columns that only the
   * history has may be `untraced`. */
  withLineage: (definition: TableDefinition) => TableDefinition;
  /** Takes over the former names in the history of a cursor that has been moved to `at`. It comes before `baseline`. */
  succeed(predecessor: Predecessor, at: At): Promise<void>;
  /** Starts the history from the catalog, but for the tables that DDL after `at` names. */
  baseline(at: At, server: ServerView): Promise<void>;
  /** Takes the catalog's word for these tables, or for all, whatever DDL lies between. */
  reload(at: At, server: ServerView, tables?: (table: TableName) => boolean): Promise<void>;
  /** Replaced at every change. Each stores the history as it was then, and returns that version. */
  save: () => Promise<string>;
  /** `version` is the saved cursor's, and `since` the oldest time in the binlog. */
  expire(keep: { version: string; since: number }): Promise<void>;
  tables(): TableDefinition[];
  unknown(): { table: TableName; reason: string }[];
}

export interface HistoryOptions extends Location, Pick<Reading, 'onLineage'> {
  dialect: Dialect;
  runtime: Runtime;
  /** Whose binlog is read, or `folder`. Positions compare only within one server's. */
  server?: string;
  /** Where there is no server to ask, the files may hold DDL from before the start. */
  binlogs?: Binlogs;
}

const NO_CASCADES: Cascade[] = [];

const labelsAndKey = ({ columns, key }: TableDefinition) => [columns.map(({ labels }) => labels), key];

export async function openSchemaHistory(options: HistoryOptions): Promise<SchemaHistory> {
  const { dialect, runtime } = options;
  const chain = await openChain(options, runtime.clock);
  const candidates = new Candidates(dialect, chain.entries, options.server !== 'folder');
  /** A server's history has no other. */
  const first = () => candidates.schemas[0]!;

  /** The last DDL, if it made a table and no rows have come since. */
  let creation: { database: string; at: At } | undefined;
  let cascades: Map<string, Cascade[]> | undefined;

  function record(at: At | undefined): void {
    for (const schema of candidates.schemas) settleLearned(schema);
    const edits = candidates.takeEdits();
    if (edits.length === 0) return;
    history.save = chain.append({ at: at && { ...at, server: options.server }, edits });
    cascades = undefined;
  }

  /** While the case of names is in doubt, the schema that ignores it has every rename. */
  const traced = (definition: TableDefinition) => withLineage(candidates.schemas.at(-1)!, definition);

  /** A statement's text may show what a rule on a former name hides. */
  function withFormerNames(table: TableName): TableName & Pick<TableDefinition, 'formerNames'> {
    const { formerNames } = traced(nameOnly(table));
    return formerNames ? { ...table, formerNames } : table;
  }

  function definitionOf(name: TableName): TableDefinition | undefined {
    const known = knownDefinition(first().relation(name), name);
    return known && traced(known);
  }

  /** For an unknown table. It has only the columns that have former names, and their types are made up. */
  function outlineOf(table: TableName): TableDefinition {
    const { columns } = lineageOf(candidates.schemas.at(-1)!, table);
    return traced({ ...nameOnly(table), columns: columns.map(([name]) => ({ name, type: 'text', nullable: true })) });
  }

  function agreed(map: TableMap): TableDefinition | undefined {
    candidates.ruleOut((schema) => !candidates.couldLog(schema, map));
    candidates.ruleOut((schema) => misfits(schema, map));
    const [one, ...others] = candidates.schemas.map((schema) =>
      candidates.couldLog(schema, map) ? fitting(schema, map) : undefined,
    );
    return others.every((other) => isDeepStrictEqual(other, one)) ? one : undefined;
  }

  const history: SchemaHistory = {
    save: async () => chain.version,

    follow(statement, at) {
      const effects = candidates.follow(statement, at.position);
      // A replay that starts at this very transaction must not find it applied.
      const after = { ...at, position: { file: at.position.file, offset: at.position.offset + 1 } };
      record(after);
      creation =
        statement.steps[0]?.action === 'create-table' ? { database: statement.database, at: after } : undefined;
      for (const { table } of effects) options.onLineage?.(definitionOf(table) ?? outlineOf(table));
      return effects.map(({ outcome, ...effect }) => {
        const table = withFormerNames(effect.table);
        return { ...effect, table, ...(outcome && { after: fated(table, outcome, definitionOf(effect.table)) }) };
      });
    },

    noteStatement(sql) {
      if (!creation) return;
      const { database, at } = creation;
      creation = undefined;
      const statement = parseStatement({ database, sql: sql(), errorCode: 0 }, dialect);
      const [step] = statement.kind === 'ddl' ? statement.steps : [];
      if (step?.action !== 'create-table' || !step.alteration.selection) return;
      for (const schema of candidates.schemas) selectLineage(schema, step.table, step.alteration.selection);
      record(at);
    },

    written(statement) {
      const [reach, ifFolded = reach] = candidates.schemas.map((schema) => reachOf(schema, statement));
      const others = isDeepStrictEqual(reach, ifFolded) ? reach!.others : undefined;
      return { ...reach!, named: reach!.named.map(withFormerNames), others };
    },

    isCaseless: () => candidates.schemas.some((schema) => schema.lowerCaseTableNames > 0),

    noteName(table) {
      candidates.ruleOut((schema) => !candidates.couldLog(schema, table));
      record(undefined);
    },

    definitionFor(map) {
      const known = agreed(map);
      const seen = definitionFromMetadata(map);
      if (seen && !(known && isDeepStrictEqual(labelsAndKey(known), labelsAndKey(seen)))) {
        for (const schema of candidates.schemas) {
          schema.setRelation(map, { kind: 'unknown', reason: 'only its row metadata is known', seen });
        }
      }
      record(undefined);
      const definition = seen ?? known;
      return definition && traced(definition);
    },

    async heal(map, at, server) {
      const why = whyUnknown(first().relation(map), map);
      const objection = server && (await healFromServer(first(), map, at.position, server));
      for (const schema of server ? [] : candidates.schemas) {
        await healFromFiles(schema, map, at.position, options.binlogs);
      }
      const healed = agreed(map);
      record(at);
      if (!healed) {
        const isInDoubt = candidates.schemas.some((schema) => fitting(schema, map));
        throw cannotHeal(sourceOf(options.prefix), map, isInDoubt ? LETTER_CASE : why, objection, server);
      }
      runtime.log.info(
        `Looked up the columns of ${qualifiedName(map)} at ${positionText(at.position)}, because ${why}`,
      );
      return traced(healed);
    },

    cascadesFrom(parent) {
      const schema = first();
      cascades ??= cascadesIn(schema, definitionOf);
      return cascades.size === 0 ? NO_CASCADES : (cascades.get(schema.keyOf(parent)) ?? NO_CASCADES);
    },

    async survey({ position }, server) {
      for (const schema of candidates.schemas.filter(({ isSurveyed }) => !isSurveyed)) {
        if (server) await surveyServer(schema, position, server);
        else if (options.binlogs) await surveyFiles(schema, position, options.binlogs);
      }
      record(undefined);
    },

    withLineage: (definition) => withLearned(first(), definition),

    async succeed({ version, isAhead, end }, at) {
      const old = await openChain({ ...options, version }, runtime.clock).catch((error: unknown) => {
        if (!(error instanceof BrokenChain)) throw error;
        runtime.log.warn(
          'The old schema history cannot be read, so column rules no longer follow the renames in it. Check that they name the columns and tables of today.',
        );
      });
      if (!old) return;
      const schema = new Candidates(dialect, old.entries, options.server !== 'folder').schemas.at(-1)!;
      if (end && options.binlogs) await followPassed(schema, options.binlogs, end, at.position);
      for (const each of candidates.schemas) (isAhead ? carryBack : carryForward)(each, schema);
      record(at);
    },

    async baseline(at, server) {
      const schema = first();
      const catalog = await surveyCatalog(server, dialect, { wanted: isUserData });
      adopt(schema, catalog, await scanLaterDdl(schema, server, at.position));
      schema.isSurveyed = true;
      record(at);
    },

    async reload(at, server, tables = isUserData) {
      const schema = first();
      const catalog = await surveyCatalog(server, dialect, { wanted: tables, trusting: true });
      const later = await scanLaterDdl(schema, server, at.position);
      const listed = new Set(catalog.relations.map((relation) => schema.keyOf(relation)));
      for (const name of schema.relations().filter(tables)) {
        if (!listed.has(schema.keyOf(name)) && !later.objection(name)) schema.setRelation(name, { kind: 'absent' });
      }
      for (const relation of catalog.relations) {
        // Later DDL is in this definition already, and applying it twice could swap names.
        const seen = later.objection(relation) ? knownDefinition(relation, relation) : undefined;
        schema.setRelation(
          relation,
          seen ? { kind: 'unknown', reason: 'it was reloaded ahead of its DDL', seen } : relation,
        );
      }
      for (const { name, charset, collate } of catalog.databases) {
        const known = schema.database(name);
        if (known && !later.changesCharset(name)) schema.setDatabase(name, { charset, collate }, known.complete);
      }
      adoptForeignKeys(schema, catalog, later);
      record(at);
    },

    expire: ({ version, since }) => expireChain({ ...options, version }, since, runtime.clock),

    tables: () =>
      first()
        .relations()
        .flatMap((relation) => definitionOf(relation) ?? []),

    unknown: () =>
      first()
        .relations()
        .flatMap((relation) => {
          const { kind, database, name } = relation;
          if (kind === 'view' || kind === 'absent' || knownDefinition(relation, relation)) return [];
          return { table: { database, name }, reason: relation.kind === 'unknown' ? relation.reason : NO_CHARSET };
        }),
  };
  return history;
}
