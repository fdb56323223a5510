// Programs in Java, for the slow tests and the benchmark. Maven fetches their libraries into the test cache.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CACHE } from './programs.ts';

/** The class path of a folder that has a pom.xml and sources. */
export function classPathOf(project: string): string {
  const files = readdirSync(project).map((name) => resolve(project, name));
  const digest = files.reduce((hash, file) => hash.update(readFileSync(file)), createHash('sha256')).digest('hex');
  const folder = join(CACHE, `java-${digest.slice(0, 12)}`);
  if (!existsSync(folder)) {
    mkdirSync(CACHE, { recursive: true });
    const draft = mkdtempSync(`${folder}-draft-`);
    try {
      const fetching = [
        '-q',
        '-f',
        join(project, 'pom.xml'),
        'dependency:copy-dependencies',
        `-DoutputDirectory=${draft}`,
      ];
      execFileSync('mvn', fetching, { stdio: 'inherit' });
      const sources = files.filter((file) => file.endsWith('.java'));
      execFileSync('javac', ['-proc:none', '-cp', `${draft}/*`, '-d', draft, ...sources], { stdio: 'inherit' });
      if (!existsSync(folder)) renameSync(draft, folder);
    } catch (error) {
      throw new Error(`${project} was not built. It needs Java 17 or later, and Maven.`, { cause: error });
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  }
  return `${folder}:${folder}/*`;
}

/** Arguments for a short-lived program of test/java. */
export const testProgram = (...args: string[]): string[] => [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-Xmx512m',
  '-cp',
  classPathOf('test/java'),
  ...args,
];
