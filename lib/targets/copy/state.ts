// A subscription's rows in the table STATE.
import { REVISION, type Session, type SqlColumn, STATE } from './dialect.ts';
import { UNBOUNDED } from './shapes.ts';
import { insertRows } from './sql.ts';

const COLUMNS = ['name', 'value'].map(
  (name, id): SqlColumn => ({ id, name, shape: { kind: 'text', length: UNBOUNDED } }),
);

export type State = ReturnType<typeof stateOf>;

/** Values are JSON, and names are ASCII. */
export function stateOf(session: Session, subscription: string) {
  const { dialect, query } = session;
  const from = `FROM ${dialect.table(STATE)} WHERE subscription = ${dialect.text(subscription)}`;
  const named = (name: string) => `${from} AND name = ${dialect.text(name)}`;
  const under = (prefix: string) =>
    `${from} AND name >= ${dialect.text(prefix)} AND name < ${dialect.text(`${prefix}~`)}`;
  const read = dialect.reader(COLUMNS[1]!.shape);
  const values = async <Value>(sql: string) => (await query(sql)).map(([text]) => JSON.parse(read(text!)) as Value);

  const write = (entries: [name: string, value: unknown][], others: string[]) =>
    insertRows(
      session,
      STATE,
      COLUMNS,
      entries.map(([name, value]) => [name, JSON.stringify(value)]),
      { fixed: [['subscription', subscription]], ending: dialect.onConflict(['subscription', 'name'], others) },
    );

  return {
    /** It stays locked until the transaction ends. */
    take: async <Value>(name: string) => (await values<Value>(`SELECT value ${named(name)} FOR UPDATE`))[0],
    list: <Value>(prefix: string) => values<Value>(`SELECT value ${under(prefix)} ORDER BY name`),
    put: (entries: [name: string, value: unknown][]) => write(entries, ['value']),
    deleteUnder: (prefix: string) => query(`DELETE ${under(prefix)}`),
    /** Gives false if there was nothing to do. */
    async prepare(): Promise<boolean> {
      if ((await session.commentOf(STATE)) === undefined) await session.prepare();
      if ((await query(`SELECT 1 ${named(REVISION)}`)).length > 0) return false;
      await query(`DELETE ${from}`);
      await write([[REVISION, 0]], []);
      return true;
    },
  };
}
