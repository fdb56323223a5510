// Synthesizes the CDK app: in this process, or with the cdk command as a user does.
import { spawn } from 'node:child_process';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { App, Stack } from 'aws-cdk-lib';
import { Rowfan, type RowfanProps } from '../../infra/index.ts';
import { workspace } from './cli.ts';
import { readAssembly } from './rehearsal-template.ts';
import { owned, scratchFolder } from './scratch.ts';

export const NETWORK = { vpcId: 'vpc-0abc1234', availabilityZones: ['us-east-1a'], subnetIds: ['subnet-0abc1234'] };

export function configFile(config: object, files: Record<string, string> = {}): string {
  const { folder, write } = workspace(config);
  for (const [file, content] of Object.entries(files)) write(file, content);
  return join(folder, 'rowfan.yaml');
}

interface Options {
  stackName?: string;
  /** To put beside the config, by path. */
  files?: Record<string, string>;
  /** Runs before the construct is made, and may give it props. */
  before?: (stack: Stack) => Partial<RowfanProps> | undefined;
  after?: (rowfan: Rowfan, stack: Stack) => void;
  /** Runs aws-cdk-lib's validator, which takes a few seconds. */
  validate?: boolean;
}

export function synthesize(
  config: object,
  { stackName = 'rowfan', files, before, after, validate = false }: Options = {},
) {
  const context = {
    '@aws-cdk/core:validateAgainstDefaultRules': validate,
    // The cdk command's defaults, which add to a template's size.
    'aws:cdk:version-reporting': true,
    'aws:cdk:enable-path-metadata': true,
    'aws:cdk:enable-asset-metadata': true,
  };
  const app = new App({ outdir: scratchFolder(), context, stackTraces: false });
  const stack = new Stack(app, stackName);
  const rowfan = new Rowfan(stack, 'Rowfan', { config: configFile(config, files), ...before?.(stack) });
  after?.(rowfan, stack);
  process.env.CDK_VALIDATION = String(validate);
  const { directory, stacks } = app.synth();
  delete process.env.CDK_VALIDATION;
  const warnings = stacks[0]!.messages.filter(({ level }) => level === 'warning').map(({ entry }) => entry.data);
  return { ...readAssembly(directory, stackName), warnings };
}

/** Runs the cdk command, with nothing that would make it look outside this machine. */
export async function cdk(
  args: string[],
  { cwd = '.', env = {} }: { cwd?: string; env?: Record<string, string> } = {},
) {
  const child = owned(
    spawn(process.execPath, [resolve('node_modules/aws-cdk/bin/cdk'), ...args, '--no-notices', '--no-lookups'], {
      cwd,
      env: { ...process.env, CDK_HOME: scratchFolder(), CDK_DISABLE_VERSION_CHECK: 'true', NO_COLOR: '1', ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    }),
  );
  const exited = new Promise((finish) => child.once('close', finish));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
  return { code, output: stdout + stderr };
}
