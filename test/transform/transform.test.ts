// A transform's real process, given changes directly.
import { runInThisContext } from 'node:vm';
import { describe, expect, it } from 'vitest';
import { previewPayloads } from '../../lib/targets/preview.ts';
import { change, rows } from '../deliver/harness.ts';
import { eventsOf } from '../support/changes.ts';
import { until } from '../support/wait.ts';
import { transformOf } from './support.ts';

describe('what it returns', () => {
  it('may be the event, another, a list or nothing, and rowfan keeps the envelope', async () => {
    const { transform } = await transformOf(`export default async (event) => [
      event,
      null,
      { ...event, id: 'mine', sequence: '0', source: 's', time: 't', tx: 'x', position: 'p', job: 'j', late: true,
        op: 'delete', table: 'gone', type: 'order', topic: 'orders', key: 'k', data: { at: new Date(0), big: 2n ** 64n } },
      [event, { op: 'insert', database: 'shop', table: 'orders' }],
      [],
    ][event.key.id - 1];`);
    const changes = [...rows(1, 5), change('', { op: 'truncate', ordinal: 9 })];
    const given = eventsOf(changes);
    const { outputs, failure } = await transform.run(changes);
    const listed = (suffix: string) => ({
      ...given[3],
      id: given[3].id + suffix,
      sequence: given[3].sequence + suffix,
    });
    const data = { at: '1970-01-01T00:00:00.000Z', big: 2 ** 64 };
    expect(failure).toBeUndefined();
    expect(outputs.map(eventsOf)).toEqual([
      [given[0]],
      [],
      [
        {
          ...given[2],
          op: 'delete',
          table: 'gone',
          origin: 'shop.orders',
          type: 'order',
          topic: 'orders',
          key: 'k',
          data,
        },
      ],
      [listed('.0000'), { ...listed('.0001'), key: null, after: null }],
      [],
      [given[5]],
    ]);
    const sequences = eventsOf(outputs.flat()).map(({ sequence }) => sequence);
    expect(sequences.filter((sequence, i) => sequence <= sequences[i - 1])).toEqual([]);
  });

  it('shows each change that the code makes in place, however small', async () => {
    const edits = [
      'after.doc.list[0] = 2',
      'after.doc.list.push(undefined)',
      'after.doc.list.length = 0',
      'after.doc.empty = []',
      'after.doc.empty = new Date(0)',
      'after.doc.empty.toJSON = undefined',
      'delete after.doc.empty',
      'after.id = "1"',
      'after.extra = null',
      'key.id++',
      'changed.pop()',
    ];
    const { transform } =
      await transformOf(`const edits = [${edits.map((edit) => `({ after, key, changed }) => ${edit}`).join()}];
      export default (event) => (edits[event.before.edit](event), event);`);
    for (const [edit, code] of edits.entries()) {
      const row = {
        before: { edit },
        after: { id: 1, doc: { list: [1], empty: {} } },
        changed: ['id'],
        key: { id: 1 },
      };
      const [event] = eventsOf((await transform.run([change(`,${JSON.stringify(row).slice(1, -1)}`)])).outputs[0]);
      runInThisContext(`({ after, key, changed }) => ${code}`)(row);
      const { before, after, changed, key } = event;
      expect({ before, after, changed, key }, code).toEqual(JSON.parse(JSON.stringify(row)));
    }
  });

  const NONSENSE = {
    undefined: /returned undefined in place of an event.* or null to drop it\.$/,
    false: /returned a boolean in place of an event/,
    '"text"': /returned a string in place of an event/,
    '[event, null]': /returned null in place of an event/,
    '[[event]]': /returned a list in place of an event/,
    '[Promise.resolve(event)]': /returned a Promise in place of an event/,
    'event.after': /returned an object with no "op"/,
    '({ ...event, op: "done" })': /an unknown "op"/,
    '({ ...event, table: 7 })': /without a "database" and a "table"/,
    '({ ...event, after: [] })': /a list as "after"/,
    '({ ...event, after: new Date(0) })': /a Date as "after"/,
    '({ ...event, copy: {} })': /an object as "copy"/,
    '({ ...event, topic: 1 })': /a number as "topic"/,
    '({ ...event, blob: "https://example.com" })': /a string as "blob"/,
    '({ ...event, data: { n: NaN } })': /NaN inside "data"/,
    '({ ...event, data: [new Map()] })': /a Map inside "data"/,
    '({ ...event, data: Promise.resolve(1) })': /a Promise inside "data"/,
    '({ ...event, data: new Date("x") })': /an invalid Date inside "data"/,
    '((event.data = event), event)': /a circle of references/,
    'Array(10_001).fill(event)': /a list of 10001 events/,
  };

  it('fails that event if it is nonsense, and says what it was', async () => {
    const cases = Object.keys(NONSENSE).map((code) => `(event) => ${code}`);
    const { transform } = await transformOf(`const all = [(event) => event, ${cases.join()}];
      export default (event) => all[event.key.id](event);`);
    for (const [index, message] of Object.values(NONSENSE).entries()) {
      const { outputs, failure } = await transform.run([...rows(0, 0), ...rows(index + 1, index + 1), ...rows(0, 0)]);
      expect(failure?.message).toMatch(message);
      expect(outputs).toHaveLength(1);
    }
  });

  it('must fit a format that has only rows, whose values it may change and add to', async () => {
    const code = `export default (event) => [
      { ...event, after: { id: '7', extra: { a: 1 } } }, { ...event, data: 1 }, { ...event, after: { id: 'x' } }, { ...event, after: null },
    ][event.key.id];`;
    const { transform, subscription } = await transformOf(code, { settings: { format: 'canal' } });
    const [message] = previewPayloads(subscription, (await transform.run(rows(0, 0))).outputs[0]);
    expect(JSON.parse(message)).toMatchObject({
      data: [{ id: '7', extra: '{"a":1}' }],
      mysqlType: { extra: 'longtext' },
    });
    for (const [index, cause] of ['no place for "data"', 'The column id is INT', 'needs "after"'].entries())
      expect((await transform.run(rows(index + 1, index + 1))).failure.message).toContain(cause);
  });
});

