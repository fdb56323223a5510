// What today's rules make of a change. It is worked out beside the real row, and holds none of its values.
import type { SubscriptionConfig } from '../config/types.ts';
import { splitKeyChange } from '../formats/key-changes.ts';
import { findColumn, parseWhere } from '../match/where.ts';
import { type Change, hasRow } from '../model/change.ts';
import { idOf } from '../model/event.ts';
import { sequenceOf } from '../model/ids.ts';
import { readBody } from '../model/row.ts';
import type { Column } from '../model/table.ts';
import { ingestWriter } from '../reader/conceal.ts';
import { type Explanation, explainChange } from '../route/explain.ts';
import { groupingOf } from '../route/groups.ts';
import { needsHashKey, readHashKey } from '../route/hash-keys.ts';
import { rulesOf } from '../rules/treatments.ts';
import { viewOf } from '../rules/view.ts';
import { traitsOf } from '../targets/registry.ts';
import type { StreamSetting } from './scan.ts';
import { packChanges, unpackChanges, type Veil } from './shown.ts';

export interface Routing {
  /** The rule that decided, in words. */
  reason: string;
  /** Empty if the subscription does not get the change. */
  events: {
    id: string;
    sequence: string;
    group: number /** As the target gets it: two if it splits a key change. */;
    ids: string[];
  }[];
  /** It gets a gap instead, and `reason` is a sentence. */
  isGap?: true;
  /** Route needs the hash key to send it. */
  isHashed?: true | undefined;
  /** Other column rules might have withheld it. */
  dependsOnHiding?: true | undefined;
  /** The hash key that decides the groups was not at hand, so they and any halves are made up. */
  lacksHashKey?: true | undefined;
}

const NO_KEY = 'not at hand';

function hashingOf(subscription: SubscriptionConfig, stream: string, { table, op }: Change) {
  if (!table) return {};
  const { table: shown, treatments } = viewOf(rulesOf(subscription, stream), table);
  return {
    isHashed: (hasRow(op) && [...treatments.values()].includes('hash')) || undefined,
    isGroupedByHash: groupingOf(subscription, shown).columns?.some((name) => treatments.get(name) === 'hash'),
  };
}

/** A deployed reader may not read hash keys, so only a local search `readsKeys`. */
export async function openRouting({ config, stream, runtime }: StreamSetting, veil: Veil, readsKeys: boolean) {
  const subscriptions = config.subscriptions.filter(({ streams }) => streams.includes(stream.name));
  const keys = new Map<string, string>();
  for (const each of subscriptions.filter(needsHashKey))
    keys.set(each.name, readsKeys ? await readHashKey(each, runtime.secrets).catch(() => NO_KEY) : NO_KEY);

  function reasonOf({ subscription: { where }, rule, reason }: Explanation, { table }: Change): string {
    if (where === undefined || !table || (rule !== 'where' && rule !== 'mirror')) return `${rule}: ${reason}`;
    const hidden = veil.hidden(table);
    // "ssn = '123' is true" would show the value. A column that the table lacks may be a sensitive one of another time.
    const isHidden = (column: Column | undefined) => (column ? hidden.has(column.name) : stream.sensitive.length > 0);
    const tells = parseWhere(where).columns.some(({ name }) => isHidden(findColumn(table, name)));
    const text = where.trim().replace(/\s*\n\s*/g, ' ');
    return `${rule}: ${tells ? reason.replace(text, 'its condition, which may read a sensitive column,') : reason}`;
  }

  function routingOf(explanation: Explanation, change: Change): Routing {
    const { subscription, verdict, sent, groups } = explanation;
    const all = sent.flatMap((events, at) => events.map((event) => ({ event, group: groups[at]! })));
    const own = all.filter(({ event }) => event.op !== 'gap' || change.op === 'gap');
    const reason = reasonOf(explanation, change);
    if (own.length === 0 && all.length > 0) {
      const said = verdict === 'gap' ? `By ${reason}` : (JSON.parse(readBody(all[0]!.event).get('reason')!) as string);
      return { reason: said.replace(/\.$/, ''), events: [], isGap: true };
    }
    const { splitsKeyChanges } = traitsOf(subscription);
    const events = own.map(({ event, group }) => ({
      id: idOf(event),
      sequence: sequenceOf(event),
      group,
      ids: (splitsKeyChanges ? splitKeyChange(event) : [event]).map(idOf),
    }));
    const { isHashed, isGroupedByHash } = hashingOf(subscription, stream.name, change);
    const dependsOnHiding = isHashed ?? (change.table?.untraced && true);
    const lacksHashKey = (isGroupedByHash && keys.get(subscription.name) === NO_KEY) || undefined;
    return { reason, events: events.sort((a, b) => (a.id < b.id ? -1 : 1)), isHashed, dependsOnHiding, lacksHashKey };
  }

  return (real: Change): Record<string, Routing> => {
    const [change] = unpackChanges(packChanges([real], ingestWriter(stream, 1024)));
    const explanations = explainChange({ ...config, subscriptions }, stream, change!, keys);
    return Object.fromEntries(explanations.map((each) => [each.subscription.name, routingOf(each, change!)]));
  };
}
