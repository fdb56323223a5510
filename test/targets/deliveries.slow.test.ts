import { describe } from 'vitest';
import { DEPLOYABLE_KINDS } from '../../lib/targets/registry.ts';
import { ARNS, CONSUMERS, serviceOnAws } from './consumers.ts';
import { deliveryContract } from './delivery-contract.ts';

// These have servers and tests of their own.
const ELSEWHERE = ['kafka', 'mysql', 'postgres'];

describe.each(DEPLOYABLE_KINDS.filter((kind) => !ELSEWHERE.includes(kind)))('%s', (kind) =>
  deliveryContract(kind, CONSUMERS[kind]),
);
describe('a standard topic', () => deliveryContract('sns', () => serviceOnAws({ arn: ARNS.sns })));
