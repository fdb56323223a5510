// Every key of the config. rowfan.schema.json is generated from this file, descriptions included.
import * as z from 'zod';
import { regexMatcher } from '../match/canal-regex.ts';
import {
  arn,
  checkedBy,
  duration,
  EMPTY_LIST,
  filePath,
  flag,
  glob,
  integer,
  kmsKeyArn,
  listOf,
  mapOf,
  matching,
  name,
  numeric,
  parsedBy,
  secret,
  section,
  text,
  word,
} from '../options/fields.ts';
import { parseTime } from '../options/time.ts';
import { deliverSchema, formatSchema } from './choices.ts';
import { parseEndpoint } from './endpoint.ts';
import {
  BINLOG_NAME,
  checkColumnRule,
  checkIncludeRule,
  checkRenamed,
  checkTimeZone,
  parseColumnPattern,
  parseGtidSet,
} from './syntax.ts';

const oneRegex = checkedBy(regexMatcher);
// canal puts commas between the expressions of a filter.
const regex = z.union(
  [
    z.literal(''),
    oneRegex,
    z
      .array(oneRegex)
      .min(1, EMPTY_LIST)
      .transform((items) => items.join(','))
      .pipe(oneRegex),
  ],
  'Give a regular expression, or a list of them.',
);
const columnRule = checkedBy(checkColumnRule);
const topicArn = arn('sns', '[\\w-]{1,256}', 'NAME');
// With braces, CloudFormation would fill in a {{resolve:…}}, which can be any secret.
const email = matching(/^[^\s@,{}]+@[^\s@,{}]+$/, 'Give one email address.');

const startAt = section({
  time: parsedBy(parseTime).optional().describe('The first commit at or after this time: ISO 8601 with a zone.'),
  gtid: parsedBy(parseGtidSet).optional().describe('Everything that is not in this GTID set.'),
  file: matching(BINLOG_NAME, 'Give the name of a binlog file, such as binlog.000007, without its folder.')
    .optional()
    .describe('A binlog file.'),
  offset: integer(4, Number.MAX_SAFE_INTEGER).optional().describe('A byte offset in `file`. Default: its start.'),
}).transform(({ time, gtid, file, offset }, context) => {
  if ([time, gtid, file].filter((part) => part !== undefined).length === 1) {
    if (file !== undefined) return { file, offset: offset ?? 4 };
    if (offset === undefined) return time === undefined ? { gtid: gtid! } : { time };
  }
  context.addIssue({ code: 'custom', message: 'Give one of { time: … }, { gtid: … } and { file: …, offset: … }.' });
  return z.NEVER;
});

export const sourceSchema = section({
  url: parsedBy(parseEndpoint).optional().describe('The server: mysql://USER@HOST:PORT.'),
  binlogs: text.optional().describe('A folder of binlog files, in place of a server.'),
  password: secret.optional().describe("Where the account's password is kept."),
  iam: flag.default(false).describe('Log in with an IAM token in place of a password.'),
  tls: z
    .union(
      [word('verify', 'unverified', 'off'), section({ ca: text.describe('A PEM file of the authorities to trust.') })],
      'Use verify, unverified, off or { ca: FILE }.',
    )
    .optional()
    .describe('Default: verify, except on loopback.'),
  standby: parsedBy(parseEndpoint).optional().describe('The server to read when `url` is unreachable.'),
  failover: section({
    afterProbes: integer(1, 1000).default(3).describe('Failed probes in a row before the other server is tried.'),
    rewind: z
      .union([flag, duration('1s', '1d')], 'Use true, false, or a duration from 1s to 1d.')
      .default(false)
      .describe('Allows a failover without GTIDs, starting this long before the last commit read. true is 60s.'),
  })
    .prefault({})
    .describe('When and how to change servers.'),
  start: z
    .union([word('now', 'earliest'), startAt], 'Use now, earliest, { time: … }, { gtid: … } or { file: …, offset: … }.')
    .optional()
    .describe('Where to start until this source has a cursor. Default: now for a server, earliest for a folder.'),
});

