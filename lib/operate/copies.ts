// What the store says about a copy: its stale tables, and what the last verify found.
import { rowfan, say, type Text } from '../base/advice.ts';
import type { StreamConfig, SubscriptionConfig } from '../config/types.ts';
import { readSubscriptionState } from '../deliver/state.ts';
import { isOfStream, readCovered } from '../jobs/rereads.ts';
import { tableMatcher } from '../match/tables.ts';
import { type CopyItem, copyKey, readCopyValue, type Verdict, verdictKey } from '../model/copy.ts';
import { qualifiedName } from '../model/table.ts';
import type { CopyReport } from '../monitor/reports.ts';
import type { Meta, Store } from '../store/store.ts';
import { readFault } from './faults.ts';
import { shownName } from './stored-names.ts';

export const readVerdict = async (meta: Meta, subscription: string, stream: string): Promise<Verdict | undefined> =>
  readCopyValue<Verdict>(await meta.get(verdictKey(subscription, stream)));

export async function reportCopy(meta: Meta, subscription: SubscriptionConfig, streams: StreamConfig[]) {
  const { stale = [] } = readCopyValue<CopyItem>(await meta.get(copyKey(subscription.name))) ?? {};
  const isTaken = tableMatcher(subscription);
  const report: CopyReport = { stale: [], verdicts: [] };
  for (const stream of streams.filter(({ name }) => subscription.streams.includes(name))) {
    const covered = (await readCovered(meta, stream.name, subscription.name)).mark;
    for (const { source, table, mark, reason } of stale.filter((each) => isOfStream(stream, each))) {
      // Nothing reads a table that has left the subscription.
      if (table && !isTaken(table)) continue;
      // An entry without a table stays for good, so from its order on only the job tells how it stands.
      if (table || mark > covered)
        report.stale.push({
          stream: shownName(stream),
          source,
          table: table && qualifiedName(table),
          since: mark,
          reason,
          isOrdered: mark <= covered,
        });
    }
    const verdict = await readVerdict(meta, subscription.name, stream.name);
    if (!verdict) continue;
    const { job, at, repaired, missing, extra, different } = verdict;
    report.verdicts.push({ stream: shownName(stream), job, at, repaired, missing, extra, different });
  }
  return report;
}

/** Why nothing reaches the subscription just now. */
export async function deliveryTrouble(store: Store, subscription: SubscriptionConfig): Promise<Text | undefined> {
  const { paused, groups } = await readSubscriptionState(store, subscription.name);
  const name = shownName(subscription);
  if (paused) return say`${name} is paused, so nothing is compared. Run ${rowfan.resume(name)}.`;
  const error =
    (await readFault(store.meta, subscription.name)) ?? groups.find(({ failing }) => failing)?.failing?.error;
  return error && `Delivery to ${name} is failing, so nothing is compared. ${error}`;
}
