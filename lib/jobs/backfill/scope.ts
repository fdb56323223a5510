// Which tables a backfill is to read, and what the patterns say of those that the account may be unable to see.
import type { StreamConfig, SubscriptionConfig } from '../../config/types.ts';
import { hasWildcard, quoteName, splitName, unquoteName } from '../../match/glob.ts';
import { globMatcher } from '../../match/tables.ts';
import type { BackfillOrder } from '../../model/job.ts';
import type { TableName } from '../../model/table.ts';
import { captureFor } from '../../source/capture.ts';
import type { Patterns } from '../../source/chunks/tables.ts';

function partsOf(glob: string) {
  const [database = '', table = '*'] = splitName(glob);
  return { database, table };
}

const literalsOf = (parts: string[]) => [...new Set(parts.filter((part) => !hasWildcard(part)).map(unquoteName))];

/** `globs` narrow the subscription's tables. */
function scopeOf(stream: StreamConfig, subscription: SubscriptionConfig, globs = ['*']) {
  const captured = captureFor(stream, [subscription]).table;
  const isNamed = globMatcher(globs);
  const wanted = (table: TableName) => captured(table) && isNamed(table);
  const { tables = ['*'], tableRegex } = subscription;
  // A regular expression may take any name.
  const sides = [tableRegex ? [...tables, '*'] : tables, globs].map((side) => side.map(partsOf));
  const tableParts = sides.flat().map(({ table }) => table);
  const wildcards = sides.map((side) =>
    globMatcher(side.filter(({ table }) => hasWildcard(table)).map(({ database }) => `${database}.*`)),
  );
  const patterns: Patterns = {
    databases: literalsOf(sides.flat().map(({ database }) => database)),
    names: literalsOf(tableParts),
    samples: tableParts.filter(hasWildcard).map((part) => unquoteName(part.replace(/[*?]/g, '_'))),
    hasWildcardFor: (table) => wildcards.every((matches) => matches(table)),
  };
  return { wanted, patterns };
}

/** By name, the sources that the job reads. */
export function scopesOf(stream: StreamConfig, subscription: SubscriptionConfig, order: BackfillOrder) {
  const { tables, sources, reread } = order;
  const scopes = new Map<string, ReturnType<typeof scopeOf>>();
  for (const { name } of stream.sources) {
    const origins = reread?.origins.filter(({ source = name }) => source === name);
    if (origins?.length === 0 || sources?.includes(name) === false) continue;
    const globs = origins?.map(({ table }) => (table ? `${quoteName(table.database)}.${quoteName(table.name)}` : '*'));
    scopes.set(name, scopeOf(stream, subscription, globs ?? tables));
  }
  return scopes;
}
