// One connection's use of a copy: its transactions, and the journal that must be empty before any of them.
import type { Clock } from '../../base/clock.ts';
import { RowfanError } from '../../base/errors.ts';
import { Refusal } from '../target.ts';
import { type Catalog, type Draft, draftOf, placesIn, readCatalog, type Step, saveDraft } from './catalog.ts';
import { failIn, MissingTable, type Session, STATE } from './dialect.ts';
import { loseTrack } from './passes.ts';
import { POSITIONS } from './position.ts';
import { TIMEOUT } from './spec.ts';
import { pageAfter } from './sql.ts';
import { markStale } from './stale.ts';
import { type State, stateOf } from './state.ts';
import { createTable, endPass } from './steps.ts';

/** What a subscription's connections share. */
export interface Copy {
  subscription: string;
  adopt: string[];
  token: string;
  clock: Clock;
  /** As it was last read or saved. */
  catalog?: Catalog;
}

export interface Visit {
  session: Session;
  state: State;
  /** Beside other groups. */
  write<T>(task: (catalog: Catalog) => Promise<T>): Promise<T>;
  /** Alone. It takes the steps that `task` adds to the journal. */
  edit(task: (draft: Draft) => void | Promise<void>): Promise<void>;
  /** Throws once a send has had its time. All that it has done so far is saved. */
  checkTime(doing: string): void;
}

const MOST_TOKENS = 8;

/** A store that is new to the copy counts its changes from the start, and cannot know what the copy has missed. */
async function takeOver(draft: Draft, state: State, token: string): Promise<void> {
  const { tokens } = draft.head;
  if (tokens.includes(token)) {
    throw new RowfanError(
      `Another rowfan has taken over this copy, with a subscription that is also named ${draft.subscription}. Give each a database of its own.`,
    );
  }
  if (tokens.length > 0) loseTrack(draft, "rowfan's own state is not the one that the copy was kept by.");
  await state.deleteUnder(POSITIONS);
  draft.head.tokens = [...tokens, token].slice(-MOST_TOKENS);
}

/** Makes anew what someone has dropped. Gives false if that is nothing. */
async function remakeDropped(draft: Draft): Promise<boolean> {
  const { session, head } = draft;
  const dropped = new Set<string>();
  const seen = placesIn(draft).flatMap(({ origin }) => origin.pass?.seen?.name ?? []);
  for (const name of new Set([...draft.tables.keys(), ...seen, ...head.journal.map(({ table }) => table)])) {
    const next = head.journal.find((step) => step.table === name && !('ddl' in step && step.does === 'drop'));
    if (!(next && 'ddl' in next && next.does === 'create') && (await session.commentOf(name)) === undefined)
      dropped.add(name);
  }
  head.journal = head.journal.filter(({ table }) => !dropped.has(table));
  for (const name of draft.tables.keys()) {
    const table = draft.own(draft.tables.get(name)!);
    if (dropped.has(name)) createTable(draft, table);
    for (const origin of table.origins) {
      const itsSeen = origin.pass?.seen?.name;
      if (!dropped.has(name) && !(itsSeen && dropped.has(itsSeen))) continue;
      endPass(draft, origin);
      markStale(draft, origin, 'Its table was dropped in the copy.');
    }
  }
  return dropped.size > 0;
}

export function visit(copy: Copy, session: Session): Visit {
  const { subscription, adopt, token, clock } = copy;
  const state = stateOf(session, subscription);
  const startedAt = clock.monotonic();
  let misses = 0;

  function checkTime(doing: string): void {
    if (clock.monotonic() - startedAt > TIMEOUT)
      throw new Refusal('busy', `The copy is still ${doing}, and goes on in a moment.`);
  }

  async function transaction<T>(isExclusive: boolean, task: (catalog: Catalog) => Promise<T>): Promise<T> {
    try {
      const revision = await session.begin(subscription, isExclusive);
      if (revision === undefined) throw new MissingTable(`The table ${STATE} has no rows of ${subscription}.`);
      if (copy.catalog?.revision !== Number(revision)) copy.catalog = await readCatalog(state, Number(revision));
      const result = await task(copy.catalog);
      await session.query('COMMIT');
      return result;
    } catch (error) {
      await session.query('ROLLBACK').catch(() => {}); // The connection may be what failed.
      throw error;
    }
  }

  /** Whatever the journal holds. `task` gives false to change nothing. */
  async function change(task: (draft: Draft) => Promise<boolean>): Promise<Catalog> {
    const catalog = await transaction(true, async (base) => {
      const draft = draftOf(base, clock.now(), { subscription, session, adopt });
      return (await task(draft)) ? saveDraft(state, base, draft) : base;
    });
    if (catalog.revision > copy.catalog!.revision) copy.catalog = catalog;
    return catalog;
  }

  async function takeStep(step: Step): Promise<Catalog> {
    if ('ddl' in step && (!step.comment || (await session.commentOf(step.table)) !== step.comment))
      await session.query(step.ddl);
    return change(async ({ head: { journal } }) => {
      const page = 'dml' in step && (await pageAfter(session, step, step.key, step.after));
      if (page) await session.query(`${step.dml} WHERE ${step.only} AND ${page.condition}`);
      if (page && page.last) journal[0] = { ...step, after: page.last };
      else journal.shift();
      return true;
    });
  }

  /** Only the holder of the lock changes a journal that is not empty. */
  async function locked(task: () => Promise<unknown>): Promise<void> {
    await session.lock(subscription);
    try {
      await task();
    } finally {
      await session.unlock(subscription).catch(() => {});
    }
  }

  async function emptyJournal(): Promise<void> {
    let catalog = await transaction(false, async (found) => found);
    for (let step: Step | undefined; (step = catalog.head.journal[0]); ) {
      const { table } = step;
      checkTime(`changing the table ${table}`);
      catalog = await takeStep(step).catch((error: unknown) => failIn(table, error));
    }
    if (catalog.head.tokens.at(-1) === token) return;
    await change((draft) => takeOver(draft, state, token).then(() => true));
  }

  async function recover(missing: MissingTable): Promise<void> {
    if (await state.prepare()) return;
    let hasRemade = false;
    await change(async (draft) => (hasRemade = await remakeDropped(draft)));
    // Another group may have been first. Otherwise a trigger or a rule has missed its table.
    if (!hasRemade && ++misses > 1) throw new RowfanError(missing.message);
  }

  /** `attempt` gives nothing if the catalog was not settled. */
  async function whenSettled<T>(attempt: () => Promise<[T] | undefined>): Promise<T> {
    for (;;) {
      try {
        const done = await attempt();
        if (done) return done[0];
        await locked(emptyJournal);
      } catch (error) {
        if (!(error instanceof MissingTable)) throw error;
        await locked(() => recover(error));
      }
    }
  }

  const isSettled = ({ head }: Catalog) => head.journal.length === 0 && head.tokens.at(-1) === token;
  const write: Visit['write'] = (task) =>
    whenSettled(() => transaction(false, async (catalog) => (isSettled(catalog) ? [await task(catalog)] : undefined)));

  async function edit(task: (draft: Draft) => void | Promise<void>): Promise<void> {
    const { head } = await whenSettled(async () => {
      let wasSettled = false;
      const catalog = await change(async (draft) => {
        if ((wasSettled = isSettled(draft))) await task(draft);
        return wasSettled;
      });
      return wasSettled ? [catalog] : undefined;
    });
    if (head.journal.length > 0) await write(async () => {});
  }
  return { session, state, write, edit, checkTime };
}
