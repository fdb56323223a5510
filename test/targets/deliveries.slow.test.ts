import { describe } from 'vitest';
import { DEPLOYABLE_KINDS } from '../../lib/targets/registry.ts';
import { ARNS, CONSUMERS, serviceOnAws } from './consumers.ts';
import { deliveryContract } from './delivery-contract.ts';

describe.each(DEPLOYABLE_KINDS.filter((kind) => kind !== 'kafka'))('%s', (kind) =>
  deliveryContract(kind, CONSUMERS[kind]),
);
describe('a standard topic', () => deliveryContract('sns', () => serviceOnAws({ arn: ARNS.sns })));