const streamSchema = section({
  renamedFrom: name.optional().describe('The name that this stream had. It goes on where that one stopped.'),
  sources: mapOf(name, sourceSchema).describe('The servers or folders to merge, by name.'),
  exclude: listOf(glob).default([]).describe('Globs on database.table for tables that never leave the reader.'),
  sensitive: mapOf(checkedBy(parseColumnPattern), listOf(name))
    .optional()
    .describe('A pattern on database.table.column, and the subscriptions that may see its columns. [] is nobody.'),
  merge: section({
    maxWait: duration('0s', '14d')
      .optional()
      .describe('How long an unreachable source holds the stream. Default: for ever.'),
  })
    .prefault({})
    .describe('How the sources are merged.'),
  flushInterval: duration('0s', '1m').optional().describe('The least time between two batches that are not full.'),
});

const transformSection = section({
  module: filePath.describe('A TypeScript or JavaScript file whose default export is the transform.'),
  timeout: duration('10ms', '1m').prefault('5s').describe('How long it may take for one event.'),
  env: mapOf(
    matching(/^[A-Za-z_]\w*$/, "A variable's name has letters, digits and _, and does not start with a digit."),
    z.union([z.string(), secret], 'Give text, or a secret such as { env: NAME }.'),
  )
    .optional()
    .describe('The only variables that it sees, each text or a secret.'),
});

const transformSchema = z.union(
  [filePath.transform((module) => transformSection.parse({ module }, { jitless: true })), transformSection],
  'Give the path of a module, or { module: …, timeout: …, env: … }.',
);

export const subscriptionSchema = section({
  renamedFrom: name
    .optional()
    .describe('The name that this subscription had. It takes over its backlog and dead letters.'),
  owner: text.optional().describe('Who answers for this subscription. Free text.'),
  description: text.optional().describe('What it is for. Free text.'),
  alarmTopicArn: topicArn.optional().describe("An SNS topic for this subscription's alarms on AWS."),
  alarmEmail: email.optional().describe("An address for this subscription's alarms on AWS."),
  stream: listOf(name, 1).optional().describe('The stream or streams to read. Optional when there is one.'),
  tables: listOf(glob, 1).optional().describe('Globs on database.table. Default: every table.'),
  exclude: listOf(glob).default([]).describe('Globs for tables to leave out.'),
  tableRegex: regex.optional().describe("In place of `tables`: regular expressions, as in canal's filter.regex."),
  excludeRegex: regex.optional().describe("Tables to leave out, as in canal's filter.black.regex."),
  ops: listOf(word('insert', 'update', 'delete', 'truncate', 'ddl', 'begin', 'commit'), 1)
    .default(['insert', 'update', 'delete', 'truncate'])
    .describe('The kinds of event to send.'),
  where: text.optional().describe("A condition on the row, in MySQL's syntax."),
  mirror: flag
    .default(false)
    .describe('A row that enters `where` arrives as an insert, one that leaves it as a delete.'),
  changed: listOf(text, 1).optional().describe('An update passes only if one of these columns changed.'),
  columns: section({
    include: listOf(checkedBy(checkIncludeRule), 1)
      .optional()
      .describe('Only these columns: each a name, database.table.column or database.table.*.'),
    exclude: listOf(columnRule).default([]).describe('All but these columns: each a name, or database.table.column.'),
    mask: mapOf(columnRule, word('redact', 'hash')).optional().describe('Columns whose values are hidden, and how.'),
    hashKey: secret.optional().describe('Where the key of `hash` masks is kept.'),
  })
    .optional()
    .describe('Which columns the subscriber may see.'),
  rename: mapOf(glob, checkedBy(checkRenamed))
    .optional()
    .describe('A glob, and the database.table that its tables arrive as. The first match wins.'),
  jsonColumns: word('embed', 'text').default('embed').describe('Whether JSON columns are embedded or sent as strings.'),
  statements: flag.default(false).describe('Row events carry the statement behind them, where the server logs it.'),
  transform: transformSchema.optional().describe("The team's code, which gets each row event before it is sent."),
  format: formatSchema,
  timeZone: checkedBy(checkTimeZone).default('UTC').describe('The zone of TIMESTAMP values in the canal format.'),
  concurrency: integer(1, 1024).default(1).describe("The number of ordered groups. 1 keeps the stream's whole order."),
  partitionBy: z
    .union([word('row', 'table'), listOf(text, 1)], 'Use row, table, or a list of columns.')
    .default('row')
    .describe('What stays in one group: a row, a table, or the rows that agree in these columns.'),
  batch: section({
    maxEvents: integer(1, 10_000)
      .optional()
      .describe('The most events in one request or message. Default: 1000 for a queue, otherwise 100.'),
  })
    .prefault({})
    .describe('The size of deliveries.'),
  retry: section({
    for: duration('0s', '13d').prefault('24h').describe('How long a failing delivery is retried.'),
    // oxlint-disable-next-line unicorn/no-thenable -- the value is a word, never a function
    then: word('dead-letter', 'block')
      .optional()
      .describe(
        'What happens after that. Default: dead-letter, or block for a copy and when `ops` has begin or commit.',
      ),
  })
    .prefault({})
    .describe('What to do when the target fails.'),
  deliver: deliverSchema,
});

