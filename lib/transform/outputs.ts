// From a process's reply to changes. They keep the transaction and the place of the change that they came of.
import { UsageError } from '../base/errors.ts';
import { type Change, withBody } from '../model/change.ts';
import { listHalf } from '../model/ids.ts';
import { toJson } from '../model/json.ts';
import { type Image, ROW_FIELDS, readBody, readRow, rowBody, rowOf } from '../model/row.ts';
import type { ShownColumn, ShownTable } from '../model/shown.ts';
import type { TableDefinition } from '../model/table.ts';
import { asEventValue } from '../values/written.ts';
import { type Head, ONE, type Reply, SAME_ROWS } from './protocol.ts';

const NEWLINE = 0x0a;
const MOST_VARIANTS = 1000;

const variants = new WeakMap<TableDefinition, Map<string, TableDefinition>>();

/** The same change to a table gives the same object, since formats cache their work by it. */
function variantOf(table: TableDefinition, changes: Partial<TableDefinition>): TableDefinition {
  let known = variants.get(table);
  if (!known || known.size >= MOST_VARIANTS) variants.set(table, (known = new Map()));
  const key = JSON.stringify(changes);
  if (!known.has(key)) known.set(key, { ...table, ...changes });
  return known.get(key)!;
}

/** As under `rename`: the id follows the real name, which `origin` shows. */
function withHead(change: Change, { op, database, table: name, sql }: Head): Change {
  const given = change.table!;
  const origin = given.origin ?? { database: given.database, name: given.name };
  const table =
    database === given.database && name === given.name ? given : variantOf(given, { database, name, origin });
  return { ...change, op, table, statement: sql };
}

function withLine(change: Change, bodies: Buffer, start: number, end: number): Change {
  if (bodies[start] !== SAME_ROWS.charCodeAt(0)) return { ...change, bytes: bodies, start, end };
  if (end === start + 1) return change;
  const bytes = Buffer.concat([change.bytes.subarray(change.start, change.end), bodies.subarray(start + 1, end)]);
  return { ...change, bytes, start: 0, end: bytes.length };
}

/** What came of each of `changes`, as far as the reply goes. */
export function outputsOf(changes: Change[], { counts, bodies, heads }: Reply): Change[][] {
  let start = 0;
  let line = 0;
  return counts.map((count, at) => {
    const change = changes[at]!;
    const outputs: Change[] = [];
    for (let index = 0; index < Math.abs(count); index++) {
      const end = bodies.indexOf(NEWLINE, start);
      let output = withLine(change, bodies, start, end);
      if (count !== ONE) output = { ...output, half: listHalf(change.half, index) };
      const head = heads.get(line++);
      outputs.push(head ? withHead(output, head) : output);
      start = end + 1;
    }
    return outputs;
  });
}

/**
 * For a format that has only rows, and reads each value by its column's type. A column that the transform added is text.
 * Throws a UsageError for what such a format would lose or garble.
 */
export function asTypedRow(output: Change): Change {
  const members = readBody(output);
  const extra = [...members.keys()].find((name) => !ROW_FIELDS.includes(name));
  if (extra !== undefined) throw new UsageError(`It has no place for "${extra}". Set columns of "after".`);
  if (!/^[{n]/.test(members.get('key')!)) throw new UsageError('Its key is a row\'s. Leave "key" an object.');
  const row = readRow(output);
  if (row.key && [...row.key.keys()].sort().join() !== output.table!.key.toSorted().join())
    throw new UsageError('Its key is the table\'s. Leave the columns of "key" as they are.');
  const needed = { insert: ['after'], read: ['after'], delete: ['before'] }[output.op as string] ?? ['before', 'after'];
  const missing = needed.find((name) => members.get(name) === 'null');
  if (missing) throw new UsageError(`It needs "${missing}" in each ${output.op}. Keep that row.`);

  const table: ShownTable = output.table!;
  const added = new Map<string, ShownColumn>();
  function fit(name: string, json: string): string {
    const column = table.columns.find((each) => each.name === name);
    if (column) return json === 'null' ? json : asEventValue(column, json);
    added.set(name, { name, type: 'longtext', nullable: true, charset: 'utf8mb4' });
    return json === 'null' || json[0] === '"' ? json : toJson(json);
  }
  const fitAll = (image: Image | null) => image && new Map([...image].map(([name, json]) => [name, fit(name, json)]));
  const [key = null, before = null, after = null] = [row.key, row.before, row.after].map(fitAll);
  // Such a format gives old values by `changed`, which the code may not have kept up.
  const body = rowBody(output.op === 'update' ? rowOf(key, before, after) : { key, before, after });
  const columns = [...table.columns, ...added.values()];
  return withBody({ ...output, table: added.size > 0 ? variantOf(table, { columns }) : table }, body);
}
