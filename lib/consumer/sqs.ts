import { type Apply, applyPayload } from './apply.ts';
import type { RowfanEvent } from './events.ts';

/** As much of Lambda's event as the handler reads. */
export interface SqsEvent {
  Records: { messageId: string; body: string; attributes?: { MessageGroupId?: string | undefined } }[];
}

/**
 * A Lambda handler, for an event source with `ReportBatchItemFailures`. After a failure it hands back the rest of that
 * group untried, and goes on with the others.
 */
export function sqsHandler<Event = RowfanEvent>(
  apply: Apply<Event>,
): (event: SqsEvent) => Promise<{ batchItemFailures: { itemIdentifier: string }[] }> {
  return async ({ Records }) => {
    const stopped = new Set<string | undefined>();
    const batchItemFailures = [];
    for (const { messageId, body, attributes } of Records) {
      const group = attributes?.MessageGroupId;
      try {
        if (!stopped.has(group)) await applyPayload(body, apply);
      } catch (error) {
        console.error(error);
        stopped.add(group);
      }
      if (stopped.has(group)) batchItemFailures.push({ itemIdentifier: messageId });
    }
    return { batchItemFailures };
  };
}
