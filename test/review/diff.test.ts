import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { underFormerNames } from '../../lib/operate/stored-names.ts';
import { readBaseline } from '../../lib/review/baseline.ts';
import { diffConfigs } from '../../lib/review/diff.ts';
import { implies } from '../../lib/review/implies.ts';
import { workspace } from '../support/cli.ts';
import { startStandInStack } from '../support/rehearsal-stack.ts';
import { configOf, ORDERS, pulled, repository, USERS } from './support.ts';

function diff(before: object, after: object, { hasTables = true } = {}) {
  const [old, now] = [before, after].map((config) => join(workspace(config).folder, 'rowfan.yaml'));
  const config = loadConfig(now);
  const known = config.streams.map(({ name }) => ({ stream: name, source: 'main', tables: [ORDERS, USERS] }));
  return diffConfigs(readBaseline(old, now), config, hasTables ? known : undefined);
}

const team = (rules: object, stream = {}) => configOf({ team: { tables: 'shop.orders', ...rules } }, stream);
const beside = (config) => ({
  ...config,
  streams: { ...config.streams, other: { sources: { main: { url: 'mysql://cdc@127.0.0.1:9' } } } },
});
const hashKey = { env: 'KEY' };
const masked = (mask: string) => ({ columns: { mask: { email: mask }, hashKey } });
const only = (...include: string[]) => ({ columns: { include } });

it.each([
  ['a = 1 AND b = 2', 'B = 2', true],
  ['a = 1', 'a = 1 AND b = 2', false],
  ['a IN (1, 2)', 'a = 2 OR a IN (1, 3)', true],
  ['a IN (1, 4)', 'a IN (1, 3)', false],
  ['a > 10', 'a >= 10', true],
  ['a >= 10', 'a > 10', false],
  ['a < 5', 'a < 10', true],
  ['a < 5', 'a > 1', false],
  ['NOT (a = 1 AND b = 2)', 'NOT a = 1', false],
  ["a = 'x'", "a = 'X'", false],
])('that %s implies %s is %s', (a, b, answer) => expect(implies(a, b)).toBe(answer));

describe('for each team', () => {
  it.each([
    [{}, { tables: 'shop.*' }, { tables: { appear: ['shop.users'], vanish: [] }, backfill: true }],
    [{ tables: 'shop.*' }, {}, { tables: { appear: [], vanish: ['shop.users'] }, backfill: false }],
    [{ where: 'total > 5' }, { where: 'total > 1' }, { rows: { appear: true, vanish: false }, backfill: true }],
    [{}, { where: 'total > 1' }, { rows: { appear: false, vanish: true }, backfill: false }],
    [{ where: 'id = 1' }, { where: 'id = 2' }, { rows: { appear: true, vanish: true }, backfill: true }],
    [{}, { columns: { exclude: 'zip' } }, { columns: [{ column: 'zip', after: null }], backfill: false }],
    [{}, masked('hash'), { columns: [{ column: 'email', before: 'varchar', after: 'hashed' }], backfill: true }],
    [{}, { jsonColumns: 'text' }, { columns: [{ column: 'doc', after: 'text' }], backfill: true }],
    [{ ops: 'insert' }, {}, { backfill: true }],
    [{}, { concurrency: 8 }, { settings: ['concurrency: 1 → 8'], backfill: false }],
    [{}, { deliver: 'stdout' }, { settings: expect.arrayContaining(['deliver: queue → stdout']), backfill: true }],
  ])('from %j to %j', async (before, after, expected) => {
    expect(await diff(team(before), team(after))).toMatchObject({ teams: [expected], losses: [], exposures: [] });
  });

  it('a stream that it no longer reads, and a source that has moved, are changes', async () => {
    const moved = team({ stream: 'shop' }, { sources: { main: { url: 'mysql://cdc@127.0.0.1:10' } } });
    const { teams } = await diff(beside(team({ stream: ['shop', 'other'] })), beside(moved));
    expect(teams[0].settings).toEqual([
      'it no longer reads the source other/main',
      'the source shop/main has another address',
    ]);
  });

  it('another spelling changes nothing', async () => {
    const respelt = team({ tables: 'shop.ord*', where: '(ID = 2) and  total>1' });
    expect((await diff(team({ where: 'total > 1 AND id = 2' }), respelt)).teams).toEqual([]);
  });

  it("a target's token is not shown", async () => {
    const hook = (token: string) =>
      team({ deliver: { webhook: { url: `https://example.com/${token}`, secret: { env: 'S' } } } });
    const found = await diff(hook('token-1'), hook('token-2'));
    expect([found.teams[0].backfill, JSON.stringify(found).includes('token-')]).toEqual([true, false]);
  });
});

