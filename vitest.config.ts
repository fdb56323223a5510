import { defineConfig } from 'vitest/config';
import { inMemory } from './test/support/in-memory.ts';
import { LongestFirst } from './test/support/longest-first.ts';

const SLOW = 'test/**/*.slow.test.ts';
/** These replace a module, so they cannot share a process with other files. */
const SIMULATION = 'test/simulation/*.test.ts';
/** These need no server and no build. */
const UNIT = [
  'test/{consumer,merge,model,rules,sql}/*.test.ts',
  'test/binlog/{framing,gtid-set}.test.ts',
  'test/config/{json-schema,load,values}.test.ts',
  'test/deliver/{budget,cursor,failures,poller,stragglers,stride,unopened}.test.ts',
  'test/formats/canal.test.ts',
  'test/match/{tables,where}.test.ts',
  'test/route/{recipes,removals,route,router}.test.ts',
  'test/schema/{lineage,recollated,statement}.test.ts',
  'test/source/savepoints.test.ts',
  'test/store/{limits,packing}.test.ts',
  'test/transform/digits.test.ts',
  'test/values/json.test.ts',
];
const globalSetup = 'test/support/setup.ts';

export default defineConfig({
  test: {
    setupFiles: ['test/support/after-each-file.ts'],
    testTimeout: 120_000,
    hookTimeout: 300_000,
    // Most tests wait on a server or a timer, so it takes several files to keep two cores busy.
    maxWorkers: 5,
    sequence: { sequencer: LongestFirst },
    // The AWS SDK and cdk look for the instance metadata address unless told otherwise.
    env: {
      AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
    projects: [
      {
        extends: true,
        test: { name: 'unit', isolate: false, env: { ROWFAN_TEST_BUILD: 'none' }, include: UNIT, exclude: [SLOW] },
      },
      {
        extends: true,
        test: {
          name: 'quick',
          globalSetup,
          isolate: false,
          env: { NODE_EXTRA_CA_CERTS: '', ...inMemory(4) },
          include: ['test/**/*.test.ts'],
          exclude: [SLOW, SIMULATION, ...UNIT],
        },
      },
      { extends: true, test: { name: 'simulation', include: [SIMULATION], exclude: [SLOW] } },
      {
        extends: true,
        test: {
          name: 'slow',
          globalSetup,
          env: inMemory(12),
          include: [SLOW],
          testTimeout: 900_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
