// Sums up a `verify` job, once all its sweeps have ended.

import { COPY_FORMAT, type Verdict, verdictKey } from '../../model/copy.ts';
import { differs, sumOf } from '../../model/differences.ts';
import type { Meta } from '../../store/store.ts';
import { type Draft, type Head, placesIn } from './catalog.ts';
import { keyJson, MOST_KEYS_SHOWN } from './passes.ts';
import { ALL, countRows, selectRows } from './sql.ts';
import { staleOf } from './stale.ts';
import { deleteWhere } from './steps.ts';
import { type CopyTable, isMerged, ORIGIN, originText, primaryOf, scopeOf } from './tables.ts';

const MOST_LISTED = 50;

/** The rows whose `_origin` is none of the table's. It steps through the index from one value to the next. */
async function strangersIn(draft: Draft, table: CopyTable, repairs: boolean): Promise<Verdict['tables']> {
  const { session } = draft;
  const { dialect } = session;
  const known = new Set(table.origins.map(originText));
  const [name, key] = [dialect.quote(ORIGIN.name), primaryOf(table)];
  const found: Verdict['tables'] = [];
  for (let after = ALL; ; ) {
    const [[origin] = []] = await selectRows(
      session,
      { table: table.name, only: after },
      [ORIGIN],
      `${ALL} ORDER BY ${name} LIMIT 1`,
    );
    if (typeof origin !== 'string') return found;
    after = `${name} > ${dialect.text(origin)}`;
    if (known.has(origin)) continue;
    const scope = scopeOf(dialect, table, origin);
    const keys = key.length > 0 ? await selectRows(session, scope, key, `${ALL} LIMIT ${MOST_KEYS_SHOWN}`) : [];
    const shown = keys.map((cells) => ({
      is: 'extra' as const,
      key: keyJson(
        key.map((column) => column.name),
        cells,
      ),
    }));
    found.push({
      table: table.name,
      origin,
      missing: 0,
      extra: await countRows(session, scope),
      different: 0,
      keys: shown,
    });
    if (repairs) deleteWhere(draft, table, origin);
  }
}

export async function giveVerdict(
  draft: Draft,
  meta: Meta,
  { stream, job, repairs }: Head['awaited'][number],
): Promise<void> {
  const places = placesIn(draft).filter(({ origin }) => origin.stream === stream);
  const tables = places.flatMap(({ table, origin }): Verdict['tables'] => {
    if (origin.findings?.job !== job) return [];
    const { job: _job, ...findings } = origin.findings;
    return differs(findings) ? [{ table: table.name, origin: originText(origin), ...findings }] : [];
  });
  for (const table of new Set(
    places.filter(({ origin }) => origin.findings?.job === job).map((place) => place.table),
  )) {
    if (!isMerged(table) || (table.searched?.job === job && table.searched.stream !== stream)) continue;
    draft.own(table).searched = { job, stream };
    tables.push(...(await strangersIn(draft, table, repairs)));
  }

  const unchecked = places
    .filter(({ origin }) => origin.verified !== job)
    .map(({ origin }) => ({ stream, source: origin.source, table: origin.table, isStale: !!staleOf(draft, origin) }))
    .sort((a, b) => Number(b.isStale) - Number(a.isStale));
  const verdict: Verdict = {
    version: COPY_FORMAT,
    job,
    at: draft.revision,
    repaired: repairs,
    ...sumOf(tables),
    tables: tables.slice(0, MOST_LISTED),
    unchecked: unchecked.slice(0, MOST_LISTED),
  };
  const key = verdictKey(draft.subscription, stream);
  while (!(await meta.put(key, verdict, (await meta.get(key))?.revision)));
}
