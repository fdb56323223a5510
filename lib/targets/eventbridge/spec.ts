import { accountOf, type TargetSpec } from '../spec.ts';

export interface EventBridgeOptions {
  arn: string;
  source: string;
}

/** A call must be under 1 MB, with the other fields of its ten entries. */
const MOST_BYTES = 990_000;

export const eventbridge: TargetSpec<EventBridgeOptions> = {
  description: 'An EventBridge event bus.',
  options: ({ arn, matching, section }) =>
    section({
      arn: arn('events', 'event-bus/[\\w.-]{1,256}', 'event-bus/NAME').describe("The bus's ARN."),
      source: matching(/^(?!aws\.)[\w./-]{1,256}$/, 'Use letters, digits and . / - _, and do not start with "aws.".')
        .default('rowfan')
        .describe("Each event's source, for rules to match."),
    }),
  holds: { arn: 'plain', source: 'plain' },
  localOnly: false,
  limits: () => ({
    takes: 'messages',
    mostBytes: MOST_BYTES,
    defaultEvents: 1,
    timeout: 20_000,
    entries: { most: 10, areLines: true, oneFor: 'row' },
    traits: { marksCopies: false },
  }),
  needs: ({ arn, source }) => ({
    grants: [
      {
        actions: ['events:PutEvents'],
        arn,
        conditions: { 'ForAllValues:StringEquals': { 'events:source': [source] } },
      },
      { actions: ['events:DescribeEventBus'], arn },
    ],
    blobReaders: [accountOf(arn)],
  }),
  packages: () => ['@aws-sdk/client-eventbridge'],
  load: () => import('./open.ts'),
};
