import { DEPLOYMENT_TAG } from '../../store/aws/deployment.ts';
import { accountOf, type TargetSpec } from '../spec.ts';

export interface LambdaOptions {
  arn: string;
  timeout: number;
}

const MOST_BYTES = 6_000_000;

export const lambda: TargetSpec<LambdaOptions> = {
  description: 'A Lambda function, which is invoked and waited for.',
  options: ({ arn, duration, section }) =>
    section({
      arn: arn('lambda', 'function:[\\w-]{1,64}(:(\\$LATEST|[\\w-]{1,128}))?', 'function:NAME').describe(
        "The function's ARN, with or without an alias.",
      ),
      timeout: duration('1s', '6m')
        .prefault('65s')
        .describe("How long to wait. It must be longer than the function's own timeout."),
    }),
  holds: { arn: 'plain' },
  localOnly: false,
  limits: ({ timeout }) => ({ takes: 'messages', mostBytes: MOST_BYTES, defaultEvents: 100, timeout }),
  needs: ({ arn }) => ({
    grants: [
      {
        actions: ['lambda:InvokeFunction', 'lambda:GetFunctionConfiguration'],
        arn,
        // Or a team could hand made-up messages to route, or to another team's deliver.
        conditions: { Null: { [`aws:ResourceTag/${DEPLOYMENT_TAG}`]: 'true' } },
      },
    ],
    blobReaders: [accountOf(arn)],
  }),
  packages: () => ['@aws-sdk/client-lambda'],
  load: () => import('./open.ts'),
};
