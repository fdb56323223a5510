import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  NoSuchKey,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { checkBlobKey } from '../limits.ts';
import type { Blobs } from '../store.ts';
import { explain, overallTimeout, s3Settings } from './calls.ts';
import type { Deployment } from './deployment.ts';

const TIMEOUT = 30_000;
/** An upload is given more time, as if it went at 2 MB a second. */
const SLOWEST_BYTES_PER_MS = 2000;
/** The most that a signature allows. The URL also stops working when the signer's credentials expire. */
const URL_SECONDS = 7 * 86_400;

export function s3Blobs({ bucket: Bucket, region }: Deployment): Blobs {
  const client = new S3Client(s3Settings(region, TIMEOUT));
  const limited = (requestTimeout = TIMEOUT) => ({ requestTimeout, abortSignal: overallTimeout(requestTimeout) });

  async function call<T>(action: string, key: string, send: () => Promise<T>): Promise<T> {
    try {
      return await send();
    } catch (error) {
      throw explain({ service: 'S3', resource: `s3://${Bucket}/${key}`, action: `s3:${action}` }, error);
    }
  }

  function object(Key: string) {
    checkBlobKey(Key);
    return { Bucket, Key };
  }

  return {
    async put(key, Body) {
      const options = limited(TIMEOUT + Math.ceil(Body.length / SLOWEST_BYTES_PER_MS));
      await call('PutObject', key, () => client.send(new PutObjectCommand({ ...object(key), Body }), options));
    },
    get: (key) =>
      call('GetObject', key, async () => {
        try {
          const { Body } = await client.send(new GetObjectCommand(object(key)), limited());
          const bytes = await Body!.transformToByteArray();
          return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
        } catch (error) {
          // S3 says this only to a role that has s3:ListBucket. To others it says AccessDenied.
          if (error instanceof NoSuchKey) return undefined;
          throw error;
        }
      }),
    async delete(key) {
      await call('DeleteObject', key, () => client.send(new DeleteObjectCommand(object(key)), limited()));
    },
    async list(Prefix) {
      const found: Awaited<ReturnType<Blobs['list']>> = [];
      let ContinuationToken: string | undefined;
      do {
        const command = new ListObjectsV2Command({ Bucket, Prefix, ContinuationToken });
        const page = await call('ListBucket', Prefix, () => client.send(command, limited()));
        for (const { Key, Size, LastModified } of page.Contents ?? [])
          found.push({ key: Key!, size: Size!, writtenAt: LastModified!.getTime() });
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
      return found;
    },
    url: (key) =>
      call('GetObject', key, () => getSignedUrl(client, new GetObjectCommand(object(key)), { expiresIn: URL_SECONDS })),
  };
}
