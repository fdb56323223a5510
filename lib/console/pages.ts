// The files that scripts/build-web.ts makes from web/.
import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { RowfanError } from '../base/errors.ts';
import { newSecret } from './guard.ts';

const TYPES = { 'console.js': 'text/javascript', 'console.css': 'text/css', 'icon.svg': 'image/svg+xml' };

/** The UI library writes its colours into style elements, which carry the nonce. */
export const policyOf = (nonce?: string): string =>
  `default-src 'none'; script-src 'self'; style-src 'self'${nonce ? ` 'nonce-${nonce}'` : ''}; img-src 'self'; connect-src 'self'; ` +
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

function read(name: string): Buffer {
  try {
    return readFileSync(new URL(`../../web/${name}`, import.meta.url));
  } catch (error) {
    throw new RowfanError(`The console's ${name} is missing from this build. Run "npm run build".`, { cause: error });
  }
}

/** Every path that is not a file is a view of the one page. */
export function loadPages(): (path: string, response: ServerResponse) => void {
  const page = read('index.html').toString();
  const files = new Map(Object.entries(TYPES).map(([name, type]) => [`/${name}`, { type, body: read(name) }]));
  return (path, response) => {
    const nonce = newSecret();
    const { type, body } = files.get(path) ?? { type: 'text/html', body: page.replace('NONCE', nonce) };
    response
      .writeHead(200, { 'content-type': `${type}; charset=utf-8`, 'content-security-policy': policyOf(nonce) })
      .end(body);
  };
}
