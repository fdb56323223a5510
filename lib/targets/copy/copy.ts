// The target that both databases are.
import { randomUUID } from 'node:crypto';
import { messageOf, RowfanError } from '../../base/errors.ts';
import { wake } from '../../store/wake.ts';
import type { OpenContext } from '../spec.ts';
import type { ChangeSending } from '../target.ts';
import { applyOffer } from './apply.ts';
import { type Catalog, type Draft, ownPlace, placesIn } from './catalog.ts';
import type { Session } from './dialect.ts';
import { type Login, loginOf } from './login.ts';
import { isNotice } from './notices.ts';
import { sweepOn } from './passes.ts';
import { poolOf } from './pool.ts';
import type { CopyOptions } from './spec.ts';
import { publishStale, readCopyItem } from './stale.ts';
import type { Scheme } from './url.ts';
import { giveVerdict } from './verdict.ts';
import { type Copy, type Visit, visit } from './visit.ts';

/** How long sweeps and verdicts may hold up live changes at a time. */
const CHORES_MS = 500;

const nextSweep = (catalog: Catalog) => placesIn(catalog).find(({ origin }) => origin.pass?.sweep)?.origin;
const hasChores = (catalog: Catalog) => catalog.head.awaited.length > 0 || nextSweep(catalog) !== undefined;

export async function openCopy(
  options: CopyOptions,
  { subscription, store, runtime: { clock, secrets } }: OpenContext,
  scheme: Scheme,
  connect: (login: Login) => Promise<Session>,
): Promise<ChangeSending> {
  await loginOf(options, scheme, secrets, false);
  let hasFailed = false;
  const pool = poolOf(async () => {
    const login = await loginOf(options, scheme, secrets, hasFailed);
    const session = await connect(login).catch((error: unknown) => {
      hasFailed = true;
      throw new RowfanError(`Cannot use ${login.database} at ${login.address} as ${login.user}. ${messageOf(error)}`);
    });
    hasFailed = false;
    return session;
  }, clock);
  let copy: Copy | undefined;
  /** A revision. The same list may have to be published again, since another process may have published one between. */
  let published: number | undefined;

  async function doChore(draft: Draft): Promise<void> {
    const origin = nextSweep(draft);
    if (origin) return sweepOn(draft, ownPlace(draft, origin)!);
    const awaited = draft.head.awaited.shift();
    if (awaited) await giveVerdict(draft, store.meta, awaited);
  }

  /** Gives whether any are left. */
  async function doChores(here: Visit, time: number): Promise<boolean> {
    for (const until = clock.monotonic() + time; hasChores(copy!.catalog!); here.checkTime('sweeping')) {
      if (clock.monotonic() > until) return true;
      await here.edit(doChore);
    }
    return false;
  }

  /** The group comes back to the rest behind the changes that are queued by now. */
  async function doSomeChores(here: Visit, group: string): Promise<void> {
    if (await doChores(here, CHORES_MS)) await wake(store, subscription, group, randomUUID());
  }

  async function publish(): Promise<void> {
    const { catalog } = copy!;
    if (!catalog || catalog.revision === published) return;
    await publishStale(store.meta, subscription, catalog);
    published = catalog.revision;
  }

  async function withVisit(task: (here: Visit) => Promise<void>): Promise<void> {
    const token = copy?.token ?? (await readCopyItem(store.meta, subscription)).value.token;
    copy ??= { subscription, adopt: options.adopt, token, clock };
    await pool.use((session) => task(visit(copy!, session)));
    await publish();
  }

  return {
    sendChanges: (offer, group) =>
      withVisit(async (here) => {
        const finishChores = () => doChores(here, Infinity);
        await applyOffer({ visit: here, meta: store.meta, offer, group, finishChores });
        if (offer.changes.some((change) => change.transaction.job && isNotice(change))) await doSomeChores(here, group);
      }),
    onWake: (group) =>
      withVisit(async (here) => {
        await here.write(async () => {});
        await doSomeChores(here, group);
      }),
    reach: () => pool.use(async () => {}),
    close: pool.close,
  };
}