describe.each([true, false])('with tables known: %s', (hasTables) => {
  const sensitive = (...allowed: string[]) => ({ sensitive: { 'shop.orders.email': allowed } });
  it.each([
    [team({ columns: { exclude: 'email' } }), team({})],
    [team({ columns: { exclude: 'email' } }), team(masked('hash'))],
    [team(masked('redact')), team(masked('hash'))],
    [team(masked('hash')), team({})],
    [team(only('id')), team(only('id', 'email'))],
    [team(only('id')), team({})],
    [team({ columns: { exclude: 'unknown' } }), team({})],
    [
      team({ tables: 'shop.*', ...only('shop.users.id') }),
      team({ tables: 'shop.*', columns: { include: 'shop.users.id', exclude: 'shop.orders.zip' } }),
    ],
    [team({}, sensitive()), beside(team({ stream: 'other' }, sensitive()))],
    [beside(team({ stream: 'shop', columns: { exclude: 'email' } })), beside(team({ stream: 'other' }))],
    [team({}, sensitive()), team({}, sensitive('team'))],
    [team({}, sensitive()), team({})],
    [team({}, { exclude: 'shop.orders' }), team({})],
    [team({ columns: { exclude: 'email' } }), configOf({ next: { renamedFrom: 'team', tables: 'shop.orders' } })],
    [team({}, sensitive()), configOf({ team: {}, fresh: {} }, sensitive('fresh'))],
  ])('a hidden column is shown, case %#', async (before, after) => {
    expect((await diff(before, after, { hasTables })).exposures).not.toEqual([]);
  });

  it.each([
    [team(masked('hash')), team(masked('redact'))],
    [team({ columns: { exclude: 'shop.orders.email' } }), team({}, sensitive())],
    [team({}, sensitive('team')), configOf({ next: { renamedFrom: 'team' } }, sensitive('next'))],
    [team({}, sensitive()), configOf({ team: {}, fresh: {} }, sensitive())],
  ])('none is shown, case %#', async (before, after) => {
    expect(await diff(before, after, { hasTables })).toMatchObject({ exposures: [], losses: [] });
  });
});

describe('what is stored', () => {
  const aws = { aws: {} };
  const source = { url: 'mysql://cdc@127.0.0.1:9' };
  const named = (name: string, more = {}) => ({
    ...team({}),
    streams: { [name]: { sources: { main: source }, ...more } },
  });
  it.each([
    [team({}), configOf({ next: {} }), 'The subscription team is removed'],
    [team({}), named('store'), 'The stream shop is removed'],
    [team({}), team({}, { sources: { primary: source } }), 'The source shop/main is removed'],
    [configOf({ b: { renamedFrom: 'a' } }, {}, aws), configOf({ b: {} }, {}, aws), 'Set "renamedFrom: a"'],
    [
      configOf({ b: { renamedFrom: 'a' } }, {}, aws),
      configOf({ c: { renamedFrom: 'b' } }, {}, aws),
      'Set "renamedFrom: a"',
    ],
    [configOf({ a: {} }, {}, aws), configOf({ a: {} }, {}, { aws: { stackName: 'other' } }), 'a new deployment'],
  ])('would be lost, case %#', async (before, after, cause) => {
    expect((await diff(before, after)).losses).toEqual([expect.stringContaining(cause)]);
  });

  it.each([
    [team({}), named('store', { renamedFrom: 'shop' })],
    [configOf({ b: { renamedFrom: 'a' } }), configOf({ b: {} })],
    [configOf({ b: { renamedFrom: 'a' } }, {}, aws), configOf({ c: { renamedFrom: 'a' } }, {}, aws)],
  ])('is kept, case %#', async (before, after) => {
    const { losses, teams } = await diff(before, after);
    expect([losses, teams.filter(({ backfill }) => backfill)]).toEqual([[], []]);
  });
});

