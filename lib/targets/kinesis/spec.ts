import { accountOf, type TargetSpec } from '../spec.ts';

export interface KinesisOptions {
  arn: string;
  kmsKeyArn?: string;
}

/** A record may have 1 MiB with its key, which is also what a shard takes in a second. */
const MOST_BYTES = 1_000_000;

export const kinesis: TargetSpec<KinesisOptions> = {
  description: 'A Kinesis data stream.',
  options: ({ arn, kmsKeyArn, section }) =>
    section({
      arn: arn('kinesis', 'stream/[\\w.-]{1,128}', 'stream/NAME').describe("The stream's ARN."),
      kmsKeyArn: kmsKeyArn.optional().describe('The customer-managed key that encrypts the stream.'),
    }),
  holds: { arn: 'plain', kmsKeyArn: 'plain' },
  localOnly: false,
  limits: () => ({
    takes: 'messages',
    mostBytes: MOST_BYTES,
    defaultEvents: 1000,
    timeout: 20_000,
    entries: { most: 500, areLines: false, oneFor: 'group' },
  }),
  needs: ({ arn, kmsKeyArn }) => ({
    grants: [
      { actions: ['kinesis:PutRecords', 'kinesis:DescribeStreamSummary'], arn },
      ...(kmsKeyArn ? [{ actions: ['kms:GenerateDataKey'], arn: kmsKeyArn }] : []),
    ],
    blobReaders: [accountOf(arn)],
  }),
  packages: () => ['@aws-sdk/client-kinesis'],
  load: () => import('./open.ts'),
};
