import { caseTests } from './runner.ts';
import { ALL_CASES } from './script.ts';

// matrix.slow.test.ts runs them on other servers, and with restarts.
caseTests(ALL_CASES, { threads: true });
