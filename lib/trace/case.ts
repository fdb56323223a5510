// One change and one subscription: all that is known of them, and what a trace may say.
import type { SubscriptionConfig } from '../config/types.ts';
import type { Repair } from '../jobs/repairs.ts';
import type { Change } from '../model/change.ts';
import type { Start } from '../model/position.ts';
import type { StreamState } from '../model/stream-state.ts';
import type { Deliveries } from './deliveries.ts';
import type { Definition, StreamRecord } from './record.ts';
import type { Routing } from './routing.ts';
import type { Finding } from './search.ts';

export interface Outcome {
  state: 'delivered' | 'waiting' | 'skipped' | 'dead-letter' | 'before-start';
  why: string;
  /** The ids of the events that the consumer saw, or will see. */
  ids: string[];
}

export interface StreamFacts {
  name: string;
  state: StreamState;
  record: StreamRecord;
  repairs: Repair[];
  isRunning: boolean;
}

export interface Case extends Pick<Finding, 'at' | 'preparedAt'> {
  stream: StreamFacts;
  subscription: SubscriptionConfig;
  definition: Definition;
  deliveries: Deliveries;
  change: Change;
  /** Of the change's source. */
  start: Start;
  routing: Routing;
  /** Makes a target's or a transform's error fit to be shown. */
  errorText(this: void, error: string): string;
}

export const idsOf = ({ routing }: Case) => routing.events.map(({ id }) => id);
const seenIdsOf = ({ routing }: Case) => routing.events.flatMap(({ ids }) => ids);
export const rulesIn = <Part>([rules, , , rulesAndHiding]: Part[], { routing }: Case) =>
  (routing.dependsOnHiding ? rulesAndHiding : rules)!;
export const timeOf = ({ change }: Case) => Date.parse(change.transaction.time);
export const laneOf = ({ stream, change }: Case) => `${stream.name}/${change.transaction.source}`;
export const without = (state: Outcome['state'], why: string): Outcome => ({ state, why, ids: [] });
export const waiting = (facts: Case, why: string): Outcome => ({ state: 'waiting', why, ids: seenIdsOf(facts) });
export const mayBeWithheld = (facts: Case, feed: string): boolean =>
  !!facts.routing.isHashed &&
  (facts.deliveries.withheld.get(feed) ?? []).some(([from, to]) => from <= timeOf(facts) && timeOf(facts) <= to);

export const isSkipped = ({ stream, change: { transaction }, at }: Case): boolean =>
  stream.repairs.some(
    (repair) =>
      repair.source === transaction.source && repair.skip === transaction.position && repair.at.server === at.server,
  );
