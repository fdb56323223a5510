// The URL of a database server.
import { isIP } from 'node:net';
import { UsageError } from '../base/errors.ts';

export interface Endpoint {
  host: string;
  port: number;
  user: string;
  /** From the URL. Refused at synth. */
  password?: string;
}

interface UrlForm {
  spellings: string[];
  port: number;
  example: string;
}

export const addressOf = ({ host, port }: Pick<Endpoint, 'host' | 'port'>): string =>
  `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;

export const isLoopback = (host: string): boolean =>
  host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));

/** Any part of a malformed URL may be a piece of its password, so no message quotes one. */
const refuse = (reason: string, fix: string) => new UsageError(`The URL ${reason}. ${fix}`);

function decode(text: string, part = 'user or password'): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw refuse(`has a stray % in its ${part}`, 'Write a percent sign as %25.');
  }
}

function parseAddress(address: string, form: UrlForm): { host: string; port: number } {
  const [, bracketed, name, port = String(form.port)] =
    /^(?:\[([^\]]*)\]|([\p{L}\p{N}_.-]+))(?::([^:]*))?$/u.exec(address) ?? [];
  const host = bracketed ?? name;
  if (host === undefined || (bracketed !== undefined && isIP(bracketed) !== 6)) {
    throw refuse('has no valid host', `Write ${form.example}, with an IPv6 address in brackets: [::1].`);
  }
  if (!/^\d+$/.test(port) || Number(port) < 1 || Number(port) > 65_535) {
    throw refuse('has no valid port', `Write a number from 1 to 65535, or leave it out for ${form.port}.`);
  }
  return { host: host.toLowerCase(), port: Number(port) };
}

/** Reads SCHEME://USER[:PASSWORD]@HOST[:PORT][/DATABASE]. Unlike `new URL`, it lets a password hold a bare @, /, ? or #. */
export function parseLogin(url: string, form: UrlForm): Endpoint & { database: string } {
  const [, scheme = '', rest = ''] = /^(\w+):\/\/(.*)$/s.exec(url.trim()) ?? [];
  const fix = `Write ${form.example}.`;
  if (!form.spellings.includes(scheme.toLowerCase())) throw refuse(`does not start with ${form.spellings[0]}://`, fix);
  const at = rest.lastIndexOf('@');
  const [user = '', ...password] = rest.slice(0, Math.max(at, 0)).split(':');
  if (user === '') throw refuse('names no user', fix);
  const place = rest.slice(at + 1).replace(/\/$/, '');
  if (/[?#]/.test(place))
    throw refuse('has options after its host', 'Remove them. TLS is set with "tls" in the config.');
  const [address = '', ...path] = place.split('/');
  return {
    ...parseAddress(address, form),
    user: decode(user),
    ...(password.length > 0 && { password: decode(password.join(':')) }),
    database: decode(path.join('/'), 'database'),
  };
}
