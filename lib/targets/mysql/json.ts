// MySQL's JSON parser makes a DOUBLE of every fraction, and may miss its last bit. SQL's own literals are exact.
import { sliceElements, sliceMembers } from '../../model/json.ts';

const MAY_BE_INEXACT = /(^|[:,[])-?(\d+[.e]|\d{19})/i;
const MOST_SCALE = 30;

/** Undefined where the parser gives a number that prints the same. */
function exactNumber(text: string): string | undefined {
  if (/e/i.test(text)) return text;
  const [whole = '', fraction] = text.split('.');
  if (fraction === undefined) return BigInt(whole) >= -(2n ** 63n) && BigInt(whole) < 2n ** 64n ? undefined : text;
  const isDouble = text === '-0.0' || [String(Number(text)), `${Number(text)}.0`].includes(text);
  if (isDouble && text.length < 16 && !/^-?0\.000/.test(text) && text !== '-0.0') return undefined;
  return isDouble || fraction.length > MOST_SCALE ? `${text}e0` : text;
}

function* inexactNumbers(json: string, path: string): Iterable<[path: string, sql: string]> {
  if (json[0] === '{') {
    for (const [name, value] of sliceMembers(json)) yield* inexactNumbers(value, `${path}.${JSON.stringify(name)}`);
  } else if (json[0] === '[') {
    for (const [at, value] of sliceElements(json).entries()) yield* inexactNumbers(value, `${path}[${at}]`);
  } else if (/^[-\d]/.test(json)) {
    const sql = exactNumber(json);
    if (sql) yield [path, sql];
  }
}

/** SQL for a document that prints as this compact JSON does. */
export function jsonLiteral(json: string, text: (value: string) => string): string {
  const numbers = MAY_BE_INEXACT.test(json) ? [...inexactNumbers(json, '$')] : [];
  if (numbers.length === 0) return `CAST(${text(json)} AS JSON)`;
  return `JSON_SET(${text(json)},${numbers.map(([path, sql]) => `${text(path)},${sql}`).join()})`;
}
