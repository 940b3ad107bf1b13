/** What the suite asks of the process that hosts a target. A delivery is known by the id of its fetch. */
export type Call =
  | { readonly name: "load"; readonly url: string }
  | { readonly name: "open"; readonly dir: string }
  | { readonly name: "publish"; readonly body: Buffer; readonly persistent: boolean }
  | { readonly name: "fetch" | "close" }
  | { readonly name: "ack" | "requeue"; readonly delivery: number }
  /** Answers with the first of the target's own properties that the history breaks. */
  | { readonly name: "judge"; readonly history: unknown };

/** Requests that are sent together start in the same turn of the host's event loop. */
export interface Request {
  readonly id: number;
  readonly call: Call;
  /** The call stops, to be killed, once this many of its moments have passed. */
  readonly killAfter?: number | undefined;
  /** The call starts once this many asynchronous file operations have finished. */
  readonly startAfter?: number | undefined;
}

export interface Loaded {
  readonly pid: number;
  /** The default export's fields other than `open`, unchecked. `properties` is reduced to its names. */
  readonly declared: unknown;
}

export interface Fetched {
  readonly body: Buffer;
  readonly redelivered: boolean | undefined;
  readonly canRequeue: boolean;
}

export interface BrokenProperty {
  readonly name: string;
  readonly actual: string;
}

/** `varq` is the kind of reply, and sets it apart from anything that the target itself sends to its parent. */
export type Reply = { readonly id: number } & (
  | { readonly varq: "returned"; readonly value: unknown; readonly moments: number }
  | { readonly varq: "stopped"; readonly moment: string }
  | { readonly varq: "threw"; readonly text: string }
  | { readonly varq: "misshapen"; readonly text: string }
);
