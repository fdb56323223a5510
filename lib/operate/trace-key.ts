import { UsageError } from '../base/errors.ts';

/** A comma starts another pair only before a name and `=`, so most values may have one. The errors repeat no value. */
export function parseKey(texts: string[]): Record<string, string> {
  const pairs = texts
    .flatMap((text) => text.split(/,(?=\s*[^\s,=]+=)/))
    .map((pair) => {
      const [, name, value] = /^\s*([^=]*[^\s=])=(.*)$/s.exec(pair) ?? [];
      if (name === undefined) throw new UsageError('A key is a column and its value, such as --key id=42.');
      return [name, value!] as const;
    });
  if (pairs.length === 0) throw new UsageError('Say which row: --key id=42.');
  const names = pairs.map(([name]) => name.toLowerCase());
  const twice = names.find((name, at) => names.indexOf(name) < at);
  if (twice)
    throw new UsageError(`--key names ${twice} twice, and a row must match all of it. Trace one row at a time.`);
  return Object.fromEntries(pairs);
}
