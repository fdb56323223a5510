// The search index, and how each event changes it.
import MiniSearch from 'minisearch';
import type { Notice, RowEvent } from './events.ts';

export interface Product {
  id: string;
  title: string;
  text: string;
  price: string;
  url: string;
}

export type SearchEvent = (RowEvent & { data?: Product }) | Notice;

export function createCatalog() {
  const index = new MiniSearch<Product>({ fields: ['title', 'text'], storeFields: ['title', 'price', 'url'] });
  const remove = (id: string) => index.has(id) && index.discard(id);

  /** It writes by key, so a repeat does no harm. */
  function apply(event: SearchEvent): void {
    switch (event.op) {
      case 'insert':
      case 'read':
      case 'update':
      case 'delete':
        if (event.before) remove(event.before.id);
        if (event.data) remove(event.data.id);
        return event.data && index.add(event.data);
      case 'truncate':
        return index.removeAll();
      case 'gap':
      case 'cascade':
        return console.error('Products changed unseen. Restart this service, and run "rowfan backfill search".');
      case 'done':
    }
  }

  return { apply, search: (query: string) => index.search(query, { prefix: true }) };
}
