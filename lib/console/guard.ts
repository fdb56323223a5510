// Who may use the console. Any page in the operator's browser can send requests to loopback, and so can other users' programs.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const digest = (text: string) => createHash('sha256').update(text).digest();
const isSame = (given: string | null | undefined, secret: string) =>
  timingSafeEqual(digest(given ?? ''), digest(secret));
export const newSecret = (): string => randomBytes(24).toString('base64url');

export function createGuard(port: number) {
  const token = newSecret();
  // A cookie goes to every port of a host, so this one opens only the pages, which hold no data.
  const pass = `rowfan-${port}=${newSecret()}`;
  const hosts = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${port}`).host);
  return {
    token,
    cookie: `${pass}; HttpOnly; SameSite=Strict; Path=/`,
    /** Another site's name may resolve to loopback, and another site's page may send a request here. */
    isOwn: ({ headers: { host = '', origin } }: IncomingMessage): boolean =>
      hosts.includes(host) && (origin === undefined || origin === `http://${host}`),
    isInUrl: (url: URL): boolean => isSame(url.searchParams.get('token'), token),
    mayLoad: ({ headers }: IncomingMessage): boolean =>
      headers.cookie?.split('; ').some((each) => isSame(each, pass)) ?? false,
    mayCall: ({ headers }: IncomingMessage): boolean => isSame(headers.authorization, `Bearer ${token}`),
  };
}
