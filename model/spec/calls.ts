// The calls that a queue takes, its answers, and the rules that it may promise.

/** Epoch milliseconds, with both ends included. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export const STATES = ["ready", "delayed", "dead"] as const;
export type State = (typeof STATES)[number];

export interface Message {
  /** Names the message. Serials rise in the order that publishes start. */
  readonly serial: number;
  readonly body: Buffer;
  readonly persistent: boolean;
  /** Serialized so that equal headers give equal strings. */
  readonly headers?: string | undefined;
  /** Each is above 0, or left out. */
  readonly delayMs?: number | undefined;
  readonly ttlMs?: number | undefined;
}

/** A delivery, or a message that is shown as if it were delivered. A field that is left out is not checked. */
export interface Received {
  /** Names the delivery in an ack or a requeue. */
  readonly handle: number;
  /** Left out if the queue reported the message as damaged. */
  readonly body?: Buffer | undefined;
  readonly id?: number | undefined;
  readonly persistent?: boolean | undefined;
  readonly redelivered?: boolean | undefined;
  /** Deliveries since it was published or revived, this one included. */
  readonly attempts?: number | undefined;
  /** Empty if it has none. */
  readonly headers?: string | undefined;
  readonly publishedAt?: number | undefined;
  /** The state that it was shown in. Default "ready". */
  readonly state?: State | undefined;
  readonly dueAt?: number | undefined;
  /** `Infinity` if it has no deadline. */
  readonly expiresAt?: number | undefined;
  readonly reason?: string | undefined;
  /** Given if no other message has this body, which saves a search. */
  readonly serial?: number | undefined;
}

export type Call =
  | { readonly op: "publish"; readonly messages: readonly Message[] }
  /** A fetch that `waits` is exempt from `Rules.callOrder`. */
  | { readonly op: "fetch"; readonly max?: number; readonly maxBytes?: number; readonly waits?: boolean }
  | { readonly op: "ack" | "requeue"; readonly handles: readonly number[]; readonly delayMs?: number | undefined }
  | { readonly op: "bury"; readonly handles: readonly number[]; readonly reason: string }
  /** With no ids, revives every dead message. */
  | { readonly op: "revive"; readonly ids?: readonly number[] | undefined }
  /** Not atomic: a message that an overlapping call may move (`mayMove` of its id) may be shown or not. */
  | { readonly op: "browse"; readonly from: State; readonly mayMove?: ((id: number) => boolean) | undefined }
  /** Time passes. With `writes`, enough for earlier changes of `Standing` to be written, so a kill cannot undo them. */
  | { readonly op: "time"; readonly writes?: boolean }
  | { readonly op: "purge" | "flush" }
  /** Lists every message, in any state, by id, just after an open. With `isNew`, ids may start again. */
  | { readonly op: "list"; readonly isNew?: boolean };

export interface Answer {
  /** A refused call had no effect. One that failed, or that a stop cut off, may have had. */
  readonly outcome: "done" | "refused" | "failed" | "cutOff";
  readonly received?: readonly Received[];
  /** The fetch had a reason to stop before its bounds. */
  readonly mayBeShort?: boolean;
  readonly ids?: readonly number[];
  readonly purged?: number | undefined;
  readonly revived?: number | undefined;
  /** The lowest and highest readings of the wall clock during the call. */
  readonly clock?: Span | undefined;
}

/** A call with its answer, and the two moments between which it took effect. */
export interface Exchange {
  readonly call: Call;
  readonly answer: Answer;
  readonly startedAt: number;
  readonly endedAt: number;
}

/** Each is true if the queue promises it. */
export interface Rules {
  /** A fetch gives the oldest ready message. */
  readonly order: boolean;
  /** A message that was fetched and not acked comes back at its old place. */
  readonly requeueOrder: boolean;
  /** A confirmed persistent message outlives any stop until it is acked. */
  readonly durability: boolean;
  /** An ack is durable when it returns. Otherwise it is after a flush or a close. */
  readonly durableAcks: boolean;
  /** A delivery says whether it is the first. After a crash, any may say that it is not. */
  readonly redelivered: boolean;
  /** Calls take effect in the order that they start, even if they overlap. */
  readonly callOrder?: boolean;
  /** A crash keeps a prefix of the persistent publishes. */
  readonly prefix?: boolean;
  /** No transient message outlives a stop. */
  readonly dropsTransients?: boolean;
  /** Publishes and deliveries give ids, which rise. */
  readonly numbered?: boolean;
  /** Attempts, due times and burials survive a close or a crash whenever an ack would. */
  readonly lastingAttempts?: boolean;
}

export const VARQ_RULES: Rules = {
  order: true,
  requeueOrder: true,
  durability: true,
  durableAcks: false,
  redelivered: true,
  callOrder: true,
  prefix: true,
  dropsTransients: true,
  numbered: true,
  lastingAttempts: true,
};
