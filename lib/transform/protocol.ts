// What rowfan and a transform's process say to each other.
import type { Op } from '../model/change.ts';

/** The file descriptor on which the process says why it is about to end. */
export const LAST_WORDS = 4;

/** The name of the compiled code in a stack trace. */
export const PROGRAM_NAME = 'transform.mjs';
/** In a deliver function's folder. */
export const PROGRAM_FILES = { code: PROGRAM_NAME, map: `${PROGRAM_NAME}.map` };

export const MOST_RESIDENT_MB = 512;
export const MOST_IN_LIST = 10_000;

/** The first message. The answer is a `Reply` with no events. */
export interface Setup {
  env: Record<string, string>;
  timeout: number;
}

/** Every later message is events, one a line. The reply covers at least the first, unless that one fails. */
export interface Reply {
  /** For each event that is done: `ONE`, or the length of its list. A dropped event's is 0. */
  counts: number[];
  /** The bodies of the events that came of them, one a line. One may start with `SAME_ROWS`. */
  bodies: Buffer;
  /** By the number of such a line, where they differ from those of the event that was given. */
  heads: Map<number, Head>;
  /** Of the event that follows those in `counts`. */
  fault?: Fault;
}

export const ONE = -1;
/** Stands for the whole body of the change that was given. */
export const SAME_ROWS = '=';

export interface Head {
  op: Op;
  database: string;
  table: string;
  sql: string | undefined;
}

export interface Fault {
  /** Follows "The transform", as in "returned undefined". */
  what: string;
  /** What the team's code said, which may hold a row's values. */
  said?: string;
  stack?: string;
  fix?: string;
}

export interface LastWords extends Fault {
  /** The event that took too long or too much, from 0. A crash names none, since an earlier event may have set it off. */
  at?: number;
}
