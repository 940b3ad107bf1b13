import type { Writable } from "node:stream";
import type { QueueError } from "./errors.js";
import type { Disk } from "./files/disk.js";

export type Body = Uint8Array | string;

export interface QueueOptions {
  /** Bytes of RAM for bodies (ready and unacked), index entries and read-ahead. Default 64 MiB. */
  readonly memoryLimit?: number | undefined;
  /** Bytes of disk past which publishes are refused with `FULL`. At least 4 segments. Default: no limit. */
  readonly diskLimit?: number | undefined;
  /** Told of background failures, which also reject the next `flush`. */
  readonly onError?: ((error: QueueError) => void) | undefined;
  /** Default: the real file system. */
  readonly disk?: Disk | undefined;
  /** Default 128 MiB; at most 1 GiB. */
  readonly maxMessageBytes?: number | undefined;
  /** With 0, a fetch reads the block that holds its body and keeps nothing else. Default 4 MiB. */
  readonly readAheadBytes?: number | undefined;
  /** Index entries per page, from 1 to 2^20. Default 2048. */
  readonly pageEntries?: number | undefined;
  /** Target size of a log file, from 1 KiB to 1 GiB. Default 16 MiB. */
  readonly segmentBytes?: number | undefined;
}

export interface PublishOptions {
  /** Default true. A transient message does not outlive the process. */
  readonly persistent?: boolean | undefined;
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

export interface Delivery {
  readonly id: number;
  readonly body: Buffer;
  readonly persistent: boolean;
  readonly redelivered: boolean;
  /** Deliveries of this message since the queue was opened, this one included. */
  readonly attempts: number;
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
  /** False after a crash or a kill, or a close that failed. */
  readonly wasClosed: boolean;
  /** Torn writes that were cut off, and flipped bits that were corrected. */
  readonly mended: readonly Finding[];
  /** The messages that could be made out in a torn write. They were not confirmed, unless damage imitated the tear. */
  readonly cutOff: readonly LostIds[];
}

export interface QueueStats {
  /** Messages waiting to be fetched: the sum of `lanes`, and of `states`. */
  readonly ready: number;
  readonly unacked: number;
  /** Unacked and returned messages whose body is in RAM. */
  readonly heldInRam: number;
  /** What `memoryLimit` bounds. */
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
  /** Forgets unacked messages, all or none. Durable after `flush` or `close`, and soon without them. */
  ack(ids: number | readonly number[]): void;
  /** Makes unacked messages ready again, in their old places, all or none. */
  requeue(ids: number | readonly number[]): Promise<void>;
  /** Durably drops every ready message, and gives how many. Unacked ones stay. */
  purge(): Promise<number>;
  /** Resolves when the new limit holds. */
  setMemoryLimit(bytes: number): Promise<void>;
  /** Resolves when every earlier persistent publish and ack is durable, and no I/O is left pending. */
  flush(): Promise<void>;
  stats(): QueueStats;
  /** Flushes, and unlocks even if that fails. Safe to call twice. */
  close(): Promise<void>;
}
