#!/usr/bin/env node
import module, { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { codeOf, messageOf, RowfanError, UsageError } from '../base/errors.ts';
import { limitHeapGrowth } from '../base/heap.ts';
import { printable } from '../base/text.ts';
import { watchOutput } from './output.ts';

/** Only the command that runs is loaded, which keeps starting quick. */
const COMMANDS = new Map<string, () => Promise<{ command: Command }>>([
  ['init', () => import('./init.ts')],
  ['check', () => import('./check.ts')],
  ['run', () => import('./run.ts')],
  ['tail', () => import('./tail.ts')],
  ['explain', () => import('./explain.ts')],
  ['types', () => import('./types.ts')],
  ['test', () => import('./test.ts')],
  ['diff', () => import('./diff.ts')],
  ['import', () => import('./import.ts')],
  ['status', () => import('./status.ts')],
  ['console', () => import('./console.ts')],
  ['trace', () => import('./trace.ts')],
  ['smoke-test', () => import('./smoke-test.ts')],
  ['pause', () => import('./pause.ts')],
  ['resume', () => import('./resume.ts')],
  ['backfill', () => import('./backfill.ts')],
  ['verify', () => import('./verify.ts')],
  ['replay', () => import('./replay.ts')],
  ['dead-letters', () => import('./dead-letters.ts')],
  ['forget', () => import('./forget.ts')],
  ['cursor', () => import('./cursor.ts')],
  ['schema', () => import('./schema.ts')],
]);

function withErrorHandling(command: Command): Command {
  command.commands.forEach(withErrorHandling);
  return command.exitOverride().showHelpAfterError('Add --help for the options.');
}

async function main(): Promise<void> {
  const { version } = createRequire(import.meta.url)('rowfan/package.json') as { version: string };
  const program = new Command('rowfan')
    .description("Reads MySQL shards' binlogs once, merges them, and delivers each team's changes.")
    .version(version)
    .addHelpText('after', '\nTo begin:\n  rowfan tail mysql://USER:PASSWORD@HOST    print changes as they commit');
  const named = COMMANDS.get(process.argv[2] ?? '');
  for (const load of named ? [named] : COMMANDS.values()) program.addCommand((await load()).command);
  await withErrorHandling(program).parseAsync();
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  // An error with a code is the system's or a driver's. Anything else is a fault in rowfan, worth its stack.
  const isExpected = error instanceof RowfanError || codeOf(error) !== undefined || !(error instanceof Error);
  process.stderr.write(`rowfan: ${printable(isExpected ? messageOf(error) : (error.stack ?? error.message))}\n`);
  return error instanceof UsageError ? 2 : 1;
}

// From Node 22 this spares later starts much of their compiling.
(module as { enableCompileCache?: () => void }).enableCompileCache?.();
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
limitHeapGrowth();
watchOutput(process.argv[2] === 'run' && !process.argv.includes('--print'));
await main().catch((error: unknown) => {
  process.exitCode = report(error);
});
