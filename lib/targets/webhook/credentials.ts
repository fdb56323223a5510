// A webhook's signing keys and headers. No message here may show a value.
import { createHmac } from 'node:crypto';
import { validateHeaderValue } from 'node:http';
import { unescape } from 'node:querystring';
import { messageOf, UsageError } from '../../base/errors.ts';
import type { Runtime } from '../../base/runtime.ts';
import type { Secrets } from '../../base/secrets.ts';
import type { Payload } from '../target.ts';
import type { WebhookOptions } from './spec.ts';

interface Credentials {
  keys: Buffer[];
  /** By lower-case name. */
  headers: Map<string, string>;
}

const SECRET = /^whsec_[A-Za-z0-9+/]{2,}={0,2}$/;

/** While the secrets cannot be read, each attempt would otherwise wait for that to fail. */
const RETRY_READ = 60_000;

/** The secrets are asked for at each send, so a rotation is followed as soon as their cache lapses. */
export async function openCredentials(config: WebhookOptions, { clock, log, secrets }: Runtime) {
  /** Undefined after the webhook has rejected them. */
  let last: Credentials | undefined = await readCredentials(config, secrets, false);
  let failedAt = -Infinity;
  return {
    async current(): Promise<Credentials> {
      if (last && clock.monotonic() - failedAt < RETRY_READ) return last;
      try {
        return (last = await readCredentials(config, secrets, !last));
      } catch (error) {
        if (!last) throw error;
        failedAt = clock.monotonic();
        log.warn(`The webhook's last secrets stay in use. ${messageOf(error)}`);
        return last;
      }
    },
    reject: () => void (last = undefined),
  };
}

async function readCredentials(config: WebhookOptions, secrets: Secrets, fresh: boolean): Promise<Credentials> {
  const words = (await secrets.read(config.secret, fresh)).trim().split(/\s+/);
  if (!words.every((word) => SECRET.test(word))) {
    const place = [config.secret.env, config.secret.secretsManager].filter(Boolean).join(' or ');
    throw new UsageError(
      `The webhook's secret in ${place} is not "whsec_" followed by base64. Make one with: echo "whsec_$(openssl rand -base64 32)"`,
    );
  }

  const headers = new Map([['user-agent', 'rowfan']]);
  const { username, password } = new URL(config.url);
  if (username || password) {
    headers.set('authorization', `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`);
  }
  for (const [name, source] of config.headers) {
    const value = typeof source === 'string' ? source : (await secrets.read(source, fresh)).trim();
    try {
      validateHeaderValue(name, value);
    } catch {
      throw new UsageError(`The webhook's header ${name} has a line break or another character that HTTP forbids.`);
    }
    headers.set(name.toLowerCase(), value);
  }
  return { keys: words.map((word) => Buffer.from(word.slice('whsec_'.length), 'base64')), headers };
}

/** All the headers of one attempt, signed as Standard Webhooks asks. */
export function signedHeaders({ keys, headers }: Credentials, { id, body }: Payload, now: number): Map<string, string> {
  const timestamp = String(Math.floor(now / 1000));
  const sign = (key: Buffer) => createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64');
  return new Map(headers)
    .set('webhook-id', id)
    .set('webhook-timestamp', timestamp)
    .set('webhook-signature', keys.map((key) => `v1,${sign(key)}`).join(' '));
}
