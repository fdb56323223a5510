import { createHmac } from 'node:crypto';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { systemClock } from '../../lib/base/clock.ts';
import { loadConfig } from '../../lib/config/load.ts';
import type { Installation } from '../../lib/operate/installation.ts';
import { checkDraft } from '../../lib/review/draft.ts';
import { type Draft, draftChoices, draftSchema } from '../../lib/review/draft-form.ts';
import { previewDraft, recentTables, remembering } from '../../lib/review/draft-preview.ts';
import { TARGET_KINDS } from '../../lib/targets/registry.ts';
import { insert, transaction } from '../support/changes.ts';
import { testRuntime } from '../support/runtime.ts';
import { scratchFolder } from '../support/scratch.ts';
import { configOf, USERS } from './support.ts';

const HOOK = { target: 'webhook', options: { url: 'https://example.com/cdc' } } as const;
const signal = new AbortController().signal;

function setUp() {
  const folder = scratchFolder();
  const flags = { config: join(folder, 'rowfan.yaml') };
  const billing = { deliver: { webhook: { url: 'https://example.com', secret: { env: 'TEAM_BILLING' } } } };
  const sensitive = { 'shop.users.password': ['billing'] };
  writeFileSync(flags.config, JSON.stringify(configOf({ billing }, { sensitive }, { teams: { secrets: ['TEAM_*'] } })));
  const time = { now: 0 };
  const runtime = testRuntime({
    env: { TEAM_KEY: 'the real key' },
    clock: { ...systemClock, monotonic: () => time.now },
  });
  const broken = [{ file: 'subscriptions/x.yaml', message: '', subscriptions: ['mending'], kept: [] }];
  // It has no store, so nothing can be written there.
  const installation = { config: loadConfig(flags.config, {}), broken, runtime } as unknown as Installation;
  return { folder, flags, installation, signal, time };
}

const draftOf = (more: Partial<Draft>) => draftSchema.parse({ name: 'search', target: 'queue', ...more });

test('the loader reads the YAML as the subscription that was checked, and text stays text', () => {
  const { folder, flags, installation } = setUp();
  const texts = ['${HOME}', '$${HOME} ${', 'null', '~', '007', '*a: [b] # c', "it's\n  two: lines", '!tag &a "q" \\'];
  for (const text of texts) {
    const draft = draftOf({
      ...HOOK,
      name: 'null',
      description: text,
      tables: ['*.orders'],
      where: "note = '${HOME}'",
      hash: ['__proto__'],
      hashKey: { env: 'TEAM_KEY' },
      concurrency: '4',
      secrets: { secret: { env: 'TEAM_SEARCH' } },
    });
    const { file, yaml, problems, subscription } = checkDraft(installation, flags, draft);
    expect(problems).toEqual([]);
    if (text === texts[0]) expect(readdirSync(folder)).toEqual(['rowfan.yaml']);
    mkdirSync(join(folder, 'subscriptions'), { recursive: true });
    writeFileSync(join(folder, file), yaml);
    const loaded = loadConfig(flags.config, { HOME: 'filled in' }).subscriptions[1]!;
    expect(loaded).toMatchObject(JSON.parse(JSON.stringify(subscription)));
    expect(loaded).toMatchObject({ description: text, where: draft.where, columns: { mask: [['__proto__', 'hash']] } });
  }
});

describe.each(['a local run', 'a stack'])('for %s', (kind) => {
  test.each<[Partial<Draft>, string, string]>([
    [{ name: 'BILLING' }, 'name', 'taken by "billing"'],
    [{ name: 'mending' }, 'name', 'taken by subscriptions/x.yaml'],
    [{ name: '../x' }, 'name', 'A name is'],
    [{ name: '' }, 'name', 'A name is'],
    [{ stream: 'shoq' }, 'stream', 'Did you mean "shop"'],
    [{ ops: [] }, 'ops', 'empty'],
    [{ where: 'id =' }, 'where', ''],
    [{ where: "password LIKE 'a%'" }, 'where', 'is sensitive'],
    [{ changed: ['password'] }, 'changed', 'is sensitive'],
    [{ hash: ['password'], hashKey: { env: 'TEAM_KEY' } }, 'hash', 'is sensitive'],
    [{ hash: ['email'] }, 'hashKey', 'without a key'],
    [{ mirror: true }, 'mirror', 'Add one'],
    [{ include: ['id'], exclude: ['email'] }, 'exclude', 'Remove one'],
    [{ concurrency: 'many' }, 'concurrency', 'whole number'],
    [HOOK, 'target.secret', 'is missing'],
    [{ ...HOOK, secrets: { secret: { env: 'TEAM_BILLING' } } }, 'target.secret', 'belongs to "billing"'],
    [{ ...HOOK, secrets: { secret: { env: 'AWS_SECRET_ACCESS_KEY' } } }, 'target.secret', 'cannot use'],
    [{ target: 'mysql', options: { url: 'mysql://a:b@127.0.0.1/c' } }, 'target.url', 'password'],
  ])('%j has a problem at %s', (more, field, words) => {
    const { flags, installation } = setUp();
    const given = kind === 'a stack' ? { stack: 'prod', config: 'nowhere.yaml' } : flags;
    const { problems, subscription } = checkDraft(installation, given, draftOf(more));
    expect(problems).toEqual([{ field, message: expect.stringContaining(words) }]);
    expect(subscription).toBeUndefined();
  });
});