const awsId = (kind: string) => matching(new RegExp(`^${kind}-[0-9a-z]+$`), `Give an id such as ${kind}-0abc1234.`);

const functionSchema = section({
  memory: integer(256, 10_240).optional().describe('MB for each function. Lambda gives CPU in proportion.'),
}).optional();

export const awsSchema = section({
  stackName: matching(/^[A-Za-z][A-Za-z0-9-]{0,127}$/, 'Use up to 128 letters, digits and -, starting with a letter.')
    .default('rowfan')
    .describe('The name of the CloudFormation stack.'),
  vpcId: awsId('vpc').optional().describe('The VPC from which the reader reaches the servers.'),
  availabilityZones: listOf(matching(/^[a-z]{2,}(-[a-z0-9]+)+[a-z]$/, 'Give a zone such as us-east-1a.'))
    .default([])
    .describe('The zones of `subnetIds`, in the same order.'),
  subnetIds: listOf(awsId('subnet')).default([]).describe('The subnets that the reader runs in.'),
  securityGroupIds: listOf(awsId('sg')).default([]).describe('Security groups that the servers let in.'),
  kmsKeyArn: kmsKeyArn.optional().describe('A customer-managed key for everything that rowfan stores.'),
  alarmTopicArn: topicArn.optional().describe('An SNS topic for the alarms.'),
  alarmEmail: email.optional().describe('An address for the alarms.'),
  reader: section({
    cpu: numeric(z.literal([0.25, 0.5, 1, 2, 4, 8, 16], 'Use a number of vCPUs: 0.25, 0.5, 1, 2, 4, 8 or 16.'))
      .default(0.25)
      .describe('vCPUs for each reader.'),
    memory: integer(512, 122_880).optional().describe('MiB for each reader. Default: the least that `cpu` allows.'),
    disk: integer(20, 200).optional().describe('GiB for each reader, to which large transactions spill. Default: 20.'),
    image: matching(/^\S+$/, 'Give the name of a container image.')
      .optional()
      .describe("The reader's container image."),
    standby: flag.default(false).describe('Run a second task that waits for the lease.'),
    publicIp: flag.default(false).describe('Give the task a public address, for subnets without a NAT gateway.'),
  })
    .prefault({})
    .describe('The Fargate task of each stream.'),
  route: functionSchema.describe('The route function of each stream.'),
  deliver: functionSchema.describe('The deliver function of each subscription.'),
  blobLinks: flag
    .optional()
    .describe("Serve queues' oversized events from a function URL, so that their pointers last. Default: true."),
  keptQueues: listOf(
    matching(/^(ingest|outbox|target)\/[\w-]+$/, 'Give ingest/STREAM, outbox/SUBSCRIPTION or target/SUBSCRIPTION.'),
  )
    .optional()
    .describe('Queues that an earlier deploy left behind, and that this one is to use again.'),
});

const subscriptions = mapOf(name, subscriptionSchema).optional().describe('Who gets which changes, by name.');

export const teamFileSchema = section({ subscriptions });

export const teamsSchema = section({
  secrets: listOf(matching(/^[\w/+=.@:!*?-]{1,2048}$/, 'Give a name with * and ? in it, such as TEAM_* or teams/*.'))
    .optional()
    .describe(
      "Globs for the only secrets and variables that teams' files may name. Default: any that is not another's.",
    ),
});

export const mainFileSchema = section({
  streams: mapOf(name, streamSchema).optional().describe('What to read, by name. Only in the main file.'),
  subscriptions,
  teams: teamsSchema.optional().describe('What the files in subscriptions/ may do. Only in the main file.'),
  aws: awsSchema.optional().describe('The deployment. Only in the main file.'),
});

export type SourceFields = z.output<typeof sourceSchema>;
export type StreamFields = z.output<typeof streamSchema>;
export type SubscriptionFields = z.output<typeof subscriptionSchema>;
export type AwsFields = z.output<typeof awsSchema>;
