import type { Writable } from "node:stream";
import type { QueueError } from "./errors.js";
import type { Disk } from "./files/disk.js";

export type Body = Uint8Array | string;

export type Headers = Readonly<Record<string, string>>;

export interface QueueOptions {
  /** With false, a path that holds no queue is refused. Default true. */
  readonly create?: boolean | undefined;
  /** Bytes of RAM for bodies (ready and unacked), index entries and read-ahead. Default 64 MiB. */
  readonly memoryLimit?: number | undefined;
  /** Bytes of disk past which publishes are refused with `FULL`. At least 4 segments. Default: no limit. */
  readonly diskLimit?: number | undefined;
  /** Called when background work fails. The next `flush` also rejects. What it throws is ignored. */
  readonly onError?: ((error: QueueError) => void) | undefined;
  /** Default: the real file system. */
  readonly disk?: Disk | undefined;
  /** The largest body that may be published, from 0 to 1 GiB. Default 128 MiB. */
  readonly maxMessageBytes?: number | undefined;
  /** Capped at a quarter of `memoryLimit`. With 0, a fetch reads only the block that holds its body. Default 4 MiB. */
  readonly readAheadBytes?: number | undefined;
  /** Index entries per page, from 1 to 2^20. Default 2048. */
  readonly pageEntries?: number | undefined;
  /** Target size of a log file, from 1 KiB to 1 GiB. Default 16 MiB. */
  readonly segmentBytes?: number | undefined;
}

export interface PublishOptions {
  /** Default true. A transient message does not outlive the process. */
  readonly persistent?: boolean | undefined;
  /** At most 64 KiB as JSON. */
  readonly headers?: Headers | undefined;
  /** The message is not ready until this long after the publish. At most 100 years. Default 0. */
  readonly delayMs?: number | undefined;
  /** From this long after the publish, the message is never delivered. Default: no limit. */
  readonly ttlMs?: number | undefined;
}

export interface RequeueOptions {
  /** The messages are not ready until this long after the call. At most 100 years. Default 0. */
  readonly delayMs?: number | undefined;
}

export interface BuryOptions {
  /** Its first 1,024 characters are kept. */
  readonly reason?: string | undefined;
}

export type BrowseSource = "ready" | "delayed" | "dead";

export interface BrowseOptions {
  /** Default "ready". */
  readonly from?: BrowseSource | undefined;
}

/** `signal` is aborted at the handler's time-out. */
export type Handler = (delivery: Delivery, context: { readonly signal: AbortSignal }) => unknown;

export interface WorkOptions {
  /** How many handlers may run at once. Default 1. */
  readonly concurrency?: number | undefined;
  /** A handler that takes longer has failed. Default: no limit. */
  readonly timeoutMs?: number | undefined;
  /** A message is buried once it has failed at this many deliveries. Default 5. */
  readonly maxAttempts?: number | undefined;
  /** Gives the milliseconds before the next attempt. Default: 0.5 to 1 s, ten times as long each time, up to an hour. */
  readonly backoff?: ((attempts: number) => number) | undefined;
  /** Called for each throw and time-out, before the retry or the burial. What it throws is ignored. */
  readonly onError?: ((error: unknown, delivery: Delivery) => unknown) | undefined;
  /** Aborting stops the fetching. Handlers that are running finish. */
  readonly signal?: AbortSignal | undefined;
}

export interface ConsumeOptions {
  /** Aborting ends the wait, and takes no message. */
  readonly signal?: AbortSignal | undefined;
}

export interface FetchBatchOptions extends ConsumeOptions {
  /** The batch stops before the body that would pass this total. The first message is always given. */
  readonly maxBytes?: number | undefined;
  /** How long to wait for a message if none is ready; may be `Infinity`. Default 0. */
  readonly waitMs?: number | undefined;
}

export interface Message {
  readonly id: number;
  readonly body: Buffer;
  readonly headers: Headers;
  /** Epoch milliseconds. For a message stored in format 1, the time of the open. */
  readonly publishedAt: number;
  readonly persistent: boolean;
  /** Its deliveries since it was published or last revived. A crash may miss one. */
  readonly attempts: number;
}

/** `attempts` includes this delivery. */
export interface Delivery extends Message {
  /** If false, it has had no earlier delivery. */
  readonly redelivered: boolean;
}

/** Times are epoch milliseconds. */
export interface StoredMessage extends Message {
  /** Set if it is delayed. */
  readonly dueAt?: number;
  /** Set if it was published with `ttlMs`. */
  readonly expiresAt?: number;
  /** Set if it is dead. */
  readonly reason?: string;
}

