// POST /events takes rowfan's deliveries, and GET /?q=tea searches.
import { serve } from '@hono/node-server';
import { webhookHandler } from 'rowfan/consumer';
import { createCatalog } from './catalog.ts';

const { apply, search } = createCatalog();
const receive = webhookHandler({ secret: process.env.SEARCH_SECRET }, apply);

serve({
  hostname: '127.0.0.1',
  port: Number(process.env.PORT ?? 8080),
  fetch(request) {
    const { pathname, searchParams } = new URL(request.url);
    return pathname === '/events' ? receive(request) : Response.json(search(searchParams.get('q') ?? ''));
  },
});
