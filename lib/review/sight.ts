// Which tables and columns a subscription sees, and which of them were hidden from it before.
import { hiddenFrom } from '../config/build.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { tableMatcher } from '../match/tables.ts';
import { qualifiedName, type TableDefinition } from '../model/table.ts';
import { listOf } from '../rules/check.ts';
import { maskedBy, type Rules, rulesOf, type Treatment, treatmentsOf, whyWithheld } from '../rules/treatments.ts';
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

/** The earlier rules that hide, on each of the subscription's streams. A new subscription had only `sensitive`. */
function earlierRules(now: SubscriptionConfig, config: Config, before: Config) {
  const old = forerunnerOf(now, before.subscriptions);
  return config.streams.flatMap((stream) => {
    const was = now.streams.includes(stream.name) && forerunnerOf(stream, before.streams);
    if (!was) return [];
    const sensitive = hiddenFrom(old?.name ?? now.name, [was])[was.name] ?? [];
    const took = old?.streams.includes(was.name) ? tableMatcher(old) : () => false;
    return { stream, was, took, rules: { ...now, columns: old?.columns, sensitive } };
  });
}

/** Both sets of rules are held against today's tables, so that a migration alone shows nothing. */
export function exposuresOf(now: SubscriptionConfig, config: Config, before: Config, known: KnownSource[]): string[] {
  const shown = new Map<string, string[]>();
  for (const { stream, was, took, rules } of earlierRules(now, config, before)) {
    const wasRead = tableMatcher({ exclude: was.exclude });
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

/** With no definitions at hand, any rule that hides and is gone may show something. */
export function exposuresByRule(now: SubscriptionConfig, config: Config, before: Config): string[] {
  const missing = (all: string[] = [], from: string[] = []) => all.filter((entry) => !from.includes(entry));
  const loosened = earlierRules(now, config, before).flatMap(({ stream, was, rules }) => {
    const today = rulesOf(now, stream.name);
    const dropped = [...today.sensitive, ...(today.columns?.exclude ?? []), ...maskedBy(today, 'redact')];
    const included = rules.columns?.include;
    return [
      ...missing(was.exclude, stream.exclude),
      ...missing([...rules.sensitive, ...(rules.columns?.exclude ?? []), ...maskedBy(rules, 'redact')], dropped),
      ...missing(maskedBy(rules, 'hash'), [...dropped, ...maskedBy(today)]),
      ...(included ? missing(today.columns?.include ?? ['every column'], included) : []),
    ];
  });
  return [...new Set(loosened)].map((entry) => `${now.name} may see ${entry}, hidden until now.`);
}
