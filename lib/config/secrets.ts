import type { SecretRef } from '../base/secrets.ts';
import { secretsOf } from '../targets/registry.ts';
import type { SubscriptionConfig } from './types.ts';

type Keyed = [key: string, secret: SecretRef];

/** The secrets that a subscription's deliveries need, each with its key in the config. */
export const deliverSecrets = ({ deliver, transform }: SubscriptionConfig): Keyed[] => [
  ...secretsOf(deliver).map(([key, secret]): Keyed => [`deliver.${deliver.kind}.${key}`, secret]),
  ...(transform?.env ?? []).flatMap(([name, value]): Keyed[] =>
    typeof value === 'string' ? [] : [[`transform.env.${name}`, value]],
  ),
];
