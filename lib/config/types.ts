// The config after loading: defaults filled in, paths absolute, durations in milliseconds.
// It is plain JSON, so a deployment can carry it as a file.

import type { SecretRef } from '../base/secrets.ts';
import type { FormatConfig } from '../formats/registry.ts';
import type { Start } from '../model/position.ts';
import type { Endpoint } from '../options/url.ts';
import type { TargetConfig } from '../targets/registry.ts';

export interface Config {
  streams: StreamConfig[];
  subscriptions: SubscriptionConfig[];
  aws?: AwsConfig;
  /** In a deployment's description: a hash of each file that its transforms were compiled from, for `diff`. */
  transformFiles?: Record<string, string>;
}

/** Names of streams, sources and subscriptions are 1 to 48 ASCII letters, digits, `-` and `_`. */
export interface StreamConfig {
  name: string;
  /** The name that it had, whose cursors and batches it takes over. */
  renamedFrom?: string;
  /** The name in the config, where `name` has become the former one that its state is kept under. */
  shownAs?: string;
  sources: SourceConfig[];
  /** Globs for tables that never leave the reader. */
  exclude: string[];
  /** A pattern on database.table.column, and the subscriptions that may see its columns. */
  sensitive: [pattern: string, subscriptions: string[]][];
  /** Without `maxWait`, an unreachable source holds the stream for ever. */
  merge: { maxWait?: number };
  /** The least time between two batches that are not full. The host chooses the default. */
  flushInterval?: number;
}

export type SourceConfig = ServerSourceConfig | FolderSourceConfig;

export interface FolderSourceConfig {
  name: string;
  binlogs: string;
  start: Start;
}

export interface ServerSourceConfig {
  name: string;
  url: Endpoint;
  standby?: Endpoint;
  password?: SecretRef;
  /** Log in with an IAM token in place of a password. */
  iam: boolean;
  tls?: TlsConfig;
  start: Start;
  failover: {
    /** Failed probes in a row before the other server is tried. */
    afterProbes: number;
    /** Allows a failover without GTIDs, which starts this long before the last commit that was read. */
    rewind?: number;
  };
}

export type { Endpoint };

export interface TlsConfig {
  mode: 'verify' | 'unverified' | 'off';
  /** PEM text, read from the file that the config names. */
  ca?: string;
}

export interface SubscriptionConfig extends FormatConfig {
  name: string;
  /** The name that it had, whose backlog and dead letters it takes over. */
  renamedFrom?: string;
  /** The name in the config, where `name` has become the former one that its state is kept under. */
  shownAs?: string;
  /** The team's file that it is in, as `subscriptions/NAME.yaml`. Absent for the main file. */
  file?: string;
  /** With `file`: what it names that no other file may. */
  claims?: Claim[];
  owner?: string;
  description?: string;
  alarmEmail?: string;
  alarmTopicArn?: string;
  streams: string[];
  /** The `sensitive` patterns that are hidden from this subscription, by stream. A stream with none has no entry. */
  sensitive: Record<string, string[]>;
  /** Its streams have more than one source between them. */
  hasShards?: true;
  /** Globs on database.table. With neither this nor `tableRegex`, every table. */
  tables?: string[];
  exclude: string[];
  tableRegex?: string;
  excludeRegex?: string;
  ops: ('insert' | 'update' | 'delete' | 'truncate' | 'ddl' | 'begin' | 'commit')[];
  where?: string;
  mirror: boolean;
  changed?: string[];
  columns?: ColumnRules;
  /** A glob, and the `database.table` that its tables arrive as. The first match wins. */
  rename: [string, string][];
  jsonColumns: 'embed' | 'text';
  /** Row events carry `sql`, the statement behind them, where the server logs it. */
  statements: boolean;
  /** The zone of TIMESTAMP values in a format that has one. */
  timeZone: string;
  concurrency: number;
  partitionBy: 'row' | 'table' | string[];
  batch: { maxEvents: number };
  retry: { for: number; afterwards: 'dead-letter' | 'block' };
  transform?: TransformConfig;
  deliver: TargetConfig;
}

export interface TransformConfig {
  /** From `folder`, which is the main file's. A deployment has the compiled module, and an empty `folder`. */
  module: string;
  folder: string;
  /** For one event. */
  timeout: number;
  env: [name: string, value: string | SecretRef][];
}

export interface Claim {
  kind: 'name' | 'variable' | 'secret' | 'queue' | 'file';
  value: string;
}

interface ColumnRules {
  /** `database.table.*` stands for every column of a table. */
  include?: string[];
  exclude: string[];
  mask: [string, 'redact' | 'hash'][];
  hashKey?: SecretRef;
}

export interface AwsConfig {
  stackName: string;
  vpcId?: string;
  availabilityZones: string[];
  subnetIds: string[];
  securityGroupIds: string[];
  kmsKeyArn?: string;
  alarmTopicArn?: string;
  alarmEmail?: string;
  /** `cpu` in vCPUs, `memory` in MiB and `disk` in GiB. `standby` runs a second task that waits for the lease. */
  reader: { cpu: number; memory: number; disk?: number; image?: string; standby: boolean; publicIp: boolean };
  /** Of the stage's functions, in MB. */
  route?: { memory?: number };
  deliver?: { memory?: number };
  blobLinks?: boolean;
  keptQueues?: string[];
}
