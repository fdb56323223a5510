// One reader at a time holds a stream. Every write of the stream's item is conditional, so a stale reader changes nothing.
import type { Clock } from '../base/clock.ts';
import { LEASE_MS, readStreamState, STREAM_FORMAT, type StreamState, streamKey } from '../model/stream-state.ts';
import type { Item, Meta } from '../store/store.ts';

export type Owner = NonNullable<StreamState['owner']>;

export interface Lease {
  /** The item as it was last written. */
  state(): StreamState;
  /** If the holder before did not release it: the wall time at which that one's ran out. */
  readonly lapsedAt: number | undefined;
  /** Aborts when another reader has taken over. */
  readonly lost: AbortSignal;
  /** Writes the item, which also renews the lease. Writes take turns, and `change` runs when it is this one's. */
  write(change: () => Partial<StreamState> | Promise<Partial<StreamState>>): Promise<void>;
  /** False once a standby may have taken over unnoticed. */
  isFresh(): boolean;
}

export interface Claimant {
  stream: string;
  owner: Owner;
  meta: Meta;
  clock: Clock;
  /** Whether a holder's process is known to be gone. */
  isDead(process: string): boolean;
}

/** The revision that a standby last saw, and since when, on its own monotonic clock. */
export interface Sighting {
  revision: string | undefined;
  since: number;
}

const NEW_STATE: StreamState = {
  version: STREAM_FORMAT,
  owner: null,
  epoch: 0,
  updatedAt: 0,
  cursors: {},
  forgotten: {},
  overtaken: {},
  status: { sources: {}, waitingFor: [] },
};

export const stateOf = (stream: string, item: Item | undefined): StreamState =>
  item ? readStreamState(stream, item.value) : NEW_STATE;

/** Takes the lease if `item`, just read, shows it free, or if it has not changed for the lease time. */
export async function tryLease(
  claimant: Claimant,
  item: Item | undefined,
  sighting: Sighting,
): Promise<Lease | undefined> {
  const { stream, owner, meta, clock } = claimant;
  const found = stateOf(stream, item);
  if (item?.revision !== sighting.revision)
    Object.assign(sighting, { revision: item?.revision, since: clock.monotonic() });
  const holder = found.owner;
  const isFree =
    !holder ||
    holder.id === owner.id ||
    (holder.process !== undefined && claimant.isDead(holder.process)) ||
    clock.monotonic() - sighting.since >= LEASE_MS;
  if (!isFree) return undefined;

  const state = { ...found, version: STREAM_FORMAT, owner, epoch: found.epoch + 1, updatedAt: clock.now() };
  const askedAt = clock.monotonic();
  const revision = await meta.put(streamKey(stream), state, item?.revision);
  const lapsedAt = holder ? found.updatedAt + LEASE_MS : undefined;
  return revision === undefined ? undefined : hold(claimant, { state, revision, renewedAt: askedAt }, lapsedAt);
}

function hold(
  { stream, owner, meta, clock }: Claimant,
  held: { state: StreamState; revision: string; renewedAt: number },
  lapsedAt: number | undefined,
): Lease {
  const key = streamKey(stream);
  const lost = new AbortController();
  let turn: Promise<unknown> = Promise.resolve();

  async function put(changes: Partial<StreamState>): Promise<void> {
    while (!lost.signal.aborted) {
      const state = { ...held.state, ...changes, updatedAt: clock.now() };
      const renewedAt = clock.monotonic();
      const revision = await meta.put(key, state, held.revision);
      if (revision !== undefined) return void Object.assign(held, { state, revision, renewedAt });
      // An earlier write of ours may have landed although it seemed to fail.
      const item = await meta.get(key);
      const found = stateOf(stream, item);
      if (item && found.owner?.id === owner.id && found.epoch === held.state.epoch) held.revision = item.revision;
      else lost.abort();
    }
  }

  return {
    state: () => held.state,
    lapsedAt,
    lost: lost.signal,
    isFresh: () => clock.monotonic() - held.renewedAt < LEASE_MS,
    write(change) {
      const written = turn.then(async () => put(await change()));
      turn = written.catch(() => {});
      return written;
    },
  };
}
