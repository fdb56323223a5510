// What all callers of AWS share: client settings, and errors that name the service, the resource and the fix.
import { messageOf, RowfanError } from '../../base/errors.ts';

const ATTEMPTS = 4;

/** The SDK has no timeouts of its own. It retries throttling, server errors and timeouts, with jitter. */
export const clientSettings = (region: string, attemptTimeout: number) => ({
  region,
  maxAttempts: ATTEMPTS,
  requestHandler: { connectionTimeout: 3000, requestTimeout: attemptTimeout, throwOnRequestTimeout: true },
});

/** An endpoint other than AWS's seldom has a host name for each bucket. */
export const s3Settings = (region: string, attemptTimeout: number) => ({
  ...clientSettings(region, attemptTimeout),
  forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL),
});

/** The SDK's timeout ends when the headers arrive, so this covers a response that stalls after them. */
export const overallTimeout = (attemptTimeout: number): AbortSignal =>
  AbortSignal.timeout(attemptTimeout * ATTEMPTS + 5000);

export interface Subject {
  service: 'SQS' | 'DynamoDB' | 'S3' | 'CloudWatch' | 'Lambda' | 'SNS' | 'Kinesis' | 'EventBridge';
  /** Such as "the queue orders.fifo". */
  resource: string;
  /** The IAM action, such as `sqs:SendMessage`. */
  action: string;
}

export const errorName = (error: unknown): string => (error instanceof Error ? error.name : 'Error');

export const THROTTLING = /Throttl|SlowDown|ThroughputExceeded|LimitExceeded|TooManyRequests/;

function fixFor({ service, action }: Subject, name: string): string {
  if (THROTTLING.test(name)) return `${service} is throttling. If it goes on, raise the quota or the capacity.`;
  if (/^KMS/i.test(name)) return 'Enable its KMS key, and allow this role kms:GenerateDataKey and kms:Decrypt on it.';
  if (/AccessDenied|Forbidden|AuthorizationError|NotAuthorized/.test(name))
    return `Allow ${action} on it, in this role's policy and in its own.`;
  if (/DoesNotExist|NonExistent|NotFound|NoSuchBucket|PermanentRedirect/.test(name))
    return 'Check its name, account and region, and deploy again if it was deleted.';
  if (/Credentials|Token|UnrecognizedClient|InvalidAccessKey|Signature/.test(name))
    return 'Check the AWS credentials: set AWS_PROFILE, or sign in again.';
  if (/Invalid|Validation|Missing|TooLong|TooLarge/.test(name))
    return 'Check its settings, such as a size limit below the default.';
  return `Check the route to ${service} (a NAT gateway or a VPC endpoint) and AWS's service health.`;
}

export function failure(subject: Subject, name: string, detail: string, cause?: unknown): RowfanError {
  const what = `${subject.service} failed ${subject.action} on ${subject.resource}`;
  return new RowfanError(`${what} (${name}: ${detail.replace(/\.$/, '')}). ${fixFor(subject, name)}`, { cause });
}

export const explain = (subject: Subject, error: unknown): RowfanError =>
  error instanceof RowfanError ? error : failure(subject, errorName(error), messageOf(error), error);
