// The peers that are written in Java. They need Java 17 and Maven, which fetches their libraries into the test cache.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { TestServer } from '../test/support/mysql.ts';
import { CACHE } from '../test/support/programs.ts';
import type { Program } from './measure.ts';
import type { Tls } from './programs.ts';
import type { Workload } from './workloads.ts';

const FILES = readdirSync('bench/java').map((name) => resolve('bench/java', name));

function java(...args: string[]): string[] {
  const digest = FILES.reduce((hash, file) => hash.update(readFileSync(file)), createHash('sha256')).digest('hex');
  const folder = join(CACHE, 'bench', `java-${digest.slice(0, 8)}`);
  const classPath = `${folder}:${folder}/*`;
  if (!existsSync(join(folder, 'Tally.class'))) {
    const fetching = ['-q', '-f', 'bench/java/pom.xml', 'dependency:copy-dependencies', `-DoutputDirectory=${folder}`];
    execFileSync('mvn', fetching, { stdio: 'inherit' });
    const sources = FILES.filter((file) => file.endsWith('.java'));
    execFileSync('javac', ['-cp', classPath, '-d', folder, ...sources], { stdio: 'inherit' });
  }
  // The collector for throughput. The default one spends CPU on short pauses.
  return ['java', '-XX:+UseParallelGC', '-cp', classPath, ...args];
}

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
