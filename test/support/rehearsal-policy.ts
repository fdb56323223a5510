// As much of IAM's evaluation as rowfan's roles use. Anything else is an error, so it cannot pass by being ignored.
import type { Assembly, Json } from './rehearsal-template.ts';

export interface Request {
  action: string;
  resource: string;
  context?: Record<string, string>;
}

const list = (value: Json): string[] => [value].flat();

const isLike = (pattern: string, text: string) =>
  new RegExp(
    `^${pattern
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('*', '.*')
      .replaceAll('?', '.')}$`,
  ).test(text);

function holds(operator: string, values: string[], found: string | undefined): boolean {
  if (operator === 'StringEquals') return found !== undefined && values.includes(found);
  if (operator === 'Null') return values.includes(String(found === undefined));
  if (operator === 'StringLike') return found !== undefined && values.some((value) => isLike(value, found));
  if (operator === 'ForAllValues:StringEquals') return found === undefined || values.includes(found);
  if (operator === 'ForAllValues:StringLike') return found === undefined || holds('StringLike', values, found);
  throw new Error(`The rehearsal does not know the operator ${operator}.`);
}

/** The role's inline policies, and those attached to it. */
export function policiesOf({ resources }: Assembly, roleArn: string): { inline: Json[]; managed: Json[] } {
  const role = resources.find(({ arn }) => arn === roleArn)!;
  const attached = (type: string) =>
    resources.filter((each) => each.type === type && each.properties.Roles?.includes(role.ref));
  const inline = [...(role.properties.Policies ?? []), ...attached('AWS::IAM::Policy').map((each) => each.properties)];
  return {
    inline: inline.map((policy) => policy.PolicyDocument),
    managed: attached('AWS::IAM::ManagedPolicy').map((each) => each.properties.PolicyDocument),
  };
}

function tagsOf({ resources }: Assembly, resource: string): Record<string, string> {
  const tags: Json[] = resources.find(({ arn }) => arn === resource)?.properties.Tags ?? [];
  return Object.fromEntries(tags.map(({ Key, Value }) => [`aws:ResourceTag/${Key}`, Value]));
}

export function permissionsOf(assembly: Assembly, roleArn: string): (request: Request) => boolean {
  const { inline, managed } = policiesOf(assembly, roleArn);
  const allows = allowedBy([...inline, ...managed].flatMap((policy) => policy.Statement));
  return (request) => allows({ ...request, context: { ...tagsOf(assembly, request.resource), ...request.context } });
}

export function allowedBy(statements: Json[]): (request: Request) => boolean {
  if (statements.some(({ Effect }) => Effect !== 'Allow')) throw new Error('The rehearsal knows only Allow.');
  return ({ action, resource, context = {} }) =>
    statements.some(
      ({ Action, Resource, Condition = {} }) =>
        list(Action).some((pattern) => isLike(pattern, action)) &&
        list(Resource).some((pattern) => isLike(pattern, resource)) &&
        Object.entries<Json>(Condition).every(([operator, keys]) =>
          Object.entries(keys).every(([key, values]) => holds(operator, list(values), context[key])),
        ),
    );
}
