// Starts a session's jobs as their orders come, and shows them the live feed.
import { messageOf } from '../base/errors.ts';
import type { ChangeSink, Transaction } from '../model/change.ts';
import type { Job, JobOrder } from '../model/job.ts';
import type { Changes } from '../source/feed.ts';
import type { JobHost, JobSetting } from './host.ts';
import { createRunner, newJob } from './kinds.ts';
import { watchLiveFeed } from './live-feed.ts';
import { mayStart, readOrders, withoutOldJobs } from './orders.ts';
import { createRecords } from './records.ts';
import { withheld } from './replay/place.ts';
import { createRereads } from './rereads.ts';
import type { Runner } from './runner.ts';
import { watchedSink } from './watched-sink.ts';

const ORDER_POLL_MS = { usual: 1000, untilJobsEnd: 100 };

export interface Jobs {
  /** In place of `changes.write`, for every live transaction. */
  writeLive(changes: Changes, sink: ChangeSink, transaction: Transaction): Iterable<void>;
  onTimeline(source: string): void;
  /** Resolves after the session has ended. It never rejects. */
  done: Promise<void>;
}

/** With `once`, jobs watch the live feed and do not advance. */
export function startJobs(setting: JobSetting, host: JobHost): Jobs {
  const { stream, store, runtime, untilJobsEnd } = setting;
  const { clock, log } = runtime;
  const { signal } = host;
  const records = createRecords(setting, host);
  const live = watchLiveFeed(host, clock);
  const runners = new Map<string, Runner & { cancel?(): void }>();
  // A run that ends by itself orders them between its rounds, which it counts.
  const rereads = createRereads(store.meta, stream, untilJobsEnd ? [] : setting.subscriptions, clock);
  const running = new Set<Promise<void>>();

  function runnerOf(job: Job) {
    const subscription = setting.subscriptions.find(({ name }) => name === job.subscription);
    if (!subscription) {
      const error = `The reader's config has no subscription ${job.subscription} on the stream ${stream.name}. Restart or deploy it with that subscription, and submit the job again.`;
      return { run: () => host.turn(() => records.recordOf(job).end('failed', error)) };
    }
    const canceller = new AbortController();
    const own = { ...runtime, log: log.child({ subscription: subscription.name }) };
    const context = { ...setting, runtime: own, host, live, subscription, cancelled: canceller.signal };
    const runner = createRunner(job, (kind) => ({ ...context, job: records.recordOf(kind) }));
    const mayRun = () => live.hasCaughtUp() || canceller.signal.aborted;
    return { ...runner, run: () => host.turn(() => {}, mayRun).then(runner.run), cancel: () => canceller.abort() };
  }

  function launch(job: Job): void {
    const ran = runners
      .get(job.id)!
      .run()
      .catch((error: unknown) => {
        if (!signal.aborted) log.warn(`The job ${job.id} was interrupted: ${messageOf(error)}`);
        host.endSession();
      })
      .finally(() => {
        running.delete(ran);
        // An interrupted job keeps watching whatever the session still writes.
        if (records.recordOf(job).now().ended) runners.delete(job.id);
      });
    running.add(ran);
  }

  function startOrders(orders: JobOrder[]): void {
    const waiting: JobOrder[] = [];
    for (const order of orders.filter(({ id }) => !records.all().some((job) => job.id === id))) {
      const [job, all] = [newJob(order), records.all()];
      if (order.cancelled) records.replace([...all, { ...job, ended: { state: 'cancelled', at: clock.now() } }]);
      else if (mayStart(order, waiting, all)) {
        records.replace([...withoutOldJobs(all, orders), job]);
        const reason = job.kind === 'backfill' && job.reread ? ` ${job.reread.reason}` : '';
        log.info(`Starting the ${job.kind} of ${job.subscription}.${reason}`);
        runners.set(job.id, runnerOf(job));
        launch(job);
      } else waiting.push(order);
    }
  }

  async function followOrders(resumed: Job[]): Promise<void> {
    let failing = false;
    for (; !signal.aborted; await clock.sleep(ORDER_POLL_MS[untilJobsEnd ? 'untilJobsEnd' : 'usual'], signal)) {
      try {
        const orders = await readOrders(store.meta, stream.name, () => host.saved());
        if (signal.aborted) break;
        for (const { id, cancelled } of orders) if (cancelled) runners.get(id)?.cancel?.();
        resumed.splice(0).forEach(launch);
        startOrders(orders);
        const ordered = await rereads.order(orders, records.all());
        if (ordered.length > 0 && !signal.aborted) startOrders([...orders, ...ordered]);
        failing = false;
      } catch (error) {
        if (!failing) log.warn(`Cannot look for jobs, and will try again: ${messageOf(error)}`);
        failing = true;
      }
      if (untilJobsEnd && (running.size === 0 || live.isDown())) host.endSession();
    }
    await Promise.all(running);
  }

  function* writeWatched(changes: Changes, sink: ChangeSink, transaction: Transaction): Iterable<void> {
    const watched = watchedSink(sink, (change) => runners.forEach((runner) => runner.onChange?.(change)));
    yield* changes.write(watched, withheld(transaction, records.all()));
    runners.forEach((runner) => runner.afterTransaction?.());
  }

  const resumed = records.all().filter(({ ended }) => !ended);
  for (const job of resumed) runners.set(job.id, runnerOf(job));
  return {
    done: setting.once ? Promise.resolve() : followOrders(resumed),
    writeLive: (changes, sink, transaction) =>
      runners.size > 0
        ? records.savingAfter(writeWatched(changes, sink, transaction))
        : changes.write(sink, transaction),
    onTimeline(source) {
      live.onTimeline(source);
      runners.forEach((runner) => runner.onTimeline?.(source));
    },
  };
}
