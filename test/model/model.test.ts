import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BatchWriter, readBatch } from '../../lib/model/batch.ts';
import { type Change, COMMIT_ORDINAL, copyChange, OPS } from '../../lib/model/change.ts';
import { idOf } from '../../lib/model/event.ts';
import { sequenceOf } from '../../lib/model/ids.ts';
import { compactJson, printJson, sliceElements, sliceMembers, toJson } from '../../lib/model/json.ts';
import { readRow, rowBody } from '../../lib/model/row.ts';
import { isMessageText } from '../../lib/store/limits.ts';
import { batchBytes, changesIn, draft, eventsOf, table, transaction } from '../support/changes.ts';

const SEEDED = { seed: 2, numRuns: 150 };
const text = fc.oneof(
  fc.constant('__proto__'),
  fc.string({ unit: fc.constantFrom(...Array.from('a"\\,:{}[] \n\0é😀\uffff')) }),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    text,
    fc.integer(),
    fc.constant(null),
    fc.array(tie('value')),
    fc.dictionary(text, tie('value')),
  ),
}));
const image = fc.dictionary(text, value, { maxKeys: 4 });
const tables = [undefined, table('shop.a', { id: 'int' }), table('shop."\n\uffff', { 'b\n': 'text' })];

const change = fc.record({
  op: fc.constantFrom(...OPS),
  table: fc.constantFrom(...tables),
  ordinal: fc.integer({ min: 0, max: COMMIT_ORDINAL }),
  serial: fc.maxSafeNat(),
  firstSerial: fc.constantFrom(0, 1, 2 ** 40),
  half: fc.constantFrom('', 'a', 'b'),
  statement: fc.option(text, { nil: undefined }),
  after: image,
});
const transactions = fc
  .array(fc.array(change, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 4 })
  .map((all) =>
    all.map((changes, n) =>
      transaction(
        n,
        changes.map(({ op, after }) => draft(op, undefined, { after })),
      ).map((built, i) => {
        const { after: _, ...head } = changes[i];
        return { ...built, ...head };
      }),
    ),
  );
const plain = ({ bytes, start, end, ...head }: Change) => ({
  firstSerial: 0,
  ...head,
  body: bytes.toString('utf8', start, end),
});

test('changes survive the codec wherever batches are cut, and each transaction opens and closes once', () => {
  const property = fc.property(transactions, fc.infiniteStream(fc.boolean()), (all, cuts) => {
    const writer = new BatchWriter('shop', 64);
    const batches: Buffer[] = [];
    for (const changes of all) {
      for (const each of changes) {
        copyChange(each, writer);
        if (cuts.next().value) batches.push(writer.take());
      }
      writer.endTransaction();
    }
    batches.push(writer.take());
    const read = batches.map(readBatch);
    const parts = read.flatMap((batch) => batch.parts);
    expect(read.flatMap(changesIn).map(plain)).toEqual(all.flat().map(plain));
    expect(parts.map(({ opens, closes }) => (opens ? '(' : '') + (closes ? ')' : '')).join('')).toBe(
      '()'.repeat(all.length),
    );
    expect(batches.every(isMessageText)).toBe(true);
  });
  fc.assert(property, SEEDED);
});

test('a transaction survives the codec whatever its source and file are called', () => {
  const name = fc.string({ unit: fc.constantFrom(...Array.from('a :é{\u00a0')), maxLength: 4 });
  const property = fc.property(fc.record({ source: name, id: name, tx: name, position: name }), (names) => {
    const changes = transaction(1, [draft('truncate', tables[1])], names);
    expect(changesIn(readBatch(batchBytes('shop', changes))).map(plain)).toEqual(changes.map(plain));
  });
  fc.assert(property, SEEDED);
});

test('a transaction that is taken back leaves no trace in the batch', () => {
  const property = fc.property(transactions, fc.nat(), (all, which) => {
    const undone = all[which % all.length];
    const writer = new BatchWriter('shop', 64);
    for (const changes of all) {
      const before = writer.out.length;
      for (const each of changes) copyChange(each, writer);
      if (changes === undone) writer.rewind(before);
      writer.endTransaction();
    }
    expect(writer.take().toString()).toBe(batchBytes('shop', ...all.filter((each) => each !== undone)).toString());
  });
  fc.assert(property, SEEDED);
});

test('a damaged or newer batch is refused', () => {
  const good = batchBytes('shop', transaction(1, [draft('truncate', tables[1])])).toString();
  for (const bad of ['', 'hello\n', good.slice(0, -1), good.replace('C3 1', 'C3 2'), `${good}?\n`]) {
    expect(() => readBatch(Buffer.from(bad))).toThrow(/damaged/);
  }
  expect(() => readBatch(Buffer.from(good.replace('"version":2', '"version":3')))).toThrow(/Upgrade rowfan/);
});

test('the event writer agrees with idOf and sequenceOf', () => {
  const property = fc.property(transactions, (all) => {
    const changes = all.flat();
    expect(eventsOf(changes).map(({ id, sequence, op, table: name, sql }) => [id, sequence, op, name, sql])).toEqual(
      changes.map((each) => [idOf(each), sequenceOf(each), each.op, each.table?.name ?? null, each.statement]),
    );
  });
  fc.assert(property, SEEDED);
});

test('slicing and printing agree with JSON.parse', () => {
  const property = fc.property(image, (object) => {
    const members = Object.entries(object).map(([name, each]) => [name, toJson(each)]);
    expect([...sliceMembers(toJson(object))]).toEqual(members);
    expect(sliceElements(toJson(Object.values(object)))).toEqual(members.map(([, json]) => json));
    expect(compactJson(printJson(toJson(object)))).toBe(JSON.stringify(object));
    expect(compactJson(JSON.stringify(object, null, 2))).toBe(JSON.stringify(object));
  });
  fc.assert(property, SEEDED);
});

test('a row is written back as it was read', () => {
  const row = fc.tuple(fc.option(image), fc.option(image), fc.option(image), fc.array(text));
  const property = fc.property(row, ([key, before, after, changed]) => {
    const original = draft('update', tables[1], { key, before, after, changed });
    expect(rowBody(readRow(transaction(1, [original])[0]))).toBe(original.body);
  });
  fc.assert(property, SEEDED);
});
