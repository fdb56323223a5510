// Sends a subscription its changes again. Its live feed is held back until the pass has caught up, so it ends on new values.
import { rowfan, say, type Text } from '../../base/advice.ts';
import { RowfanError } from '../../base/errors.ts';
import type { SourceConfig } from '../../config/types.ts';
import { SourceStopped } from '../../merge/merge.ts';
import { isPlaced, type PlacedCursor } from '../../model/cursor.ts';
import { type Ending, errorOf, type Move, type Replay, type ReplayPlace, storedError } from '../../model/job.ts';
import { factsOf, stopText } from '../../model/stop.ts';
import { Undecodable } from '../../source/errors.ts';
import { NotInBinlog } from '../../source/position/locate.ts';
import { gapBody } from '../../source/transaction/changes.ts';
import { jobTransactions, writeNotice } from '../events.ts';
import type { JobOutlet } from '../host.ts';
import { type Repair, readRepairs } from '../repairs.ts';
import type { JobContext, Runner } from '../runner.ts';
import { createRetry } from '../waits.ts';
import { runPass } from './pass.ts';
import { afterMove, cutShort, isBefore, moveIn, repeating, startOf, withMoveTo, withoutOrders } from './place.ts';
import { reread } from './reading.ts';
import { afterReload } from './reloads.ts';

const CANCELLED = 'It was cancelled.';

/** Whether the binlog itself is at fault, so that trying again cannot help. */
const isHopeless = (error: unknown): boolean =>
  error instanceof Undecodable || error instanceof NotInBinlog || (error instanceof Error && isHopeless(error.cause));

