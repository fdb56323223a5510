/** JSON.stringify, with the two characters escaped that it leaves raw and SQS refuses. */
export const toJson = (value: unknown): string =>
  JSON.stringify(value).replace(/[\ufffe\uffff]/g, (character) => (character === '\ufffe' ? '\\ufffe' : '\\uffff'));

/**
 * In a change's body, a JSON column's own `null`, where plain `null` is SQL's NULL. It is the same to a JSON parser, and
 * a body has no other tab, so events can drop it.
 */
export const JSON_NULL = 'null\t';
export const TAB = 9;

/** A column's value as an event spells it. */
export const eventJson = (json: string): string => (json === JSON_NULL ? 'null' : json);

/** A number or a time without its quotes, if it has any. It undoes no escapes. */
export const bare = (json: string): string => (json[0] === '"' ? json.slice(1, -1) : json);

/** A string without its quotes and escapes, and anything else as it is. */
export const plainValue = (json: string): string =>
  json[0] === '"' && json.includes('\\') ? (JSON.parse(json) as string) : bare(json);

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return text.length;
}

/** Where the value that starts at `start` ends, in JSON with no white space between tokens. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; ) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = endOfString(text, at);
      continue;
    }
    // Setting bit 5 turns [ into { and ] into }.
    if ((code | 0x20) === 0x7b) depth++;
    else if ((code | 0x20) === 0x7d ? depth-- === 0 : code === COMMA && depth === 0) return at;
    at++;
  }
  return text.length;
}

/** The members of a compact object, or of a change's body, each value left as JSON text so that no digit is lost. */
export function sliceMembers(text: string): Map<string, string> {
  const members = new Map<string, string>();
  for (let at = 1; text.charCodeAt(at) === QUOTE; ) {
    const colon = endOfString(text, at);
    const end = endOfValue(text, colon + 1);
    const name = text.slice(at + 1, colon - 1);
    members.set(name.includes('\\') ? (JSON.parse(`"${name}"`) as string) : name, text.slice(colon + 1, end));
    at = end + 1;
  }
  return members;
}

/** The elements of a compact array, each left as JSON text. */
export function sliceElements(text: string): string[] {
  const elements: string[] = [];
  for (let at = 1; at < text.length - 1; ) {
    const end = endOfValue(text, at);
    elements.push(text.slice(at, end));
    at = end + 1;
  }
  return elements;
}

/** Rewrites JSON text piece by piece: the strings through `inside`, and what lies between them through `outside`. */
export function rewriteJson(
  json: string,
  outside: (piece: string) => string,
  inside: (piece: string) => string,
): string {
  let result = '';
  let at = 0;
  for (let start; (start = json.indexOf('"', at)) >= 0; ) {
    result += outside(json.slice(at, start));
    at = endOfString(json, start);
    result += inside(json.slice(start, at));
  }
  return result + outside(json.slice(at));
}

/** Compact JSON as MySQL prints it: `{"a": [1, 2]}`. */
export const printJson = (json: string): string =>
  rewriteJson(
    eventJson(json),
    (piece) => piece.replace(/[,:]/g, '$& '),
    (piece) => (piece.includes('\\u') ? JSON.stringify(JSON.parse(piece)) : piece),
  );

export const compactJson = (json: string): string =>
  rewriteJson(
    json,
    (piece) => piece.replace(/\s+/g, ''),
    (piece) => piece,
  );
