// Puts a transform's fault into words: at the team's own line, and with no row value or secret.
import { RowfanError } from '../base/errors.ts';
import type { Program } from './compile.ts';
import { type Fault, PROGRAM_NAME } from './protocol.ts';

/** A shorter value tells little, and would also be found where the code did not put it. */
const SHORTEST_HIDDEN = 4;
const LONGEST_SAID = 400;

/** The fault lies with one event, or with the code that was given it. */
export class TransformFailure extends RowfanError {}

/** The module threw as it was loaded, which its `env` may be the cause of. */
export class LoadFailure extends RowfanError {}

function placeOf(stack: string, { map }: Program): string | undefined {
  // A deployed bundle has a stand-in for an import of this module.
  const { SourceMap } = process.getBuiltinModule('node:module');
  const sources = new SourceMap(JSON.parse(map) as ConstructorParameters<typeof SourceMap>[0]);
  for (const [, line, column] of stack.matchAll(new RegExp(`^ +at .*${PROGRAM_NAME}:(\\d+):(\\d+)`, 'gm'))) {
    const found = sources.findEntry(Number(line) - 1, Number(column) - 1);
    if ('originalSource' in found && found.originalSource)
      return `${found.originalSource}:${found.originalLine + 1}:${found.originalColumn + 1}`;
  }
  return undefined;
}

/** The texts and numbers in a parsed value. */
export function valuesIn(value: unknown): string[] {
  if (typeof value === 'object') return Object.values(value ?? {}).flatMap(valuesIn);
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}

function without(hidden: string[], said: string): string {
  const spellings = (value: string) => [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
  ];
  const values = hidden
    .filter(({ length }) => length >= SHORTEST_HIDDEN)
    .flatMap(spellings)
    .sort((a, b) => b.length - a.length);
  const whole = values.reduce((text, value) => text.replaceAll(value, '…'), said);
  // JSON.parse, for one, quotes a piece of its input.
  return whole.replace(/(?<=^|[ .])(["'`])(.{4,}?)\1(?=$|[ .,)])/gs, (quoted, quote: string, piece: string) =>
    values.some((value) => value.includes(piece)) ? `${quote}…${quote}` : quoted,
  );
}

/** `subject` is "The transform NAME", and `when` may name the event. */
export function faultText(subject: string, when: string, fault: Fault, program: Program, hidden: string[]): string {
  const { what, said, stack, fix } = fault;
  const place = stack && placeOf(stack, program);
  const quoted = said === undefined ? '' : ` ${without(hidden, said).slice(0, LONGEST_SAID).replace(/\.$/, '')}`;
  return `${subject} ${what}${quoted}${place ? `, at ${place}` : ''}${when}. ${fix ?? 'Mend its code.'}`;
}
