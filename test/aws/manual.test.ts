// The manual's other consumers run in the rehearsal.
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { requireDeployable } from '../../lib/operate/deployable.ts';
import { workspace } from '../support/cli.ts';
import { exampleUnder } from './manual.ts';

const first = exampleUnder('aws', '4. Write the config', 'yaml');

test.each(['A queue that rowfan creates', 'A queue that the team has', 'A webhook'])(
  'the first config can be deployed with the subscription of "%s"',
  (heading) => {
    const { folder, write } = workspace(first.replace('billing', 'first'));
    write('subscriptions/team.yaml', exampleUnder('consumers', heading, 'yaml'));
    const config = loadConfig(`${folder}/rowfan.yaml`);
    requireDeployable('rowfan.yaml', config, 'rowfan', false);
    expect(config.subscriptions).toHaveLength(2);
  },
);

test('the Lambda consumer stops at its first failure', async () => {
  const { folder, write } = workspace();
  const apply = 'export const applied = []; const apply = (e) => applied.push(e.key.id);';
  const example = exampleUnder('consumers', 'With Lambda', 'js');
  write('consumer.mjs', `${apply}\n${example.replace('rowfan/consumer', resolve('lib/consumer/index.ts'))}`);
  const { handler, applied } = await import(`${folder}/consumer.mjs`);
  const Records = [{ id: 1 }, null, { id: 3 }].map((key, i) => ({
    messageId: `m${i}`,
    body: JSON.stringify({ events: [{ key }] }),
  }));
  expect(await handler({ Records })).toEqual({
    batchItemFailures: [{ itemIdentifier: 'm1' }, { itemIdentifier: 'm2' }],
  });
  expect(applied).toEqual([1]);
});
