// What the parts of a group's turn share.
import { rowfan, say } from '../base/advice.ts';
import type { Clock } from '../base/clock.ts';
import { RowfanError } from '../base/errors.ts';
import type { SubscriptionConfig } from '../config/types.ts';
import type { Message, Store } from '../store/store.ts';
import type { OpenCursor } from './cursor.ts';
import type { Pending } from './pending.ts';
import type { Report } from './report.ts';
import type { Sender } from './sender.ts';
import type { Pause } from './state.ts';
import type { StridingCursor } from './stride.ts';

/** How often a busy group looks for a pause, and at most how often one that cannot go on looks again. */
export const POLL = 2000;
const LONGEST_POLL = 120_000;

/** When a group that cannot go on looks again. Where each look is billed, that grows with the wait of its first message. */
export function pollDelay({ store, clock }: Pick<Delivery, 'store' | 'clock'>, [first]: Message[]): number {
  const waited = first && store.queues.billedBySize ? clock.now() - first.sentAt : 0;
  return Math.min(LONGEST_POLL, Math.max(POLL, Math.ceil(waited / 20)));
}

/** For a target that wants many changes at once: they wait for `time`, and it then gets about `bytes` at a time. */
export interface Gathering {
  time: number;
  bytes: number;
  /** The run is about to end, so nothing should wait. */
  isEnding(): boolean;
}

/** What all the groups of a subscription share. */
export interface Delivery {
  subscription: SubscriptionConfig;
  store: Store;
  clock: Clock;
  sender: Sender;
  gathering: Gathering | undefined;
  report: Report;
  /** The target's, if it puts work off. */
  onWake: ((group: string) => Promise<void>) | undefined;
  /** Puts today's rules in force on what was queued under earlier ones. */
  screen(pending: Pending): Promise<Pending>;
  openCursor(group: string): Promise<OpenCursor>;
}

export interface OpenGroup extends OpenCursor, Pick<Delivery, 'subscription' | 'store' | 'clock'> {
  group: string;
}

export interface Turn extends Delivery, OpenGroup, StridingCursor {
  pause: Pause;
  /** The messages that are not finished yet. */
  rest: Message[];
}

/** The group can go no further until an operator has dealt with dead letters. */
export class HeldUp extends RowfanError {
  constructor({ subscription, group }: OpenGroup, because: string) {
    super(
      say`The group ${group} waits, because ${because}. Run ${rowfan.redrive(subscription.name)}, or discard them.`,
    );
  }
}
