// Serves the console on loopback: its pages, and `POST /api/NAME` for each entry of API.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { prettifyError } from 'zod';
import { render, type StateFlags } from '../base/advice.ts';
import { codeOf, messageOf, RowfanError, textOf, UsageError } from '../base/errors.ts';
import type { Installation } from '../operate/installation.ts';
import { StalePlan } from '../operate/plan.ts';
import { API } from './api.ts';
import { createGuard } from './guard.ts';
import type { Context, Operation } from './operation.ts';
import { watchOverview } from './overview.ts';
import { loadPages, policyOf } from './pages.ts';

const MOST_REQUEST_BYTES = 1024 * 1024;
const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': policyOf(),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};
const NEEDS_TOKEN = 'Open the URL that "rowfan console" printed. It has a new token at each start.';
const OPERATIONS = new Map<string, Operation>(
  Object.entries(API).map(([name, operation]) => [`/api/${name}`, operation]),
);

export interface ConsoleOptions {
  port: number;
  readOnly: boolean;
  flags: StateFlags;
  /** With the config as it is now. */
  open(this: void): Promise<Installation>;
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(message);
}

async function inputOf(request: IncomingMessage, { schema }: Operation): Promise<unknown> {
  const length = Number(request.headers['content-length']);
  if (!(length <= MOST_REQUEST_BYTES))
    throw new UsageError(`A request needs a Content-Length of up to ${MOST_REQUEST_BYTES} bytes.`);
  const body = await text(request);
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch {
    throw new UsageError('The request is not JSON.');
  }
  const { success, data, error } = schema.safeParse(value);
  if (!success) throw new UsageError(prettifyError(error));
  return data;
}

/** A line of JSON for each result. A failure after the first is a line too. */
async function sendFeed(results: AsyncIterable<unknown>, response: ServerResponse, { signal, flags }: Context) {
  response.writeHead(200, { 'content-type': 'application/x-ndjson' }).flushHeaders();
  try {
    for await (const result of results)
      if (!response.write(`${JSON.stringify({ result })}\n`)) await once(response, 'drain', { signal });
    response.end(`${JSON.stringify({ isEnd: true })}\n`);
  } catch (error) {
    response.end(`${JSON.stringify({ error: render(textOf(error), flags) })}\n`);
  }
}

export async function serveConsole({ port, readOnly, flags, open }: ConsoleOptions) {
  const sendPage = loadPages();
  const overview = watchOverview(open, flags);
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening').catch((error: unknown) => {
    const reason = codeOf(error) === 'EADDRINUSE' ? 'another program has it' : messageOf(error);
    throw new RowfanError(`The console cannot listen on port ${port}: ${reason}. Choose another with --port.`);
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const guard = createGuard((server.address() as AddressInfo).port);
  const working = new Set<Promise<void>>();

  async function call(operation: Operation, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const leaving = new AbortController();
    response.once('close', () => leaving.abort());
    const input = await inputOf(request, operation);
    const context = {
      installation: await open(),
      flags,
      readOnly,
      overview: () => overview.read(),
      signal: leaving.signal,
    };
    const results = operation.run(context, input);
    if (Symbol.asyncIterator in results) return sendFeed(results, response, context);
    const result = await results.finally(() => operation.kind === 'action' && overview.forget());
    // Before the head, so that a failure here can still be answered.
    const json = JSON.stringify(result);
    response.writeHead(200, { 'content-type': 'application/json' }).end(json);
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeaders(new Map(Object.entries(HEADERS)));
    const url = URL.parse(origin + request.url);
    if (!url || !guard.isOwn(request))
      return refuse(response, 403, `The console answers only its own pages, at ${origin}.`);
    if (!url.pathname.startsWith('/api/')) {
      if (guard.isInUrl(url)) response.setHeader('set-cookie', guard.cookie);
      else if (!guard.mayLoad(request)) return refuse(response, 401, NEEDS_TOKEN);
      return request.method === 'GET'
        ? sendPage(url.pathname, response)
        : refuse(response, 405, 'Pages take only GET.');
    }
    if (!guard.mayCall(request)) return refuse(response, 401, NEEDS_TOKEN);
    const operation = request.method === 'POST' ? OPERATIONS.get(url.pathname) : undefined;
    if (!operation) return refuse(response, 404, 'There is no such operation.');
    if (readOnly && operation.kind === 'action')
      return refuse(response, 403, 'The console was started with --read-only, and changes nothing.');
    await call(operation, request, response).catch((error: unknown) =>
      refuse(
        response,
        error instanceof UsageError ? 400 : error instanceof StalePlan ? 409 : 500,
        render(textOf(error), flags),
      ),
    );
  }

  server.on('request', (request, response) => {
    const work = answer(request, response).finally(() => working.delete(work));
    working.add(work);
  });
  return {
    url: `${origin}/?token=${guard.token}`,
    /** Waits for the operations under way, which may have requests to withdraw. */
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await Promise.all(working);
    },
  };
}
