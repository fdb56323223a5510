import type { PlacedCursor } from '../../model/cursor.ts';
import { schemaPrefix } from '../../source/position/start.ts';
import { schemaVersionAt } from '../../source/schema/history.ts';
import type { Blobs } from '../../store/store.ts';
import type { Repair } from '../repairs.ts';
import { withoutOrders } from './place.ts';

/** Where to read on from after a schema reload. The `live` history has what that found, unless it has begun anew since. */
export async function afterReload(
  blobs: Blobs,
  stream: string,
  { source, at }: Repair,
  live: PlacedCursor,
): Promise<PlacedCursor | undefined> {
  const { file, offset, time, server } = at;
  const history = { blobs, prefix: schemaPrefix({ stream, source }), version: live.schema };
  const schema = await schemaVersionAt(history, { position: { file, offset }, time, server });
  return schema ? { ...withoutOrders(at), schema } : undefined;
}
