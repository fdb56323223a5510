import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import { allSettled } from '../../base/settled.ts';
import type { Offer } from '../../formats/format.ts';
import { overallTimeout, s3Settings } from '../../store/aws/calls.ts';
import { calling } from '../aws.ts';
import type { Open } from '../spec.ts';
import { type PlannedObject, planObjects } from './objects.ts';
import { parquetOf } from './parquet.ts';
import type { S3Options } from './spec.ts';

const ATTEMPT = 30_000;
const AT_ONCE = 8;
const CONTENT_TYPES = { jsonl: 'application/x-ndjson', parquet: 'application/vnd.apache.parquet' };

export const open: Open<S3Options> = async ({ bucket: Bucket, prefix, as, region }, { subscription, format }) => {
  const client = new S3Client({
    ...s3Settings(region ?? process.env.AWS_REGION ?? 'us-east-1', ATTEMPT),
    followRegionRedirects: true,
  });
  const subject = { service: 'S3', resource: `s3://${Bucket}/${prefix}`, action: 's3:PutObject' } as const;
  const parquet = as === 'parquet' ? await import('hyparquet-writer') : undefined;

  async function put(offer: Offer, { key, changes, origins }: PlannedObject): Promise<void> {
    const whole = { ...offer, changes, origins, start: 0, end: changes.length, mostBytes: Infinity };
    const Body = parquet ? parquetOf(whole, parquet.parquetWriteBuffer) : format.lines(whole).body;
    const command = new PutObjectCommand({
      Bucket,
      Key: `${prefix}${key}.${as}`,
      Body,
      ContentType: CONTENT_TYPES[as],
    });
    if (Body.length > 0) await calling(subject, client.send(command, { abortSignal: overallTimeout(ATTEMPT) }));
  }

  return {
    async sendChanges(offer) {
      const limit = pLimit(AT_ONCE);
      let hasFailed = false;
      const putUnlessFailed = (object: PlannedObject) =>
        hasFailed
          ? undefined
          : put(offer, object).catch((error: unknown) => {
              hasFailed = true;
              throw error;
            });
      await allSettled(planObjects(subscription, offer, !!parquet).map((object) => limit(putUnlessFailed, object)));
    },
    close: async () => client.destroy(),
  };
};