describe('the command', () => {
  it("compares with a commit: teams' files, the tables and a transform's imports, from a subfolder", async () => {
    const space = workspace();
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
        cwd: space.folder,
        stdio: 'pipe',
      });
    const run = (...args: string[]) => space.run('diff', '--config', 'cdc/rowfan.yaml', ...args);
    const crm = (exclude: string) => ({
      subscriptions: { crm: { owner: '@all <b>', tables: 'shop.users', columns: { exclude }, deliver: 'queue' } },
    });
    space.write('cdc/rowfan.yaml', team({ transform: 't.ts' }));
    space.write('cdc/rowfan.tables.json', pulled());
    space.write('cdc/subscriptions/crm.yaml', crm('password'));
    space.write('cdc/t.ts', 'export { default } from "../shared.ts";');
    space.write('shared.ts', 'export default (event) => event;');
    git('init');
    git('add', '.');
    git('commit', '-m', 'First');
    expect(await run('HEAD')).toMatchObject({ code: 0, stdout: 'Nothing changes for any team.\n' });

    const added = { name: '![x](https://example.com)', type: 'int', nullable: true } as const;
    space.write('cdc/rowfan.tables.json', pulled([{ ...ORDERS, columns: [...ORDERS.columns, added] }, USERS]));
    space.write('cdc/subscriptions/crm.yaml', crm('email'));
    space.write('shared.ts', 'export default () => null;');
    expect(await run('HEAD')).toMatchObject({
      code: 1,
      stdout: `Hidden columns would be shown
  crm would see the column password of shop.users, hidden until now.

team: changed
  Columns appear: shop.orders (![x](https://example.com))
  Setting: the transform's code differs in ../shared.ts
  A backfill is needed, since columns appear or change, and its transform has changed: rowfan backfill team

crm (@all <b>): changed
  Columns appear: shop.users (password)
  Columns vanish: shop.users (email)
  A backfill is needed, since columns appear or change: rowfan backfill crm
`,
    });
    const { stdout } = await run('HEAD', '--markdown');
    expect(stdout).toContain('### team: changed\n\n- Columns appear');
    expect(stdout).not.toMatch(/!\[|<b>|@all|https:\/\//);
    expect(await run('no-such-ref')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('neither a file nor a commit'),
    });
  });

  it('compares with a deployment, under the names of its files', async () => {
    const space = repository({ next: { renamedFrom: 'team', columns: { exclude: 'password' } } });
    const aws = await startStandInStack(underFormerNames(loadConfig(join(space.folder, 'rowfan.yaml'))));
    onTestFinished(() => aws.close());
    const run = () =>
      workspace(undefined, aws.env).run(
        'diff',
        '--stack',
        'rowfan',
        '--json',
        '--config',
        join(space.folder, 'rowfan.yaml'),
      );
    expect(JSON.parse((await run()).stdout)).toEqual({ teams: [], losses: [], exposures: [], warnings: [] });
    space.write('rowfan.yaml', configOf({ next: {} }));
    const { code, stdout } = await run();
    expect([code, JSON.parse(stdout)]).toMatchObject([
      1,
      { losses: [expect.stringContaining('renamedFrom: team')], exposures: [expect.stringContaining('password')] },
    ]);
  });

  it("a rule may go with its column, unless another appears or a team's file cannot be read", async () => {
    const space = repository({ team: { tables: 'shop.users' } });
    space.write('old/rowfan.yaml', configOf({ team: { tables: 'shop.users', columns: { exclude: 'password' } } }));
    space.write('old/rowfan.tables.json', pulled());
    const exitWith = async (...columns) => {
      space.write(
        'rowfan.tables.json',
        pulled([ORDERS, { ...USERS, columns: [...USERS.columns.slice(0, 2), ...columns] }]),
      );
      return (await space.run('diff', 'old')).code;
    };
    expect([await exitWith(), await exitWith({ ...USERS.columns[2], name: 'secret' })]).toEqual([0, 1]);
    space.write('old/subscriptions/crm.yaml', { subscriptions: { crm: { owner: '${UNSET}', deliver: 'queue' } } });
    expect(await exitWith()).toBe(1);
  });

  it('goes by the rules where there are no definitions, and says so', async () => {
    const space = workspace(team({}));
    space.write('old.yaml', team({ columns: { exclude: 'email' } }));
    expect(await space.run('diff', 'old.yaml')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/team may see email.*Only the rules were compared/s),
    });
  });
});
