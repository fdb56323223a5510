// `verify`: each row arrives at the place in the stream where the copy must have it just so.
import type { Difference } from '../../model/copy.ts';
import type { Row } from '../../model/row.ts';
import { type Cell, rowText } from './cells.ts';
import { type Batch, findRows, keyText, noteSeen, type Rows, writeRows } from './rows.ts';
import { ALL, deleteRows, insertRows } from './sql.ts';

/** It goes beside the key in `seen`, so that a row which is read twice counts once. */
export async function noteDifferences({ session, origin }: Rows, keys: Cell[][], is: Difference): Promise<void> {
  const seen = origin.pass?.seen;
  if (!seen) return;
  await deleteRows(session, { table: seen.name, only: ALL }, seen.columns.slice(0, -1), keys);
  await insertRows(
    session,
    seen.name,
    seen.columns,
    keys.map((key) => [...key, is]),
  );
}

export function comparingBatch(rows: Rows, repairs: boolean): Batch<Row> {
  const wanted = new Map<string, Cell[]>();
  const shapes = rows.columns.map(({ shape }) => shape);
  const isEqual = (a: Cell[], b: Cell[]) =>
    a.every((cell, at) => cell === b[at]) || rowText(shapes, a) === rowText(shapes, b);
  const keysOf = (all: Cell[][]) => all.map((cells) => rows.keyOf(cells));

  return {
    add({ after }) {
      const cells = rows.cellsOf(after!) as Cell[];
      wanted.set(keyText(rows.keyOf(cells)), cells);
    },
    async flush() {
      const found = await findRows(rows, keysOf([...wanted.values()]));
      const [equal, missing, different]: [Cell[][], Cell[][], Cell[][]] = [[], [], []];
      for (const [key, cells] of wanted) {
        const held = found.get(key);
        (!held ? missing : held.length === 1 && isEqual(held[0]!, cells) ? equal : different).push(cells);
      }
      await noteSeen(rows, keysOf(equal));
      await noteDifferences(rows, keysOf(missing), 'missing');
      await noteDifferences(rows, keysOf(different), 'different');
      if (repairs) await writeRows(rows, [...missing, ...different], true);
    },
  };
}
