// Lambda, SNS, Kinesis and EventBridge, as far as a sender can tell. Unlike moto's, their entries can fail one by one.
import type { Call, Reply } from './aws-stand-ins.ts';

export interface Accepted {
  arn: string;
  body: string;
  /** The message group or the partition key. */
  key?: string;
  id?: string;
  /** SNS's attributes, or the rest of EventBridge's entry. */
  fields?: Record<string, string>;
}

const json = (status: number, output: object, headers = {}): Reply => ({
  status,
  headers,
  body: JSON.stringify(output),
});
const refuse = (status: number, __type: string, message: string) => json(status, { __type, message });
const xml = (status: number, body: string): Reply => ({ status, headers: { 'content-type': 'text/xml' }, body });

export const snsError = (status: number, code: string, message: string): Reply =>
  xml(
    status,
    `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`,
  );

/** The members of a list in AWS's query protocol, each without the list's name. */
function membersOf(input: Record<string, string>, list: string): Record<string, string>[] {
  const members: Record<string, string>[] = [];
  for (const [name, value] of Object.entries(input)) {
    const [number, ...rest] = name.startsWith(list) ? name.slice(list.length).split('.') : [];
    if (number) (members[Number(number) - 1] ??= {})[rest.join('.')] = value;
  }
  return members;
}

const sizeOf = (texts: string[]) => Buffer.byteLength(texts.join(''));

export function targetStandIns() {
  const state = {
    /** In the order in which they were taken. */
    accepted: [] as Accepted[],
    /** What a resource says of itself. One that is not here does not exist. */
    resources: new Map<string, object>(),
    /** Gives the code that an entry fails with. For a function, any code is a throw. */
    reject: (_body: string): string | undefined => undefined,
  };
  let partials = 0;

  /** The fault `partial` fails every third entry, each time from another place. */
  function take(call: Call, entries: Accepted[], passing: string): (string | undefined)[] {
    const unlucky = call.fault === 'partial' ? partials++ % Math.min(3, entries.length) : undefined;
    return entries.map((entry, i) => {
      const code = state.reject(entry.body) ?? (i % 3 === unlucky ? passing : undefined);
      if (!code && !(entry.id && state.accepted.some(({ id }) => id === entry.id))) state.accepted.push(entry);
      return code;
    });
  }

  function lambda(call: Call, body: Buffer): Reply {
    const { resource: arn, action, input } = call;
    if (!state.resources.has(arn)) return refuse(404, 'ResourceNotFoundException', 'Function not found');
    if (action === 'GetFunctionConfiguration') return json(200, state.resources.get(arn)!);
    if (input.type === 'DryRun') return { status: 204 };
    if (input.type !== 'RequestResponse')
      return refuse(400, 'InvalidParameterValueException', 'It would not be waited for.');
    const [code] = body.length > 6_291_456 ? ['too-large'] : take(call, [{ arn, body: body.toString() }], 'Error');
    if (code === 'too-large') return refuse(413, 'RequestTooLargeException', 'The request is over the limit.');
    return code ? json(200, { errorMessage: body.toString() }, { 'x-amz-function-error': 'Unhandled' }) : json(200, {});
  }

  function sns(call: Call): Reply {
    const arn = call.resource;
    if (!state.resources.has(arn)) return snsError(404, 'NotFound', 'Topic does not exist');
    const members = membersOf(call.input, 'PublishBatchRequestEntries.member.');
    const entries = members.map((member) => ({
      arn,
      body: member.Message,
      key: member.MessageGroupId,
      id: member.MessageDeduplicationId,
      fields: Object.fromEntries(
        membersOf(member, 'MessageAttributes.entry.').map((each) => [each.Name, each['Value.StringValue']]),
      ),
    }));
    if (entries.length > 10) return snsError(400, 'TooManyEntriesInBatchRequest', 'Over 10.');
    if (sizeOf(entries.flatMap(({ body, fields }) => [body, ...Object.entries(fields).flat()])) > 262_144)
      return snsError(400, 'BatchRequestTooLong', 'Over 256 KiB.');
    const isSound = (text = '') => /^[!-~]{1,128}$/.test(text) === arn.endsWith('.fifo');
    if (!entries.every(({ key, id }) => isSound(key) && isSound(id)))
      return snsError(400, 'InvalidParameter', 'A wrong id.');
    const codes = take(call, entries, 'InternalError');
    const listed = (hasFailed: boolean) =>
      members.map(({ Id }, i) =>
        !!codes[i] === hasFailed
          ? `<member><Id>${Id}</Id><Code>${codes[i]}</Code><SenderFault>${codes[i] !== 'InternalError'}</SenderFault></member>`
          : '',
      );
    const result = `<Successful>${listed(false).join('')}</Successful><Failed>${listed(true).join('')}</Failed>`;
    return xml(200, `<PublishBatchResponse><PublishBatchResult>${result}</PublishBatchResult></PublishBatchResponse>`);
  }

  function kinesis(call: Call): Reply {
    const { resource: arn, action, input } = call;
    if (!state.resources.has(arn)) return refuse(400, 'ResourceNotFoundException', 'Stream not found');
    if (action === 'DescribeStreamSummary') return json(200, { StreamDescriptionSummary: state.resources.get(arn) });
    const entries = input.Records.map(({ Data, PartitionKey: key }) => ({
      arn,
      body: Buffer.from(Data, 'base64').toString(),
      key,
    }));
    if (
      entries.length > 500 ||
      entries.some(({ body, key }) => sizeOf([body, key]) > 1_048_576 || !/^.{1,256}$/su.test(key))
    )
      return refuse(400, 'ValidationException', 'Member must have length less than or equal to 1048576');
    const codes = take(call, entries, 'ProvisionedThroughputExceededException');
    const Records = codes.map((ErrorCode) =>
      ErrorCode ? { ErrorCode, ErrorMessage: 'Injected.' } : { SequenceNumber: '1' },
    );
    return json(200, { FailedRecordCount: codes.filter(Boolean).length, Records });
  }

  function events(call: Call): Reply {
    const { resource: arn, action, input } = call;
    const exists = state.resources.has(arn);
    if (action === 'DescribeEventBus')
      return exists ? json(200, {}) : refuse(400, 'ResourceNotFoundException', 'No such bus');
    const entries = input.Entries.map(({ Detail, ...fields }) => ({ arn, body: Detail, fields }));
    if (entries.length > 10 || sizeOf(entries.map(({ body }) => body)) >= 1_000_000)
      return refuse(400, 'ValidationException', 'Total size of the entries in the request is over the limit.');
    // As on AWS, a missing bus takes all and keeps none.
    const codes = exists ? take(call, entries, 'ThrottlingException') : entries.map(() => undefined);
    const Entries = codes.map((ErrorCode) => (ErrorCode ? { ErrorCode, ErrorMessage: 'Injected.' } : { EventId: '1' }));
    return json(200, { FailedEntryCount: codes.filter(Boolean).length, Entries });
  }

  const services: Record<string, (call: Call, body: Buffer) => Reply> = { lambda, sns, kinesis, events };
  return { state, services };
}
