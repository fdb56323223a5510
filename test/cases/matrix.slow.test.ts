import { describe } from 'vitest';
import { readingTests } from './reading.ts';
import { caseTests } from './runner.ts';
import { ALL_CASES } from './script.ts';

describe.each([
  ['MySQL 5.7 without GTIDs', { kind: '5.7', gtid: false }],
  ['MySQL 8.0 without GTIDs', { kind: '8.0', gtid: false }],
  ['MySQL 8.4, restarting after every statement', { kind: '8.4', gtid: true, restart: true }],
  ['MySQL 9 with FULL metadata', { kind: '9', gtid: true, fullMetadata: true }],
  ['MariaDB', { kind: 'mariadb', gtid: true, threads: true }],
] as const)('%s', (_, options) => readingTests(caseTests(ALL_CASES, options), options.kind, options.gtid));
