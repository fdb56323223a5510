// Adds a target and a format to a copy of the source, as CONTRIBUTING.md says to, and uses what that builds.
import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Ajv } from 'ajv';
import { beforeAll, expect, test } from 'vitest';
import { small } from '../aws/configs.ts';
import { workspace } from '../support/cli.ts';
import { cdk } from '../support/rehearsal-synth.ts';
import { readAssembly } from '../support/rehearsal-template.ts';

const TOPIC = 'arn:aws:sns:us-east-1:123456789012:toys';
const TOY = { toy: { topic: TOPIC, token: { env: 'TOKEN', secretsManager: 'toys/token' } } };
const streams = { shop: { sources: { db: { binlogs: resolve('examples/shard-1') } } } };

const copy = workspace();
const inCopy = (path: string) => join(copy.folder, path);
const read = (path: string) => readFileSync(inCopy(path), 'utf8');

function node(cwd: string, ...args: string[]) {
  const env = { ...process.env, TOKEN: 'teddy' };
  return spawnSync(process.execPath, args, { cwd, env, encoding: 'utf8' });
}

const tsc = (...args: string[]) => node(copy.folder, 'node_modules/typescript/bin/tsc', '--pretty', 'false', ...args);
const rowfan = (folder: string, ...args: string[]) => node(folder, inCopy('dist/lib/cli/main.js'), ...args);

function add(registry: 'targets' | 'formats', name: string): void {
  cpSync(`test/registries/${name}`, inCopy(`lib/${registry}/${name}`), { recursive: true });
  const file = `lib/${registry}/registry.ts`;
  const listed = read(file).replace(`const ${registry} = {\n`, `$&  ${name},\n`);
  copy.write(file, `import { ${name} } from './${name}/spec.ts';\n${listed}`);
}

beforeAll(() => {
  for (const path of ['lib', 'functions', 'infra', 'scripts', 'package.json', 'tsconfig.json'])
    cpSync(path, inCopy(path), { recursive: true });
  symlinkSync(resolve('node_modules'), inCopy('node_modules'));
  add('targets', 'toy');
  add('formats', 'tally');
  expect(tsc()).toMatchObject({ status: 0, stdout: '' });
});

test('run delivers in the new format to the new target, and to an old one', () => {
  const project = workspace({
    streams,
    subscriptions: {
      usual: { deliver: { file: { path: 'usual.jsonl' } } },
      defaults: { format: 'tally', deliver: { file: { path: 'tally.txt' } } },
      toys: { format: { tally: { mark: '*' } }, deliver: TOY },
    },
  });
  const { status, stdout, stderr } = rowfan(project.folder, 'run', '--once');
  expect(status, stderr).toBe(0);
  const ops = project.events('usual.jsonl').map(({ op }) => op);
  expect(ops).toContain('insert');
  expect(project.lines('tally.txt')).toEqual(ops.map((op) => `+${op}`));
  expect(stdout).toBe(ops.map((op) => `teddy would publish *${op}\n`).join(''));
});

test("the config's checks know their options, traits and secrets", () => {
  const project = workspace({
    streams,
    subscriptions: {
      first: { format: { tally: { marc: '*' } }, deliver: TOY },
      second: { format: 'tally', ops: ['insert', 'begin'], deliver: { toy: { topic: 'hunter2' } } },
    },
  });
  project.write('subscriptions/team.yaml', { subscriptions: { third: { deliver: TOY } } });
  const { status, stderr } = rowfan(project.folder, 'check', '--offline');
  expect(status).toBe(2);
  expect(stderr).toContain('first.format.tally.marc: Unknown key. Did you mean "mark"?');
  expect(stderr).toContain('second.format: tally has no message for begin or commit.');
  expect(stderr).toContain('second.deliver.toy.topic: Give an ARN');
  expect(stderr).toContain('second.deliver.toy: "token" is missing.');
  expect(stderr).toContain('third.deliver.toy.token.env: The variable belongs to "first"');
  expect(stderr).not.toContain('hunter2');
});

