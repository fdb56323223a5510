// The values of a sensitive column that no subscription may see do not leave the reader.
import type { StreamConfig } from '../config/types.ts';
import { type ColumnPattern, columnMatcher, columnPattern, losesTrack } from '../match/columns.ts';
import { BatchWriter } from '../model/batch.ts';
import type { ChangeHead } from '../model/change.ts';
import { sliceMembers, toJson } from '../model/json.ts';
import { bodyOf, imageJson } from '../model/row.ts';
import type { ShownTable } from '../model/shown.ts';
import type { TableDefinition } from '../model/table.ts';

const IMAGES = new Set(['key', 'before', 'after']);

/** It also takes out `sql`. */
export function withoutValues(hidden: Set<string>, body: string): string {
  const members = sliceMembers(body);
  members.delete('sql');
  for (const [name, json] of members) {
    if (name === 'changed')
      members.set(name, toJson((JSON.parse(json) as string[]).filter((each) => !hidden.has(each))));
    if (json[0] !== '{') continue;
    const image = sliceMembers(json);
    const shown = new Map([...image].filter(([column]) => !hidden.has(column)));
    if (shown.size === image.size) continue;
    // Part of a key or of a cascade's match would stand for other rows.
    if (name === 'set') members.set('match', 'null');
    members.set(name, name === 'key' || name === 'match' ? 'null' : IMAGES.has(name) ? imageJson(shown) : '{}');
  }
  return bodyOf(members);
}

/** A `ddl` has a column's value for all rows in its `fill`. */
export function withoutColumns(hidden: Set<string>, table: TableDefinition): ShownTable {
  const columns = table.columns.filter(({ name }) => !hidden.has(name));
  return { ...table, columns, ...(table.key.some((name) => hidden.has(name)) && { key: [], realKey: table.key }) };
}

/** Gives the function that tells which of a table's columns the patterns hide. */
export function hiddenColumns(patterns: string[]): (table: TableDefinition) => Set<string> {
  const isHidden = columnMatcher(patterns);
  const known = new WeakMap<TableDefinition, Set<string>>();
  return (table) => {
    let hidden = known.get(table);
    if (!hidden) {
      const isLost = losesTrack(patterns, table);
      hidden = new Set(table.columns.filter((column) => isLost || isHidden(table, column)).map(({ name }) => name));
      known.set(table, hidden);
    }
    return hidden;
  };
}

class ConcealingWriter extends BatchWriter {
  readonly #hidden: (table: TableDefinition) => Set<string>;
  readonly #patterns: ColumnPattern[];
  #body: { start: number; hidden: Set<string> } | undefined;

  constructor(stream: string, capacity: number, patterns: string[]) {
    super(stream, capacity);
    this.#hidden = hiddenColumns(patterns);
    this.#patterns = patterns.map(columnPattern);
  }

  override open(head: ChangeHead): void {
    const { op, table } = head;
    const hidden = table && this.#hidden(table);
    this.#body = undefined;
    if (table?.fate) return super.open({ ...head, table: withoutColumns(hidden!, table) });
    // A gap has no columns to go by, and its statement may hold values.
    const hides = hidden && (hidden.size > 0 || (op === 'gap' && this.#patterns.some((each) => each.appliesTo(table))));
    super.open(hides ? { ...head, statement: undefined } : head);
    if (hides) this.#body = { start: this.out.length, hidden };
  }

  override close(): void {
    if (this.#body) {
      const { out } = this;
      const body = out.buffer.toString('utf8', this.#body.start, out.length);
      out.length = this.#body.start;
      out.text(withoutValues(this.#body.hidden, body));
    }
    super.close();
  }
}

export function ingestWriter({ name, sensitive }: StreamConfig, capacity: number): BatchWriter {
  const patterns = sensitive.filter(([, subscriptions]) => subscriptions.length === 0).map(([pattern]) => pattern);
  return patterns.length > 0 ? new ConcealingWriter(name, capacity, patterns) : new BatchWriter(name, capacity);
}
