import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** With no earlier run to go by, Vitest starts the largest files first. These take far longer than their size suggests. */
const LONGEST = [
  'pipeline/install.slow',
  'cases/matrix.slow',
  'copy/matrix.slow',
  'copy/crashes.slow',
  'faults/continuity.slow',
  'pipeline/huge-file.slow',
  'jobs/faults.slow',
  'faults/crashes.slow',
  'hidden/markers.slow',
  'aws/package.slow',
  'review/example.slow',
  'simulation/simulation.slow',
  'pipeline/resources.slow',
  'pipeline/memory.slow',
  'targets/deliveries.slow',
  'aws/moto.slow',
  'schema/differential.slow',
  'jobs/key-changes.slow',
  'values/differential.slow',
  'copy/cases',
  'copy/shards',
  'cases/cases',
  'hidden/markers',
  'simulation/copies',
  'simulation/simulation',
];

function placeOf({ moduleId }: TestSpecification): number {
  const place = LONGEST.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
  return place < 0 ? LONGEST.length : place;
}

/** So that no long file is left to run alone at the end. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).toSorted((a, b) => placeOf(a) - placeOf(b));
  }
}
