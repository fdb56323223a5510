import { isIPv6 } from 'node:net';
import { UsageError } from '../base/errors.ts';
import { type Endpoint, parseLogin } from '../options/url.ts';

const SOURCE = { spellings: ['mysql', 'mariadb'], port: 3306, example: 'mysql://USER@HOST:PORT' };

export function parseEndpoint(url: string): Endpoint {
  const { database, ...endpoint } = parseLogin(url, SOURCE);
  if (database === '') return endpoint;
  throw new UsageError(
    'The URL names a database, but a binlog covers the whole server. Remove it, and filter with "tables".',
  );
}

/** The URL of an endpoint, without its password. */
export const endpointUrl = ({ user, host, port }: Endpoint): string =>
  `mysql://${encodeURIComponent(user)}@${isIPv6(host) ? `[${host}]` : host}:${port}`;

/** HOST:PORT, the same for all the names of loopback. */
export const addressOf = ({ host, port }: Pick<Endpoint, 'host' | 'port'>): string =>
  `${host === 'localhost' || host === '::1' ? '127.0.0.1' : host}:${port}`;
