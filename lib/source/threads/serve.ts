// A decoding thread. It only turns rows into bodies. Whatever it leaves, the reader decodes itself, and so meets any error there.
import type { MessagePort } from 'node:worker_threads';
import { ByteWriter } from '../../base/byte-writer.ts';
import { type RowsDecoder, rowsDecoder } from '../../binlog/rows.ts';
import { parseTableMap } from '../../binlog/table-map.ts';
import type { ChangeHead, ChangeSink } from '../../model/change.ts';
import { type Order, type Result, ROW_OPS } from './messages.ts';

/** Rows are about three times as large as JSON, but many NULLs under long names can make that hundreds. */
const MOST_GROWTH = 8;

export function serveDecoding(port: MessagePort): void {
  const decoders: RowsDecoder[] = [];
  const out = new ByteWriter(1024 * 1024);
  const head = { ordinal: 0, serial: 0 } as ChangeHead;
  const rows: number[] = [];
  const sink: ChangeSink = { out, open: () => void rows.push(head.ordinal), close: () => void rows.push(out.length) };

  function decode({ bytes: buffer, events }: Order): Result {
    const bytes = Buffer.from(buffer);
    const ends: number[] = [];
    out.length = rows.length = 0;
    try {
      for (let at = 0, start = 0; at < events.length && out.length <= MOST_GROWTH * bytes.length; at += 4) {
        const end = events[at + 3]!;
        head.ordinal = head.serial = 0;
        decoders[events[at]!]!(
          { op: ROW_OPS[events[at + 1]!]!, partialJson: events[at + 2] === 1, bytes, start, end },
          head,
          sink,
        );
        ends.push(rows.length);
        start = end;
      }
    } catch {}
    const bodies = Buffer.allocUnsafeSlow(out.length);
    out.buffer.copy(bodies, 0, 0, out.length);
    return { bytes: bodies.buffer as ArrayBuffer, rows: new Int32Array(rows), events: new Int32Array(ends) };
  }

  port.on('message', (order: Order) => {
    if (order.startsOver) decoders.length = 0;
    for (const { map, flavor, definition } of order.tables)
      decoders.push(rowsDecoder(parseTableMap(Buffer.from(map), flavor), definition));
    const result = decode(order);
    port.postMessage(result, [result.bytes, result.rows.buffer, result.events.buffer]);
  });
  port.postMessage('ready');
}
