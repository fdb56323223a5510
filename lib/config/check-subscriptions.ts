// What the schema cannot see in subscriptions: keys that are each right, and wrong together.

import { UsageError } from '../base/errors.ts';
import { FORMAT_NAMES, FORMATS } from '../formats/registry.ts';
import { parseWhere } from '../match/where.ts';
import { needsOf, textsOf, traitsOf } from '../targets/registry.ts';
import { checkCopy } from './check-copy.ts';
import { checkDistinct, checkRenames, keysAt } from './check-streams.ts';
import { pathsHolding } from './claims.ts';
import type { ConfigFile } from './file.ts';
import { validFields } from './issues.ts';
import { chooseFrom, type Path } from './problems.ts';
import { type SubscriptionFields, subscriptionSchema } from './schema.ts';
import { parseColumnRule } from './syntax.ts';
import { isMapping, valueAt } from './yaml.ts';

interface Subject {
  /** A key that is wrong in itself is undefined here, though `has` it. */
  fields: Partial<SubscriptionFields>;
  has: (key: string) => boolean;
  isText: (key: string) => boolean;
  report: (path: Path, message: string) => void;
}

function checkStreamNames({ fields, has, report }: Subject, streams: string[]): void {
  if (!has('stream') && streams.length > 1) {
    report([], `There are several streams (${streams.join(', ')}). Add "stream: NAME", or a list of names.`);
  }
  for (const [index, stream] of (fields.stream ?? []).entries()) {
    if (streams.length > 0 && !streams.includes(stream)) {
      report(['stream', index], `There is no stream "${stream}". ${chooseFrom(stream, streams)}`);
    }
  }
}

function checkFilters({ fields, has, report }: Subject): void {
  const { where, mirror, ops, changed, tables, exclude, tableRegex } = fields;
  if (tables && tableRegex) report(['tableRegex'], 'Tables are chosen by "tables" or by "tableRegex". Remove one.');
  if (exclude?.some((glob) => glob === '*' || glob === '*.*') || tables?.every((glob) => exclude?.includes(glob))) {
    report(['exclude'], 'It leaves no table, because "exclude" wins over "tables". Narrow it.');
  }
  try {
    const columns = where === undefined ? [] : parseWhere(where).columns;
    if (mirror && columns.some(({ image }) => image !== 'bare')) {
      report(
        ['where'],
        'A mirror asks of one row whether it belongs, so "old." and "new." have no meaning. Name the columns alone, and use "changed" to filter updates.',
      );
    }
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    report(['where'], error.message);
  }
  if (mirror && !has('where'))
    report(['mirror'], 'A mirror follows rows into and out of "where". Add one, or remove "mirror".');
  if (!ops) return;
  const missing = (['insert', 'update', 'delete'] as const).filter((op) => !ops.includes(op));
  if (mirror && missing.length > 0)
    report(['ops'], `A mirror would drift from its table. Add ${missing.join(' and ')}.`);
  if (changed && !ops.includes('update'))
    report(['changed'], 'It filters updates, and "ops" has none. Add update to "ops".');
}

function checkTransactions({ fields: { ops, concurrency = 1, format }, report }: Subject): void {
  const marks = ops?.filter((op) => op === 'begin' || op === 'commit') ?? [];
  if (marks.length === 0) return;
  if (marks.length === ops?.length) {
    report(['ops'], 'begin and commit are sent only around other events. Add insert, update or delete.');
  }
  if (concurrency > 1) {
    report(['concurrency'], 'Several groups would split a transaction. Use 1, or take begin and commit out of "ops".');
  }
  if (format && !traitsOf(format).hasTransactions) {
    report(['format'], `${format.format} has no message for begin or commit. Use rowfan, or take them out of "ops".`);
  }
}

