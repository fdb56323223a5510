// What a target says about itself. The config, its checks and infra/ go by this, and never by its kind.
import type { Runtime } from '../base/runtime.ts';
import type { SecretRef } from '../base/secrets.ts';
import type { Format, Traits } from '../formats/format.ts';
import type { OptionsSchema } from '../options/fields.ts';
import type { Store } from '../store/store.ts';
import type { Limits, Sending } from './target.ts';

/** `Options` is stored as JSON, in deployments and in state folders, so its shape must stay readable. */
export interface TargetSpec<Options> {
  /** For the JSON Schema. */
  description: string;
  options: OptionsSchema<Options>;
  holds: Holds<Options>;
  /** It works only under `rowfan run`. */
  localOnly: boolean;
  limits: (options: Options) => Limits;
  needs: (options: Options) => Needs;
  /** The optional peers that it imports. The first install has none of them. */
  packages?: (options: Options) => string[];
  /** Imports the folder's open.ts. Nothing else may, or its dependencies would be in every bundle. */
  load: () => Promise<{ open: Open<Options> }>;
}

export type Headers = [name: string, value: string | SecretRef][];

/**
 * What an option holds.
 * - `plain` is text that needs no care.
 * - `private` is text that may have a token in it. It is not shown in an error, and is stored without its variables.
 * - `file` is a path to write to, and `queue` the ARN of an SQS queue. Each belongs to the one team that names it.
 * - `secret` belongs to one team too, and the deliver function is allowed to read it.
 * - `headers` has names that differ by more than case, each with a `private` text or a `secret`.
 */
export type Holding = 'plain' | 'private' | 'file' | 'queue' | 'secret' | 'headers';

/** A value of any other shape could hide a secret, so it has no holding until one is added here. */
type HoldingOf<Value> = Value extends string
  ? Exclude<Holding, 'secret' | 'headers'>
  : Value extends Headers
    ? 'headers'
    : keyof SecretRef extends keyof Value
      ? 'secret'
      : never;

/** Has every option but numbers, flags and lists of text. */
type Holds<Options> = {
  [Key in keyof Options as Options[Key] extends number | boolean | string[] | undefined ? never : Key]-?: HoldingOf<
    NonNullable<Options[Key]>
  >;
};

export interface Needs {
  /** What its deliver function may do, besides reading the secrets that it holds. */
  grants?: Grant[];
  /** Its deliver function runs inside the VPC. */
  vpc?: boolean;
  /** It can answer that it is `gone`, which pauses its subscription. */
  canBeGone?: boolean;
  /** rowfan keeps a queue for it, which the store calls `target/SUBSCRIPTION`. */
  ownQueue?: OwnQueue;
  /** The IAM principals that may fetch an oversized event by its key, after its signed URL has lapsed. */
  blobReaders?: string[];
  /** Why these options cannot be deployed. Each starts with its option's key, and gives the fix. */
  undeployable?: string[];
  /** The name of a format of its own, which takes the place of the subscription's. */
  ownFormat?: string;
}

/** An ARN that starts with `arn::` is in the deployment's partition. */
export interface Grant {
  actions: string[];
  arn: string;
  conditions?: Record<string, unknown>;
}

export interface OwnQueue {
  readers: string[];
  visibilityTimeout: number;
}

/** Throws a UsageError for what no retry would mend, such as a missing secret. */
export type Open<Options> = (options: Options, context: OpenContext) => Promise<Sending>;

export interface OpenContext {
  subscription: string;
  format: Format;
  traits: Traits;
  hasShards: boolean;
  store: Store;
  runtime: Runtime;
  /** On AWS, and not under `rowfan run`. */
  deployed: boolean;
  stopping?: AbortSignal;
}

/** The root of the account that `arn` is in. */
export const accountOf = (arn: string): string => `arn:${arn.split(':')[1]}:iam::${arn.split(':')[4]}:root`;

export const keyGrants = (arn: string | undefined): Grant[] =>
  arn ? [{ actions: ['kms:Decrypt', 'kms:GenerateDataKey'], arn }] : [];

export const IN_ASSET = 'which would be readable in the deployed files';
