import { DescribeEventBusCommand, EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { messageOf, UsageError } from '../../base/errors.ts';
import { clientSettings, errorName, explain, overallTimeout } from '../../store/aws/calls.ts';
import { regionOf, sendEach, watched } from '../aws.ts';
import type { Open } from '../spec.ts';
import type { Entry } from '../target.ts';
import type { EventBridgeOptions } from './spec.ts';

const ATTEMPT = 3000;
const LONGEST_TYPE = 128;
const PASSING = new Set(['InternalException', 'InternalFailure', 'ThrottlingException']);

/** A refusal names its caller. */
function isFromOtherAccount(error: unknown, arn: string): boolean {
  const [, caller] = /User: arn:[\w-]+:\w+::(\d{12}):/.exec(messageOf(error)) ?? [];
  return errorName(error) === 'AccessDeniedException' && caller !== undefined && caller !== arn.split(':')[4];
}

export const open: Open<EventBridgeOptions> = async ({ arn, source }, { runtime }) => {
  const client = new EventBridgeClient(clientSettings(regionOf(arn), ATTEMPT));
  const subject = { service: 'EventBridge', resource: `the bus ${arn}`, action: 'events:PutEvents' } as const;

  // A put to a missing bus succeeds, but only within its account: from another, it needs the bus's own policy.
  const requireBus = await watched(runtime.clock, async () => {
    try {
      await client.send(new DescribeEventBusCommand({ Name: arn }));
    } catch (error) {
      if (isFromOtherAccount(error, arn)) return;
      if (errorName(error) !== 'ResourceNotFoundException')
        throw explain({ ...subject, action: 'events:DescribeEventBus' }, error);
      throw new UsageError(
        `The bus ${arn} does not exist, and EventBridge would drop its events. Create it, or mend "arn".`,
      );
    }
  });

  async function put(entries: Entry[]) {
    const Entries = entries.map(({ body, address, change }) => ({
      EventBusName: arn,
      Source: source,
      DetailType: address.type?.slice(0, LONGEST_TYPE) || change!.op,
      Time: new Date(change!.transaction.time),
      Detail: body.toString(),
    }));
    const answer = await client.send(new PutEventsCommand({ Entries }), { abortSignal: overallTimeout(ATTEMPT) });
    return (answer.Entries ?? []).map(({ ErrorCode: code, ErrorMessage }) => {
      // The JSON is sound, so it has an integer beyond 64 bits. It can still go as a pointer.
      const message = code === 'MalformedDetail' ? 'a number is too long' : ErrorMessage;
      return code ? { code, message, isFinal: !PASSING.has(code) } : undefined;
    });
  }

  return {
    sendEntries: (entries) => requireBus().then(() => sendEach(subject, runtime.clock, entries, put)),
    close: async () => client.destroy(),
  };
};
