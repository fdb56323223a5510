// The definition that goes out with a subscription's changes.
import { hasWildcard, splitName, unquoteName } from '../match/glob.ts';
import { tableMatcher } from '../match/tables.ts';
import type { ShownTable } from '../model/shown.ts';
import { qualifiedName, type TableName } from '../model/table.ts';
import type { Rules } from '../rules/treatments.ts';
import { newName } from '../rules/view.ts';
import type { Subscriber } from './plan.ts';

/** Whether more than one real table may arrive under this name. */
function isSharedName(rules: Rules, shown: TableName): boolean {
  const isTarget = (target: string) => splitName(target).map(unquoteName).join('.') === qualifiedName(shown);
  const globs = rules.rename.filter(([, target]) => isTarget(target)).map(([glob]) => glob);
  const isOwnName = tableMatcher(rules)(shown) && !newName(rules, shown);
  return globs.length + Number(isOwnName) > 1 || globs.some((glob) => splitName(glob).some(hasWildcard));
}

export const withMerged = ({ rules, hasShards }: Subscriber, table: ShownTable): ShownTable =>
  hasShards || isSharedName(rules, table) ? { ...table, merged: true } : table;
