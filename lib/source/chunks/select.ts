// A SELECT whose rows are read where they arrive. mysql2 makes a Buffer of each value, a fifth of a backfill's CPU.

import { ConnectionLost } from '../errors.ts';
import type { Connection } from '../protocol/connection.ts';
import { commandPacket, joinPackets, PACKET, readError, takeSocket } from '../protocol/packets.ts';

const COM_QUERY = 0x03;
/** A read waits for DDL on its table. */
const READ_TIMEOUT = 600_000;
const NULL = 0xfb;
/** How many bytes of length follow each marker above NULL. Of the last one's eight, six are enough. */
const LENGTH_SIZES = [2, 3, 8];

/** Value n lies at `bytes[bounds[2n]..bounds[2n + 1])`, and starts at -1 if it is NULL. */
export interface SelectedRow {
  bytes: Buffer;
  bounds: number[];
}

/** `onRow` is given the same object every time, and `onBytes` the size of what arrives. If either throws, the connection is closed. */
export type Select = (
  sql: string,
  onRow: (row: SelectedRow) => void,
  onBytes?: (count: number) => void,
) => Promise<void>;

function splitRow({ bounds, bytes }: SelectedRow, start: number, end: number): void {
  for (let at = start, i = 0; at < end; i += 2) {
    const first = bytes[at++]!;
    let length = first === NULL ? 0 : first;
    if (first > NULL) {
      const size = LENGTH_SIZES[first - NULL - 1]!;
      length = bytes.readUIntLE(at, Math.min(size, 6));
      at += size;
    }
    bounds[i] = first === NULL ? -1 : at;
    bounds[i + 1] = at += length;
  }
}

/** Uses up `connection`. */
export function selectOn(connection: Connection): Select {
  const socket = takeSocket(connection);
  const lost = () => new ConnectionLost('the connection was closed');

  return (sql, onRow, onBytes) =>
    new Promise((resolve, reject) => {
      if (socket.destroyed) return reject(lost());
      const row: SelectedRow = { bytes: Buffer.alloc(0), bounds: [] };
      // One end packet follows the columns' definitions, and another the rows.
      let ends = 0;
      let isFirst = true;
      const packets = joinPackets((bytes, start, end) => {
        if (bytes[start] === PACKET.error) {
          const { errno, message } = readError(bytes.subarray(start, end));
          finish(Object.assign(new Error(message), { errno }));
        } else if (isFirst && bytes[start] === PACKET.ok) finish();
        else if (bytes[start] === PACKET.end && end - start < 9) {
          if (++ends === 2) finish();
        } else if (ends === 1) {
          row.bytes = bytes;
          splitRow(row, start, end);
          onRow(row);
        }
        isFirst = false;
      });
      function onData(chunk: Buffer): void {
        try {
          onBytes?.(chunk.length);
          packets.push(chunk);
        } catch (error) {
          finish(error);
          connection.close();
        }
      }
      const onClose = () => finish(lost());
      const timer = setTimeout(() => connection.close(), READ_TIMEOUT);
      function finish(error?: unknown): void {
        clearTimeout(timer);
        socket.off('data', onData).off('close', onClose);
        if (error) reject(error);
        else resolve();
      }
      socket.on('data', onData).on('close', onClose);
      socket.write(commandPacket(COM_QUERY, Buffer.from(sql)));
    });
}
