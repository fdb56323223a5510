import { execFileSync, spawnSync } from 'node:child_process';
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

beforeAll(async () => {
  project.write('package.json', '{ "private": true, "type": "module" }');
  const packages = [await packed(), installed('aws-cdk-lib'), installed('constructs')];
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

test('a target that needs a library names the command, and after it runs and deploys', async () => {
  const subscriptions = {
    topics: { deliver: { kafka: { brokers: ['127.0.0.1:9'] } } },
    lake: { deliver: { s3: { bucket: 'lake', as: 'parquet' } } },
    alerts: { deliver: { sns: { arn: 'arn:aws:sns:us-east-1:123456789012:alerts' } } },
  };
  project.write('rowfan.yaml', { ...small, subscriptions });
  const check = () => spawnSync('npx', ['rowfan', 'check', '--offline'], { cwd: project.folder, encoding: 'utf8' });
  const synth = () =>
    cdk(['synth', '--quiet', '--app', 'node node_modules/rowfan/dist/infra/app.js'], { cwd: project.folder });
  const { status, stdout } = check();
  const wanted = Array.from(stdout.matchAll(/npm install --save-exact (.*)/g), ([, name]) => name);
  expect([status, wanted]).toEqual([
    1,
    ['@platformatic/kafka', 'hyparquet-writer', '@aws-sdk/client-sns'].map(installed),
  ]);
  expect((await synth()).output).toContain(`npm install --save-exact ${wanted[0]}`);

  npm(project.folder, 'install', '--prefer-offline', '--no-audit', '--no-fund', '--save-exact', ...wanted);
  expect(check().status).toBe(0);
  const { code, output } = await synth();
  expect(code, output).toBe(0);
  for (const kind of ['kafka', 's3', 'sns'])
    execFileSync(process.execPath, [`node_modules/rowfan/dist/lib/targets/${kind}/open.js`], { cwd: project.folder });
});
