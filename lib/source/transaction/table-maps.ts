// From a rows event's table id to the decoder of that table, if it is captured.
import { DecodeError } from '../../base/errors.ts';
import type { BinlogEvent } from '../../binlog/event.ts';
import { checksForeignKeys, opOf, TABLE_HEADER_SIZE, tableIdOf } from '../../binlog/row-events.ts';
import { type RowsDecoder, rowsDecoder } from '../../binlog/rows.ts';
import { parseTableMap } from '../../binlog/table-map.ts';
import type { Flavor } from '../../model/query.ts';
import type { TableDefinition, TableName } from '../../model/table.ts';
import type { CascadeRule } from './cascade-rules.ts';

export interface CapturedTable {
  definition: TableDefinition;
  /** The TABLE_MAP's bytes, from which the decoder can be built again. */
  map: Buffer;
  flavor: Flavor;
  decode: RowsDecoder;
  /** `tableKey` of its name. */
  key: string;
  /** What its rows set off in captured tables. With `onlyCascades`, it is not captured itself. */
  cascades?: CascadeRule[] | undefined;
  onlyCascades?: boolean | undefined;
}

export const tableKey = ({ database, name }: TableName): string => `${database}\0${name}`;

export const capturedTable = (map: Buffer, definition: TableDefinition, flavor: Flavor): CapturedTable => ({
  definition,
  map,
  flavor,
  decode: rowsDecoder(parseTableMap(map, flavor), definition),
  key: tableKey(definition),
});

/** Null stands for a table that is not captured. `parent` is the same table with its cascades, if it has any. */
export type TableMaps = Map<number, { map: Buffer; table: CapturedTable | null; parent: CapturedTable | undefined }>;

export const mapOf = ({ bytes, start, end }: BinlogEvent): Buffer =>
  Buffer.from(bytes.subarray(start + TABLE_HEADER_SIZE, end));

/** Every transaction repeats its tables' maps, so the same bytes under the same id are not parsed again. */
export function isMapped(maps: TableMaps, event: BinlogEvent): boolean {
  const known = maps.get(tableIdOf(event))?.map;
  const { bytes, end } = event;
  const start = event.start + TABLE_HEADER_SIZE;
  if (known?.length !== end - start) return false;
  for (let i = 0; i < known.length; i++) if (known[i] !== bytes[start + i]) return false;
  return true;
}

export function tableOf(maps: TableMaps, rows: BinlogEvent): CapturedTable | null {
  const mapped = maps.get(tableIdOf(rows));
  if (!mapped) throw new DecodeError('a rows event comes without a map of its table');
  const { table, parent } = mapped;
  if (!parent || !checksForeignKeys(rows)) return table;
  return parent.cascades!.some(({ on }) => on === opOf(rows)) ? parent : table;
}
