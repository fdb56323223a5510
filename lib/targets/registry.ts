// Every target. The config's `deliver` key, its checks, the grants and the bundles are derived from this list.
import type { SecretRef } from '../base/secrets.ts';
import type { Traits } from '../formats/format.ts';
import { FORMATS, type FormatConfig } from '../formats/registry.ts';
import { eventbridge } from './eventbridge/spec.ts';
import { file } from './file/spec.ts';
import { kafka } from './kafka/spec.ts';
import { kinesis } from './kinesis/spec.ts';
import { lambda } from './lambda/spec.ts';
import { mysql } from './mysql/spec.ts';
import { postgres } from './postgres/spec.ts';
import { queue } from './queue/spec.ts';
import { s3 } from './s3/spec.ts';
import { sns } from './sns/spec.ts';
import type { Headers, Holding, Needs, TargetSpec } from './spec.ts';
import { sqs } from './sqs/spec.ts';
import { stdout } from './stdout/spec.ts';
import type { Limits } from './target.ts';
import { webhook } from './webhook/spec.ts';

/** Each by the name of its folder. */
const targets = {
  webhook,
  queue,
  sqs,
  lambda,
  sns,
  kinesis,
  eventbridge,
  s3,
  kafka,
  mysql,
  postgres,
  file,
  stdout,
};

export type TargetKind = keyof typeof targets;
type Options = { [Kind in TargetKind]: ReturnType<(typeof targets)[Kind]['options']>['_output'] };
export type TargetConfig<Kind extends TargetKind = TargetKind> = {
  [Each in Kind]: { kind: Each } & Options[Each];
}[Kind];

export const TARGETS: { [Kind in TargetKind]: TargetSpec<Options[Kind]> } = targets;
export const TARGET_KINDS = Object.keys(TARGETS) as TargetKind[];
export const DEPLOYABLE_KINDS = TARGET_KINDS.filter((kind) => !TARGETS[kind].localOnly).sort();

export const limitsOf = <Kind extends TargetKind>(target: TargetConfig<Kind>): Limits =>
  TARGETS[target.kind].limits(target);

export const needsOf = <Kind extends TargetKind>(target: TargetConfig<Kind>): Needs =>
  TARGETS[target.kind].needs(target);

export const isCopy = ({ deliver }: { deliver?: TargetConfig | undefined }): boolean =>
  !!deliver && limitsOf(deliver).isCopy === true;

export const packagesOf = <Kind extends TargetKind>(target: TargetConfig<Kind>): string[] =>
  TARGETS[target.kind].packages?.(target) ?? [];

/** The name of the format that its consumer gets. */
export const spellingOf = ({ format, deliver }: FormatConfig & { deliver: TargetConfig }): string =>
  needsOf(deliver).ownFormat ?? format;

/** Its format's, but for what its target needs otherwise. */
export const traitsOf = ({ format, deliver }: FormatConfig & { deliver?: TargetConfig | undefined }): Traits => ({
  ...FORMATS[format].traits,
  ...(deliver && limitsOf(deliver).traits),
});

/** The keys of the options that hold one of `holdings`. */
export const keysHolding = (kind: TargetKind, ...holdings: Holding[]): string[] =>
  Object.entries<Holding>(TARGETS[kind].holds).flatMap(([key, holding]) => (holdings.includes(holding) ? key : []));

function held(target: TargetConfig, holdings: Holding[]): [key: string, value: string | SecretRef | Headers][] {
  const keys = keysHolding(target.kind, ...holdings);
  return Object.entries(target).filter(([key]) => keys.includes(key));
}

export const textsOf = (target: TargetConfig, holding: Holding): [key: string, text: string][] =>
  held(target, [holding]).flatMap(([key, value]) => (typeof value === 'string' ? [[key, value]] : []));

export const secretsOf = (target: TargetConfig): [key: string, secret: SecretRef][] =>
  held(target, ['secret', 'headers'])
    .flatMap(
      ([key, value]): Headers =>
        Array.isArray(value) ? value.map(([name, its]) => [`${key}.${name}`, its]) : [[key, value]],
    )
    .flatMap(([key, value]) => (typeof value === 'string' ? [] : [[key, value]]));

/** With `change` made to each text in the options that hold one of `holdings`. */
export function withTexts(target: TargetConfig, holdings: Holding[], change: (text: string) => string): TargetConfig {
  const changed = (value: string | SecretRef) => (typeof value === 'string' ? change(value) : value);
  const entries = held(target, holdings).map(([key, value]): [string, unknown] => [
    key,
    Array.isArray(value) ? value.map(([name, its]) => [name, changed(its)]) : changed(value),
  ]);
  return { ...target, ...Object.fromEntries(entries) };
}
