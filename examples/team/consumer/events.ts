// The events of search. Run "rowfan types" again when the config or a table changes.

export type Json = string | number | boolean | null | Json[] | { [name: string]: Json };

export type Envelope = {
  id: string;
  source: string;
  time: string;
  sequence: string;
  tx: string;
  position: string;
  late?: true;
  job?: string;
};

export type ProductsRow = {
  /** BIGINT */
  id: string;
  /** ENUM */
  status: "draft" | "published" | "";
  /** VARCHAR */
  title: string;
  /** TEXT */
  description: string | null;
  /** DECIMAL */
  price: string;
};

export type ProductsEvent = Envelope & {
  database: "shop";
  table: "products";
  key: {
    /** BIGINT */
    id: string;
  };
} & (
  | { op: "insert" | "read"; before: null; after: ProductsRow }
  | { op: "update"; before: ProductsRow; after: ProductsRow; changed: string[] }
  | { op: "delete"; before: ProductsRow; after: null }
);

/** What the transform is given. */
export type RowEvent = ProductsEvent;

/** The events without a row. */
export type Notice = Envelope & (
  | {
      op: "truncate";
      database: string;
      table: string;
      origin?: string;
      copy?: { group: number; of: number };
    }
  | {
      op: "cascade";
      database: string;
      table: string;
      match: { [name: string]: Json };
      set: { [name: string]: Json } | null;
      origin?: string;
      copy?: { group: number; of: number };
    }
  | {
      op: "done";
      database: null;
      table: null;
      tables?: string[];
      sources?: string[];
      partial?: true;
      copy?: { group: number; of: number };
    }
  | { op: "gap"; database: string; table: string; reason: string; origin?: string; sql?: string }
  | { op: "gap"; database: null; table: null; reason: string; sql?: string }
);

/** What the transform returns, as far as rowfan can tell. */
export type TransformedEvent = Envelope & {
  op: "insert" | "update" | "delete" | "read";
  database: string;
  table: string;
  key: Json;
  before: { [name: string]: Json } | null;
  after: { [name: string]: Json } | null;
  origin?: string;
  changed?: string[];
  type?: string;
  topic?: string;
  data?: Json;
};

/** What the consumer applies. */
export type Event = TransformedEvent | Notice;

/** Stands for an event that is too large. rowfan/consumer's handlers fetch the whole. */
export type Pointer = Envelope & { op: string; blob: string; key?: Json };
