import { App, Stack } from 'aws-cdk-lib';
import { expect, test } from 'vitest';
import { Rowfan } from '../../infra/index.ts';
import { UsageError } from '../../lib/base/errors.ts';
import { workspace } from '../support/cli.ts';
import { configFile } from '../support/rehearsal-synth.ts';
import { scratchFolder } from '../support/scratch.ts';
import { small, source, webhook } from './configs.ts';

const from = (db: object) => ({ streams: { shop: { sources: { db } } } });
const to = (deliver: object, more = {}) => ({ subscriptions: { billing: { deliver, ...more } } });

function refusalOf(changes: object): string {
  const stack = new Stack(new App({ outdir: scratchFolder() }));
  try {
    new Rowfan(stack, 'Rowfan', { config: configFile({ ...small, ...changes }) });
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    return (error as Error).message;
  }
  throw new Error('The config was accepted.');
}

test.each([
  [
    'a file target',
    to({ file: { path: 'events.jsonl' } }),
    /billing.deliver is a file target.*Use eventbridge, .* sqs or/,
  ],
  ['stdout', to({ stdout: {} }), /billing.deliver is a stdout target/],
  ['no aws section', { aws: undefined }, /aws lacks vpcId, availabilityZones, subnetIds.*Add "aws:/],
  ['no subnets', { aws: { vpcId: 'vpc-0abc', availabilityZones: ['us-east-1a'] } }, /aws lacks subnetIds,/],
  ['a folder of binlogs', from({ binlogs: '.' }), /sources.db reads a folder.*Give it a "url"/],
  ['a password in the url', from({ url: 'mysql://cdc:hunter2@db' }), /db.url holds a password.*secretsManager/],
  ['one in the standby', from({ url: 'mysql://cdc@db', standby: 'mysql://cdc:hunter2@db2' }), /db.standby holds a/],
  [
    'an RDS host whose CA is not built in',
    from(source('shop.cluster-abc.mx-central-1.rds.amazonaws.com')),
    /db.url is in a region whose CA is not built in. Download https:\/\/truststore.pki.rds.amazonaws.com.*tls: \{ ca:/,
  ],
  ['a password in env alone', from({ ...source('db'), password: { env: 'DB' } }), /db.password is only in.* DB\./],
  ['a signing secret in env alone', to(webhook('a', { secret: { env: 'HOOK' } })), /webhook.secret is only in/],
  ['a header in env alone', to(webhook('a', { headers: { Key: { env: 'KEY' } } })), /headers.Key is only in/],
  [
    'a hash key in env alone',
    to({ queue: {} }, { columns: { mask: { email: 'hash' }, hashKey: { env: 'KEY' } } }),
    /columns.hashKey is only in/,
  ],
  ['a public webhook over http', to(webhook('a', { url: 'http://a.example.com' })), /plain http.*"vpc: true"/],
  ["a login in a webhook's url", to(webhook('a', { url: 'https://me:hunter2@a.example.com' })), /url/],
  [
    'a token as a plain header',
    to(webhook('a', { headers: { Authorization: 'Bearer hunter2' } })),
    /Authorization is a credential in plain text/,
  ],
])('synth refuses %s, with the fix and without the secret', (_, changes, expected) => {
  const message = refusalOf(changes);
  expect(message).toMatch(expected);
  expect(message).not.toContain('hunter2');
});

test('every problem is reported at once', () => {
  expect(refusalOf({ ...from({ url: 'mysql://cdc:hunter2@db' }), ...to({ stdout: {} }), aws: undefined })).toContain(
    'It has 3 problems',
  );
});

test("a team's file cannot send to the deployment's queues under the name that an app gives it", () => {
  const { folder, write } = workspace(small);
  const deliver = { sqs: { arn: 'arn:aws:sqs:us-east-1:123456789012:cdc-ingest-shop.fifo' } };
  write('subscriptions/team.yaml', JSON.stringify({ subscriptions: { team: { deliver } } }));
  const stack = new Stack(new App({ outdir: scratchFolder() }));
  expect(() => new Rowfan(stack, 'Rowfan', { config: `${folder}/rowfan.yaml`, name: 'cdc' })).toThrow(
    "deployment's own",
  );
});
