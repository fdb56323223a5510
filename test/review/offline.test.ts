// `check --offline`, `explain` and `test`, with the tables' file and no server.
import { describe, expect, it } from 'vitest';
import { NETWORK } from '../support/rehearsal-synth.ts';
import { pulled, repository } from './support.ts';

const ORDERS = { tables: 'shop.orders' };

describe('check --offline', () => {
  it('finds wrong columns, a broken transform and what cannot be deployed', async () => {
    const space = repository(
      {
        sound: { ...ORDERS, transform: { module: 'needy.ts', env: { URL: { env: 'UNSET', secretsManager: 'url' } } } },
        typo: { ...ORDERS, columns: { exclude: ['emial'] } },
        coded: { ...ORDERS, transform: { module: 'none.ts', env: { API_TOKEN: 'plain', KEY: { env: 'KEY' } } } },
        local: { deliver: 'stdout' },
      },
      {},
      { aws: NETWORK },
    );
    space.write('needy.ts', 'new URL(process.env.URL!);\nexport default () => null;');
    const { code, stdout } = await space.run('check', '--offline', '--json');
    const findings = Object.fromEntries(JSON.parse(stdout).map(({ subject, problems }) => [subject, problems]));
    expect([code, findings]).toMatchObject([
      1,
      {
        'subscription sound': [],
        'subscription typo': [expect.stringContaining('hides nothing there. Did you mean email?')],
        'subscription coded': [expect.stringContaining('none.ts does not exist')],
        aws: [
          expect.stringContaining('coded.transform.env.KEY is only in the environment'),
          expect.stringContaining('API_TOKEN is a credential in plain text'),
          expect.stringContaining('local.deliver is a stdout target'),
        ],
      },
    ]);
  });

  it.each([
    [pulled().slice(0, 200), 'is not JSON'],
    [`<<<<<<< HEAD\n${pulled()}`, 'has a merge conflict'],
    [pulled().replace('"bigint"', '"huge"'), 'is damaged at tables.0.columns.0.type'],
    [pulled(undefined, 'shop', 'other'), 'lacks the source shop/main'],
    [pulled().replace('"version": 1', '"version": 2'), 'Upgrade rowfan'],
  ])('names what is wrong with the file, case %#', async (text, cause) => {
    const space = repository({ all: {} });
    space.write('rowfan.tables.json', text);
    expect(await space.run('check', '--offline')).toMatchObject({ code: 1, stdout: expect.stringContaining(cause) });
  });

  it('reads the file as Windows saves it', async () => {
    const space = repository({ all: {} });
    space.write('rowfan.tables.json', Buffer.from(`\ufeff${pulled().replaceAll('\n', '\r\n')}`, 'utf16le'));
    expect((await space.ok('check', '--offline')).stdout).toContain('subscription all: 2 tables');
  });
});

describe('explain', () => {
  const event = (after: object, table = 'orders') => JSON.stringify({ op: 'insert', database: 'shop', table, after });

  it("goes by the file's types where a guess gives the opposite verdict, and runs transforms", async () => {
    const space = repository({
      zipped: { where: "zip = '1234'" },
      shaped: { transform: 'shape.ts' },
      dropped: { transform: 'drop.js' },
      broken: { transform: 'none.ts' },
    });
    space.write('shape.ts', 'export default (event) => ({ ...event, data: typeof event.after.id });');
    space.write('drop.js', 'export default () => null;');
    const { code, stdout, stderr } = await space.run('explain', '--json', event({ id: 1, zip: '01234' }));
    expect([code, stderr, JSON.parse(stdout).subscriptions]).toMatchObject([
      1,
      '',
      [
        { verdict: 'skipped', rule: 'where', notes: [] },
        { verdict: 'sent', payloads: [expect.stringContaining('"data":"string"')] },
        { verdict: 'skipped', rule: 'transform', payloads: [] },
        { verdict: 'failed', reason: expect.stringContaining('none.ts does not exist') },
      ],
    ]);
    expect(await space.run('explain', '--offline', event({ id: 1 }, 'order'))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('rowfan.tables.json has no table shop.order.'),
    });
  });
});

