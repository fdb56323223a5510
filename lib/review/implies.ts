// Whether one `where` can only pick rows that another picks, as far as their forms show it.
import type { Expression } from '../match/where/parse.ts';
import { parseWhere } from '../match/where.ts';

const formOf = (expression: Expression) =>
  JSON.stringify(expression, (key, value: unknown) => (key === 'name' ? String(value).toLowerCase() : value));

/** `a IN (1, 2)` is `a = 1 OR a = 2`. */
function alternativesOf(expression: Expression): Expression[] | undefined {
  if (expression.kind !== 'in') return expression.kind === 'OR' ? expression.operands : undefined;
  return expression.list.map((right) => ({ kind: 'compare', operator: '=', left: expression.operand, right }));
}

/** Of `column > 10` and the like, as a lower bound: an upper one has its sign turned. */
function boundOf(expression: Expression) {
  if (expression.kind !== 'compare' || expression.right.kind !== 'number' || !/^[<>]=?$/.test(expression.operator))
    return undefined;
  const { operator, left, right } = expression;
  const value = Number(right.text) * (operator[0] === '>' ? 1 : -1);
  return { subject: operator[0] + formOf(left), value, isStrict: operator.length === 1, text: right.text };
}

function follows(a: Expression, b: Expression): boolean {
  if (formOf(a) === formOf(b)) return true;
  if (b.kind === 'AND') return b.operands.every((each) => follows(a, each));
  const cases = alternativesOf(a);
  if (cases) return cases.every((each) => follows(each, b));
  if (alternativesOf(b)?.some((each) => follows(a, each))) return true;
  if (a.kind === 'AND') return a.operands.some((each) => follows(each, b));
  const [tight, loose] = [boundOf(a), boundOf(b)];
  if (!tight || tight.subject !== loose?.subject) return false;
  return tight.value > loose.value || (tight.text === loose.text && tight.isStrict);
}

/** No `where` picks every row. False also where it cannot be told. */
export const implies = (a: string | undefined, b: string | undefined): boolean =>
  b === undefined || (a !== undefined && follows(parseWhere(a).root, parseWhere(b).root));