describe('a fault in the code', () => {
  it.each([
    ['throw new TypeError("no good")', /threw TypeError: no good, at t\.ts:3:\d+, on an insert of shop\.orders\./],
    ['throw "a word"', /threw a word, on/],
    ['throw { message: "plain" }', /threw an object: plain, on/],
    ['Promise.reject(new Error("unawaited"))', /crashed with Error: unawaited, at t\.ts:3/],
    ['for (;;);', /took longer than 0\.5 s/, 500],
    ['await new Promise(() => {})', /took longer than 0\.5 s/, 500],
    ['process.exit(0)', /ended its process, at t\.ts:3/],
    ['process.kill(process.pid, "SIGKILL")', /crashed with SIGKILL/],
    [
      'setTimeout(() => { throw new Error("late") }); await new Promise(() => {})',
      /crashed with Error: late, at t\.ts:3/,
    ],
    ['for (const kept = []; ; ) kept.push(Buffer.alloc(1e7, 1))', /took more than 512 MB/],
    ['for (const kept = []; ; ) kept.push(Array(1e5).fill(0.5))', /took more than 512 MB/],
  ])('%s fails that event alone', async (statement, message, timeout = 30_000) => {
    const code = `export default async (event: { key: { id: number } }) => {\n  if (event.key.id === 3) {\n    ${statement}\n  }\n  await new Promise((done) => setTimeout(done, 1));\n  return event;\n};`;
    const { transform } = await transformOf(code, { timeout, settings: { concurrency: 2 } });
    const [changes, beside] = [rows(1, 5), transform.run(rows(6, 9))];
    let [done, failure] = [0, undefined];
    while (!failure) {
      const result = await transform.run(changes.slice(done));
      [done, failure] = [done + result.outputs.length, result.failure];
    }
    expect([done, failure.message]).toEqual([2, expect.stringMatching(message)]);
    expect((await beside).failure).toBeUndefined();
    expect((await transform.run(changes.slice(3))).outputs[0]).toHaveLength(1);
  });

  it("is shown at the team's line, also when a package throws, and without a row's values or a secret", async () => {
    const files = {
      'node_modules/reader/index.js': 'const { EOL } = require("os"); exports.read = (text) => JSON.parse(text + EOL);',
      'my lib/é.ts':
        'import { read } from "reader";\ninterface Unused {}\nexport const parse = (text: string) => read(text);',
    };
    const code = `import { parse } from './my lib/é.ts';
      export default ({ after }, { env }) => {
        if (after.id === 1) parse(after.note);
        throw new Error(\`\${after.note} is refused with \${env.TOKEN}, \${JSON.stringify(after)} \${encodeURIComponent(after.note)}\`);
      };`;
    const { transform } = await transformOf(code, { files, env: [['TOKEN', { env: 'T' }]], secrets: { T: 'hunter2' } });
    const messages = [];
    for (const id of [1, 2])
      messages.push((await transform.run(rows(id, id, { note: 'someone."private"@example.com' }))).failure.message);
    expect(messages).toEqual([
      expect.stringContaining('at my lib/é.ts:3:'),
      expect.stringContaining('… is refused with …, {"id":2,"note":"…"} …, at t.ts:4'),
    ]);
    expect(messages.join()).not.toMatch(/someone|hunter2/);
  });

  it.each([
    ['export default (event) => {', /^The transform t\.ts does not compile\. t\.ts:1:\d+: .*Correct that\.$/],
    ['import x from "not-there"; export default x;', /t\.ts:1:15: Could not resolve "not-there"\. Install/],
    ['export const transform = (event) => event;', /has no function as its default export/],
    ['\nthrow new Error("at the top");', /threw as it was loaded: Error: at the top, at t\.ts:2:/],
  ])('%s is refused before any event', (code, message) => expect(transformOf(code)).rejects.toThrow(message));
});