/** Counts of messages since the open. They only rise. */
export interface Totals {
  readonly published: number;
  readonly delivered: number;
  readonly acked: number;
  readonly requeued: number;
  readonly buried: number;
  readonly revived: number;
  readonly purged: number;
  readonly expired: number;
}

export interface Finding {
  readonly file: string;
  readonly problem: string;
}

/** Both ends are included. No id in the range can be delivered. */
export interface LostIds {
  readonly first: number;
  readonly last: number;
  /** Whether each id was a persistent message. If not, some may have been transient, or never given out. */
  readonly exact: boolean;
}

/** What an open found, and did about it. */
export interface Recovery {
  /** False after a crash or a failed close, and at the first open of a format 1 queue. */
  readonly wasClosed: boolean;
  /** Torn writes that were cut off, and flipped bits that were corrected. */
  readonly mended: readonly Finding[];
  /** The ids found in a torn write. They were never confirmed, unless damage looked like a torn write. */
  readonly cutOff: readonly LostIds[];
}

export interface QueueStats extends Totals {
  /** Messages waiting to be fetched: the sum of `lanes`, and of `states`. */
  readonly ready: number;
  readonly unacked: number;
  readonly delayed: number;
  readonly dead: number;
  /** The time since the next ready message was published, or fell due if published with a delay. 0 if none is ready. */
  readonly oldestAgeMs: number;
  /** Unacked, requeued, delayed and dead messages whose body is in RAM. */
  readonly heldInRam: number;
  /** The RAM that counts toward `memoryLimit`. */
  readonly memoryBytes: number;
  /** Accepted or paged out, but not yet written. */
  readonly pendingBytes: number;
  /** The size of the queue's files, once pending bytes are written. */
  readonly diskBytes: number;
  /** Files that hold bodies or index pages. */
  readonly files: number;
  readonly states: { readonly alpha: number; readonly beta: number; readonly gamma: number; readonly delta: number };
  readonly lanes: {
    readonly q1: number;
    readonly q2: number;
    readonly delta: number;
    readonly q3: number;
    readonly q4: number;
    readonly returned: number;
  };
}

/** Async calls take effect in the order that they are made, awaited or not. Failures are `QueueError`s. */
export interface Queue extends AsyncDisposable {
  readonly recovery: Recovery;
  /** Gives the message's id; if it is persistent, only once it would survive power loss. */
  publish(body: Body, options?: PublishOptions): Promise<number>;
  /** Accepted or refused as a whole. A crash before it resolves may keep a prefix. */
  publishBatch(bodies: readonly Body[], options?: PublishOptions): Promise<number[]>;
  /** A stream that publishes each chunk as one message, and finishes when all are confirmed. */
  writable(options?: PublishOptions): Writable;
  /** The oldest ready message, which becomes unacked; `undefined` if there is none. */
  fetch(): Promise<Delivery | undefined>;
  /** Up to `max` of the oldest ready messages; none if the wait ends first, by time, abort or close. */
  fetchBatch(max: number, options?: FetchBatchOptions): Promise<Delivery[]>;
  /** Waits for each message in turn, and ends on abort or close. */
  consume(options?: ConsumeOptions): AsyncIterableIterator<Delivery>;
  /** Removes unacked messages, all or none. Durable after `flush` or `close`; otherwise written within about 100 ms. */
  ack(ids: number | readonly number[]): void;
  /** Makes unacked messages ready again, in their old places, all or none. */
  requeue(ids: number | readonly number[], options?: RequeueOptions): Promise<void>;
  /** Makes unacked messages dead, all or none. They are kept, but not delivered. */
  bury(ids: number | readonly number[], options?: BuryOptions): Promise<void>;
  /** Makes dead messages ready, with no attempts, all or none; every one if no ids are given. Gives how many. */
  revive(ids?: number | readonly number[]): Promise<number>;
  /** The messages in one state, by id. It changes nothing. */
  browse(options?: BrowseOptions): AsyncIterableIterator<StoredMessage>;
  /**
   * Calls `handler` for each message: acks on return, retries after a throw or a time-out, and at last buries.
   * Resolves after an abort or a close, once the handlers have ended.
   */
  work(handler: Handler, options?: WorkOptions): Promise<void>;
  /** Durably drops every ready message, and gives how many. Unacked, delayed and dead ones stay. */
  purge(): Promise<number>;
  /** Resolves when the new limit holds. Raising it reads nothing back from disk. */
  setMemoryLimit(bytes: number): Promise<void>;
  /** Resolves when every earlier persistent publish and ack is durable, and no I/O is left pending. */
  flush(): Promise<void>;
  stats(): QueueStats;
  /** Flushes, and unlocks even if that fails. Safe to call twice. */
  close(): Promise<void>;
}
