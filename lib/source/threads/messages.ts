// What the reader and a decoding thread send each other. The buffers are moved, not copied.
import type { Rows } from '../../binlog/rows.ts';
import type { CapturedTable } from '../transaction/table-maps.ts';

export const ROW_OPS: Rows['op'][] = ['insert', 'update', 'delete'];

/** Rows events to decode. */
export interface Order {
  /** The thread is to forget its tables first, and number them from 0 again. */
  startsOver: boolean;
  /** Those that the thread has not seen. They get the next numbers. */
  tables: (Pick<CapturedTable, 'definition' | 'flavor'> & { map: Uint8Array })[];
  bytes: ArrayBuffer;
  /** Four numbers for each event: its table, its op, whether it has partial JSON, and where it ends in `bytes`. */
  events: Int32Array<ArrayBuffer>;
}

/** It covers the events from the first, up to one that cannot be decoded or that would make it too large. */
export interface Result {
  /** The rows' bodies, one after another. */
  bytes: ArrayBuffer;
  /** Two numbers for each row: its offset in its event, and where its body ends. */
  rows: Int32Array<ArrayBuffer>;
  /** For each event, where its rows end in `rows`. */
  events: Int32Array<ArrayBuffer>;
}
