// `rowfan/consumer`: what a team imports. This folder imports nothing else, so that it runs wherever `fetch` does.
export type { Apply } from './apply.ts';
export type * from './events.ts';
export { type SqsEvent, sqsHandler } from './sqs.ts';
export { buildEvent, type EventDraft, signedRequest, sqsEvent } from './testing.ts';
export { type WebhookSettings, webhookHandler } from './webhook.ts';