test("a local draft keeps to the main file's list of secrets", () => {
  const { flags, installation } = setUp();
  const { problems } = checkDraft(installation, flags, draftOf({ ...HOOK, secrets: { secret: { env: 'OTHER' } } }));
  expect(problems).toEqual([{ field: 'target.secret', message: expect.stringContaining('teams.secrets') }]);
});

test("a draft has no place for a transform or a secret's value", () => {
  const { flags, installation } = setUp();
  expect(draftSchema.safeParse({ name: 'a', target: 'queue', transform: 'a.ts' }).success).toBe(false);
  const draft = draftOf({ target: 'webhook', options: { secret: 'whsec_1', headers: 'whsec_2' } });
  expect(checkDraft(installation, flags, draft).yaml).not.toContain('whsec');
});

test('the form asks each target for the options that it cannot do without', () => {
  const { flags, installation } = setUp();
  const { targets } = draftChoices(installation.config);
  expect(targets.map(({ kind }) => kind)).toEqual(TARGET_KINDS);
  for (const { kind, options } of targets) {
    const { problems } = checkDraft(installation, flags, draftOf({ target: kind }));
    const needed = options.filter(({ isNeeded }) => isNeeded).map(({ key }) => `target.${key}`);
    expect(problems.map(({ field }) => field)).toEqual(needed);
    for (const { description } of options) expect(description).not.toBe('');
  }
});

const users = (...ids: number[]) =>
  ids
    .flatMap((id) => transaction(id, [insert(USERS, { id, email: 'a@example.com', password: 'hunter2' })]))
    .map((change) => ({ stream: 'shop', change }));

test('a preview says what is sent and why, with no sensitive value and no real key', async () => {
  const asker = setUp();
  // A grant may wait for a name that nobody has.
  asker.installation.config.streams[0]!.sensitive[0]![1].push('search');
  const draft = draftOf({ where: 'id > 1', hash: ['email'], hashKey: { env: 'TEAM_KEY' }, format: 'maxwell' });
  const { changes, notes } = await previewDraft(asker, draft, async () => users(1, 2));
  expect(changes).toMatchObject([
    { verdict: 'sent', rule: 'where', reason: 'id > 1 is true' },
    { verdict: 'skipped', rule: 'where', reason: 'id > 1 is false', payloads: [] },
  ]);
  const email = createHmac('sha256', 'stand-in').update('a@example.com').digest('hex');
  expect(changes[0]!.payloads.map((payload) => JSON.parse(payload).data)).toEqual([{ id: 2, email }]);
  expect(notes).toEqual([expect.stringContaining('stand-in')]);

  const misspelt = await previewDraft(asker, draftOf({ changed: ['emial'] }), async () => users(1));
  expect(misspelt.warnings).toEqual([expect.stringContaining('Did you mean email')]);
});

test('a search is used for a minute, unless it failed or was cut short', async () => {
  const asker = setUp();
  const search = vi.fn(async () => users(1)).mockRejectedValueOnce(new Error('No reader answers.'));
  const recent = remembering(search);
  await expect(recentTables(asker, 'shop', recent)).rejects.toThrow('No reader');
  await recentTables({ ...asker, signal: AbortSignal.abort() }, 'shop', recent);
  expect(await recentTables(asker, 'shop', recent)).toEqual([
    { name: 'shop.users', columns: ['id', 'email', 'password'] },
  ]);
  asker.time.now = 59_000;
  await previewDraft(asker, draftOf({ where: 'id = 1' }), recent);
  expect(search).toHaveBeenCalledTimes(3);
  asker.time.now = 60_000;
  await previewDraft(asker, draftOf({}), recent);
  expect(search).toHaveBeenCalledTimes(4);
});

test('a shared search outlives the page that began it, but not a change to what is sensitive', async () => {
  const asker = setUp();
  const leaving = new AbortController();
  const search = vi.fn(async () => users(1)).mockRejectedValueOnce(new Error('Aborted.'));
  const recent = remembering(search);
  const first = recentTables({ ...asker, signal: leaving.signal }, 'shop', recent);
  const second = recentTables(asker, 'shop', recent);
  leaving.abort();
  await expect(first).rejects.toThrow('Aborted.');
  expect(await second).toHaveLength(1);
  asker.installation.config.streams[0]!.sensitive.push(['email', []]);
  await recentTables(asker, 'shop', recent);
  expect(search).toHaveBeenCalledTimes(3);
});
