// What every page is drawn from. All pages share one look at the store, which on AWS is billed.
import type { StateFlags } from '../base/advice.ts';
import { deliveryState, sourceState, streamState } from '../monitor/states.ts';
import { readHealth } from '../operate/health.ts';
import type { Installation } from '../operate/installation.ts';
import { describeJob, hasEnded } from '../operate/jobs.ts';
import { shownName } from '../operate/stored-names.ts';
import { isCopy } from '../targets/registry.ts';
import { createHistory } from './history.ts';

const EVERY_MS = { local: 2000, deployed: 10_000 };

export type Overview = Awaited<ReturnType<ReturnType<typeof watchOverview>['read']>>;

export function watchOverview(open: () => Promise<Installation>, flags: StateFlags) {
  const every = flags.stack === undefined ? EVERY_MS.local : EVERY_MS.deployed;
  const record = createHistory();
  let recorded: { at: number; history: ReturnType<typeof record> } | undefined;

  async function look() {
    const installation = await open();
    const health = await readHealth(installation, flags);
    const { time, streams } = health;
    const configs = new Map(installation.config.subscriptions.map((each) => [shownName(each), each]));
    // An action is followed by a look at once, which would make a jagged rate.
    if (!recorded || time - recorded.at > every / 2) recorded = { at: time, history: record(health) };
    return {
      ...health,
      every,
      history: recorded.history,
      streams: streams.map((stream) => ({
        ...stream,
        state: streamState(stream),
        sources: stream.sources.map((source) => ({ ...source, state: sourceState(stream, source) })),
      })),
      subscriptions: health.subscriptions.map(({ cursors: _cursors, ...subscription }, at) => ({
        ...subscription,
        state: deliveryState(health.subscriptions[at]!, streams),
        target: configs.get(subscription.name)!.deliver.kind,
        isCopy: isCopy(configs.get(subscription.name)!),
      })),
      jobs: health.jobs.map((job) => ({ ...job, progress: describeJob(job), hasEnded: hasEnded(job) })),
    };
  }

  let latest: { at: number; overview: ReturnType<typeof look> } | undefined;
  return {
    read() {
      if (!latest || performance.now() - latest.at > 0.9 * every) latest = { at: performance.now(), overview: look() };
      return latest.overview;
    },
    forget(): void {
      latest = undefined;
    },
  };
}