test('the JSON Schema has them', () => {
  expect(node(copy.folder, '--import', 'tsx', 'scripts/generate-config-schema.ts').status).toBe(0);
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(read('rowfan.schema.json')));
  const accepts = (toys: object) => validate({ subscriptions: { toys } });
  expect(accepts({ format: 'tally', deliver: TOY })).toBe(true);
  expect(accepts({ format: { tally: { mark: '*' } }, deliver: TOY })).toBe(true);
  expect(accepts({ format: { tally: { marc: '*' } }, deliver: TOY })).toBe(false);
  expect(accepts({ deliver: { toy: { topic: TOPIC } } })).toBe(false);
});

test("the template gives the target's function what it needs, and no other function has its code", async () => {
  copy.write('rowfan.yaml', { ...small, subscriptions: { ...small.subscriptions, toys: { deliver: TOY } } });
  const app = 'node --import tsx infra/app.ts';
  const { code, output } = await cdk(['synth', '--quiet', '--app', app], { cwd: copy.folder });
  expect(code, output).toBe(0);
  const assembly = readAssembly(inCopy('cdk.out'));
  const isToys = ({ id }: { id: string }) => id.includes('Subscriptiontoys');

  expect(assembly.all('IAM::Role').find(isToys).properties.Policies[0].PolicyDocument.Statement).toEqual(
    expect.arrayContaining([
      { Effect: 'Allow', Action: 'sns:Publish', Resource: TOPIC },
      { Effect: 'Allow', Action: 'secretsmanager:GetSecretValue', Resource: expect.stringContaining('toys/token') },
    ]),
  );
  const functions = assembly.all('Lambda::Function');
  expect(functions).toHaveLength(4);
  expect(functions.find(isToys).properties).toMatchObject({ Timeout: 80, VpcConfig: expect.anything() });
  for (const each of functions) {
    const bundle = readFileSync(join(assembly.assetPath(each.properties.Code.S3Key), 'index.mjs'), 'utf8');
    const found = [' would publish ', 'webhook-signature', 'ZodError'].filter((text) => bundle.includes(text));
    expect(found, each.id).toEqual(isToys(each) ? [' would publish '] : []);
  }
});

test('to leave out any piece is a compile error', () => {
  const [toy, open, tally] = ['targets/toy/spec', 'targets/toy/open', 'formats/tally/spec'].map((file) =>
    read(`lib/${file}.ts`),
  );
  /** The spec without each of its members in turn. */
  const lacking = (spec: string) =>
    Array.from(
      spec.slice(spec.indexOf('export const')).matchAll(/^ {2}\w+:.*\n(?:(?: {4}| {2}\}).*\n)*/gm),
      ([member]) => spec.replace(member, ''),
    );
  const folders: { spec: string; open?: string }[] = [
    ...lacking(toy).map((spec) => ({ spec, open })),
    { spec: toy },
    { spec: toy, open: open.replace('export const open', 'export const start') },
    { spec: toy, open: open.replace('async close() {},', '') },
    { spec: toy.replace(", token: 'secret'", ''), open },
    { spec: toy.replace("token: 'secret'", "token: 'plain'"), open },
    { spec: toy.replace(', token: secret }', ' }'), open },
    ...lacking(tally).map((spec) => ({ spec })),
    { spec: tally.replace('hasIds: false,', '') },
    { spec: tally.replace(/, pointer:.*\)/, '') },
  ];
  expect(folders).toHaveLength(19);
  // The last two are whole, and must compile.
  for (const [index, files] of [...folders, { spec: toy, open }, { spec: tally }].entries())
    for (const [name, text] of Object.entries(files)) copy.write(`lib/lacking/${index}/${name}.ts`, text);

  const failed = tsc('--noEmit').stdout.matchAll(/^lib\/lacking\/(\d+)\/.* error /gm);
  expect(new Set(Array.from(failed, ([, index]) => Number(index)))).toEqual(new Set(folders.keys()));
});
