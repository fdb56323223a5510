// One spelling for the values of a key that may be the same row.

const LETTERS = new Map(Object.entries({ æ: 'ae', œ: 'oe', ø: 'o', đ: 'd', ð: 'd', ł: 'l', ħ: 'h' }));

/**
 * One spelling for values that are the same row to MySQL. It folds what the usual
 * collations do. Folding too much only makes two rows share a group. ß is s in one collation and ss in another.
 */
export function foldText(text: string): string {
  const plain = /^[ -~]*$/.test(text)
    ? text.toLowerCase()
    : text
        .normalize('NFKD')
        .toLowerCase()
        .toUpperCase()
        .replace(/[^]/gu, (character) => LETTERS.get(character.toLowerCase()) ?? character.toLowerCase())
        .replace(/[\p{M}\p{Cc}\p{Cf}]/gu, '')
        .replace(/[ァ-ヶ]/g, (katakana) => String.fromCharCode(katakana.charCodeAt(0) - 0x60));
  return plain.replace(/s+/g, 's').trimEnd();
}

/** Without quotes and a fraction's last zeros, a row keeps its group when INT becomes BIGINT or a scale grows. */
export function fold(json: string): string {
  if (json[0] !== '"') return json;
  if (/^"\d+"$/.test(json)) return json.slice(1, -1); // Most keys are a BIGINT, and this is far quicker.
  return foldText(JSON.parse(json) as string).replace(/(?<=\d)(?:\.0{1,30}|(\.\d{0,29}[1-9])0{1,30})(?=z?$)/, '$1');
}
