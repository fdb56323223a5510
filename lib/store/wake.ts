import { markOf, signalBody } from '../model/groups.ts';
import type { Store } from './store.ts';

/** A group takes a turn only when it has a message. `cause` must differ each time. */
export const wake = (store: Store, subscription: string, group: string, cause: string): Promise<void> =>
  store.queues.send(`outbox/${subscription}`, [
    { body: signalBody({}), group, deduplicationId: `wake-${markOf(group)}-${cause}` },
  ]);
