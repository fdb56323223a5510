// As much of S3 as rowfan uses: path-style put, get, delete and list, in memory.
import type { Reply } from './aws-stand-ins.ts';

const xml = (status: number, body: string): Reply => ({ status, headers: { 'content-type': 'application/xml' }, body });
const escaped = (text: string) => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);

export const s3Error = (status: number, code: string, message: string): Reply =>
  xml(status, `<Error><Code>${code}</Code><Message>${escaped(message)}</Message></Error>`);

export function s3StandIn(buckets: string[]) {
  const contents = new Map(buckets.map((bucket) => [bucket, new Map<string, { bytes: Buffer; at: Date }>()]));

  const answer = (action: string, bucket: string, key: string, query: URLSearchParams, body: Buffer): Reply => {
    const objects = contents.get(bucket);
    if (!objects) return s3Error(404, 'NoSuchBucket', 'There is no such bucket.');
    if (action === 'PutObject') {
      objects.set(key, { bytes: body, at: new Date() });
      return { status: 200 };
    }
    if (action === 'DeleteObject') {
      objects.delete(key);
      return { status: 204 };
    }
    if (action === 'GetObject') {
      const object = objects.get(key);
      return object ? { status: 200, body: object.bytes } : s3Error(404, 'NoSuchKey', 'There is no such key.');
    }
    if (action !== 'ListObjectsV2') return s3Error(501, 'NotImplemented', `The stand-in lacks ${action}.`);
    const after = query.get('continuation-token') ?? '';
    const keys = [...objects.keys()].filter((each) => each.startsWith(key) && each > after).sort();
    // S3 may give a short page at any time, and this one makes callers prove that they follow it.
    const page = keys.slice(0, 20);
    const entries = page.map((each) => {
      const { bytes, at } = objects.get(each)!;
      return `<Contents><Key>${escaped(each)}</Key><Size>${bytes.length}</Size><LastModified>${at.toISOString()}</LastModified></Contents>`;
    });
    const more = page.length < keys.length;
    const token = more ? `<NextContinuationToken>${escaped(page.at(-1)!)}</NextContinuationToken>` : '';
    return xml(
      200,
      `<ListBucketResult><IsTruncated>${more}</IsTruncated>${token}${entries.join('')}</ListBucketResult>`,
    );
  };
  return { answer, contents };
}
