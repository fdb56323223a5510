// Which tables and columns a subscription sees, and which of them were hidden from it before.
import { hiddenFrom } from '../config/build.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { columnMatcher, columnPattern } from '../match/columns.ts';
import { tableMatcher } from '../match/tables.ts';
import { qualifiedName, type TableDefinition } from '../model/table.ts';
import { listOf } from '../rules/check.ts';
import {
  maskedBy,
  namesTable,
  type Rules,
  rulesOf,
  type Treatment,
  treatmentsOf,
  whyWithheld,
} from '../rules/treatments.ts';
import { takenBy } from './known-tables.ts';
import { forerunnerOf } from './losses.ts';
import type { KnownSource } from './tables-file.ts';

/** By real `database.table`, and then by column: how its values arrive, such as `decimal` or `hashed`. */
export type Sight = Map<string, Map<string, string>>;

const TREATED = { redact: 'redacted', hash: 'hashed', print: 'text' };
const SHOWS: Record<Treatment, number> = { drop: 0, redact: 0, hash: 1, print: 2, keep: 2 };

const seenUnder = (rules: Rules, table: TableDefinition) =>
  whyWithheld(rules, table) ? undefined : treatmentsOf(rules, table);

export function sightOf(
  subscription: SubscriptionConfig | undefined,
  { streams }: Config,
  known: KnownSource[],
): Sight {
  const sight: Sight = new Map();
  for (const { stream, tables } of subscription ? takenBy(subscription, streams, known) : []) {
    const rules = rulesOf(subscription!, stream);
    for (const table of tables) {
      const treatments = seenUnder(rules, table);
      if (!treatments) continue;
      const columns = sight.get(qualifiedName(table)) ?? new Map<string, string>();
      sight.set(qualifiedName(table), columns);
      for (const { name, type } of table.columns) {
        const treatment = treatments.get(name)!;
        if (treatment !== 'drop') columns.set(name, treatment === 'keep' ? type : TREATED[treatment]);
      }
    }
  }
  return sight;
}

/**
 * The earlier rules that hide, on each of the subscription's streams. A new subscription had only `sensitive`. A new
 * stream may read the same tables as any other did, so it is held against all of theirs.
 */
function earlierRules(now: SubscriptionConfig, config: Config, before: Config) {
  const old = forerunnerOf(now, before.subscriptions);
  return config.streams
    .filter(({ name }) => now.streams.includes(name))
    .map((stream) => {
      const was = [forerunnerOf(stream, before.streams) ?? before.streams].flat();
      const sensitive = Object.values(hiddenFrom(old?.name ?? now.name, was)).flat();
      const took = old ? tableMatcher(old) : () => false;
      const unread = was.flatMap(({ exclude }) => exclude);
      return { stream, unread, took, rules: { ...now, columns: old?.columns, sensitive } };
    });
}

/** Both sets of rules are held against today's tables, so that a migration alone shows nothing. */
export function exposuresOf(now: SubscriptionConfig, config: Config, before: Config, known: KnownSource[]): string[] {
  const shown = new Map<string, string[]>();
  for (const { stream, unread, took, rules } of earlierRules(now, config, before)) {
    const wasRead = tableMatcher({ exclude: unread });
    for (const table of takenBy(now, [stream], known).flatMap(({ tables }) => tables)) {
      const earlier = wasRead(table)
        ? seenUnder(took(table) ? rules : { ...rules, columns: undefined }, table)
        : undefined;
      for (const [column, treatment] of seenUnder(rulesOf(now, stream.name), table) ?? []) {
        if (SHOWS[treatment] <= SHOWS[earlier?.get(column) ?? 'drop']) continue;
        const what = !earlier
          ? 'the columns'
          : treatment === 'hash'
            ? `a hash of the column ${column}`
            : `the column ${column}`;
        if (!shown.has(what)) shown.set(what, []);
        shown.get(what)!.push(qualifiedName(table));
      }
    }
  }
  return [...shown].map(([what, tables]) => `${now.name} would see ${what} of ${listOf(tables)}, hidden until now.`);
}

const missing = (all: string[] = [], from: string[] = []) => all.filter((entry) => !from.includes(entry));

/** The entries that hid a column, and are gone or hide less. */
function droppedEntries(earlier: Rules, today: Rules): string[] {
  const blanking = (rules: Rules) => [
    ...rules.sensitive,
    ...(rules.columns?.exclude ?? []),
    ...maskedBy(rules, 'redact'),
  ];
  return [
    ...missing(blanking(earlier), blanking(today)),
    ...missing(maskedBy(earlier, 'hash'), [...blanking(today), ...maskedBy(today)]),
  ];
}

/** Under `include`, an entry of `exclude` lets the rest of its table through. */
function addedEntries({ columns: earlier }: Rules, { columns: today }: Rules): string[] {
  if (!earlier?.include) return [];
  const opening = missing(today?.exclude, earlier.exclude).filter((entry) => namesTable(columnPattern(entry)));
  return [
    ...missing(today?.include ?? ['every column'], earlier.include),
    ...opening.map((entry) => `the table of ${entry}`),
  ];
}

const maySee = ({ name }: SubscriptionConfig, entries: string[]) =>
  [...new Set(entries)].map((entry) => `${name} may see ${entry}, hidden until now.`);

/** With no definitions at hand, any rule that hides less may show something. */
export function exposuresByRule(now: SubscriptionConfig, config: Config, before: Config): string[] {
  const loosened = earlierRules(now, config, before).flatMap(({ stream, unread, rules }) => {
    const today = rulesOf(now, stream.name);
    return [...missing(unread, stream.exclude), ...droppedEntries(rules, today), ...addedEntries(rules, today)];
  });
  return maySee(now, loosened);
}

/**
 * For an entry that is gone and names none of today's columns. The definitions may be out of date, or the column may
 * have been renamed. It is harmless only if the column was there before, and no other has appeared.
 */
export function unseenExposures(
  now: SubscriptionConfig,
  configs: { config: Config; before: Config },
  tables: { known: KnownSource[]; knownBefore: KnownSource[]; gainsColumns: boolean },
): string[] {
  const isIn = (sources: KnownSource[], entry: string) => {
    const names = columnMatcher([entry]);
    return sources.some((each) => each.tables.some((table) => table.columns.some((column) => names(table, column))));
  };
  const dropped = earlierRules(now, configs.config, configs.before).flatMap(({ stream, rules }) =>
    droppedEntries(rules, rulesOf(now, stream.name)),
  );
  const { known, knownBefore, gainsColumns } = tables;
  return maySee(
    now,
    dropped.filter((entry) => !isIn(known, entry) && (gainsColumns || !isIn(knownBefore, entry))),
  );
}
