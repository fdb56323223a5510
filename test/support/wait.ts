import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `condition` gives something truthy, and returns it. */
export async function until<T>(what: string, condition: () => T | Promise<T>, seconds = 60): Promise<NonNullable<T>> {
  for (const deadline = performance.now() + seconds * 1000; performance.now() < deadline; ) {
    const began = performance.now();
    const asked = condition();
    // One that parses a large file would otherwise take a core from what it waits for.
    const rest = Math.min(20 + 4 * (performance.now() - began), 400);
    const value = await asked;
    if (value) return value;
    await sleep(rest);
  }
  throw new Error(`Waited ${seconds} s for ${what}.`);
}

export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await new Promise((closed) => listener.close(closed));
  return port;
}
