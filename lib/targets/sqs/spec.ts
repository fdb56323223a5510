import { accountOf, keyGrants, type TargetSpec } from '../spec.ts';

export interface SqsOptions {
  arn: string;
  kmsKeyArn?: string;
}

/** The limit of queues that were created before SQS raised it. */
const OLD_MESSAGE_BYTES = 262_144;

export const sqs: TargetSpec<SqsOptions> = {
  description: 'A queue that the team already has.',
  options: ({ arn, kmsKeyArn, section }) =>
    section({
      arn: arn('sqs', '[\\w-]{1,80}(\\.fifo)?', 'NAME.fifo').describe("The queue's ARN."),
      kmsKeyArn: kmsKeyArn.optional().describe('The customer-managed key that encrypts the queue.'),
    }),
  holds: { arn: 'queue', kmsKeyArn: 'plain' },
  localOnly: false,
  limits: () => ({ takes: 'messages', mostBytes: OLD_MESSAGE_BYTES, defaultEvents: 1000, timeout: 5000 }),
  needs: ({ arn, kmsKeyArn }) => ({
    grants: [{ actions: ['sqs:SendMessage'], arn }, ...keyGrants(kmsKeyArn)],
    blobReaders: [accountOf(arn)],
  }),
  load: () => import('./open.ts'),
};
