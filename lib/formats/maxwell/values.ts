// From a value as rowfan's events have it to the one that Maxwell gives.
import { bare, eventJson } from '../../model/json.ts';
import type { Column } from '../../model/table.ts';
import { javaNumber } from '../java-number.ts';

const SHAPES = [
  '',
  'POINT',
  'LINESTRING',
  'POLYGON',
  'MULTIPOINT',
  'MULTILINESTRING',
  'MULTIPOLYGON',
  'GEOMETRYCOLLECTION',
];

/** MySQL stores every shape little-endian, and in two dimensions. */
function wellKnownText(wkb: Buffer): string {
  let at = 0;
  const skip = (size: number) => (at += size) - size;
  const point = () => `${wkb.readDoubleLE(skip(8))} ${wkb.readDoubleLE(skip(8))}`;
  function list(item: () => string): string {
    const items = Array.from({ length: wkb.readUInt32LE(skip(4)) }, item);
    return items.length > 0 ? `(${items.join(', ')})` : 'EMPTY';
  }
  function shape(isNamed: boolean): string {
    const name = SHAPES[wkb.readUInt32LE(skip(5) + 1)]!;
    const label = isNamed ? `${name} ` : '';
    if (name === 'POINT') return `${label}(${point()})`;
    if (name === 'LINESTRING') return label + list(point);
    return label + list(() => (name === 'POLYGON' ? list(point) : shape(name === 'GEOMETRYCOLLECTION')));
  }
  return shape(true);
}

/** From JSON text to JSON text. */
export function maxwellValue({ type, labels }: Column, json: string): string {
  if (json === 'null' || type === 'json') return eventJson(json);
  if (json.startsWith('{'))
    return `"${wellKnownText(Buffer.from((JSON.parse(json) as { wkb: string }).wkb, 'base64'))}"`;
  switch (type) {
    case 'bigint':
    case 'decimal':
    case 'bit':
      return bare(json);
    case 'float':
    case 'double':
      return javaNumber(Number(json));
    case 'enum':
      return json === '""' && !labels?.includes('') ? 'null' : json;
    case 'datetime':
    case 'timestamp':
      return json.replace('T', ' ').replace('Z', '');
    default:
      return json;
  }
}
