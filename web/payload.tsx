import { rewriteJson } from '../lib/model/json.ts';

export const isPayload = (text: string): boolean => /^[[{]/.test(text);

/** It is not parsed, which would round its numbers. */
function indented(json: string): string {
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.max(0, depth))}`;
  function spaced(token: string): string {
    if (token.length > 1) return token;
    if (token === ':') return ': ';
    if (token === ',') return token + line();
    const opens = token === '{' || token === '[';
    depth += opens ? 1 : -1;
    return opens ? token + line() : line() + token;
  }
  return rewriteJson(
    json,
    (piece) => piece.replace(/\{\}|\[\]|[{}[\],:]/g, spaced),
    (piece) => piece,
  );
}

export const Payload = ({ text }: { text: string }) => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it.
  <pre className="listing payload words mono" tabIndex={0}>
    {indented(text)}
  </pre>
);
