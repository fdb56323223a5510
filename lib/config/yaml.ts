// YAML text to plain values. Every scalar stays text, so `1.10`, `007` and `off` mean what they say,
// and a number that comes from a variable is read like any other.
import * as yaml from 'yaml';
import type { Path } from './problems.ts';

const DEEPEST = 32;
const MOST_VALUES = 200_000;
const OPTIONS = { schema: 'core', merge: true, resolveKnownTags: false, prettyErrors: false, uniqueKeys: false };

export type Value = string | null | Value[] | Mapping;
export type Mapping = { [key: string]: Value };

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export interface Parsed {
  value: Value;
  /** The line of the key or item at `path`, or of the nearest one around it. */
  lineOf: (path: Path) => number;
  /** Whether the text at `path` has no quotes, and so may be meant as a number or a flag. */
  isBare: (path: Path) => boolean;
}

type Report = (line: number, message: string) => void;

const QUOTE = "Put the value in single quotes: '…'.";
const TOO_DEEP = `Values are nested deeper than the limit of ${DEEPEST}. Look for an unclosed bracket, or an alias inside its own anchor.`;
const TOO_MANY = 'With its aliases expanded, the file passes the limit of 200,000 values. Use fewer aliases.';
const KEY_NOT_TEXT = `A key is a list or a map. If this is text: ${QUOTE}`;
const NO_ANCHOR = `A value that starts with * is a YAML alias, and no anchor above has its name. ${QUOTE}`;
const repeated = (key: string, line: number) =>
  `${/^[\w*.-]{1,64}$/.test(key) ? `"${key}"` : 'This key'} is already on line ${line}. Remove or rename one of the two.`;

/** The parser's own messages quote the text, which may be a password. */
const SYNTAX: Partial<Record<yaml.ErrorCode, string>> = {
  BAD_DQ_ESCAPE: `In double quotes a backslash starts an escape. ${QUOTE}`,
  BAD_INDENT: 'The indentation is wrong, or a bracket above is never closed. Line up the keys of one map.',
  BAD_SCALAR_START: `A value starts with a character that YAML reserves. ${QUOTE}`,
  BLOCK_AS_IMPLICIT_KEY: 'This line or the next is indented wrongly, or a value holds ": " and needs quotes.',
  MISSING_CHAR: 'A closing quote, a comma, a colon or a dash is missing. Add it.',
  MULTILINE_IMPLICIT_KEY: 'A key lacks its colon, or the space after it. Write "key: value".',
  MULTIPLE_DOCS: 'A second YAML document starts here. Remove the "---" and join the two.',
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAB_AS_INDENT: 'The line is indented with a tab, which YAML forbids. Use spaces.',
  TAG_RESOLVE_FAILED: `A value that starts with ! is a YAML tag. ${QUOTE}`,
};

