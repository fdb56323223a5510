import { type Apply, applyPayload } from './apply.ts';
import type { RowfanEvent } from './events.ts';
import { isSigned, keysIn } from './signature.ts';

export interface WebhookSettings {
  /** `whsec_…`, or several with spaces between them. It may come straight from the environment: a missing one throws. */
  secret: string | undefined;
}

/** Answers 204 once the events are applied, 401 for a bad signature, and 500 if `apply` throws. */
export function webhookHandler<Event = RowfanEvent>(
  { secret }: WebhookSettings,
  apply: Apply<Event>,
): (request: Request) => Promise<Response> {
  const keys = keysIn(secret);
  return async (request) => {
    try {
      const body = await request.arrayBuffer();
      if (!(await isSigned(keys, request.headers, body))) return new Response(null, { status: 401 });
      await applyPayload(new TextDecoder().decode(body), apply);
      return new Response(null, { status: 204 });
    } catch (error) {
      console.error(error);
      return new Response(null, { status: 500 });
    }
  };
}
