import { GetFunctionConfigurationCommand, InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { RowfanError, UsageError } from '../../base/errors.ts';
import { clientSettings } from '../../store/aws/calls.ts';
import { calling, regionOf } from '../aws.ts';
import type { Open } from '../spec.ts';
import type { LambdaOptions } from './spec.ts';

const LOOK_TIME = 5000;

export const open: Open<LambdaOptions> = async ({ arn: FunctionName, timeout }) => {
  // The SDK's own retry would start a second invocation beside one that is still running.
  const client = new LambdaClient({ ...clientSettings(regionOf(FunctionName), timeout), maxAttempts: 1 });
  const subject = {
    service: 'Lambda',
    resource: `the function ${FunctionName}`,
    action: 'lambda:InvokeFunction',
  } as const;

  // Another account may allow only the invocation.
  const { Timeout: seconds = 0 } = await client
    .send(new GetFunctionConfigurationCommand({ FunctionName }), { abortSignal: AbortSignal.timeout(LOOK_TIME) })
    .catch(() => ({ Timeout: undefined }));
  if (seconds * 1000 >= timeout) {
    client.destroy();
    throw new UsageError(
      `The function ${FunctionName} may run for ${seconds} s, and rowfan waits ${timeout / 1000} s, so a late invocation could undo a later one. Raise "timeout" (up to 6m), or lower the function's.`,
    );
  }

  return {
    async send({ body }) {
      const command = new InvokeCommand({ FunctionName, InvocationType: 'RequestResponse', Payload: body });
      const { FunctionError } = await calling(
        subject,
        client.send(command, { abortSignal: AbortSignal.timeout(timeout) }),
      );
      // What it threw may quote a row.
      if (FunctionError)
        throw new RowfanError(`The function ${FunctionName} threw or timed out. Its own log has the error.`);
    },
    async reach() {
      await calling(subject, client.send(new InvokeCommand({ FunctionName, InvocationType: 'DryRun' })));
    },
    close: async () => client.destroy(),
  };
};
