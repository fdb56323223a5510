// What both drivers need to log in.
import { rootCertificates } from 'node:tls';
import type { Secrets } from '../../base/secrets.ts';
import { addressOf, isLoopback } from '../../options/url.ts';
import type { CopyOptions } from './spec.ts';
import { type DatabaseUrl, parseDatabaseUrl, type Scheme } from './url.ts';

export const LOGIN_TIMEOUT = 10_000;

export interface Login extends DatabaseUrl {
  password: string;
  /** HOST:PORT, for messages. */
  address: string;
  tls: { rejectUnauthorized: boolean; ca: string[] } | undefined;
}

async function tlsOf({ tls, ca }: CopyOptions, host: string, secrets: Secrets): Promise<Login['tls']> {
  if (ca) return { rejectUnauthorized: true, ca: [await secrets.read(ca)] };
  const mode = tls ?? (isLoopback(host) ? 'off' : 'verify');
  if (mode !== 'verify') return mode === 'off' ? undefined : { rejectUnauthorized: false, ca: [] };
  const { default: rds, proxyBundle } = await import('aws-ssl-profiles');
  return { rejectUnauthorized: true, ca: [...rootCertificates, ...rds.ca, ...proxyBundle.ca] };
}

/** `fresh` after a failed login, since the secret may have been rotated. */
export async function loginOf(options: CopyOptions, scheme: Scheme, secrets: Secrets, fresh: boolean): Promise<Login> {
  const url = parseDatabaseUrl(options.url, scheme);
  return {
    ...url,
    password: url.password ?? (options.password ? await secrets.read(options.password, fresh) : ''),
    address: addressOf(url),
    tls: await tlsOf(options, url.host, secrets),
  };
}
