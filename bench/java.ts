// The peers that are written in Java.
import { classPathOf } from '../test/support/java.ts';
import type { TestServer } from '../test/support/mysql.ts';
import type { Program } from './measure.ts';
import type { Tls } from './programs.ts';
import type { Workload } from './workloads.ts';

/** With the collector for throughput. The default one spends CPU on short pauses. */
const java = (...args: string[]) => ['java', '-XX:+UseParallelGC', '-cp', classPathOf('bench/java'), ...args];

export function connector({ url }: TestServer, { changes, schema }: Workload, tls: Tls): Program {
  const columns = [...schema[0]!.matchAll(/^ {2}`(\w+)`/gm)].map(([, name]) => name);
  return {
    command: java('Connector', url, String(changes), columns.join(), tls),
    expect: { lines: changes, matching: '^\\{"op":"(insert|update|delete)"' },
  };
}

export const debezium = ({ url }: TestServer, { changes }: Workload, tls: Tls): Program => ({
  command: java('Debezium', url, String(changes), tls),
  expect: { lines: changes, matching: '"op":"[cud]"' },
});
