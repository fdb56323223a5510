import { hash } from 'node:crypto';
import { DescribeStreamSummaryCommand, KinesisClient, PutRecordsCommand } from '@aws-sdk/client-kinesis';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { UsageError } from '../../base/errors.ts';
import { clientSettings, overallTimeout } from '../../store/aws/calls.ts';
import { calling, regionOf, sendEach, watched } from '../aws.ts';
import type { Open } from '../spec.ts';
import type { Entry } from '../target.ts';
import type { KinesisOptions } from './spec.ts';

const ATTEMPT = 3000;
const LONGEST_KEY = 256;

const asPartitionKey = (key: string) => (key.length > 0 && key.length <= LONGEST_KEY ? key : hash('sha256', key));

export const open: Open<KinesisOptions> = async ({ arn: StreamARN }, { subscription, runtime }) => {
  const settings = clientSettings(regionOf(StreamARN), ATTEMPT);
  // Left alone it speaks HTTP/2, which only readers need, and has other timeouts.
  const client = new KinesisClient({ ...settings, requestHandler: new NodeHttpHandler(settings.requestHandler) });
  const subject = { service: 'Kinesis', resource: `the stream ${StreamARN}`, action: 'kinesis:PutRecords' } as const;

  const requireKeys = await watched(runtime.clock, async () => {
    const { StreamDescriptionSummary: summary } = await calling(
      { ...subject, action: 'kinesis:DescribeStreamSummary' },
      client.send(new DescribeStreamSummaryCommand({ StreamARN })),
    );
    if (summary?.RecordDistributionStrategy !== 'AUTO') return;
    throw new UsageError(
      `The stream ${StreamARN} has the RecordDistributionStrategy AUTO, which ignores partition keys, so a row's changes would cross. Set it to USER_PARTITION_KEY.`,
    );
  });

  async function put(entries: Entry[]) {
    const Records = entries.map(({ body, group, address }) => ({
      Data: body,
      PartitionKey: asPartitionKey(address.key ?? `${subscription}/${group}`),
    }));
    const answer = await client.send(new PutRecordsCommand({ StreamARN, Records }), {
      abortSignal: overallTimeout(ATTEMPT),
    });
    return (answer.Records ?? []).map(({ ErrorCode: code, ErrorMessage: message }) =>
      code ? { code, message, isFinal: false } : undefined,
    );
  }

  return {
    sendEntries: (entries) => requireKeys().then(() => sendEach(subject, runtime.clock, entries, put)),
    close: async () => client.destroy(),
  };
};
