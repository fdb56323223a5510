// One config file: its values with variables filled in, and a way to report a problem at any of them.

import { UsageError } from '../base/errors.ts';
import { keysHolding, TARGET_KINDS } from '../targets/registry.ts';
import type { Path, Problem } from './problems.ts';
import { readTextFile } from './text-file.ts';
import { isMapping, type Mapping, parseYaml, type Value, valueAt } from './yaml.ts';

export interface ConfigFile {
  name: string;
  value: Mapping;
  /** Each use of `${NAME}`. */
  variables: { name: string; path: Path }[];
  lineOf(path: Path): number;
  isBare(path: Path): boolean;
  problemAt(path: Path, message: string): Problem;
  /** `message` is whole sentences. The file, the line and the path go before it. */
  report(path: Path, message: string): void;
  /** The same, with the value found, if it is safe to show. */
  reportValue(path: Path, message: string): void;
}

const VARIABLE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-([^{}]*))?\})?/g;
const withSecrets = TARGET_KINDS.filter((kind) => keysHolding(kind, 'private', 'secret', 'headers').length > 0);
const SECRET_KEYS = new Set<PropertyKey>([
  'password',
  'secret',
  'hashKey',
  'headers',
  'env',
  'url',
  'standby',
  ...withSecrets,
]);

/** Whether text at `path` could be a password or a token, even by mistake. */
export const maybeSecret = (path: Path): boolean => path.slice(2).some((key) => SECRET_KEYS.has(key));

/** Whether `path` is a secret, or its `env`. A variable there would put the secret where only its name belongs. */
const namesSecret = (path: Path) =>
  /^(password|secret|hashKey|env)$/.test(String(path.at(-1))) && maybeSecret(path) && path.at(-2) !== 'mask';

const looksSecret = (text: string) => /:\/\/|:.*@|whsec_|pass(?:word|wd)\s*[:=]/is.test(text.slice(0, 500));

const pathText = (path: Path) =>
  path
    .map(String)
    .map((key, index) => {
      if (typeof path[index] === 'number') return `[${key}]`;
      return looksSecret(key) || key.length > 80 || (path[index - 1] === 'headers' && /[^\w-]/.test(key))
        ? '.…'
        : `.${key}`;
    })
    .join('')
    .slice(1);

/** Undefined if the file is too broken to check further. Top-level keys that start with x- only hold anchors. */
export function readConfigFile(
  name: string,
  env: NodeJS.ProcessEnv,
  problems: Problem[],
  firstKey?: string,
): ConfigFile | undefined {
  let text: string;
  try {
    text = readTextFile(name);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return void problems.push({ file: name, line: 0, message: error.message });
  }
  return parseConfigFile(name, text, env, problems, firstKey);
}

export function parseConfigFile(
  name: string,
  text: string,
  env: NodeJS.ProcessEnv,
  problems: Problem[],
  firstKey = '"streams:" or "subscriptions:"',
): ConfigFile | undefined {
  const add = (line: number, message: string) => void problems.push({ file: name, line, message });
  const parsed = parseYaml(text, add);
  if (!parsed) return undefined;
  const { lineOf, isBare } = parsed;
  const written = parsed.value ?? {};
  if (!isMapping(written)) return add(1, `The file is not a YAML map. Start it with ${firstKey}.`);

  /** Values that lack a variable are wrong already, and anything more said of them would be noise. */
  const unresolved = new Set<string>();
  const secrets = new Map<string, string>();
  const variables: ConfigFile['variables'] = [];

  function problemAt(path: Path, message: string, found = ''): Problem {
    let safe = message;
    for (const [variable, value] of secrets) safe = safe.replaceAll(value, () => `\${${variable}}`);
    return { file: name, line: lineOf(path), message: path.length > 0 ? `${pathText(path)}${found}: ${safe}` : safe };
  }

  function report(path: Path, message: string, found = ''): void {
    if (path.some((_, index) => unresolved.has(JSON.stringify(path.slice(0, index + 1))))) return;
    problems.push(problemAt(path, message, found));
  }

  function reportValue(path: Path, message: string): void {
    // The text as written, so a variable shows by its name. A lone value may stand for a list.
    const value =
      valueAt(written, path) ?? valueAt(written, typeof path.at(-1) === 'number' ? path.slice(0, -1) : path);
    if (typeof value !== 'string' || maybeSecret(path) || looksSecret(value)) return report(path, message);
    report(path, message, ` is "${value.length > 80 ? `${value.slice(0, 80)}…` : value}"`.replaceAll('\n', ' '));
  }

  function fill(value: string, path: Path): string {
    function fail(message: string): string {
      add(lineOf(path), `${pathText(path)}: ${message}`);
      unresolved.add(JSON.stringify(path));
      return '';
    }
    return value.replace(VARIABLE, (match, variable?: string, fallback?: string) => {
      if (match === '$${') return '${';
      if (variable === undefined) {
        return fail('A variable is written ${NAME} or ${NAME:-default}. For the characters themselves, write $${.');
      }
      if (match === value && namesSecret(path)) {
        return fail(
          `A secret is named, so that it stays out of the config. Write { env: ${variable} }, with no \${…}.`,
        );
      }
      variables.push({ name: variable, path });
      const set = Object.hasOwn(env, variable) ? env[variable] : undefined;
      const found = fallback === undefined ? set : set || fallback;
      if (found === undefined) {
        return fail(`The environment variable ${variable} is not set. Set it, or write \${${variable}:-default}.`);
      }
      if (found.length >= 4 && /PASS|PWD|SECRET|TOKEN|KEY/i.test(variable)) secrets.set(variable, found);
      return found;
    });
  }

  function substitute(value: Value, path: Path): Value {
    if (typeof value === 'string') return value.includes('${') ? fill(value, path) : value;
    if (Array.isArray(value)) return value.map((item, index) => substitute(item, [...path, index]));
    if (value === null) return null;
    const mapping = Object.create(null) as Mapping;
    for (const [key, item] of Object.entries(value)) {
      if (path.length > 0 || !/^(x-|\$schema$)/.test(key)) mapping[key] = substitute(item, [...path, key]);
    }
    return mapping;
  }

  return { name, value: substitute(written, []) as Mapping, variables, lineOf, isBare, problemAt, report, reportValue };
}