function syntaxMessage(code: yaml.ErrorCode, line: string): string {
  if (/^ *\t/.test(line) && code !== 'BAD_DQ_ESCAPE') return SYNTAX.TAB_AS_INDENT!;
  if (line.startsWith('```')) return 'The line is a Markdown fence. Remove it, and the one that closes it.';
  if (/[\u00a0\u3000]/.test(line)) return 'The line has a no-break or full-width space. Type a plain one in its place.';
  if (/^(<{7}|={7}|>{7})/.test(line)) return 'A merge conflict is marked here. Resolve it.';
  if (/[[{,]\s*(?:[\w-]+: +)?[^\s"'[{,]*\$\{/.test(line)) {
    return `Inside { } or [ ], a value with \${…} needs quotes. ${QUOTE}`;
  }
  if (/[：，]/.test(line)) return 'The line has a full-width colon or comma. Type ": " or "," in its place.';
  return SYNTAX[code] ?? 'This is not valid YAML. Check the indentation and brackets, and quote the whole of a value.';
}

/** The parser is slow to give up on brackets or dashes nested by the thousand, so they are counted first. */
function offsetOfTooDeep(text: string): number | undefined {
  let depth = 0;
  let dashes = 0;
  let offset = 0;
  for (const token of new yaml.Lexer().lex(text)) {
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    else if (token === '-' || token === '?') dashes++;
    else if (token === '\n') dashes = 0;
    if (depth + dashes > DEEPEST) return offset;
    // The lexer adds control characters of its own.
    if (token >= ' ' || token.trim() === '') offset += token.length;
  }
  return undefined;
}

const offsetOf = (node: unknown) => (yaml.isNode(node) ? node.range?.[0] : undefined) ?? 0;
const textOf = (node: unknown) => (yaml.isScalar(node) ? node.source : undefined) ?? '';
const mergedBy = ({ key, value }: yaml.Pair) => (textOf(key) !== '<<' ? [] : yaml.isSeq(value) ? value.items : [value]);

/**
 * Puts each anchor's node in the place of its aliases, and each scalar's text in the place of its value.
 * The parser's `maxAliasCount` counts uses and not size: it refuses a default used 100 times, and lets nested [] explode.
 */
function expand(document: yaml.Document, stop: (node: unknown, message: string) => symbol): void {
  const anchors = new Map<string, yaml.Node>();
  let count = 0;
  yaml.visit(document, (role, node, around) => {
    if (yaml.isPair(node)) return undefined;
    if (yaml.isAlias(node)) return anchors.get(node.source) ?? stop(node, NO_ANCHOR);
    // An alias brings its anchors round again, and they must not win over later ones of the same name.
    if (yaml.isNode(node) && node.anchor && offsetOf(node) >= offsetOf(anchors.get(node.anchor))) {
      anchors.set(node.anchor, node);
    }
    if (yaml.isScalar(node) && (node.value !== null || role === 'key')) node.value = node.source;
    if (role === 'key') return yaml.isScalar(node) ? undefined : stop(node, KEY_NOT_TEXT);
    if (around.filter(yaml.isCollection).length > DEEPEST) return stop(node, TOO_DEEP);
    // Long text counts as many values, since each alias of it is checked anew.
    count += 1 + (textOf(node).length >> 6);
    return count > MOST_VALUES ? stop(node, TOO_MANY) : undefined;
  });
}

/** Undefined if the text cannot be read as YAML. */
export function parseYaml(original: string, report: Report): Parsed | undefined {
  // Text pasted from a web page is often indented with no-break spaces. A closing --- starts no second document.
  const text = original
    .replace(/^[ \u00a0]+/gm, (indent) => ' '.repeat(indent.length))
    .trimEnd()
    .replace(/\n---$/, '');
  const tooDeep = offsetOfTooDeep(text);
  if (tooDeep !== undefined) {
    report(text.slice(0, tooDeep).split('\n').length, TOO_DEEP);
    return undefined;
  }

  const lineCounter = new yaml.LineCounter();
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  const document = yaml.parseDocument(text, { ...OPTIONS, lineCounter });
  const [error] = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
  if (error) {
    // What follows a syntax error is mostly its echo.
    const line = lineAt(Math.min(error.pos[0], text.length));
    report(line, syntaxMessage(error.code, text.split('\n')[line - 1] ?? ''));
    return undefined;
  }

  const lineOf = (node: unknown) => lineAt(offsetOf(node));
  let isStopped = false;
  function stop(node: unknown, message: string): symbol {
    report(lineOf(node), message);
    isStopped = true;
    return yaml.visit.BREAK;
  }
  expand(document, stop);
  if (isStopped) return undefined;

  // Each map's pairs by key. The parser's `uniqueKeys` compares each key with every other, which takes seconds.
  const pairs = new Map<unknown, Map<PropertyKey, yaml.Pair>>();
  yaml.visit(document, (_, map) => {
    if (!yaml.isMap(map) || pairs.has(map)) return undefined;
    const own = new Map<PropertyKey, yaml.Pair>();
    for (const pair of map.items) {
      if (!mergedBy(pair).every(yaml.isMap)) return stop(pair.key, 'Only maps can be merged. Write "<<: *anchor".');
      const key = textOf(pair.key);
      if (own.has(key)) report(lineOf(pair.key), repeated(key, lineOf(own.get(key)?.key)));
      if (key !== '<<') own.set(key, pair);
    }
    pairs.set(map, own);
    return undefined;
  });
  if (isStopped) return undefined;

  function pairAt(map: unknown, key: PropertyKey): yaml.Pair | undefined {
    if (!yaml.isMap(map)) return undefined;
    return (
      pairs.get(map)?.get(key) ??
      map.items
        .flatMap(mergedBy)
        .map((each) => pairAt(each, key))
        .find(Boolean)
    );
  }
  function nearest(node: unknown, [key, ...rest]: Path): unknown {
    if (key === undefined) return undefined;
    const item = yaml.isSeq(node) ? node.items[Number(key)] : undefined;
    const pair = pairAt(node, key);
    return nearest(item ?? pair?.value, rest) ?? item ?? pair?.key;
  }
  function isBare(path: Path): boolean {
    const child = (node: unknown, key: PropertyKey) =>
      yaml.isSeq(node) ? node.items[Number(key)] : pairAt(node, key)?.value;
    const node = path.reduce(child, document.contents);
    return yaml.isScalar(node) && node.type === 'PLAIN';
  }
  return { value: document.toJS(), lineOf: (path) => lineOf(nearest(document.contents, path)), isBare };
}

export function valueAt(root: Value, path: Path): Value | undefined {
  let value: Value | undefined = root;
  for (const key of path) {
    if (Array.isArray(value)) value = typeof key === 'number' ? value[key] : undefined;
    else value = isMapping(value) ? value[String(key)] : undefined;
  }
  return value;
}
