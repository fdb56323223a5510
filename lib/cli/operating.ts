// What the operating commands share: they act on local state or, with --stack, on a deployment.
import { type Command, Option } from 'commander';
import { render, type Text } from '../base/advice.ts';
import { errorAt } from '../base/errors.ts';
import type { Installation } from '../operate/installation.ts';
import { type ConfigOptions, configCommand, stateFolder } from './options.ts';
import { paragraph, print } from './screen.ts';
import { localRuntime } from './terminal.ts';

export interface OperatingOptions extends ConfigOptions {
  stack?: string;
  json?: boolean;
}

export const stackOption = (): Option =>
  new Option('--stack <name>', 'act on this deployment, with the config that it runs').conflicts('state');

export const operatingCommand = (name: string): Command =>
  configCommand(name).addOption(stackOption()).option('--json', 'print JSON');

export interface OpenInstallation extends Installation {
  /** Reads a local config again. */
  reread(): Promise<OpenInstallation>;
}

export async function onStack(name: string): Promise<OpenInstallation> {
  const { openStack } = await import('../operate/stack.ts');
  const runtime = localRuntime();
  const stack: OpenInstallation = {
    ...(await openStack(name, runtime)),
    broken: [],
    runtime,
    reread: async () => stack,
  };
  return stack;
}

export async function withInstallation<Result>(
  options: OperatingOptions,
  action: (installation: OpenInstallation) => Promise<Result>,
): Promise<Result> {
  const act: typeof action = (installation) =>
    action(installation).catch((error: unknown) => Promise.reject(errorAt(error, options)));
  if (options.stack !== undefined) return act(await onStack(options.stack));
  const runtime = localRuntime();
  const [{ readLocalConfig, requireConfigOrState }, { openEmbeddedStore }] = await Promise.all([
    import('../operate/local-config.ts'),
    import('../store/embedded/store.ts'),
  ]);
  const folder = stateFolder(options);
  requireConfigOrState(options.config, folder);
  const store = await openEmbeddedStore(folder);
  const reread = async (): Promise<OpenInstallation> => ({
    ...(await readLocalConfig(options.config, folder, store)),
    store,
    runtime,
    reread,
  });
  try {
    return await act(await reread());
  } finally {
    await store.close();
  }
}

/** Prints `facts` under --json, and otherwise `text`, whose commands then act where this one did. */
export const report = (options: OperatingOptions, facts: unknown, text: Text): void =>
  print(options, facts, () => paragraph(render(text, options), ''));
