/** What the suite asks of the process that hosts a target. A delivery is known by the `handle` given to its fetch. */
export type Call =
  | { readonly name: "load"; readonly url: string }
  | { readonly name: "open"; readonly dir: string }
  | { readonly name: "publish"; readonly body: Buffer; readonly persistent: boolean }
  | { readonly name: "fetch" | "ack" | "requeue"; readonly handle: number }
  | { readonly name: "close" };

export interface Request {
  readonly call: Call;
  /** The call stops, to be killed, once this many of its moments have passed. */
  readonly killAfter?: number | undefined;
}

export interface Fetched {
  readonly body: Buffer;
  readonly redelivered: boolean | undefined;
  readonly canRequeue: boolean;
}

/** `varq` is the kind of reply, and sets it apart from anything that the target itself sends to its parent. */
export type Reply =
  | { readonly varq: "returned"; readonly value: unknown; readonly moments: number }
  | { readonly varq: "stopped"; readonly moment: string }
  | { readonly varq: "threw"; readonly text: string }
  | { readonly varq: "misshapen"; readonly text: string };
