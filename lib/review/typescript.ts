// An event schema as TypeScript that imports nothing. Names from a database appear only as string literals or plain words.
import type { EventSchema, Schema } from './event-schema.ts';

const WIDTH = 100;

/** Also escapes what could reorder or hide the text around it in an editor. */
const literal = (value: string | boolean) =>
  JSON.stringify(value).replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

const indented = (text: string) => text.replace(/^/gm, '  ');
const commentOf = ({ description }: Schema) => (description ? `/** ${description} */\n` : '');
const fitsLine = (text: string) => text.length <= WIDTH && !text.includes('\n');

function objectType({ properties, required = [], additionalProperties }: Schema): string {
  if (!properties) return `{ [name: string]: ${typeOf(additionalProperties || {})} }`;
  const members = Object.entries(properties).map(([name, schema]) => {
    const label = /^[A-Za-z_$][\w$]*$/.test(name) ? name : literal(name);
    const type = typeOf(schema);
    return `${commentOf(schema)}${label}${required.includes(name) ? '' : '?'}:${type.startsWith('\n') ? '' : ' '}${type}`;
  });
  if (members.length === 0) return 'Record<string, never>';
  const line = `{ ${members.join('; ')} }`;
  return fitsLine(line) ? line : `{\n${indented(members.map((member) => `${member};`).join('\n'))}\n}`;
}

const alternativesOf = (schema: Schema): string[] =>
  schema.anyOf?.flatMap(alternativesOf) ?? schema.enum?.map(literal) ?? [typeOf(schema)];

/** As the part of a larger type. */
function operand(schema: Schema): string {
  const type = typeOf(schema);
  if (alternativesOf(schema).length === 1) return type;
  return type.startsWith('\n') ? `(${type}\n)` : `(${type})`;
}

function typeOf(schema: Schema): string {
  const { $ref, type, items, allOf, anyOf } = schema;
  if ($ref) return $ref.split('/').at(-1)!;
  if (allOf) return allOf.map(operand).join(' & ');
  if (anyOf || schema.enum) {
    const all = alternativesOf(schema);
    if (all.length === 1 || fitsLine(all.join(' | '))) return all.join(' | ');
    return all.map((each) => `\n  | ${each.replaceAll('\n', '\n    ')}`).join('');
  }
  if (items) return `${operand(items)}[]`;
  if (type === 'object') return objectType(schema);
  return type === 'integer' ? 'number' : (type ?? 'unknown');
}

export function typeScriptOf(subscription: string, { definitions }: EventSchema): string {
  const types = Object.entries(definitions).map(([name, schema]) => {
    const type = typeOf(schema);
    return `${commentOf(schema)}export type ${name} =${type.startsWith('\n') ? '' : ' '}${type};\n`;
  });
  return [
    `// The events of ${subscription}. Run "rowfan types" again when the config or a table changes.\n`,
    ...types,
  ].join('\n');
}