export function createReplay(context: JobContext<Replay>): Runner {
  const { stream, store, runtime, host, live, job, subscription, cancelled } = context;
  const holdsBack = job.now().to === undefined;
  const place = () => job.now().place!;
  const moveTo = (next: ReplayPlace) => next !== place() && job.update({ place: next });
  /** The live feed has started a timeline since the pass connected, so what the pass has seen of the server may be old. */
  let isOutdated = false;
  const advice = say`Replay from a later time, or run ${rowfan.backfill(subscription.name)} for the rows as they are now.`;
  const reasonOf = (error: unknown) => stopText(factsOf(error), advice);
  const retry = createRetry(context, isHopeless, reasonOf);

  /** The source places itself, as after `cursor set`, and takes the schema as it was then from the live history. */
  async function locate(config: SourceConfig): Promise<PlacedCursor> {
    const movedFrom = await live.cursor(config.name);
    const cursor = { timeline: movedFrom.timeline, start: { time: job.now().from }, movedFrom };
    return reread(context, [{ config, cursor }], host.wake, async ({ merge }) => {
      const [lane] = merge.interleaver.lanes;
      const hasAnswer = () => Boolean(lane!.head ?? merge.failure) || cancelled.aborted;
      await host.turn(() => {}, hasAnswer);
      if (!lane!.head) throw merge.failure?.error ?? new RowfanError(CANCELLED);
      return lane!.head.entry.cursor();
    });
  }

  async function pastReload(repair: Repair): Promise<Move[]> {
    const { source, at } = repair;
    const to = await afterReload(store.blobs, stream.name, repair, await live.cursor(source));
    return to ? [{ source, from: withoutOrders(at), to, isPast: true }] : [];
  }

  async function begin(): Promise<void> {
    const starts = new Map<string, PlacedCursor>();
    for (const config of stream.sources) starts.set(config.name, await locate(config));
    const skips: ReplayPlace['skips'] = [];
    const moves: Move[] = [];
    for (const repair of await readRepairs(store.meta, stream.name)) {
      const { source, at, skip } = repair;
      const start = starts.get(source);
      // A server that was reset uses the same positions again, in later files.
      if (start?.server !== at.server || at.fileTime < start.fileTime) continue;
      if (skip !== undefined) skips.push({ source, position: skip });
      else if (isBefore(start, at)) moves.push(...(await pastReload(repair)));
    }
    await host.turn(async () => {
      const first: ReplayPlace = { cursors: {}, heldAt: {}, skips, moves };
      for (const [name, start] of starts) {
        const at = await live.cursor(name);
        if (holdsBack) first.heldAt[name] = withoutOrders(at);
        first.cursors[name] = holdsBack ? startOf(start, at) : withoutOrders(start);
      }
      job.update({ place: first, trouble: undefined });
      await host.settle();
    });
  }

  /** The live feed saves the cursor that an order gave it before it reads on. */
  function noteMoved(source: string): void {
    const saved = live.savedCursor(source);
    if (job.now().place && saved && isPlaced(saved) && !saved.reloadSchema) moveTo(withMoveTo(place(), source, saved));
  }

  /** Gives up what lies before the next move of a source that cannot be read as far as that. */
  function skipToMove(error: unknown): boolean {
    const move = error instanceof SourceStopped ? moveIn(place(), error.source) : undefined;
    if (move?.to) moveTo({ ...afterMove(place(), move), ...storedError(errorOf(place()) ?? reasonOf(error)) });
    return move?.to !== undefined;
  }

  /** Skips the transaction that stopped the pass, if an operator has had the live feed skip it. */
  function followSkip(error: unknown): boolean {
    if (!(error instanceof SourceStopped && error.cause instanceof Undecodable)) return false;
    const { source } = error;
    const { position } = error.cause;
    const { cursors, skips = [] } = place();
    const cursor = cursors[source]!;
    if (cursor.skip === position || !skips.some((skip) => skip.source === source && skip.position === position))
      return false;
    const moved = { ...cursor, timeline: cursor.timeline + 1, skip: position };
    moveTo({ ...place(), cursors: { ...cursors, [source]: moved } });
    return true;
  }

  /** In a turn. It is saved before the next live transaction is written, so that a crash cannot send one both ways. */
  async function handOver(outlet: JobOutlet, error: Text | undefined): Promise<void> {
    const state: Ending['state'] = error === undefined ? 'finished' : error === CANCELLED ? 'cancelled' : 'failed';
    const handedOver = { state, at: runtime.clock.now(), ...storedError(error) };
    job.update({ place: { cursors: {}, heldAt: {}, handedOver } });
    await host.settle();
    await close(outlet, handedOver);
  }

  async function passUntilLevel(): Promise<void> {
    const giveUp = (reason: Text) => host.turn((outlet) => handOver(outlet, reason));
    const onLevel = (outlet: JobOutlet, isCertain: boolean) =>
      handOver(outlet, errorOf(place()) ?? (isCertain ? undefined : CANCELLED));
    const shouldCut = () => cancelled.aborted && (!holdsBack || repeating(place()).length > 0);
    while (!job.now().ended && !place().handedOver) {
      try {
        if (shouldCut() && !holdsBack) return await giveUp(CANCELLED);
        if (shouldCut()) moveTo(cutShort(place(), CANCELLED));
        isOutdated = false;
        await runPass(context, () => shouldCut() || isOutdated, onLevel);
      } catch (error) {
        if (followSkip(error) || (await retry.after(error))) continue;
        if (!holdsBack) await giveUp(reasonOf(error));
        else if (repeating(place()).length > 0) moveTo(cutShort(place(), reasonOf(error)));
        // From here on giving up loses changes, which a passing fault must not cause.
        else if (!skipToMove(error) && (isHopeless(error) || cancelled.aborted)) await giveUp(reasonOf(error));
      }
    }
  }

  async function close({ writer }: JobOutlet, ending: Ending): Promise<void> {
    const { state, error } = ending;
    const source = stream.sources.findLast(({ name }) => live.savedPlace(name))!.name;
    const transaction = (await jobTransactions(context, source, 1))(0, 'done');
    if (state === 'finished') writeNotice(writer, 'done', transaction);
    else {
      const reason = `A replay ended early, and may have left rows at old values. ${error}`;
      writeNotice(writer, 'gap', transaction, gapBody(reason));
      runtime.metrics.record('gaps', { stream: stream.name }, 1);
    }
    return job.end(state, state === 'failed' ? errorOf(ending) : undefined);
  }

  async function run(): Promise<void> {
    await retry.until(() => job.now().place !== undefined, begin);
    await passUntilLevel();
    if (!job.now().ended) await host.turn((outlet) => close(outlet, place().handedOver!));
  }

  for (const { name } of stream.sources) noteMoved(name);
  return {
    run,
    onTimeline(source) {
      isOutdated = true;
      noteMoved(source);
    },
  };
}
