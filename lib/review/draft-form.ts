// The form of a new subscription: what it offers, and the YAML that it stands for.
import { Document, isSeq, visit } from 'yaml';
import * as z from 'zod';
import type { Config } from '../config/types.ts';
import { literal } from '../config/write.ts';
import { FORMAT_NAMES } from '../formats/registry.ts';
import { shownName } from '../operate/stored-names.ts';
import * as fields from '../options/fields.ts';
import { keysHolding, TARGET_KINDS, TARGETS, type TargetKind } from '../targets/registry.ts';

const text = z.string().max(10_000);
const list = z.array(text).max(200);
/** There is no place for a secret's value. */
const secretName = z.object({ env: text, secretsManager: text }).partial();

/** Only the shape. Whether the values are right is for the config's own schema to say. */
export const draftSchema = z
  .strictObject({
    name: text,
    owner: text,
    description: text,
    stream: text,
    tables: list,
    ops: list,
    where: text,
    mirror: z.boolean(),
    changed: list,
    include: list,
    exclude: list,
    redact: list,
    hash: list,
    hashKey: secretName,
    format: text,
    concurrency: text,
    target: z.enum(TARGET_KINDS),
    options: z.record(z.string(), text),
    secrets: z.record(z.string(), secretName),
  })
  .partial()
  .required({ name: true, target: true });

export type Draft = z.output<typeof draftSchema>;

/** The schema under the defaults and conversions. */
function coreOf(schema: z.core.$ZodType): z.core.$ZodType {
  if (schema instanceof z.ZodPipe) return coreOf(schema.out instanceof z.ZodTransform ? schema.in : schema.out);
  const isWrapped = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault;
  return isWrapped ? coreOf(schema.unwrap()) : schema;
}

/** Headers are left out, since a token is easily typed into one. */
function optionsOf(kind: TargetKind) {
  const { shape } = coreOf(TARGETS[kind].options(fields)) as z.ZodObject;
  return Object.entries<z.ZodType>(shape)
    .filter(([key]) => !keysHolding(kind, 'headers').includes(key))
    .map(([key, schema]) => {
      const core = coreOf(schema);
      const isFlag = core instanceof z.ZodBoolean;
      return {
        key,
        description: schema.description ?? '',
        isNeeded: !schema.safeParse(undefined).success,
        isSecret: keysHolding(kind, 'secret').includes(key),
        isFlag,
        choices: isFlag ? ['true', 'false'] : core instanceof z.ZodEnum ? core.options.map(String) : undefined,
      };
    });
}

export const draftChoices = ({ streams }: Config) => ({
  streams: streams.map(shownName),
  formats: FORMAT_NAMES,
  targets: TARGET_KINDS.map((kind) => ({ kind, description: TARGETS[kind].description, options: optionsOf(kind) })),
});

const isEmpty = (value: unknown) =>
  value === undefined || value === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);

/** Without what was left empty. */
const filled = (values: Record<string, unknown> = {}) =>
  Object.fromEntries(
    Object.entries(values)
      .map(([key, value]) => [key, typeof value === 'string' ? value.trim() : value] as const)
      .filter(([, value]) => !isEmpty(value)),
  );

function deliverOf({ target, options = {}, secrets = {} }: Draft) {
  const entries = optionsOf(target).map(({ key, isSecret, isFlag }): [string, unknown] => {
    if (isSecret) return [key, filled(secrets[key])];
    return [key, isFlag && /^(true|false)$/.test(options[key] ?? '') ? options[key] === 'true' : options[key]];
  });
  return { [target]: filled(Object.fromEntries(entries)) };
}

export function draftYaml(draft: Draft): string {
  const { name, owner, description, stream, tables, ops, where, changed, include, exclude, format } = draft;
  const { redact = [], hash = [], concurrency = '' } = draft;
  const mask = Object.fromEntries([...hash.map((each) => [each, 'hash']), ...redact.map((each) => [each, 'redact'])]);
  const subscription = {
    ...filled({ owner, description, stream, tables }),
    // An empty list is a mistake to report, since without `ops` it would get the default ones.
    ...(ops && { ops }),
    ...filled({
      where,
      mirror: draft.mirror || undefined,
      changed,
      columns: filled({ include, exclude, mask, hashKey: hash.length > 0 ? filled(draft.hashKey) : undefined }),
      format,
      concurrency: /^\d{1,9}$/.test(concurrency) ? Number(concurrency) : concurrency,
    }),
    deliver: deliverOf(draft),
  };
  const document = new Document({ subscriptions: new Map([[name, subscription]]) });
  visit(document, {
    Scalar(role, node) {
      if (role !== 'key' && typeof node.value === 'string') node.value = literal(node.value);
    },
    Collection(_, node) {
      node.flow = isSeq(node) || node.items.length === 0 || node.has('env') || node.has('secretsManager');
    },
  });
  return document.toString({ lineWidth: 0, singleQuote: true });
}
