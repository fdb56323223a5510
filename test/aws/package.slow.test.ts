import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { workspace } from '../support/cli.ts';
import { installed, npm, packed } from '../support/package.ts';
import { cdk } from '../support/rehearsal-synth.ts';
import { readAssembly } from '../support/rehearsal-template.ts';
import { small } from './configs.ts';

const APP = `
import { App, Stack } from 'aws-cdk-lib';
import { Rowfan, type RowfanProps } from 'rowfan';

const props: RowfanProps = { config: 'rowfan.yaml' };
const url: string = new Rowfan(new Stack(new App(), 'own'), 'Rowfan', props).queue('billing').queueUrl;
`;

const project = workspace(small);

beforeAll(() => {
  project.write('package.json', '{ "private": true, "type": "module" }');
  const packages = [packed(), installed('aws-cdk-lib'), installed('constructs')];
  npm(project.folder, 'install', '--prefer-offline', '--no-audit', '--no-fund', ...packages);
});

test('the construct compiles and synthesizes in an app of its own, with the bundles that were shipped', async () => {
  project.write('app.ts', APP);
  const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext'];
  execFileSync(resolve('node_modules/.bin/tsc'), [...flags, 'app.ts'], { cwd: project.folder, stdio: 'inherit' });
  const { code, output } = await cdk(['synth', '--quiet', '--app', 'node app.js'], { cwd: project.folder });
  expect(code, output).toBe(0);

  const assembly = readAssembly(join(project.folder, 'cdk.out'), 'own');
  const shipped = (stage: string) =>
    readFileSync(join(project.folder, `node_modules/rowfan/dist/bundles/${stage}.mjs`));
  expect(assembly.all('Lambda::Function')).toHaveLength(3);
  for (const { id, properties } of assembly.all('Lambda::Function')) {
    const deployed = readFileSync(join(assembly.assetPath(properties.Code.S3Key), 'index.mjs'));
    const bundle = id.includes('Route') ? 'route' : id.includes('Links') ? 'link' : 'deliver-queue';
    expect(deployed.equals(shipped(bundle)), bundle).toBe(true);
  }
});

test("the package's own app synthesizes", async () => {
  const app = 'node node_modules/rowfan/dist/infra/app.js';
  const { code, output } = await cdk(['synth', '--quiet', '--app', app], { cwd: project.folder });
  expect(code, output).toBe(0);
  expect(readAssembly(join(project.folder, 'cdk.out')).all('ECS::Service')).toHaveLength(1);
});
