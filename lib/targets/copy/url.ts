import { UsageError } from '../../base/errors.ts';
import { type Endpoint, parseLogin } from '../../options/url.ts';

const SCHEMES = {
  mysql: { spellings: ['mysql', 'mariadb'], port: 3306 },
  postgres: { spellings: ['postgres', 'postgresql'], port: 5432 },
};
export type Scheme = keyof typeof SCHEMES;

export interface DatabaseUrl extends Endpoint {
  database: string;
}

export function parseDatabaseUrl(url: string, scheme: Scheme): DatabaseUrl {
  const example = `${scheme}://USER@HOST:PORT/DATABASE`;
  const { database, ...endpoint } = parseLogin(url, { ...SCHEMES[scheme], example });
  if (!database) throw new UsageError(`The URL names no database. Write ${example}.`);
  return { ...endpoint, database };
}
