import { messageOf } from '../../base/errors.ts';
import type { Outgoing } from '../../store/store.ts';
import { type PayloadSending, Refusal } from '../target.ts';

/** SQS has no code of its own for a message above the queue's MaximumMessageSize. */
const TOO_LARGE = /(?:must be shorter|cannot be longer) than \d+ bytes/;

export const queueSending = (send: (messages: Outgoing[]) => Promise<void>): PayloadSending => ({
  async send({ id, group, body }) {
    try {
      await send([{ body, group, deduplicationId: id }]);
    } catch (error) {
      throw TOO_LARGE.test(messageOf(error)) ? new Refusal('too-large', messageOf(error)) : error;
    }
  },
  async close() {},
});
