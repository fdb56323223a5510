import { hash } from 'node:crypto';
import { PublishBatchCommand, SNSClient } from '@aws-sdk/client-sns';
import { clientSettings, overallTimeout } from '../../store/aws/calls.ts';
import { regionOf, sendEach } from '../aws.ts';
import type { Open } from '../spec.ts';
import type { Entry } from '../target.ts';
import type { SnsOptions } from './spec.ts';

const ATTEMPT = 3000;
const LONGEST_ATTRIBUTE = 256;

const asGroupId = (key: string) => (/^[!-~]{1,128}$/.test(key) ? key : hash('sha256', key));

/** For filter policies. A message of several events has none of the first three, so no filter can drop a part of it unseen. */
function attributesOf({ change, address: { type, topic } }: Entry) {
  const all = { database: change?.table?.database, table: change?.table?.name, op: change?.op, type, topic };
  return Object.fromEntries(
    Object.entries(all).flatMap(([name, text]) =>
      text ? [[name, { DataType: 'String', StringValue: text.slice(0, LONGEST_ATTRIBUTE) }]] : [],
    ),
  );
}

export const open: Open<SnsOptions> = async ({ arn: TopicArn }, { subscription, runtime }) => {
  const client = new SNSClient(clientSettings(regionOf(TopicArn), ATTEMPT));
  const subject = { service: 'SNS', resource: `the topic ${TopicArn}`, action: 'sns:Publish' } as const;

  async function publish(entries: Entry[]) {
    const PublishBatchRequestEntries = entries.map((entry, i) => ({
      Id: String(i),
      Message: entry.body.toString(),
      MessageAttributes: attributesOf(entry),
      ...(TopicArn.endsWith('.fifo') && {
        MessageGroupId: asGroupId(entry.address.key ?? `${subscription}/${entry.group}`),
        MessageDeduplicationId: entry.id,
      }),
    }));
    const command = new PublishBatchCommand({ TopicArn, PublishBatchRequestEntries });
    const { Successful = [], Failed = [] } = await client.send(command, { abortSignal: overallTimeout(ATTEMPT) });
    return PublishBatchRequestEntries.map(({ Id }) => {
      if (Successful.some((each) => each.Id === Id)) return undefined;
      const failed = Failed.find((each) => each.Id === Id);
      return { code: failed?.Code ?? 'NoAnswer', message: failed?.Message, isFinal: failed?.SenderFault === true };
    });
  }

  return {
    sendEntries: (entries) => sendEach(subject, runtime.clock, entries, publish),
    close: async () => client.destroy(),
  };
};
