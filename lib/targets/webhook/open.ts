import { STATUS_CODES } from 'node:http';
import { type Dispatcher, Pool } from 'undici';
import type { Clock } from '../../base/clock.ts';
import { messageOf, RowfanError } from '../../base/errors.ts';
import type { Runtime } from '../../base/runtime.ts';
import type { Open } from '../spec.ts';
import { type Payload, type PayloadSending, Refusal } from '../target.ts';
import { openCredentials, signedHeaders } from './credentials.ts';
import { publicLookup, type Resolver, requirePublicUrl } from './public-address.ts';
import { reach } from './reach.ts';
import type { WebhookOptions } from './spec.ts';

/** A response's body is read only to keep the connection, which is not worth more than this. */
const DRAIN = { bytes: 65_536, time: 250 };
/** A timer that is this late shows that the process stood still. */
const STALL = 500;

type Answer = Pick<Dispatcher.ResponseData, 'statusCode' | 'headers'>;

export const open: Open<WebhookOptions> = (options, { runtime, deployed, traits: { contentType } }) =>
  openWebhook(options, runtime, { publicOnly: deployed && !options.vpc, contentType });

export async function openWebhook(
  config: WebhookOptions,
  runtime: Runtime,
  { publicOnly, contentType, resolve }: { publicOnly: boolean; contentType: string; resolve?: Resolver },
): Promise<PayloadSending> {
  const { clock } = runtime;
  const url = new URL(config.url);
  if (publicOnly) requirePublicUrl(url);
  const credentials = await openCredentials(config, runtime);
  // A path or a query can hold a token, so messages name the host alone.
  const subject = `The webhook at ${url.host}`;
  const connect = { timeout: config.timeout + 1000, ...(publicOnly && { lookup: publicLookup(resolve) }) };
  const pool = new Pool(url.origin, { headersTimeout: 0, bodyTimeout: 0, connect });

  async function post(payload: Payload, headers: Map<string, string>): Promise<Answer | undefined> {
    const abandon = new AbortController();
    const { signal } = abandon;
    const request = pool.request({
      method: 'POST',
      path: url.pathname + url.search,
      headers: new Map([['content-type', contentType], ...headers]),
      body: payload.body,
      signal,
    });
    try {
      const response = await within(clock, config.timeout, request);
      if (response) await within(clock, DRAIN.time, response.body.dump({ limit: DRAIN.bytes }));
      return response;
    } catch (error) {
      if (error instanceof RowfanError) throw error;
      throw new RowfanError(`${subject} cannot be reached: ${messageOf(error).trim()}.`);
    } finally {
      abandon.abort('abandoned');
    }
  }

  return {
    async send(payload) {
      const answer = await post(payload, signedHeaders(await credentials.current(), payload, clock.now()));
      if (!answer) throw new Refusal('timeout', `${subject} gave no answer within ${config.timeout / 1000} s.`);
      if (answer.statusCode >= 200 && answer.statusCode < 300) return;
      if (answer.statusCode === 401 || answer.statusCode === 403) credentials.reject();
      throw failureOf(subject, answer, clock.now());
    },
    reach: () => reach(url, connect),
    close: () => pool.destroy(),
  };
}

/** Undefined if `work` takes longer than `time`. */
async function within<T>(clock: Clock, time: number, work: Promise<T>): Promise<T | undefined> {
  const done = new AbortController();
  // A process that was suspended runs its timers before it reads the answer that came meanwhile.
  async function timeOut(): Promise<undefined> {
    const due = clock.monotonic() + time;
    await clock.sleep(time, done.signal);
    return clock.monotonic() - due > STALL && !done.signal.aborted ? timeOut() : undefined;
  }
  try {
    return await Promise.race([work, timeOut()]);
  } finally {
    done.abort('done');
  }
}

function failureOf(subject: string, { statusCode, headers }: Answer, now: number): Error {
  const answered = `${subject} answered ${statusCode} ${STATUS_CODES[statusCode] ?? '(unknown status)'}.`;
  if (statusCode === 410) return new Refusal('gone', answered);
  if (statusCode === 413) return new Refusal('too-large', answered);
  if (statusCode < 400) return new RowfanError(`${answered} Redirects are not followed: set url to the final address.`);
  if (statusCode === 401 || statusCode === 403) {
    return new RowfanError(`${answered} Check that both sides have the same secret and headers.`);
  }
  const wait = retryAfter(String(headers['retry-after']).trim(), now);
  return wait > 0 ? new Refusal('busy', answered, wait) : new RowfanError(answered);
}

/** Seconds, or an HTTP date. NaN for anything else. */
const retryAfter = (header: string, now: number): number =>
  /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
