import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseEvent, writeExactly } from '../../lib/transform/digits.ts';

function through(json: string, change = (value) => value): string {
  const { event, digits } = parseEvent(json);
  return digits ? writeExactly(change(event), digits)! : JSON.stringify(change(event));
}

const literal = fc.oneof(
  fc.bigInt(-(2n ** 64n), 2n ** 64n).map(String),
  fc.bigInt(2n ** 53n - 3n, 2n ** 53n + 9n).map(String),
  fc.stringMatching(/^-?(0|[1-9]\d{0,20})\.\d{1,30}$/),
  fc.stringMatching(/^-?[1-9](\.\d{1,16})?e-?[1-9]\d?$/),
  fc.constantFrom('0', '-0', '-0.0', '0.0', '1', '1.0', '1.00', '0.0000001', '1000000000000000000000', '1e+21'),
);

it('any numbers come back as they were', () => {
  const property = fc.property(fc.array(literal), literal, (list, one) => {
    const json = `{"after":{"doc":{"list":[${list.join()}],"one":${one},"text":"[1.0,9007199254740993]"}}}`;
    expect(through(json)).toBe(json);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

it('integers keep their digits wherever the code moves them, also those that round alike', () => {
  const integers = fc.array(fc.bigInt(2n ** 62n, 2n ** 62n + 5000n).map(String), { minLength: 1 });
  const property = fc.property(integers, (list) => {
    const moved = through(`{"ids":[${list.join()}]}`, ({ ids }) => ({ data: structuredClone(ids).reverse().slice(1) }));
    expect(moved).toBe(`{"data":[${list.toReversed().slice(1).join()}]}`);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

it("a document's spellings follow it, and reach no number of the code's or of another column", () => {
  const json = '{"after":{"id":1,"doc":{"id":1.0,"price":10.50,"rate":1.00000000000000000001}}}';
  expect(through(json, (event) => ({ key: { id: 1 }, count: 1, data: { ...event.after.doc, half: 10.5 } }))).toBe(
    '{"key":{"id":1},"count":1,"data":{"id":1,"price":10.50,"rate":1.00000000000000000001,"half":10.5}}',
  );
});

it('a number that the code changes is written as it now is', () => {
  const json = '{"a":9007199254740993,"b":10.50,"c":9007199254740992}';
  expect(through(json, ({ a, b, c }) => ({ a: 5, b: b * 2, differ: a !== c, big: 2n ** 70n }))).toBe(
    '{"a":5,"b":21,"differ":true,"big":1180591620717411303424}',
  );
});
