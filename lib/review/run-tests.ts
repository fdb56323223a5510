// Runs a file's tests through the real router and transforms, and says how the events differ from those expected.
import type { Log } from '../base/log.ts';
import { environmentSecrets, withStandIns } from '../base/secrets.ts';
import { plural } from '../base/text.ts';
import type { Config, SubscriptionConfig } from '../config/types.ts';
import { sequenceOf } from '../model/ids.ts';
import { sliceElements, sliceMembers } from '../model/json.ts';
import { readBody } from '../model/row.ts';
import { explainChange } from '../route/explain.ts';
import { needsHashKey, readHashKey } from '../route/hash-keys.ts';
import { previewPayloads } from '../targets/preview.ts';
import type { KnownSource } from './tables-file.ts';
import { type Expected, readTestFile } from './test-file.ts';
import { type Outcome, startTrial } from './trial.ts';

export interface TestResult {
  file: string;
  line: number;
  name: string;
  /** None if it passed. */
  failures: { subscription: string; differences: string[]; events: string[] }[];
}

/** 10.50 is 10.5, with no detour through a double. */
const plainNumber = (json: string) => (/^-?\d+\.\d+$/.test(json) ? json.replace(/\.?0+$/, '') : json);

/** A number without quotes also stands for a BIGINT or a DECIMAL, which events have as strings. */
function isSame(expected: string, found: string): boolean {
  const text = found[0] === '"' ? (JSON.parse(found) as string) : found;
  if (/^-?\d/.test(expected)) return plainNumber(expected) === plainNumber(text);
  return expected[0] === '"' ? found[0] === '"' && JSON.parse(expected) === text : expected === found;
}

/** A map need have only some of the members that are there. A list is whole. */
function differences(path: string, expected: string, found: string | undefined): string[] {
  if (found === undefined) return [`${path} is absent, and should be ${expected}`];
  if (expected[0] === '{' && found[0] === '{') {
    const members = sliceMembers(found);
    return [...sliceMembers(expected)].flatMap(([name, json]) =>
      differences(`${path}.${name}`, json, members.get(name)),
    );
  }
  if (expected[0] === '[' && found[0] === '[') {
    const [wanted, elements] = [sliceElements(expected), sliceElements(found)];
    if (wanted.length === elements.length)
      return wanted.flatMap((json, i) => differences(`${path}[${i}]`, json, elements[i]));
  }
  return isSame(expected, found) ? [] : [`${path} is ${found}, and should be ${expected}`];
}

/** The paths of the members with this name, at any depth. */
function placesOf(name: string, path: string, json: string): string[] {
  if (json[0] === '[') return sliceElements(json).flatMap((each, i) => placesOf(name, `${path}[${i}]`, each));
  if (json[0] !== '{') return [];
  return [...sliceMembers(json)].flatMap(([member, each]) =>
    member.toLowerCase() === name.toLowerCase() ? `${path}.${member}` : placesOf(name, `${path}.${member}`, each),
  );
}

function eventDifferences({ fields, without }: Expected, event: string): string[] {
  const members = sliceMembers(event);
  return [
    ...[...fields].flatMap(([name, json]) => differences(name, json, members.get(name))),
    ...without
      .flatMap((name) => placesOf(name, '', event))
      .map((place) => `${place.slice(1)} is there, and should not be`),
  ];
}

/** As rowfan's format has them, whichever the subscription's is. An event that each group gets counts once. */
function eventsOf({ subscription, sent }: Outcome): string[] {
  const changes = sent
    .flat()
    .filter((change) => !/^\{"group":[1-9]/.test(readBody(change).get('copy') ?? ''))
    .sort((a, b) => (sequenceOf(a) < sequenceOf(b) ? -1 : 1));
  return previewPayloads({ ...subscription, format: 'rowfan', deliver: { kind: 'stdout' } }, changes);
}

function judge(outcome: Outcome, expected: Expected[]): TestResult['failures'] {
  const { subscription, verdict, rule, reason } = outcome;
  const events = eventsOf(outcome);
  let found: string[];
  if (verdict === 'failed') found = [reason];
  else if (events.length === expected.length) {
    const label = (index: number) => (events.length > 1 ? `event ${index + 1}: ` : '');
    found = expected.flatMap((each, i) => eventDifferences(each, events[i]!).map((line) => label(i) + line));
  } else found = [`it gets ${plural(events.length, 'event')}, and should get ${expected.length} (${rule}: ${reason})`];
  return found.length > 0 ? [{ subscription: subscription.name, differences: found, events }] : [];
}

/** Secrets come from the file's `env` or are stand-ins, so that a test gives the same result anywhere. */
export async function* runTestFile(
  file: string,
  config: Config,
  known: KnownSource[],
  log: Log,
): AsyncGenerator<TestResult> {
  const { env, tests } = readTestFile(file, config, known);
  const secrets = withStandIns(environmentSecrets(env));
  const keyOf = async (each: SubscriptionConfig) => [each.name, await readHashKey(each, secrets)] as const;
  const hashKeys = new Map(await Promise.all(config.subscriptions.filter(needsHashKey).map(keyOf)));
  const trial = startTrial({ secrets, log });
  try {
    for (const { name, line, stream, change, expected } of tests) {
      const failures: TestResult['failures'] = [];
      for (const explanation of explainChange(config, stream, change, hashKeys)) {
        const events = expected.get(explanation.subscription.name);
        if (events) failures.push(...judge(await trial.outcomeOf(explanation), events));
      }
      yield { file, line, name, failures };
    }
  } finally {
    await trial.close();
  }
}
