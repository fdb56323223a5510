import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../lib/base/errors.ts';
import type { Config, SubscriptionConfig } from '../lib/config/types.ts';
import { shownName } from '../lib/operate/stored-names.ts';
import { compileNow, type Program, sourceHash } from '../lib/transform/compile.ts';

/** Gives each transform's program by its subscription's name, and the config without a path of this machine. */
export function compileTransforms(written: Config) {
  const programs = new Map<string, Program>();
  const hashes: [file: string, hash: string][] = [];
  const subscriptions = written.subscriptions.map((subscription): SubscriptionConfig => {
    const { name, transform } = subscription;
    if (!transform) return subscription;
    try {
      const { files, ...program } = compileNow(transform);
      programs.set(name, program);
      for (const file of files) hashes.push([file, sourceHash(readFileSync(resolve(transform.folder, file)))]);
    } catch (error) {
      throw error instanceof UsageError
        ? new UsageError(`Subscription ${shownName(subscription)}: ${error.message}`)
        : error;
    }
    return { ...subscription, transform: { ...transform, folder: '' } };
  });
  const transformFiles = hashes.length > 0 ? Object.fromEntries(hashes) : undefined;
  return { config: { ...written, subscriptions }, programs, transformFiles };
}
