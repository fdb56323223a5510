// Standard Webhooks' signatures, with Web Crypto.

const SECRET = /^whsec_[A-Za-z0-9+/]{2,}={0,2}$/;
/** In seconds. A request that is older may be a recording. */
const TOLERANCE = 300;

const fromBase64 = (text: string) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

/** There are several while a secret is being rotated, with spaces between them. */
export function keysIn(secret: string | undefined): Uint8Array<ArrayBuffer>[] {
  const words = (secret ?? '').trim().split(/\s+/);
  if (words.every((word) => SECRET.test(word))) return words.map((word) => fromBase64(word.slice('whsec_'.length)));
  throw new Error(
    `The webhook's secret is ${secret ? 'not "whsec_" followed by base64' : 'missing'}. Give the one that the subscription names.`,
  );
}

const imported = (key: Uint8Array<ArrayBuffer>) =>
  crypto.subtle.importKey('raw', key, { name: 'HMAC', hash: 'SHA-256' }, false, ['sign', 'verify']);

const contentOf = (id: string, timestamp: string, body: ArrayBuffer | string) =>
  new Blob([`${id}.${timestamp}.`, body]).arrayBuffer();

export async function signatureHeaders(keys: Uint8Array<ArrayBuffer>[], id: string, body: string) {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const content = await contentOf(id, timestamp, body);
  const signatures = keys.map(async (key) => {
    const bytes = new Uint8Array(await crypto.subtle.sign('HMAC', await imported(key), content));
    return `v1,${btoa(String.fromCharCode(...bytes))}`;
  });
  const signature = (await Promise.all(signatures)).join(' ');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature };
}

export async function isSigned(keys: Uint8Array<ArrayBuffer>[], headers: Headers, body: ArrayBuffer): Promise<boolean> {
  const [id, timestamp, signatures] = ['id', 'timestamp', 'signature'].map((name) => headers.get(`webhook-${name}`));
  if (!id || !timestamp || !signatures || !(Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE)) return false;
  const content = await contentOf(id, timestamp, body);
  for (const [, signature] of signatures.matchAll(/(?:^| )v1,([A-Za-z0-9+/]{43}=)(?= |$)/g)) {
    for (const key of keys) {
      if (await crypto.subtle.verify('HMAC', await imported(key), fromBase64(signature!), content)) return true;
    }
  }
  return false;
}
