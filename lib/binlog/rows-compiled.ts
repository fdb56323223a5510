// A busy table's rows are written by code that is made for it: no loop over columns, labels as constants, a call site for
// each value, and one copy for a run of unchanged columns. That takes a sixth off the decoding of a row.
//
// Only numbers go into the code. A name is there as the integers that its bytes make.
// It takes rows with whole images. At anything odd it gives up, and rows.ts writes that row or says what is wrong.
import type { ByteWriter } from '../base/byte-writer.ts';
import { TAB, toJson } from '../model/json.ts';
import { uintLE } from '../values/byte-reader.ts';
import { fragment, input, output, sameBytes, writeAgain } from '../values/words.ts';
import type { Rows } from './rows.ts';
import type { Layout } from './rows-layout.ts';

export const GAVE_UP = -1;
/** V8 does not optimize a function of any size. */
export const MOST_COMPILED_COLUMNS = 64;

/** Writes the body of the row at `at`, and gives where the row ends. */
export type RowWriter = (out: ByteWriter, bytes: Buffer, at: number, end: number) => number;

type Column = Layout & { name: string };

/** Whether the member that ends `out` and starts at `start` differs from an earlier one. A JSON_NULL's tab does not count. */
function differs(out: ByteWriter, start: number, earlier: number, earlierEnd: number): boolean {
  const { buffer } = out;
  const length = out.length - start - Number(buffer[out.length - 1] === TAB);
  const earlierLength = earlierEnd - earlier - Number(buffer[earlierEnd - 1] === TAB);
  return length !== earlierLength || !sameBytes(output.of(buffer), start, earlier, length);
}

function constant(text: string): string {
  const { words, length } = fragment(text);
  const stores = Array.from(words, (word, i) => `view.setInt32(to + ${4 * i}, ${word}, true);`);
  return `to = out.length;
    if (out.buffer !== buffer || to + ${length + 3} > room) { view = output.of((buffer = out.reserve(${length + 3}))); room = buffer.length; }
    ${stores.join(' ')} out.length = to + ${length};`;
}

/** Leaves the value's place in `start` and `length`, which is -1 for NULL. */
function locate({ size, prefix }: Column, i: number): string {
  return `start = at; length = -1;
    if ((bytes[nulls + ${i >> 3}] & ${1 << (i & 7)}) === 0) {
      if ((start += ${prefix}) > end) return ${GAVE_UP};
      length = ${[size, 'bytes[at]', 'bytes[at] | (bytes[at + 1] << 8)'][prefix] ?? `uintLE(bytes, at, ${prefix})`};
      if ((at = start + length) > end) return ${GAVE_UP};
    }`;
}

const member = ({ name }: Column, i: number) =>
  `${constant(`${i === 0 ? '{' : ','}${toJson(name)}:`)}
    if (length < 0) { ${constant('null')} } else write${i}(out, bytes, start, at);`;

const openImage = ({ length }: Column[]) => `nulls = at; if ((at += ${(length + 7) >> 3}) > end) return ${GAVE_UP};`;

/** Member i lies from `text<i>` up to the next, and in the row's latest image from `first<i>` up to `last<i>`. */
const firstImage = (columns: Column[]) => [
  openImage(columns),
  'const text0 = out.length;',
  ...columns.map(
    (column, i) => `${locate(column, i)} ${member(column, i)}
      const start${i} = start, length${i} = length, text${i + 1} = out.length;
      let first${i} = text${i}, last${i} = text${i + 1};`,
  ),
];

const secondImage = (columns: Column[]) => [
  openImage(columns),
  'const stored = input.of(bytes); let copied = text0;',
  ...columns.map(
    (column, i) => `${locate(column, i)} let changed${i} = false;
      if (length !== length${i} || !sameBytes(stored, start, start${i}, length)) {
        writeAgain(out, copied, text${i}); copied = text${i + 1};
        first${i} = out.length; ${member(column, i)} last${i} = out.length;
        changed${i} = differs(out, first${i}, text${i}, text${i + 1});
      }`,
  ),
  `writeAgain(out, copied, text${columns.length});`,
  constant('},"changed":['),
  ...columns.map(({ name }, i) => `if (changed${i}) { ${constant(`${toJson(name)},`)} }`),
  'if (out.buffer[out.length - 1] === 0x2c) out.length--;',
];

/** `key` has the places of the key's columns. */
export function compileRow(op: Rows['op'], columns: Column[], key: number[]): RowWriter {
  const closing = { insert: '}', delete: '},"after":null', update: ']' }[op];
  const statements = [
    constant(op === 'insert' ? ',"before":null,"after":' : ',"before":'),
    ...firstImage(columns),
    ...(op === 'update' ? [constant('},"after":'), ...secondImage(columns)] : []),
    constant(`${closing},"key":${key.length > 0 ? '{' : 'null'}`),
    ...key.map((i, n) => `writeAgain(out, first${i} + 1, last${i}); out.byte(${n + 1 < key.length ? 0x2c : 0x7d});`),
  ];
  const helpers = { differs, input, output, sameBytes, uintLE, writeAgain };
  const source = `'use strict';
    const { ${Object.keys(helpers).join()} } = helpers;
    const [${columns.map((_, i) => `write${i}`).join()}] = writers;
    return function compiledRow(out, bytes, at, end) {
      let buffer, room = 0, view, to, nulls, start, length;
      try { ${statements.join('\n')} } catch { return ${GAVE_UP}; }
      return at;
    };`;
  const writers = columns.map(({ write }) => write);
  // oxlint-disable-next-line typescript/no-implied-eval -- see the top of the file
  return (new Function('helpers', 'writers', source) as (...given: unknown[]) => RowWriter)(helpers, writers);
}
