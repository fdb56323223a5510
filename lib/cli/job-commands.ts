// What `backfill`, `verify` and `replay` share: saying that a job is submitted, following it, and cancelling it.

import { InvalidArgumentError } from 'commander';
import { render, rowfan, say } from '../base/advice.ts';
import { RowfanError } from '../base/errors.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import { errorOf } from '../model/job.ts';
import { deliveryTrouble } from '../operate/copies.ts';
import type { Installation } from '../operate/installation.ts';
import { cancelJobs, describeJob, isBeingRead, type JobStatus, waitForJob } from '../operate/jobs.ts';
import { shownName } from '../operate/stored-names.ts';
import { type OperatingOptions, report } from './operating.ts';
import { paint, paragraph } from './screen.ts';
import { CLEAR_LINE } from './terminal.ts';

export interface JobOptions extends OperatingOptions {
  wait?: boolean;
  cancel?: boolean;
}

/** Where there is no terminal to draw a bar on. */
const LINE_EVERY_MS = 10_000;
const BAR_WIDTH = 24;

export function parseRate(text: string): number {
  if (/^[1-9]\d{0,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of rows a second, such as 5000.');
}

/** `--cancel` is answer enough, so it asks nothing. */
export async function cancel(
  installation: Installation,
  subscription: string,
  kind: JobStatus['kind'],
  options: JobOptions,
) {
  const facts = await cancelJobs.apply(installation, await cancelJobs.plan(installation, { subscription, kind }));
  const ids = facts.cancelled.join(', ');
  report(options, facts, ids ? `Cancelling ${ids}.` : `${facts.subscription} has no ${kind} to cancel.`);
}

type Submitted = [installation: Installation, subscription: SubscriptionConfig, id: string, options: JobOptions];

/** Says that the job is submitted. With `--wait` it gives the job as it ended in each stream. */
export async function seeThrough(...[installation, subscription, id, options]: Submitted) {
  const facts = { id, subscription: shownName(subscription) };
  const reader = options.stack ? 'the reader is back' : say`${rowfan.run()} does`;
  const start = (await isBeingRead(installation, subscription))
    ? ''
    : say` No reader is running, so it starts when ${reader}.`;
  if (!options.wait) {
    report(options, facts, say`Submitted ${id}.${start} Follow it with ${rowfan.status()}.`);
    return undefined;
  }
  const waiting = render(say`Submitted ${id}.${start} It goes on if you stop waiting.`, options);
  process.stderr.write(`${paragraph(waiting, '').join('\n')}\n`);
  return follow(installation, subscription, id, options);
}

export async function announce(...[installation, subscription, id, options]: Submitted) {
  const jobs = await seeThrough(installation, subscription, id, options);
  if (!jobs) return;
  const facts = { id, subscription: shownName(subscription), jobs };
  if (options.json || jobs.every(({ state }) => state === 'finished'))
    report(options, facts, `${summary(jobs)}. Delivery may still be under way.`);
  requireFinished(jobs);
}

export function requireFinished(jobs: JobStatus[]): void {
  const failed = jobs.find(({ state }) => state !== 'finished');
  if (failed) throw new RowfanError(errorOf(failed) ?? `${failed.id} was cancelled.`);
  if (jobs.every(({ tables }) => tables === 0))
    throw new RowfanError(say`No table matched. Check --table, and the subscription's tables with ${rowfan.check()}.`);
}

/** A subscription to several streams has one job in each. */
const summary = (jobs: JobStatus[]) =>
  jobs.map((job) => `${jobs.length > 1 ? `${job.stream}: ` : ''}${describeJob(job)}`).join('; ');

function follow(...[installation, subscription, id, options]: Submitted): Promise<JobStatus[]> {
  const { stderr } = process;
  const { clock } = installation.runtime;
  let saidAt = clock.monotonic();
  let saidOfDelivery: string | undefined;
  return waitForJob(installation, subscription, id, async (jobs) => {
    // A verdict comes from the copy, so it waits for delivery too.
    const trouble = jobs[0]?.kind === 'verify' ? await deliveryTrouble(installation.store, subscription) : undefined;
    const told = trouble && render(trouble, options);
    if (told && told !== saidOfDelivery)
      stderr.write(`${stderr.isTTY ? CLEAR_LINE : ''}${paragraph(told, '').join('\n')}\n`);
    saidOfDelivery = told;
    if (stderr.isTTY) stderr.write(CLEAR_LINE + bar(jobs, stderr.columns || 80));
    else if (clock.monotonic() - saidAt >= LINE_EVERY_MS) {
      stderr.write(`${paint(summary(jobs))}\n`);
      saidAt = clock.monotonic();
    }
  }).finally(() => stderr.isTTY && stderr.write(CLEAR_LINE));
}

function bar(jobs: JobStatus[], width: number): string {
  const filled = Math.floor((BAR_WIDTH * jobs.reduce((sum, { fraction = 0 }) => sum + fraction, 0)) / jobs.length);
  const line = `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${paint(summary(jobs)).replaceAll('\n', ' ')}`;
  return line.slice(0, width - 1);
}
