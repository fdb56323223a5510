// Advice names only commands and flags that exist, and keeps its commands apart from the text around them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { expect, it } from 'vitest';
import { render, rowfan, say } from '../../lib/base/advice.ts';
import { factsOf, Stopped, stopText } from '../../lib/model/stop.ts';
import { textOfStop } from '../../lib/model/stream-state.ts';

function disarm(command: Command): Command {
  command.commands.forEach(disarm);
  if (command.commands.length === 0) command.action(() => {});
  return command.exitOverride().configureOutput({ writeErr() {} });
}

/** Gives a quoted command to the real command line, which does all but act on it. */
async function parse(quoted: string) {
  const [, name, ...args] = quoted.slice(1, -1).split(' ');
  // A copy of the module, since other files of this process run the real command.
  const { command } = await import(`${process.cwd()}/lib/cli/${name}.ts?disarmed`);
  await disarm(command).parseAsync(args, { from: 'user' });
}

it.each(Object.entries(rowfan))('%s is a command, with the flags of any place', async (_, advise) => {
  const given = ['a', 'b', 'c'] as const;
  for (const count of [advise.length, given.length]) {
    const advice = Reflect.apply(advise, undefined, given.slice(0, count));
    for (const flags of [{}, { config: 'x.yaml', state: 'x' }, { config: 'x.yaml', stack: 'x' }])
      await expect(parse(render(advice, flags))).resolves.toBeUndefined();
  }
});

it.each(['"rowfan run --stack x"', '"rowfan cursor move a b c"', '"rowfan resume"'])('%s is not', (quoted) =>
  expect(parse(quoted)).rejects.toThrow(),
);

it('a command that a text only mentions exists, and has no argument spliced in', async () => {
  const mentioned = ['lib', 'infra', 'functions']
    .flatMap((root) => readdirSync(root, { recursive: true, encoding: 'utf8' }).map((file) => join(root, file)))
    .filter((file) => file.endsWith('.ts'))
    .flatMap((file) => readFileSync(file, 'utf8').match(/"rowfan [^"\n]+"/g) ?? [])
    // The pattern with which screen.ts finds commands.
    .filter((quoted) => quoted !== '"rowfan [^"');
  expect(mentioned.filter((quoted) => quoted.includes('${'))).toEqual([]);
  for (const quoted of new Set(mentioned))
    await parse(quoted).catch(({ code }) => expect(code, quoted).toBe('commander.missingArgument'));
});

it('flags go to commands alone, and a shell reads each word as it was given', () => {
  const text = say`The target said "rowfan status". Run ${rowfan.setCursor('main', "it's 1:4")}.`;
  expect(render(text, { config: 'my shop.yaml' })).toBe(
    `The target said "rowfan status". Run "rowfan cursor set main 'it'\\''s 1:4' --config 'my shop.yaml'".`,
  );
});

it('a stored stop gives its way out with the flags of whoever looks, and a reading with no cursor gives its own', () => {
  const error = new Stopped({ code: 'undecodable', finding: 'It is garbled.', source: 'main', position: 'b.1:4' });
  const stored = JSON.parse(JSON.stringify({ ...factsOf(error), message: error.message, at: 0 }));
  expect(render(textOfStop(stored), { stack: 'prod' })).toBe(
    'It is garbled. To go on without it, run "rowfan cursor skip main --stack prod", which sends subscribers a gap.',
  );
  expect(String(stopText(factsOf(error), 'Start later.'))).toBe('It is garbled. Start later.');
  expect(stopText(factsOf(new Error('Grant it.')), 'Start later.')).toBe('Grant it.');
});

it('a stop that version 1 stored is shown as it is', () => {
  const message = 'Source main: Cannot decode it. To go on without it, run "rowfan cursor skip main".';
  expect(textOfStop({ message, at: 0, source: 'main', position: 'b.1:4' })).toBe(message);
});
