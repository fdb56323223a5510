// Which table of the database a subscription's table may have. Whatever is refused here stops the subscription.
import { RowfanError } from '../../base/errors.ts';
import { lowerCase } from '../../base/text.ts';
import type { ShownTable } from '../../model/shown.ts';
import { qualifiedName } from '../../model/table.ts';
import type { Draft } from './catalog.ts';
import { ownerOf } from './steps.ts';
import { type CopyTable, ORIGIN, OWN_PREFIX } from './tables.ts';

/** Why the rows cannot be copied, if they cannot. */
export function objectionTo(definition: ShownTable, isMerged = !!definition.merged): string | undefined {
  const { name, columns, realKey, origin = definition } = definition;
  const real = qualifiedName(origin);
  if (name.startsWith(OWN_PREFIX))
    return `${real} has a name that a copy keeps for its own tables. Leave it out with "exclude". If the copy is on the source's server, leave out its whole database.`;
  if (realKey || columns.length === 0)
    return `A rule hides ${realKey ? 'part of the key' : 'every column'} of ${real}, so that the copy cannot tell its rows apart. Mask the key with "hash", or leave the table out with "exclude".`;
  if (isMerged && columns.some((column) => lowerCase(column.name) === ORIGIN.name))
    return `${real} has a column ${ORIGIN.name}, which the copy needs to tell shards apart. Leave it out with "columns: { exclude: [${ORIGIN.name}] }".`;
  return undefined;
}

/** The copy's table as it is. It has no columns if it is yet to be made. */
export async function claimTable(draft: Draft, definition: ShownTable): Promise<CopyTable> {
  const { dialect } = draft.session;
  const [name, of] = [dialect.nameOf(definition.name), qualifiedName(definition)];
  const known = draft.tables.get(name);
  const shared = (other: string) =>
    new RowfanError(
      `${other} and ${of} would both be the table ${name} of the copy. With "rename", give both the name ${other} to merge them, or give one another name.`,
    );
  if (known && known.of !== of) throw shared(known.of);
  if (known) return known;

  const empty: CopyTable = { name, of, columns: [], indexes: [], origins: [], layouts: {}, lookups: [] };
  const isDropped = draft.head.journal.some((step) => step.table === name && 'ddl' in step && step.does === 'drop');
  const comment = isDropped ? undefined : await draft.session.commentOf(name);
  if (comment === undefined) return empty;
  const isOwn = comment.startsWith(ownerOf(draft));
  // A server that ignores the case of names has found another of the copy's tables.
  const twin = [...draft.tables.values()].find((table) => lowerCase(table.name) === lowerCase(name));
  if (twin && isOwn) throw shared(twin.of);
  if (!isOwn && !draft.adopt.includes(name)) {
    throw new RowfanError(
      `The database has a table ${name} that this subscription did not create, so ${of} is not written to it. Drop it, give the copy's another name with "rename", or add it to the target's "adopt" to have it overwritten.`,
    );
  }
  const found = await draft.session.outlineOf(name);
  const columns = found.columns.map((column, at) => ({
    id: column === ORIGIN.name ? ORIGIN.id : at + 1,
    name: column,
    shape: { kind: 'foreign' } as const,
  }));
  const indexes = found.indexes.filter((index) => index.isPrimary || index.name.startsWith(OWN_PREFIX));
  return { ...empty, columns, indexes: indexes.map((index) => ({ ...index, ids: [] })) };
}
