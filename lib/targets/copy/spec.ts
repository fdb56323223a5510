// What the specs of `mysql` and `postgres` share.
import type { SecretRef } from '../../base/secrets.ts';
import { IN_ASSET, type TargetSpec } from '../spec.ts';
import { parseDatabaseUrl, type Scheme } from './url.ts';

export interface CopyOptions {
  url: string;
  password?: SecretRef;
  tls?: 'verify' | 'unverified' | 'off';
  ca?: SecretRef;
  adopt: string[];
  vpc: boolean;
}

/** For one statement, and for the work of one send that can be put off. */
export const TIMEOUT = 60_000;

function* undeployable({ url, tls = 'verify', vpc }: CopyOptions) {
  if (/^\w+:\/\/[^:]*:.*@/s.test(url))
    yield `url holds a password, ${IN_ASSET}. Set "password: { secretsManager: NAME }".`;
  if (tls !== 'verify' && !vpc) yield `tls is ${tls}, and the database is outside the VPC. Remove "tls".`;
}

export const copySpec = (product: string, scheme: Scheme): Omit<TargetSpec<CopyOptions>, 'load'> => ({
  description: `Tables in a ${product} database, kept equal to the source's.`,
  options: ({ checkedBy, flag, listOf, secret, section, text, word }) =>
    section({
      url: checkedBy((url) => parseDatabaseUrl(url, scheme)).describe(`The database: ${scheme}://USER@HOST:PORT/NAME.`),
      password: secret.optional().describe("Where the account's password is kept."),
      tls: word('verify', 'unverified', 'off').optional().describe('Default: verify, except on loopback.'),
      ca: secret.optional().describe("Where the PEM of the server's CA is kept."),
      adopt: listOf(text).default([]).describe('Tables that exist already, and that rowfan may overwrite and alter.'),
      vpc: flag.default(true).describe('The database is reached from inside the VPC.'),
    }).refine(({ tls = 'verify', ca }) => tls === 'verify' || !ca, '"ca" is for verifying the server. Remove "tls".'),
  holds: { url: 'private', password: 'secret', tls: 'plain', ca: 'secret' },
  localOnly: false,
  limits: () => ({
    takes: 'lines',
    mostBytes: Number.MAX_SAFE_INTEGER,
    defaultEvents: 100,
    timeout: 2 * TIMEOUT,
    isCopy: true,
    traits: { marksCopies: false, hasData: false },
  }),
  needs: (options) => ({ vpc: options.vpc, undeployable: [...undeployable(options)], ownFormat: 'SQL' }),
});
