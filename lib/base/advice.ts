// The commands that messages advise. They stay data until they are shown, when it is known where they are to act.

/** Where a command acts: on a deployment, or on the state of a local config. */
export interface StateFlags {
  stack?: string | undefined;
  config?: string | undefined;
  state?: string | undefined;
}

/** The words after `rowfan`, and which of the flags of `StateFlags` the command takes. */
interface Command {
  words: string[];
  takes: (keyof StateFlags)[];
}

export type AdvicePart = string | Command;

const shellWord = (text: string) => (/^[\w./:@%+=,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function quoted({ words, takes }: Command, { stack, config, state }: StateFlags): string {
  const values: StateFlags = stack ? { stack } : { config: config === './rowfan.yaml' ? undefined : config, state };
  const flags = takes.flatMap((name) => flag(`--${name}`, values[name]));
  return `"${['rowfan', ...words, ...flags].map(shellWord).join(' ')}"`;
}

/** Text with commands in it. Its parts are plain data, and may be stored. */
export class Advice {
  readonly parts: AdvicePart[];

  constructor(parts: AdvicePart[]) {
    this.parts = parts;
  }

  /** Each command gets those of the `given` flags that it takes. */
  toString(given: StateFlags = {}): string {
    return this.parts.map((part) => (typeof part === 'string' ? part : quoted(part, given))).join('');
  }
}

export type Text = string | Advice;

/** A template that keeps its commands as data: say`It is paused. Run ${rowfan.resume(name)}.` */
export function say(texts: TemplateStringsArray, ...values: (Text | number | undefined)[]): Advice {
  const partsOf = (value: Text | number = '') => (value instanceof Advice ? value.parts : [String(value)]);
  return new Advice(texts.flatMap((text, i) => [text, ...partsOf(values[i])]).filter((part) => part !== ''));
}

export const lines = (texts: Text[]): Text => texts.reduce((above, text) => say`${above}\n${text}`);

export const render = (text: Text, given: StateFlags): string =>
  typeof text === 'string' ? text : text.toString(given);

const flag = (name: string, value: string | undefined) => (value ? [name, value] : []);
const command = (takes: Command['takes'], ...words: string[]) => new Advice([{ words, takes }]);
const operating = (...words: string[]) => command(['stack', 'config', 'state'], ...words);
const local = (...words: string[]) => command(['config', 'state'], ...words);

/** Every command that a message may name. A test gives each to the real command line. */
export const rowfan = {
  init: () => command(['config'], 'init'),
  check: () => command(['config'], 'check'),
  pullSchema: () => command(['config'], 'schema', 'pull'),
  run: () => local('run'),
  runPrint: () => local('run', '--print'),
  runOncePrint: () => local('run', '--once', '--print'),
  status: () => operating('status'),
  resume: (subscription: string) => operating('resume', subscription),
  backfill: (subscription = 'SUBSCRIPTION') => operating('backfill', subscription),
  verify: (subscription: string) => operating('verify', subscription),
  repair: (subscription: string, ...tables: string[]) =>
    operating('verify', subscription, ...tables.flatMap((table) => ['--table', table]), '--repair'),
  replay: (subscription = 'SUBSCRIPTION') => operating('replay', subscription, '--from', 'TIME'),
  forget: (name: string) => operating('forget', name),
  listDeadLetters: (subscription: string) => operating('dead-letters', 'list', subscription),
  redrive: (subscription: string, id?: string) =>
    operating('dead-letters', 'redrive', subscription, ...(id ? [id] : [])),
  skipBlocker: (subscription: string, group: string) =>
    operating('dead-letters', 'skip', subscription, '--group', group),
  setCursor: (source: string, place: string, stream?: string) =>
    operating('cursor', 'set', source, place, ...flag('--stream', stream)),
  skipTransaction: (source: string, stream?: string) =>
    operating('cursor', 'skip', source, ...flag('--stream', stream)),
  forgetCursor: (source: string, stream?: string) => operating('cursor', 'forget', source, ...flag('--stream', stream)),
  reloadSchema: (source: string, stream?: string) => operating('schema', 'reload', source, ...flag('--stream', stream)),
};