it('it sees only its own env, follows a rotation, and prints to the log', async () => {
  const secrets = { OUTER: 'first' };
  const env = [
    ['PLAIN', 'text'],
    ['KEY', { env: 'OUTER' }],
  ];
  const code = `const atLoad = { ...process.env }; await null;
    export default (event, context) => (console.log('hello'), { ...event, data: [context, atLoad] });`;
  const { transform, runtime } = await transformOf(code, { env, secrets });
  for (const KEY of ['first', 'second']) {
    secrets.OUTER = KEY;
    const [{ data }] = eventsOf((await transform.run(rows(1, 1))).outputs[0]);
    expect(data).toEqual([{ env: { PLAIN: 'text', KEY } }, { PLAIN: 'text', KEY }]);
  }
  await until('the line', () => runtime.logged.includes('info The transform printed: hello'));
});

it('a timer that hangs between events costs its process, and no event', async () => {
  const code = `export default (event) => (event.key.id === 1 && setTimeout(() => { console.log('stuck'); for (;;); }, 50), event);`;
  const { transform, runtime } = await transformOf(code, { timeout: 200 });
  await transform.run(rows(1, 1));
  await until('the timer', () => runtime.logged.join().includes('stuck'));
  expect(await transform.run(rows(2, 2))).toMatchObject({ outputs: [[{ op: 'insert' }]], failure: undefined });
});

it("in canal's format, `old` follows what the code has done to an update", async () => {
  const code = 'export default (event) => ({ ...event, changed: undefined, after: { ...event.after, note: "new" } });';
  const { transform, subscription } = await transformOf(code, { settings: { format: 'canal' } });
  const body = ',"before":{"id":1,"note":"old"},"after":{"id":2,"note":"old"},"changed":["id"],"key":{"id":2}';
  const [message] = previewPayloads(subscription, (await transform.run([change(body, { op: 'update' })])).outputs[0]);
  expect(JSON.parse(message).old).toEqual([{ id: '1', note: 'old' }]);
});

it('a CommonJS module works too', async () => {
  const files = {
    'old.cjs': 'module.exports = (event) => ({ ...event, type: require("./type.json").type });',
    'type.json': '{"type":"old"}',
  };
  const { transform } = await transformOf('export { default } from "./old.cjs";', { files });
  expect(eventsOf((await transform.run(rows(1, 1))).outputs[0])).toMatchObject([{ type: 'old' }]);
});
