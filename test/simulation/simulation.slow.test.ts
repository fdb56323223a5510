import { expect, it } from 'vitest';
import { checkSeeds } from './check.ts';
import { checkCopies } from './check-copies.ts';

/** Multiplies the number of seeds. */
const TIMES = Number(process.env.ROWFAN_SIMULATION_TIMES ?? 1);

it('loses, repeats and reorders nothing through faults in the reader and route', async () => {
  expect((await checkSeeds(1000, 60 * TIMES, { faulty: ['reader', 'route'] })).size).toBeGreaterThan(30);
});

it('loses and reorders nothing through faults everywhere', async () => {
  expect((await checkSeeds(2000, 60 * TIMES, { faulty: ['reader', 'route', 'deliver'] })).size).toBeGreaterThan(50);
});

it.each([undefined, 'on a new timeline'] as const)(
  'keeps jobs exact through faults (a jump back: %s)',
  async (jumpsBack) => {
    await checkSeeds(3000, 10 * TIMES, { faulty: ['reader', 'route', 'deliver'], jobs: true, jumpsBack });
  },
);

it('keeps a consumer that writes by key equal through faults, rejections and deploys', async () => {
  await checkCopies(15, 20 * TIMES, { faulty: ['reader', 'route', 'deliver'] });
});
