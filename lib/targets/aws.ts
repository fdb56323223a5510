// What the targets on AWS share.
import type { Clock } from '../base/clock.ts';
import { messageOf } from '../base/errors.ts';
import { errorName, failure, type Subject, THROTTLING } from '../store/aws/calls.ts';
import { type Entry, type Receipt, Refusal } from './target.ts';

const ENTRY_ATTEMPTS = 3;
const CHECK_EVERY = 60_000;
const FIRST_PAUSE = 100;
const TOO_LARGE = /TooLarge|TooLong|\btoo long\b|\bsize of the entries\b|\blength less than or equal to\b/i;

export const regionOf = (arn: string): string => arn.split(':')[3]!;

/** An error that tells deliver whether to wait, or to send less. */
function refusalOf(subject: Subject, name: string, detail: string): Error {
  const isTooLarge = !THROTTLING.test(name) && TOO_LARGE.test(`${name} ${detail}`);
  // Such a message may quote the value that is too long.
  const error = failure(subject, name, isTooLarge ? 'it is too large' : detail);
  if (isTooLarge) return new Refusal('too-large', error.message);
  if (THROTTLING.test(name)) return new Refusal('busy', error.message);
  return /^(Timeout|Abort)Error$/.test(name) ? new Refusal('timeout', error.message) : error;
}

export const calling = <T>(subject: Subject, call: Promise<T>): Promise<T> =>
  call.catch((error: unknown) => {
    throw refusalOf(subject, errorName(error), messageOf(error));
  });

/**
 * Runs `check` now. The function that it gives runs it again once a minute, or until it passes, since a resource can
 * change so that it swallows what it gets.
 */
export async function watched(clock: Clock, check: () => Promise<void>): Promise<() => Promise<void>> {
  let passing = check();
  let at = clock.monotonic();
  await passing;
  return () => {
    if (clock.monotonic() - at < CHECK_EVERY) return passing;
    at = clock.monotonic();
    return (passing = check().catch((error: unknown) => {
      at = -Infinity;
      throw error;
    }));
  };
}

/** Why one entry of a call failed. */
export interface EntryFailure {
  code: string;
  message: string | undefined;
  /** Another try would end the same way. */
  isFinal: boolean;
}

/**
 * `call` gives a failure or undefined for each of its entries. The SDK retries only whole calls, so this retries the
 * entries that fail. No two of them have an order to keep.
 */
export async function sendEach(
  subject: Subject,
  clock: Clock,
  entries: Entry[],
  call: (entries: Entry[]) => Promise<(EntryFailure | undefined)[]>,
): Promise<Receipt> {
  let left = entries;
  for (let attempt = 1; ; attempt++) {
    const results = await calling(subject, call(left));
    if (results.length !== left.length) throw failure(subject, 'BadAnswer', 'it did not account for every entry');
    const first = results.find((result) => result);
    if (!first) return { accepted: entries.length };
    left = left.filter((_, i) => results[i]);
    if (first.isFinal || attempt === ENTRY_ATTEMPTS)
      return {
        accepted: entries.indexOf(left[0]!),
        error: refusalOf(subject, first.code, first.message ?? 'no reason'),
      };
    await clock.sleep(FIRST_PAUSE * attempt);
  }
}
