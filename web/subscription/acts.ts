// What can be done to a subscription, and the words for what was done.
import { plural } from '../../lib/base/text.ts';
import { call, type InputOf, type Job } from '../api.ts';

/** Gives what it did. */
export type Act = () => Promise<string>;

/** An act that can lose something. It is reached only through its plan. */
export interface Risk {
  title: string;
  verb: string;
  plan(this: void): Promise<{ consequences: string[]; apply: Act }>;
}

export async function setPaused(subscription: string, paused: boolean): Promise<string> {
  const { changed, messages } = await call('setPaused', { subscription, paused });
  if (paused)
    return `${changed ? `Paused ${subscription}` : `${subscription} was paused already`}. Its changes are kept until it is resumed.`;
  return `${changed ? `Resumed ${subscription}` : `${subscription} was not paused`}. It has ${plural(messages, 'message')} waiting.`;
}

export async function redrive(subscription: string, ids: string[]): Promise<string> {
  const { redriven, events, paused } = await call('redrive', { subscription, ids });
  if (redriven.length === 0) return `${subscription} has no dead letters.`;
  const wait = paused ? ` That waits until ${subscription} is resumed.` : '';
  return `Queued ${plural(redriven.length, 'dead letter')} with ${plural(events, 'event')}. Each is removed once it is delivered.${wait}`;
}

export const submit = async (order: InputOf<'backfill'>): Promise<string> =>
  `Submitted ${(await call('backfill', order)).id}. Its progress is under Jobs.`;

export const discarding = (subscription: string, ids: string[]): Risk => ({
  title: ids.length > 0 ? 'Discard this dead letter?' : 'Discard all dead letters?',
  verb: 'Discard',
  async plan() {
    const { consequences, ...plan } = await call('planDiscard', { subscription, ids });
    const apply = async () => `Discarded ${plural((await call('discard', plan)).discarded.length, 'dead letter')}.`;
    return { consequences, apply };
  },
});

export const skipping = (subscription: string, group: string): Risk => ({
  title: 'Skip the blocking event?',
  verb: 'Skip',
  async plan() {
    const { consequences, ...plan } = await call('planSkip', { subscription, group });
    const apply = async () =>
      `The event is now the dead letter ${(await call('skip', plan)).deadLetter}. The group goes on at its next attempt.`;
    return { consequences, apply };
  },
});

export const cancelling = (subscription: string, kind: Job['kind']): Risk => ({
  title: `Cancel each ${kind} of ${subscription}?`,
  verb: `Cancel ${kind}`,
  async plan() {
    const { consequences, ...plan } = await call('planCancel', { subscription, kind });
    return { consequences, apply: async () => `Cancelled ${(await call('cancel', plan)).cancelled.join(', ')}.` };
  },
});

/** What a dialog needs to carry out its act. It is closed once that succeeds. */
export interface DialogProps {
  run(this: void, act: Act): void;
  isRunning: boolean;
  error: Error | null;
  clearError(this: void): void;
  close(this: void): void;
}
