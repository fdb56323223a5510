/** A consumer's work: for one event, or for all of a delivery's. It throws to have the delivery sent again. */
export type Apply<Event> = ((event: Event) => unknown) | { batch: (events: Event[]) => unknown };

interface Pointer {
  id: string;
  blob?: string;
}

/** A local run's blobs are files, which Node's `fetch` does not read. */
async function readBlob({ id }: Pointer, blob: string): Promise<string> {
  const files = blob.startsWith('file:') && globalThis.process?.getBuiltinModule?.('fs/promises');
  if (files) return files.readFile(new URL(blob), 'utf8');
  const response = await fetch(blob);
  // Whoever has the URL can read the event, so the message leaves it out.
  if (!response.ok) throw new Error(`Fetching the whole of the event ${id} failed with ${response.status}.`);
  return response.text();
}

const whole = async <Event>(event: Event & Pointer): Promise<Event> =>
  event.blob === undefined ? event : (JSON.parse(await readBlob(event, event.blob)) as Event);

/** Applies the events of one request or message in order, and stops at the first failure. */
export async function applyPayload<Event>(body: string, apply: Apply<Event>): Promise<void> {
  const { events } = JSON.parse(body) as { events?: (Event & Pointer)[] };
  if (!Array.isArray(events)) throw new Error('The payload has no "events". Give the subscription "format: rowfan".');
  if (typeof apply === 'function') for (const event of events) await apply(await whole(event));
  else await apply.batch(await Promise.all(events.map(whole<Event>)));
}