function checkColumns({ fields: { columns, statements, partitionBy }, report }: Subject): void {
  if (!columns) return;
  const { include, exclude, hashKey } = columns;
  const masks = [...(columns.mask ?? [])];
  const included = include?.map(parseColumnRule) ?? [];
  // The two may stand together only where each names tables of its own, as canal's field filters do, or a whole table is included.
  const listed = new Set(included.filter(({ column }) => column !== '*').map(({ tables }) => tables));
  const overlaps =
    listed.size > 0 &&
    exclude.map(parseColumnRule).some(({ tables }) => !tables || listed.has(undefined) || listed.has(tables));
  if (overlaps)
    report(['columns', 'exclude'], 'The columns of a table are chosen by "include" or by "exclude". Remove one.');
  if (!hashKey && masks.some(([, mask]) => mask === 'hash')) {
    report(
      ['columns', 'mask'],
      'A hash without a key can be reversed by guessing. Add "hashKey: { env: NAME }" beside "mask".',
    );
  }
  if (statements && (include || exclude.length > 0 || masks.length > 0)) {
    report(['statements'], 'A statement shows the values that "columns" hides. Remove one of the two.');
  }
  const hidden = [...exclude, ...masks.filter(([, mask]) => mask === 'redact').map(([rule]) => rule)].map(
    parseColumnRule,
  );
  for (const [index, name] of (Array.isArray(partitionBy) ? partitionBy : []).entries()) {
    const isNamed = ({ column }: { column: string }) => column === name.toLowerCase();
    if (hidden.some(isNamed) || (listed.has(undefined) && !included.some(isNamed))) {
      report(
        ['partitionBy', index],
        `"columns" hides ${name}, and its group would give it away. Partition by a column that is sent.`,
      );
    }
  }
}

/** Any word but row and table is a column, so a slip in those two would pass for one. */
function checkPartitioning({ fields: { partitionBy }, isText, report }: Subject): void {
  const [, meant] = /^(row|table)s$/i.exec(String(partitionBy)) ?? [];
  if (meant && isText('partitionBy'))
    report(['partitionBy'], `Did you mean "${meant}"? A column of this name goes in [ ].`);
}

function checkFormat({ fields: { format, deliver, timeZone = 'UTC' }, report }: Subject): void {
  const own = deliver && needsOf(deliver).ownFormat;
  if (own && format && format.format !== 'rowfan') report(['format'], `The target writes ${own}. Remove "format".`);
  if (!format || traitsOf(format).hasTimeZone || timeZone === 'UTC') return;
  const zoned = FORMAT_NAMES.find((name) => FORMATS[name].traits.hasTimeZone);
  report(
    ['timeZone'],
    `In the ${format.format} format TIMESTAMP values are always UTC. Remove it, or add "format: ${zoned}".`,
  );
}

/** Within one file. teams.ts holds the files against each other. `inputs` are the config's files. */
export function checkSubscriptions(
  file: ConfigFile,
  sourcesByStream: Map<string, string[]>,
  inputs: string[],
  resolve: (path: string) => string,
): void {
  const names = new Map<string, string>();
  const outputs = new Map<string, string>();
  checkRenames(file, 'subscriptions');
  for (const name of keysAt(file, ['subscriptions'])) {
    const path = ['subscriptions', name];
    const value = valueAt(file.value, path);
    const subject: Subject = {
      fields: validFields(subscriptionSchema, value),
      has: (key) => isMapping(value) && key in value,
      isText: (key) => isMapping(value) && typeof value[key] === 'string',
      report: (inner, message) => file.report([...path, ...inner], message),
    };
    const place = `"${name}" at ${file.name}:${file.lineOf(path)}`;
    const namesake = names.get(name.toLowerCase());
    if (namesake === undefined) names.set(name.toLowerCase(), place);
    else subject.report([], `The name is taken by ${namesake}. Rename one of the two, by more than its case.`);

    checkStreamNames(subject, [...sourcesByStream.keys()]);
    checkFilters(subject);
    checkTransactions(subject);
    checkColumns(subject);
    checkPartitioning(subject);
    checkFormat(subject);
    checkCopy(subject.fields, sourcesByStream, subject.report);
    checkDistinct(file, [...path, 'columns', 'mask']);
    for (const headers of pathsHolding(path, 'headers')) checkDistinct(file, headers);

    const { deliver } = subject.fields;
    if (!deliver) continue;
    for (const [key, written] of textsOf(deliver, 'file')) {
      if (written === '/dev/null') continue;
      const output = resolve(written);
      const writer = inputs.includes(output) ? 'the config' : outputs.get(output.toLowerCase());
      if (writer === undefined) outputs.set(output.toLowerCase(), place);
      else subject.report(['deliver', deliver.kind, key], `The file belongs to ${writer}. Choose another.`);
    }
  }
}
