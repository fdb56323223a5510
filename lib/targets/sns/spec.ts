import { accountOf, keyGrants, type TargetSpec } from '../spec.ts';

export interface SnsOptions {
  arn: string;
  kmsKeyArn?: string;
}

/** A call may have 256 KiB, with the attributes of its ten entries. */
const MOST_BYTES = 240_000;

export const sns: TargetSpec<SnsOptions> = {
  description: 'An SNS topic, standard or FIFO.',
  options: ({ arn, kmsKeyArn, section }) =>
    section({
      arn: arn('sns', '[\\w-]{1,256}(\\.fifo)?', 'NAME.fifo').describe("The topic's ARN."),
      kmsKeyArn: kmsKeyArn.optional().describe('The customer-managed key that encrypts the topic.'),
    }),
  holds: { arn: 'plain', kmsKeyArn: 'plain' },
  localOnly: false,
  limits: ({ arn }) => ({
    takes: 'messages',
    mostBytes: MOST_BYTES,
    defaultEvents: 1000,
    timeout: 20_000,
    entries: { most: 10, areLines: false, oneFor: arn.endsWith('.fifo') ? 'group' : 'row' },
  }),
  needs: ({ arn, kmsKeyArn }) => ({
    grants: [{ actions: ['sns:Publish'], arn }, ...keyGrants(kmsKeyArn)],
    blobReaders: [accountOf(arn)],
  }),
  packages: () => ['@aws-sdk/client-sns'],
  load: () => import('./open.ts'),
};
