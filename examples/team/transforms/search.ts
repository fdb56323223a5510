import type { Transform } from 'rowfan/consumer';
import striptags from 'striptags';
import type { Product } from '../consumer/catalog.ts';
import type { RowEvent } from '../consumer/events.ts';

/** Adds the document that the index keeps. */
export default ((event, { env }) => {
  if (event.op === 'delete') return event;
  const { id, title, description, price } = event.after;
  const data: Product = { id, title, text: striptags(description ?? ''), price, url: `${env.SHOP_URL}/products/${id}` };
  return { ...event, data };
}) satisfies Transform<RowEvent>;
