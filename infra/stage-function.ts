import { Duration } from 'aws-cdk-lib';
import type { Role } from 'aws-cdk-lib/aws-iam';
import { EventSourceMapping, type Function as Lambda, RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { Config } from '../lib/config/types.ts';
import { writeDeployedConfig } from '../lib/operate/stack.ts';
import type { Program } from '../lib/transform/compile.ts';
import { PROGRAM_FILES } from '../lib/transform/protocol.ts';
import { allow, useBlobs } from './access.ts';
import { bundledFunction, type FunctionProps } from './function.ts';
import type { Shared } from './shared.ts';

/**
 * How long a group waits after its invocation crashed or was throttled; other failures set their own pause. AWS advises
 * six timeouts, so that a throttled batch is not handed out twice. The cursor absorbs that, and a stall costs more.
 */
export const visibilityFor = (timeout: Duration): Duration => timeout.plus(Duration.seconds(30));

interface StageFunctionProps extends Omit<FunctionProps, 'name' | 'files' | 'memorySize' | 'recursiveLoop'> {
  shared: Shared;
  stage: 'route' | 'deliver';
  code: string;
  transform?: Program | undefined;
  config: Config;
  queue: IQueue;
}

/** Route or deliver as a Lambda function that works through one FIFO queue. */
export class StageFunction extends Construct {
  readonly role: Role;
  readonly function: Lambda;

  constructor(scope: Construct, id: string, settings: StageFunctionProps) {
    super(scope, id);
    const { shared, stage, code, transform, config, queue, ...props } = settings;
    const { role, lambda } = bundledFunction(this, shared, {
      ...props,
      name: stage,
      files: {
        'index.mjs': code,
        'config.json': writeDeployedConfig(config),
        ...(transform && { [PROGRAM_FILES.code]: transform.code, [PROGRAM_FILES.map]: transform.map }),
      },
      memorySize: shared.memory[stage],
      // A paused group sends itself a signal each week, which Lambda would take for a loop at the sixteenth.
      recursiveLoop: stage === 'deliver' ? RecursiveLoop.ALLOW : undefined,
      statements: [
        allow(
          ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:ChangeMessageVisibility', 'sqs:GetQueueAttributes'],
          [queue.queueArn],
        ),
        // The first release put every queue's large batches here, and only a message tells whose one is. A key is a hash
        // of random ids and no role may list them, so a function can read only those that its own messages name.
        useBlobs(shared, ['Get'], ['batches/']),
        ...props.statements,
      ],
    });
    this.role = role;
    this.function = lambda;
    // No concurrency is reserved or capped: a FIFO queue already runs at most one invocation for each group.
    new EventSourceMapping(this, 'Source', {
      target: lambda,
      eventSourceArn: queue.queueArn,
      batchSize: 10,
      reportBatchItemFailures: true,
    });
  }
}
