import { type Duration, Tags } from 'aws-cdk-lib';
import { PolicyDocument, type PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  ApplicationLogLevel,
  Architecture,
  Code,
  Function as Lambda,
  LoggingFormat,
  type RecursiveLoop,
  Runtime,
  SystemLogLevel,
} from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { DEPLOYMENT_TAG } from '../lib/store/aws/deployment.ts';
import { allow, useKey } from './access.ts';
import { withFiles } from './bundles.ts';
import { departsFrom, deploymentJson, type Network, type Shared } from './shared.ts';

const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

export interface FunctionProps {
  /** Of its role's policy. */
  name: string;
  description: string;
  files: Record<string, string>;
  memorySize: number;
  timeout: Duration;
  statements: PolicyStatement[];
  environment?: Record<string, string>;
  recursiveLoop?: RecursiveLoop;
  network?: Network;
}

/** A Lambda function with a role of its own. */
export function bundledFunction(scope: Construct, shared: Shared, props: FunctionProps) {
  const { name, files, statements, environment, network, ...settings } = props;
  const policy = new PolicyDocument({
    statements: [
      allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [shared.logGroup.logGroupArn]),
      ...useKey(shared.key?.keyArn),
      ...(network ? [allow(NETWORK_ACTIONS, ['*'])] : []),
      ...statements,
    ],
  });
  // Inline, since a policy resource for each of 200 subscriptions would pass what one deploy may create.
  const role = new Role(scope, 'Role', {
    assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
    inlinePolicies: { [name]: policy },
  });
  departsFrom(
    role,
    'IAM5',
    "Wildcards stand for blobs under a prefix, this deployment's outboxes, a secret's suffix and key, and the network interfaces of a function in a VPC.",
  );

  const lambda = withFiles(
    files,
    (folder) =>
      new Lambda(scope, 'Function', {
        ...settings,
        code: Code.fromAsset(folder),
        handler: 'index.handler',
        runtime: Runtime.NODEJS_24_X,
        architecture: Architecture.ARM_64,
        role,
        logGroup: shared.logGroup,
        // This drops Lambda's own lines about each invocation that went well. Metrics pass, since they are JSON
        // written straight to stdout, and a line without a level counts as INFO.
        loggingFormat: LoggingFormat.JSON,
        systemLogLevelV2: SystemLogLevel.WARN,
        applicationLogLevelV2: ApplicationLogLevel.INFO,
        environment: { ROWFAN_DEPLOYMENT: deploymentJson(scope, shared), ...environment },
        ...network,
        // A function gets no public address there, and the user's endpoints may serve it all the same.
        allowPublicSubnet: network && true,
      }),
  );
  // No `lambda` target may invoke a function with this tag.
  Tags.of(lambda).add(DEPLOYMENT_TAG, shared.name);
  departsFrom(lambda, 'L1', 'The bundles are built for Node 24, and rehearsed on it.');
  return { role, lambda };
}
