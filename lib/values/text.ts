// JSON strings and base64, written in pieces: a value can be larger than the largest JS string.
import { ByteWriter } from '../base/byte-writer.ts';
import { characterReader, decodeText, isUtf8, transcode } from './charsets.ts';
import { QUOTE, type ValueWriter } from './value.ts';
import { input, LatestView, output } from './words.ts';

const PIECE = 3 * 4096;

const ASCII = Buffer.from(Array.from({ length: 0x80 }, (_, code) => code));
const ESCAPES = Array.from(ASCII, (code) => JSON.stringify(String.fromCharCode(code)).slice(1, -1));
/** 1 for the bytes that are copied as they are, without a look at the next. */
const PLAIN = Uint8Array.from({ length: 256 }, (_, byte) => (ESCAPES[byte]?.length === 1 ? 1 : 0));

/** The length of the UTF-8 character at `at`; or, negated, how many bytes a decoder replaces with one U+FFFD. */
function characterLength(bytes: Buffer, at: number, end: number): number {
  const lead = bytes[at]!;
  if (lead < 0xc2 || lead > 0xf4) return -1;
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
  let lowest = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  let highest = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  for (let i = 1; i < length; i++, lowest = 0x80, highest = 0xbf) {
    if (at + i >= end || bytes[at + i]! < lowest || bytes[at + i]! > highest) return -i;
  }
  return length;
}

/** Whether none of four bytes is above 0x7F, below a space, a quote or a backslash. */
const isPlain = (word: number) =>
  ((word | (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101)) &
    0x80808080) ===
  0;

/** Copies bytes up to the first that is not plain, and returns where that is. The caller has made room. */
function copyPlain(out: ByteWriter, bytes: Buffer, view: DataView, start: number, end: number): number {
  const { buffer } = out;
  const target = output.of(buffer);
  let at = start;
  let to = out.length;
  for (let word; at + 4 <= end && isPlain((word = view.getInt32(at, true))); at += 4, to += 4) {
    target.setInt32(to, word, true);
  }
  for (let byte; at < end && PLAIN[(byte = bytes[at]!)] === 1; at++) buffer[to++] = byte;
  out.length = to;
  return at;
}

/** Writes the character at `at`, which is not plain, and returns where the next one starts. */
function writeCharacter(out: ByteWriter, bytes: Buffer, at: number, end: number): number {
  const lead = bytes[at]!;
  const length = lead < 0x80 ? 1 : characterLength(bytes, at, end);
  if (length === 1) out.ascii(ESCAPES[lead]!);
  else if (length < 0) out.text('\ufffd');
  else if (lead === 0xef && bytes[at + 1] === 0xbf && bytes[at + 2]! >= 0xbe) {
    out.ascii(bytes[at + 2] === 0xbe ? '\\ufffe' : '\\uffff');
  } else out.bytes(bytes, at, at + length);
  return at + Math.abs(length);
}

/** The inside of a JSON string, from UTF-8. */
function writeEscaped(out: ByteWriter, bytes: Buffer, view: DataView, start: number, end: number): void {
  for (let at = start; at < end; ) {
    if (PLAIN[bytes[at]!] === 1) {
      out.reserve(end - at);
      at = copyPlain(out, bytes, view, at, end);
    } else at = writeCharacter(out, bytes, at, end);
  }
}

/** Opens a string with its plain start, which is most often all of it, and returns where the rest starts. */
function openString(out: ByteWriter, bytes: Buffer, start: number, end: number): number {
  out.reserve(end - start + 2)[out.length++] = QUOTE;
  return copyPlain(out, bytes, input.of(bytes), start, end);
}

/** A JSON string, from UTF-8. */
export const writeString: ValueWriter = (out, bytes, start, end) => {
  const rest = openString(out, bytes, start, end);
  if (rest === end) out.buffer[out.length++] = QUOTE;
  else {
    writeEscaped(out, bytes, input.of(bytes), rest, end);
    out.byte(QUOTE);
  }
};

const transcoded = new ByteWriter();
const transcodedView = new LatestView();

export function textWriter(charset: string): ValueWriter {
  if (isUtf8(charset)) return writeString;
  const read = characterReader(charset);
  const keepsAscii = decodeText(ASCII, charset) === ASCII.toString();
  return (out, bytes, start, end) => {
    for (let at = openString(out, bytes, start, keepsAscii ? end : start); at < end; ) {
      transcoded.length = 0;
      at = transcode(transcoded, read, bytes, at, Math.min(end, at + PIECE), end);
      writeEscaped(out, transcoded.buffer, transcodedView.of(transcoded.buffer), 0, transcoded.length);
    }
    out.byte(QUOTE);
  };
}

const BASE64 = Buffer.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/');
const PADDING = 0x3d;
/** Up to this size, as of a UUID or a hash, a loop beats the two native calls. */
const SHORT_BINARY = 96;

/** A JSON string of base64. */
export const writeBase64: ValueWriter = (out, bytes, start, end) => {
  const buffer = out.reserve(Math.ceil((end - start) / 3) * 4 + 2);
  let to = out.length;
  buffer[to++] = QUOTE;
  if (end - start > SHORT_BINARY) {
    for (let at = start; at < end; at += PIECE) {
      const piece = bytes.toString('base64', at, Math.min(end, at + PIECE));
      to += buffer.write(piece, to, piece.length, 'latin1');
    }
  } else {
    for (let at = start; at < end; at += 3) {
      const bits = (bytes[at]! << 16) | (at + 1 < end ? bytes[at + 1]! << 8 : 0) | (at + 2 < end ? bytes[at + 2]! : 0);
      buffer[to++] = BASE64[bits >> 18]!;
      buffer[to++] = BASE64[(bits >> 12) & 63]!;
      buffer[to++] = at + 1 < end ? BASE64[(bits >> 6) & 63]! : PADDING;
      buffer[to++] = at + 2 < end ? BASE64[bits & 63]! : PADDING;
    }
  }
  buffer[to++] = QUOTE;
  out.length = to;
};
