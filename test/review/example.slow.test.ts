// examples/team, copied out of the packed package and used as its README and its workflow say.
import { execFile, spawn } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { startServer, type TestServer } from '../support/mysql.ts';
import { installed, packed } from '../support/package.ts';
import { cdk } from '../support/rehearsal-synth.ts';
import { readAssembly } from '../support/rehearsal-template.ts';
import { owned, scratchFolder } from '../support/scratch.ts';
import { freePort, until } from '../support/wait.ts';
import { WEBHOOK_SECRET } from '../support/webhook.ts';

const [unpacked, folder] = [scratchFolder(), scratchFolder()];
const read = (file: string) => readFileSync(join(folder, file), 'utf8');
const shell = async (script: string, env = {}) =>
  (
    await promisify(execFile)('bash', ['-eo', 'pipefail', '-c', script], {
      cwd: folder,
      env: { ...process.env, ...env },
    })
  ).stdout;
let server: TestServer;

beforeAll(async () => {
  const tarball = await packed();
  await shell(`tar -xzf '${tarball}' -C '${unpacked}'`);
  cpSync(join(unpacked, 'package/examples/team'), folder, { recursive: true });
  await shell(
    `npm install --prefer-offline --no-audit --no-fund '${tarball}' ${installed('aws-cdk-lib')} ${installed('constructs')}`,
  );
  await shell(
    'git init -b main && git add . ":!node_modules" && git -c user.name=t -c user.email=t@example.com commit -m First',
  );
  server = await startServer();
  await server.sql(
    ...read('schema.sql')
      .split(';')
      .filter((statement) => statement.trim()),
  );
});
afterAll(() => server?.stop());

it('its workflow passes with no database and no secret, and fails a change that shows the cost', async () => {
  const { steps } = parse(read('.github/workflows/check.yml')).jobs.check;
  const scripts = steps.flatMap(({ run }) => (run && run !== 'npm ci' ? run : []));
  const env = { BASE: 'main', GITHUB_STEP_SUMMARY: join(unpacked, 'summary') };
  expect(await shell(scripts.join('\n'), env)).toMatch(/3 tests, none failed.*Nothing changes for any team/s);
  const config = read('rowfan.yaml');
  writeFileSync(join(folder, 'rowfan.yaml'), config.replace('cost: []', 'cost: [search]'));
  const failures = await Promise.all(
    ['npx rowfan test', scripts.at(-1)].map((script) => shell(script, env).catch(({ code }) => code)),
  );
  writeFileSync(join(folder, 'rowfan.yaml'), config);
  expect(failures).toEqual([1, 1]);
  expect(readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8')).toContain('search would see the column cost');
});

it('its index ends equal to SELECT, after a backfill and live changes', async () => {
  const port = await freePort();
  const env = {
    DB_ADDRESS: `127.0.0.1:${server.port}`,
    DB_PASSWORD: 'cdc-password',
    SEARCH_URL: `http://127.0.0.1:${port}/events`,
    SEARCH_SECRET: WEBHOOK_SECRET,
    PORT: String(port),
  };
  owned(
    spawn(process.execPath, ['--import', 'tsx', 'consumer/server.ts'], {
      cwd: folder,
      env: { ...process.env, ...env },
    }),
  );
  const search = async (query: string) => (await fetch(`http://127.0.0.1:${port}/?q=${query}`)).json();
  await until('the consumer', () => search('').catch(() => false));
  const product = (id: number, status = 'published') =>
    `(${id}, '${status}', 'Tea ${id}', '<b>leaves</b>', ${id}.5, 1)`;
  await server.sql(`INSERT INTO shop.products VALUES ${product(1)}, ${product(2)}, ${product(3, 'draft')}`);
  await shell(
    'npx rowfan schema pull && git diff --exit-code && npx rowfan run --once && npx rowfan backfill search && npx rowfan run --once',
    env,
  );
  await server.sql(
    `INSERT INTO shop.products VALUES ${product(4)}, ${product(5)}`,
    "UPDATE shop.products SET status = IF(id = 2, 'draft', 'published'), price = price * 2 WHERE id IN (2, 3)",
    'UPDATE shop.products SET id = 6 WHERE id = 4',
    'DELETE FROM shop.products WHERE id = 5',
  );
  await shell('npx rowfan run --once', env);
  const selected = await server.sql(
    "SELECT CAST(id AS CHAR) AS id, title, price FROM shop.products WHERE status = 'published' ORDER BY id",
  );
  expect(selected).toHaveLength(3);
  expect((await search('leaves')).sort((a, b) => a.id - b.id)).toMatchObject(selected);
});

it('it synthesizes, with the transform and its package in the deliver function', async () => {
  const { code, output } = await cdk(['synth', '--quiet', '--app', 'node node_modules/rowfan/dist/infra/app.js'], {
    cwd: folder,
  });
  expect(code, output).toBe(0);
  const assembly = readAssembly(join(folder, 'cdk.out'));
  const { properties } = assembly.all('Lambda::Function').find(({ id }) => id.includes('Deliver'));
  const program = readFileSync(join(assembly.assetPath(properties.Code.S3Key), 'transform.mjs'), 'utf8');
  expect([program.includes('striptags'), program.includes(folder)]).toEqual([true, false]);
});
