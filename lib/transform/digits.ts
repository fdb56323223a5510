// A JSON column may hold numbers that JavaScript would round, or would spell otherwise. They pass through a transform
// with every digit.
import { rewriteJson, sliceElements, sliceMembers, toJson } from '../model/json.ts';

/** Any number but a short integer. It may also match inside a string, which costs only time. */
const DOUBTFUL = /[:,[](-?\d+[.eE][\d.eE+-]*|-?\d{16,}|-0)(?=[,\]}])/g;
const NUMBER = /-?\d[\d.eE+-]*/g;
/** A double tells apart all numbers of this many digits. */
const SAFE_DIGITS = 15;

export interface Digits {
  /** The literal for which each double stands in. */
  standIns: Map<number, string>;
  /** How the event spelt a double: by its place, and by its name alone where all of that name agree. */
  spellings: Map<string, string>;
}

const digitsOf = (literal: string) => literal.replace(/[eE].*|\D/g, '').replace(/^0+|0+$/g, '');
const isRounded = (literal: string) => digitsOf(literal) !== digitsOf(String(Number(literal)));

const double = new Float64Array(1);
const bits = new BigUint64Array(double.buffer);

function nextDouble(value: number): number {
  double[0] = value;
  bits[0]!++;
  return double[0];
}

/**
 * Gives each literal that would be rounded a double of its own: the nearest that is no other's, and that code would not
 * come upon by itself. Wherever the code then moves that double, it tells which literal is meant.
 */
function withStandIns(json: string, standIns: Digits['standIns']): string {
  const literals = new Set<string>();
  const eachNumber = (change: (literal: string) => string) =>
    rewriteJson(
      json,
      (piece) => piece.replace(NUMBER, change),
      (piece) => piece,
    );
  eachNumber((literal) => (literals.add(literal), ''));
  const rounded = [...literals].filter(isRounded).sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
  const taken = new Set([...literals].filter((literal) => !isRounded(literal)).map(Number));
  /** Where the search from each double has got to, or a long run of neighbours would take quadratic time. */
  const reached = new Map<number, number>();
  const chosen = new Map<string, string>();
  for (const literal of rounded) {
    let value = reached.get(Number(literal)) ?? Number(literal);
    while (taken.has(value) || digitsOf(String(value)).length <= SAFE_DIGITS) value = nextDouble(value);
    reached.set(Number(literal), value);
    taken.add(value);
    standIns.set(value, literal);
    chosen.set(literal, String(value));
  }
  return chosen.size > 0 ? eachNumber((literal) => chosen.get(literal) ?? literal) : json;
}

const placeOf = (path: string, value: number) => `${value}${path}`;
const nameOf = (path: string, value: number) => `${value}?${path.slice(path.lastIndexOf('\0'))}`;

function noteSpellings(json: string, path: string, spellings: Digits['spellings']): void {
  if (json[0] === '{')
    for (const [name, each] of sliceMembers(json)) noteSpellings(each, `${path}\0${name}`, spellings);
  else if (json[0] === '[') sliceElements(json).forEach((each, i) => noteSpellings(each, `${path}\0${i}`, spellings));
  else if (/^-?\d/.test(json)) {
    const value = Number(json);
    const name = nameOf(path, value);
    spellings.set(placeOf(path, value), json);
    spellings.set(name, (spellings.get(name) ?? json) === json ? json : String(value));
  }
}

function wouldRespell(json: string): boolean {
  // The envelope, which ends about there, has no numbers.
  DOUBTFUL.lastIndex = json.indexOf('"position":') + 1;
  for (let found; (found = DOUBTFUL.exec(json)); ) if (String(Number(found[1])) !== found[1]) return true;
  return false;
}

/** Has no `digits` where JSON.stringify would write each number as it was. */
export function parseEvent(line: string): { event: unknown; digits?: Digits } {
  if (!wouldRespell(line)) return { event: JSON.parse(line) };
  const digits: Digits = { standIns: new Map(), spellings: new Map() };
  const json = withStandIns(line, digits.standIns);
  noteSpellings(json, '', digits.spellings);
  return { event: JSON.parse(json), digits };
}

const hasToJson = (value: unknown): value is { toJSON(): unknown } =>
  typeof (value as { toJSON?: unknown } | null | undefined)?.toJSON === 'function';

/** As JSON.stringify does, but with the event's own digits, and with a BigInt as a number. */
export function writeExactly(given: unknown, digits: Digits | undefined, path = ''): string | undefined {
  const value = hasToJson(given) ? given.toJSON() : given;
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && digits) {
    const { standIns, spellings } = digits;
    const spelt = standIns.get(value) ?? spellings.get(placeOf(path, value)) ?? spellings.get(nameOf(path, value));
    if (spelt) return spelt;
  }
  if (value === undefined) return undefined;
  if (typeof value !== 'object' || value === null) return toJson(value);
  if (Array.isArray(value))
    return `[${Array.from(value, (each, i) => writeExactly(each, digits, `${path}\0${i}`) ?? 'null').join()}]`;
  const members = Object.entries(value).flatMap(([name, each]) => {
    const json = writeExactly(each, digits, `${path}\0${name}`);
    return json === undefined ? [] : `${toJson(name)}:${json}`;
  });
  return `{${members.join()}}`;
}
