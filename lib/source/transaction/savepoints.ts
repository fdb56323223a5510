// A transaction's savepoints, as a stack of lines. Some clients set one for each row, and RELEASE is not logged, so the
// older ones go to a file.
import { closeSync, readSync } from 'node:fs';
import { ByteWriter } from '../../base/byte-writer.ts';
import { openSpillFile, writeSpill } from './held.ts';

const BLOCK = 256 * 1024;

export interface Savepoints {
  top: ByteWriter;
  /** Where each of the blocks below it ends in the file. */
  ends: number[];
  descriptor?: number;
}

export const noSavepoints = (): Savepoints => ({ top: new ByteWriter(256), ends: [] });

const labelOf = (name: string) => `\n${JSON.stringify(name)}`;

export function setSavepoint(savepoints: Savepoints, name: string, ordinal: number): void {
  const { top, ends } = savepoints;
  if (top.length > BLOCK) {
    const start = ends.at(-1) ?? 0;
    writeSpill(() => (savepoints.descriptor ??= openSpillFile()), top.buffer.subarray(0, top.length), start);
    ends.push(start + top.length);
    top.length = 0;
  }
  top.text(`${labelOf(name)}${ordinal} `);
}

/** Gives the ordinal at which the name was last set. As on the server, all that were set since are dropped. */
export function returnTo({ top, ends, descriptor }: Savepoints, name: string): number | undefined {
  const label = Buffer.from(labelOf(name));
  for (;;) {
    const at = top.buffer.subarray(0, top.length).lastIndexOf(label);
    if (at >= 0) {
      top.length = top.buffer.indexOf(' ', at + label.length) + 1;
      return Number(top.buffer.toString('latin1', at + label.length, top.length));
    }
    const end = ends.pop();
    if (end === undefined) return undefined;
    const start = ends.at(-1) ?? 0;
    top.length = 0;
    top.length = readSync(descriptor!, top.reserve(end - start), 0, end - start, start);
  }
}

export function dropSavepoints(savepoints: Savepoints | undefined): void {
  if (savepoints?.descriptor !== undefined) closeSync(savepoints.descriptor);
}
