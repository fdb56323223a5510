// Which changes share an object, and what it is called.
import { hash } from 'node:crypto';
import type { Offer } from '../../formats/format.ts';
import { isBlank } from '../../model/change.ts';
import { sequenceOf } from '../../model/ids.ts';
import type { TableDefinition } from '../../model/table.ts';
import { DATE_FOLDER } from './spec.ts';

/** For the events without a table. No database's folder starts like this. */
const NOTICES = '_notices';
/** A key may have 1,024 bytes. */
const LONGEST_NAME = 300;

export interface PlannedObject extends Pick<Offer, 'changes' | 'origins'> {
  /** Without the prefix and the ending. */
  key: string;
  shape: string | undefined;
}

/** A name stays one folder, which no engine takes for a hidden one or for a partition. */
function folderOf(name: string): string {
  const escaped = name.replace(/^_|[^\w$-]/gu, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  return escaped.length <= LONGEST_NAME
    ? escaped
    : `${escaped.slice(0, LONGEST_NAME)}~${hash('sha256', name).slice(0, 16)}`;
}

interface Facts {
  folder: string;
  /** Undefined where it has no columns. Shards' tables that arrive under one name share objects if they share this. */
  shape: string | undefined;
}

const factsByTable = new WeakMap<TableDefinition, Facts>();

function factsOf(table: TableDefinition | undefined): Facts {
  if (!table) return { folder: NOTICES, shape: undefined };
  if (!factsByTable.has(table)) {
    const columns = table.columns.map(({ name, type, unsigned, length, scale }) => [
      name,
      type,
      unsigned,
      length,
      scale,
    ]);
    const shape = columns.length > 0 ? JSON.stringify(columns) : undefined;
    factsByTable.set(table, { folder: `${folderOf(table.database)}/${folderOf(table.name)}`, shape });
  }
  return factsByTable.get(table)!;
}

/**
 * An object is named after its first change. A repeat starts where the first try did, so it replaces that try's objects
 * and adds none beside them. With `byShape`, an object's rows all have the same columns.
 */
export function planObjects(subscription: string, { changes, origins }: Offer, byShape: boolean): PlannedObject[] {
  const byFolder = new Map<string, PlannedObject[]>();
  for (const [at, change] of changes.entries()) {
    if (isBlank(change)) continue;
    const { source, id, time, job } = change.transaction;
    const facts = factsOf(change.table);
    const folder = `${facts.folder}/${DATE_FOLDER}${time.slice(0, 10)}`;
    const shape = byShape ? facts.shape : undefined;
    if (!byFolder.has(folder)) byFolder.set(folder, []);
    const objects = byFolder.get(folder)!;
    let object = objects.findLast((each) => !shape || !each.shape || each.shape === shape);
    if (!object) {
      const identity = [subscription, origins[at]!.stream, source, id, sequenceOf(change), job?.id, job?.attempt];
      const name = `${time.slice(11, 19).replaceAll(':', '')}-${hash('sha256', identity.join(' ')).slice(0, 24)}`;
      objects.push((object = { key: `${folder}/${name}`, shape, changes: [], origins: [] }));
    }
    object.shape ??= shape;
    object.changes.push(change);
    object.origins.push(origins[at]!);
  }
  return [...byFolder.values()].flat();
}
