// All that the pages can ask for. Each entry hands over to the operation that the command line uses.
import * as z from 'zod';
import { hiddenFrom } from '../config/build.ts';
import { eventText, recentChanges, watchChanges } from '../operate/changes.ts';
import { discardLetters, listLetters, redriveLetters, showLetters, skipEvent } from '../operate/dead-letters.ts';
import type { Installation } from '../operate/installation.ts';
import { cancelJobs, submitBackfill } from '../operate/jobs.ts';
import { findSubscription } from '../operate/names.ts';
import { switchDelivery } from '../operate/pause.ts';
import { streamSettings, subscriptionSettings } from '../operate/settings.ts';
import { traceRow } from '../operate/trace.ts';
import { checkDraft } from '../review/draft.ts';
import { draftChoices, draftSchema } from '../review/draft-form.ts';
import { previewDraft, recentTables, remembering } from '../review/draft-preview.ts';
import { action, applying, feed, planning, query } from './operation.ts';
import { readTraceForm, traceFormSchema } from './trace-form.ts';

const MOST_LETTERS = 50;

const subscription = z.string();
const letters = z.object({ subscription, ids: z.array(z.string()) });
const blocker = z.object({ subscription, group: z.string().optional() });
const jobs = z.object({ subscription, kind: z.enum(['backfill', 'verify', 'replay']) });
const backfill = z.object({
  subscription,
  kind: z.enum(['backfill', 'verify']),
  tables: z.array(z.string()).min(1).optional(),
  sources: z.array(z.string()).min(1).optional(),
  where: z.string().optional(),
  rate: z.int().positive().optional(),
  repair: z.literal(true).optional(),
});

const recent = remembering(recentChanges);

/** For showing a subscription's events. Its right to a sensitive column is not that of whoever looks at the console. */
function withoutSensitive(installation: Installation): Installation {
  const { config } = installation;
  const subscriptions = config.subscriptions.map((each) => ({ ...each, sensitive: hiddenFrom('', config.streams) }));
  return { ...installation, config: { ...config, subscriptions } };
}

export const API = {
  about: query(z.object({}), async ({ flags: { stack, config }, readOnly }) => ({ stack, config, readOnly })),
  overview: query(z.object({}), ({ overview }) => overview()),

  subscriptionSettings: query(z.object({ subscription }), async ({ installation }, input) =>
    subscriptionSettings(installation.config, input.subscription),
  ),
  streamSettings: query(z.object({ stream: z.string() }), async ({ installation }, input) =>
    streamSettings(installation.config, input.stream),
  ),

  setPaused: action(z.object({ subscription, paused: z.boolean() }), ({ installation }, input) =>
    switchDelivery(installation, input.subscription, input.paused),
  ),
  listLetters: query(z.object({ subscription }), ({ installation }, input) =>
    listLetters(installation, input.subscription, MOST_LETTERS),
  ),
  showLetters: feed(letters, ({ installation }, input) => showLetters(withoutSensitive(installation), input)),
  redrive: action(letters, ({ installation }, input) => redriveLetters(installation, input)),
  planDiscard: planning(letters, discardLetters),
  discard: applying(letters, discardLetters),
  planSkip: planning(blocker, {
    plan: (installation, input) => skipEvent.plan(withoutSensitive(installation), input),
  } satisfies Pick<typeof skipEvent, 'plan'>),
  skip: applying(blocker, skipEvent),
  backfill: action(backfill, async ({ installation }, { subscription: name, ...wish }) => ({
    id: await submitBackfill(installation, findSubscription(installation.config, name), wish, Date.now()),
  })),
  planCancel: planning(jobs, cancelJobs),
  cancel: applying(jobs, cancelJobs),

  traceQuery: query(traceFormSchema, async ({ flags }, form) => readTraceForm(form, flags, Date.now())),
  trace: feed(
    z.object({ table: z.string(), key: z.record(z.string(), z.string()), since: z.number().optional() }),
    ({ installation, signal }, input) => traceRow(installation, input, signal),
  ),
  watch: feed(z.object({ table: z.string().optional() }), async function* ({ installation, signal }, input) {
    for await (const news of watchChanges(installation, input, signal))
      yield 'seen' in news ? { events: news.seen.map(eventText), passedOver: news.passedOver } : news;
  }),

  draftChoices: query(z.object({}), async ({ installation }) => draftChoices(installation.config)),
  checkDraft: query(draftSchema, async ({ installation, flags }, draft) => {
    const { subscription: _built, ...checked } = checkDraft(installation, flags, draft);
    return checked;
  }),
  previewDraft: query(draftSchema, (context, draft) => previewDraft(context, draft, recent)),
  recentTables: query(z.object({ stream: z.string() }), (context, { stream }) => recentTables(context, stream, recent)),
};

export type Api = typeof API;
