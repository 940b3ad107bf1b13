// What a promise is checked against.
import { COSTS, type DEFAULTS, type QueueStats } from "../../impl/index.js";
import type * as model from "../../model/index.js";
import type { SimulatedMachine } from "../disk/index.js";
import type { Delivered, EngineCall } from "./calls.js";

export type Settings = Record<keyof typeof DEFAULTS, number>;

/** A machine, real or simulated, as far as a check may look at it. */
export type Inspected = Pick<SimulatedMachine, "files" | "handles">;

/** Counted at the disk interface. */
export const NO_IO = {
  operations: 0,
  reads: 0,
  bytesAsked: 0,
  writes: 0,
  syncs: 0,
  /** Files created, renamed, removed or cut. */
  fileChanges: 0,
  /** Bodies written that had already been written somewhere else. */
  rewrites: 0,
  /** Files that were renamed with bodies in them, and then written over. */
  staleOverwrites: 0,
  writesAhead: 0,
  timersFired: 0,
};
export type Io = Readonly<typeof NO_IO>;

/** The disk faults since the queue was opened. They decide which calls may fail, and how. */
export interface Trouble {
  readonly wasFull: boolean;
  /** An operation failed, other than because the disk was full. */
  readonly hasFailed: boolean;
  /** As `hasFailed`, but not counting a lack of descriptors. */
  readonly hadIoError: boolean;
  /** As `hadIoError`, but not counting a failed read. After this the queue may stop confirming. */
  readonly hadNonReadIoError: boolean;
  readonly syncFailed: boolean;
  /** Bytes were harmed at rest or on their way from the disk. */
  readonly isDamaged: boolean;
}

export const NO_TROUBLE: Trouble = {
  wasFull: false,
  hasFailed: false,
  hadIoError: false,
  hadNonReadIoError: false,
  syncFailed: false,
  isDamaged: false,
};

export const isTroubled = ({ wasFull, hasFailed, isDamaged }: Trouble): boolean => wasFull || hasFailed || isDamaged;

/** The model's lanes, for as long as they are known to match the engine's. */
export interface Lockstep {
  readonly lanes: model.Queue;
  /**
   * The result of replaying the calls on the model. Absent if the engine may have paged between any two of them:
   * `lanes` is then rebuilt from the engine's counts.
   */
  readonly retraced?: {
    readonly unpaged: model.Queue;
    readonly hasPaged: boolean;
    readonly reads: model.Reads;
    readonly fellDue: number;
  };
}

/** All that happened between one idle moment and the next. Usually that is one call. */
export interface Observation {
  /** In call order, without the takes (see `FetchCall.kind`). */
  readonly calls: readonly EngineCall[];
  /** The calls were made back to back, with no disk operation finishing among them. */
  readonly isOneTurn: boolean;
  /** How many waits an abort ended. Each may have read a message that it then did not deliver. */
  readonly aborts: number;
  readonly waiters: number;
  readonly published: readonly number[];
  readonly delivered: readonly Delivered[];
  /** How many of `delivered` went to takes. */
  readonly taken: number;
  /** The takes that may have stopped at their `maxBytes`. */
  readonly shortTakes: number;
  /** How long the trace waited, with no call made. */
  readonly idleMs: number;
  readonly wallMs: number;
  /** The process before this one did not close cleanly. */
  readonly afterCrash: boolean;
  /** The states of the spec that explain every answer so far. */
  readonly states: readonly model.spec.Queue[];
  readonly lockstep: Lockstep | undefined;
  readonly sizeOf: (id: number) => number;
  readonly before: QueueStats;
  readonly stats: QueueStats;
  readonly io: Io;
  /** What the queue's process holds now. */
  readonly live: { readonly mostFiles: number; readonly timersKeepingAlive: number };
  readonly machine: Inspected;
  /** On disk at the moment that a lone flush resolved, when deletions may still have been under way. Otherwise 0. */
  readonly bytesWhenFlushed: number;
  readonly trouble: Trouble;
  /** A fault struck, though perhaps a harmless one such as a short read. */
  readonly wasStruck: boolean;
  /** The faults that struck these calls, plus all `damage` done to the files so far. */
  readonly harms: number;
  /** The operations that a fault made fail. */
  readonly failures: number;
  /** Given if the only trouble is a disk that filled once. `refusals` counts these calls' operations that found no room. */
  readonly fullDisk: { readonly refusals: number } | undefined;
  readonly freeBytes: number;
  /** With the memory limit as it is now. */
  readonly settings: Settings;
  readonly lowestMemoryLimit: number;
  /** The largest `segmentBytes` of any open of this directory. */
  readonly largestSegmentBytes: number;
  /** The most gaps that there can be among the ids that the open recovered. */
  readonly gaps: number;
  /** The most messages that can cost `COSTS.markBytes`: those that the open found with several attempts, or revived. */
  readonly marks: number;
}

export type Check = (seen: Observation) => void;

/** Coverage goals: the situations that runs must reach, or the checks would pass without testing anything. */
export type Goals = Readonly<Record<string, (seen: Observation) => boolean>>;

export const includes = ({ calls }: Observation, kind: EngineCall["kind"]): boolean =>
  calls.some((call) => call.kind === kind);

/** The last call was a flush that succeeded, and no waiter has taken anything since. */
export function endsFlushed({ calls, delivered }: Observation): boolean {
  const last = calls.at(-1);
  return last?.kind === "flush" && last.value === true && delivered.length === 0;
}

/**
 * Whether every bound applies in full: nothing has gone wrong, or the fault is over and a flush has since succeeded.
 */
export function isSound(seen: Observation): boolean {
  const { trouble, failures, freeBytes } = seen;
  if (!isTroubled(trouble)) return true;
  return (
    !trouble.hadNonReadIoError && !trouble.isDamaged && failures === 0 && freeBytes === Infinity && endsFlushed(seen)
  );
}

export const messagesIn = ({ ready, unacked, delayed, dead }: QueueStats): number => ready + unacked + delayed + dead;

/** The size of the body, plus the envelope that holds any headers, delay or deadline. */
export function storedBytes({ body, headers, delayMs, ttlMs }: model.spec.Message): number {
  return body.length + (headers || delayMs || ttlMs ? COSTS.envelopeBytes + Buffer.byteLength(headers ?? "") : 0);
}

export const publishesIn = ({ calls }: Observation) => calls.filter((call) => call.kind === "publish");
