import { dirname } from 'node:path';
import { errorAt, UsageError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import { loadConfig } from '../config/load.ts';
import { knownTables } from '../review/known-tables.ts';
import { runTestFile, type TestResult } from '../review/run-tests.ts';
import { findTestFiles } from '../review/test-file.ts';
import { type ConfigOptions, statelessCommand } from './options.ts';
import { paint, print } from './screen.ts';
import { localRuntime } from './terminal.ts';

interface Options extends ConfigOptions {
  json?: boolean;
}

export const command = statelessCommand('test')
  .description('put sample changes through the real rules and transforms, and check what each subscription gets')
  .argument('[files...]', 'default: every *.test.yaml beside the config and below it')
  .option('--json', 'print JSON')
  .addHelpText('after', '\nExits with 0 if every test passes, 1 if one fails, and 2 for a wrong file.')
  .action((files: string[], options: Options) =>
    test(files, options).catch((error: unknown) => Promise.reject(errorAt(error, options))),
  );

function linesOf({ file, line, name, failures }: TestResult): string[] {
  const mark = failures.length > 0 ? paint('FAIL', 'red') : paint('ok  ', 'green');
  return [
    `${mark}  ${paint(`${file}:${line}`, 'dim')}  ${paint(name)}`,
    ...failures.flatMap(({ subscription, differences, events }) => [
      ...differences.map((difference) => `      ${subscription}: ${paint(difference)}`),
      ...events.map((event) => `        ${paint(event, 'dim')}`),
    ]),
  ];
}

async function test(given: string[], options: Options): Promise<void> {
  const config = loadConfig(options.config);
  const files = given.length > 0 ? given : findTestFiles(dirname(options.config));
  if (files.length === 0)
    throw new UsageError(`There is no *.test.yaml beside ${options.config} or below it. Write one, or name its file.`);
  const runtime = localRuntime();
  const known = await knownTables(options.config, config, runtime);
  const tests: TestResult[] = [];
  for (const file of files)
    for await (const result of runTestFile(file, config, known, runtime.log)) tests.push(result);
  const failed = tests.filter(({ failures }) => failures.length > 0).length;
  const summary = `${plural(tests.length, 'test')}, ${failed > 0 ? `${failed} failed` : 'none failed'}.`;
  print(options, { tests, failed }, () => [...tests.flatMap(linesOf), '', summary]);
  if (failed > 0) process.exitCode = 1;
}
