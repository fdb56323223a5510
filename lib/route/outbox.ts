// Collects what one subscription gets from one ingest batch.
import type { SubscriptionConfig } from '../config/types.ts';
import { type Batch, BatchWriter, type Part } from '../model/batch.ts';
import { BEGIN_ORDINAL, type Change, COMMIT_ORDINAL, copyChange, type Transaction, withBody } from '../model/change.ts';
import { qualifiedName } from '../model/table.ts';
import { MOST_MESSAGE_BYTES } from '../store/store.ts';
import { isCopy } from '../targets/registry.ts';
import type { Recipient } from './plan.ts';
import { Spreads } from './spreads.ts';

/** More than a full ingest batch, so that only one which rules have inflated is cut. */
const CUT_ABOVE = 896 * 1024;
/** Generous guesses at what a batch needs beside the bodies. A buffer that had to grow cost more than the copying. */
const ROOM = { batch: 2048, transaction: 256, change: 24 };

/** Deliver knows that any transaction is whole but a large one, so only those that have `ended` are closed. */
function batchesOf(stream: string, changes: Change[], ended: Set<Transaction>): Buffer[] {
  let size = ROOM.batch;
  let last: Transaction | undefined;
  for (const { transaction, start, end } of changes) {
    size += end - start + ROOM.change + (transaction === last ? 0 : ROOM.transaction);
    last = transaction;
  }
  const writer = new BatchWriter(stream, Math.min(size, MOST_MESSAGE_BYTES));
  const batches: Buffer[] = [];
  for (const change of changes) {
    const { transaction } = change;
    if (last?.large && transaction !== last && ended.has(last)) writer.endTransaction();
    if (writer.out.length > CUT_ABOVE && (transaction.large || transaction !== last)) batches.push(writer.take());
    last = transaction;
    copyChange(change, writer);
  }
  if (last && ended.has(last)) writer.endTransaction();
  return [...batches, writer.out.buffer.subarray(0, writer.out.length)];
}

/**
 * Whether these are the batch's own changes, all of them and none altered. Then its tables and statements are theirs
 * too, and so are its transactions, unless one has no change here.
 */
function isWhole({ parts }: Batch, changes: Change[]): boolean {
  let at = 0;
  const isNext = (change: Change) => change === changes[at++];
  return parts.every((part) => part.changes.length > 0 && part.changes.every(isNext)) && at === changes.length;
}

/** A copy with one group holds a large transaction back until its `commit`. */
export const awaitsLarge = (subscription: SubscriptionConfig): boolean =>
  subscription.concurrency === 1 && isCopy(subscription);

export class Outbox implements Recipient {
  readonly subscription: SubscriptionConfig;
  readonly hashKey: string | undefined;
  /** A sentence for each gap that route made. */
  readonly gaps: string[] = [];
  readonly spreads: Spreads;
  /** Each group's changes, by how many fences precede them. */
  readonly #stretches: Map<number, Change[]>[] = [];
  readonly #ended = new Set<Transaction>();
  readonly #wantsBegin: boolean;
  readonly #wantsCommit: boolean;
  readonly #awaitsLarge: boolean;
  /** The transaction that the subscription was last given an event of. */
  #begun: Transaction | undefined;
  /** Where in `gaps` those of the latest transaction start. */
  #gapsOf: { transaction: Transaction; start: number } | undefined;

  constructor(subscription: SubscriptionConfig, hashKey: string | undefined) {
    this.subscription = subscription;
    this.hashKey = hashKey;
    this.spreads = new Spreads(subscription, hashKey);
    this.#wantsBegin = subscription.ops.includes('begin');
    this.#wantsCommit = subscription.ops.includes('commit');
    this.#awaitsLarge = awaitsLarge(subscription);
  }

  /** A large transaction begins whether or not an event follows, since route remembers nothing between batches. */
  startLarge({ transaction, opens }: Part): void {
    if (opens) this.#begin(transaction);
    else this.#begun = transaction;
  }

  send(group: number, change: Change): void {
    if (change.transaction !== this.#begun) this.#begin(change.transaction);
    this.spreads.note(group, change);
    this.#write(group, change);
    this.spreads.noteAfter(change);
  }

  /** One gap stands for all of a transaction's rows that have the same table and reason. */
  gap(group: number, change: Change, reason: string): void {
    const { transaction, table } = change;
    if (this.#gapsOf?.transaction !== transaction) this.#gapsOf = { transaction, start: this.gaps.length };
    const sentence = `A gap was sent for ${qualifiedName(table!.origin ?? table!)}. ${reason}`;
    if (this.gaps.includes(sentence, this.#gapsOf.start)) return;
    this.gaps.push(sentence);
    this.send(group, change);
  }

  end({ transaction, closes }: Part): void {
    if (closes && transaction.large) this.#ended.add(transaction);
    const wantsCommit = this.#wantsCommit || (this.#awaitsLarge && transaction.large);
    if (closes && wantsCommit && this.#begun === transaction) this.#mark('commit', transaction, COMMIT_ORDINAL);
  }

  /** Each group's batches, in order. A group that gets all of `source` as it is gets its very bytes. */
  take(source: Batch): { group: number; stretch: number; batches: Buffer[] }[] {
    return this.#stretches.flatMap((groups, stretch) =>
      Array.from(groups, ([group, changes]) => ({
        group,
        stretch,
        batches:
          source.bytes && isWhole(source, changes) ? [source.bytes] : batchesOf(source.stream, changes, this.#ended),
      })),
    );
  }

  #begin(transaction: Transaction): void {
    this.#begun = transaction;
    if (this.#wantsBegin) this.#mark('begin', transaction, BEGIN_ORDINAL);
  }

  /** The config allows these only where there is one group. */
  #mark(op: 'begin' | 'commit', transaction: Transaction, ordinal: number): void {
    this.#write(
      0,
      withBody({ op, transaction, table: undefined, ordinal, serial: 0, half: '', statement: undefined }, ''),
    );
  }

  #write(group: number, change: Change): void {
    const groups = (this.#stretches[this.spreads.fences.length] ??= new Map());
    const changes = groups.get(group);
    if (changes) changes.push(change);
    else groups.set(group, [change]);
  }
}
