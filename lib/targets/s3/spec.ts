import { keyGrants, type TargetSpec } from '../spec.ts';

export interface S3Options {
  bucket: string;
  prefix: string;
  as: 'jsonl' | 'parquet';
  every: number;
  region?: string;
  kmsKeyArn?: string;
}

/** Starts the name of the last folder in each key. */
export const DATE_FOLDER = 'rowfan_date=';

export const s3: TargetSpec<S3Options> = {
  description: 'Objects of JSON Lines or Parquet in an S3 bucket.',
  options: ({ duration, kmsKeyArn, matching, section, word }) =>
    section({
      bucket: matching(
        /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/,
        "Give the bucket's name alone, such as acme-lake.",
      ).describe("The bucket's name."),
      prefix: matching(
        /^(?=.{0,200}$)([\w=-][\w.=-]*(\/|$))*$/,
        'Give folders of letters, digits and . = - _, such as cdc/shop/.',
      )
        .transform((prefix) => prefix.replace(/(?<=[^/])$/, '/'))
        .default('')
        .describe('The folder that the objects go under.'),
      as: word('jsonl', 'parquet').default('jsonl').describe('The kind of object.'),
      every: duration('0s', '10m').prefault('1m').describe('How long changes are gathered for one object.'),
      region: matching(/^[a-z]+(-[a-z]+)+-\d+$/, 'Give a region such as us-east-1.')
        .optional()
        .describe("The bucket's region, if it is not rowfan's."),
      kmsKeyArn: kmsKeyArn.optional().describe('The customer-managed key that encrypts the bucket.'),
    }),
  holds: { bucket: 'plain', prefix: 'plain', as: 'plain', region: 'plain', kmsKeyArn: 'plain' },
  localOnly: false,
  limits: ({ as, every }) => ({
    takes: 'lines',
    mostBytes: 32 * 1024 * 1024,
    defaultEvents: 100,
    timeout: 60_000,
    gathersFor: every,
    traits: { marksCopies: false, ...(as === 'parquet' && { hasData: false, splitsKeyChanges: true }) },
  }),
  needs: ({ bucket, prefix, as, kmsKeyArn }) => ({
    // So narrow that it can replace no object but one of its own kind, whatever bucket a team names.
    grants: [
      { actions: ['s3:PutObject'], arn: `arn::s3:::${bucket}/${prefix}*/${DATE_FOLDER}*.${as}` },
      ...keyGrants(kmsKeyArn),
    ],
    ...(as === 'parquet' && { ownFormat: 'Parquet' }),
  }),
  packages: ({ as }) => (as === 'parquet' ? ['hyparquet-writer'] : []),
  load: () => import('./open.ts'),
};