describe('test', () => {
  const subscriptions = {
    billing: { ...ORDERS, where: "status = 'paid' AND total >= 100", mirror: true, columns: { exclude: ['email'] } },
    search: { ...ORDERS, concurrency: 4, transform: { module: 't.ts', env: { KEY: { env: 'SEARCH_KEY' } } } },
  };
  function withTests(text: string, file = 'a.test.yaml') {
    const space = repository(subscriptions);
    space.write(
      't.ts',
      'export default (event, { env }) => ({ ...event, data: { doc: event.after?.doc, key: env.KEY } });',
    );
    space.write(file, text);
    return space;
  }

  it("passes what is so, with values as people type them, also beside a team's file", async () => {
    const space = withTests(
      `env: { SEARCH_KEY: k }
tests:
  - name: paying
    change:
      op: update
      table: shop.orders
      before: { id: 9007199254740993, status: new, total: 100.5, zip: 01234, at: 2026-03-01 10:00:00 }
      after: { Status: PAID, doc: { n: 9007199254740993, yes: true, text: "1" } }
    expect:
      billing:
        - op: insert
          table: shop.orders
          after: { id: 9007199254740993, total: "100.50", zip: "01234", at: "2026-03-01T10:00:00.000Z" }
          without: email
      search:
        - { changed: [status, doc], data: { key: k, doc: { n: 9007199254740993, yes: true, text: "1" } } }
  - name: truncating
    change: { op: truncate, database: shop, table: orders }
    expect: { search: [{ op: truncate }] }`,
      'subscriptions/search.test.yaml',
    );
    space.write('subscriptions/staging.test.yaml', { subscriptions: { staging: { deliver: 'queue' } } });
    space.write('node_modules/other/x.test.yaml', 'not ours');
    expect((await space.ok('test')).stdout).toContain('2 tests, none failed.');
    expect((await space.ok('check', '--offline')).stdout).toContain('3 subscriptions');
  });

  it('fails what is not so, and says how', async () => {
    const change =
      '{ op: insert, table: shop.orders, after: { id: 1, status: paid, total: 5, doc: { n: 9007199254740993 } } }';
    const wrong = {
      'billing: [{}]': /gets 0 events, and should get 1 \(where: .* is false\)/,
      'search: []': /gets 1 event, and should get 0/,
      'search: [{ after: { total: "5" } }]': /after\.total is "5\.00", and should be "5"/,
      'search: [{ data: { doc: { n: 9007199254740992 } } }]': /data\.doc\.n is 9007199254740993/,
      'search: [{ data: { doc: { n: "9007199254740993" } } }]': /data\.doc\.n is 9007199254740993/,
      'search: [{ without: data }]': /^data is there/,
      'search: [{ tpye: null }]': /tpye is absent/,
      'search: [{ without: [EMAIL] }]': /after\.email is there/,
    };
    const tests = Object.keys(wrong).map((expected) => `  - { name: n, change: ${change}, expect: { ${expected} } }`);
    const { code, stdout } = await withTests(`tests:\n${tests.join('\n')}`).run('test', '--json');
    expect(code).toBe(1);
    expect(JSON.parse(stdout).tests.map(({ failures }) => failures[0]?.differences)).toEqual(
      Object.values(wrong).map((pattern) => [expect.stringMatching(pattern)]),
    );
  });

  it('lists every slip in a file, so that no test passes by one', async () => {
    const { code, stderr } = await withTests(`tests:
  - { name: a, change: { op: insert, table: shop.order, after: {} }, expect: { biling: [] } }
  - { name: b, change: { op: insert, table: shop.orders, after: { statsu: 1, status: payed, total: 1.005 } }, expect: { billing: [] } }
  - { name: c, change: { op: update, table: shop.orders, after: {} }, expect: { billing: [] } }
  - { name: d, change: { op: insert, table: shop.orders, after: {} }, expect: { billing: [{ without: [emial, after.zip] }] } }`).run(
      'test',
    );
    expect(code).toBe(2);
    expect(stderr.split('\n').slice(1, -1)).toEqual(
      [
        '"shop.orders"?',
        '"billing"?',
        '"status"?',
        'labels (new, paid)',
        'within its scale',
        'needs "before"',
        'such as "email"',
        'such as "zip"',
      ].map((text) => expect.stringContaining(text)),
    );
    expect(await repository(subscriptions).run('test')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no *.test.yaml'),
    });
  });
});
