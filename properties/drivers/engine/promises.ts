import type { Failure } from "./result.js";

/** Every invariant that the runner checks, by the promise that it guards. */
export const PROMISES = {
  order: "Order: a fetch gives the oldest ready message",
  batch: "Order: a batch is as large as its bounds allow, and no larger",
  ids: "Order: ids rise, and are never given twice",
  waiting: "Order: a wait ends with a message, an abort, a close or its timeout",
  counts: "Order: the counts of ready, unacked and purged messages are exact",
  lanes: "Lanes: the lanes and states equal the model's",
  structure: "Lanes: the structural rules hold",
  heldFirst: "Lanes: unacked and returned bodies are paged out before any alpha",
  survives: "Durability: a restart or crash leaves an outcome that the model allows",
  opens: "Durability: a queue opens unaided after a restart or crash",
  sameRecovery: "Durability: two recoveries of the same bytes agree",
  flush: "Durability: a flush leaves no I/O pending",
  staysGone: "At least once: a transient, durably acked or purged message never returns",
  ackDelay: "At least once: an ack is on its way to disk within 100 ms",
  flags: "At least once: redelivered and attempts are exact",
  bytes: "Integrity: delivered bytes are the published bytes",
  reads: "Reads: a step reads what the model says, and read-ahead and batches only lower that",
  transientIsFree: "Writes: a transient message that fits in memory costs no I/O",
  sharedSync: "Writes: publishes in flight together share one sync",
  writtenOnce: "Writes: paging writes a body at most once",
  memoryLimit: "Memory: held memory is within the limit or the floor",
  memoryCount: "Memory: memoryBytes counts what is held",
  realMemory: "Memory: memoryBytes agrees with the real heap",
  needlessPaging: "Memory: a step pages out only if it must, and not far more",
  handles: "Memory: open files are bounded, none is deleted, and none outlives the queue",
  diskBound: "Disk: after a flush, at most twice the live records plus 4 segments",
  diskCount: "Disk: diskBytes is the size of the files",
  diskLimit: "Disk: publishes are refused past diskLimit, and only then",
  typedErrors: "Faults: a call fails only for a cause, and with the code for it",
  failedSync: "Faults: after a failed sync nothing is confirmed until reopening",
  fullDisk: "Faults: a queue on a full disk still opens and drains",
  destroysNothing: "Faults: an open that refuses damage destroys nothing",
  noHang: "Faults: no promise hangs",
  noEscape: "Faults: no exception or rejection escapes",
  oneOwner: "One owner: a second opener gets LOCKED and changes nothing",
  privateFiles: "One owner: files are private to their owner",
} as const;

export type PromiseName = keyof typeof PROMISES;

export class Violation extends Error {
  readonly promise: string;

  constructor(
    name: PromiseName,
    readonly expected: string,
    readonly actual: string,
  ) {
    super(`${PROMISES[name]}: expected ${expected}, got ${actual}`);
    this.promise = PROMISES[name];
  }
}

export function failureOf({ promise, expected, actual }: Violation, stepIndex: number): Failure {
  return { promise, stepIndex, expected, actual };
}

export function requireEqual<T extends number | string | boolean>(
  name: PromiseName,
  what: string,
  expected: T,
  actual: T,
): void {
  if (actual !== expected) throw new Violation(name, `${what}: ${expected}`, String(actual));
}

export function requireAtMost(name: PromiseName, what: string, most: number, actual: number): void {
  if (!(actual <= most)) throw new Violation(name, `${what}: at most ${most}`, String(actual));
}

export function requireAtLeast(name: PromiseName, what: string, least: number, actual: number): void {
  if (!(actual >= least)) throw new Violation(name, `${what}: at least ${least}`, String(actual));
}

const SHOWN_IDS = 12;

export function listIds(ids: readonly number[]): string {
  const more = ids.length > SHOWN_IDS ? `, and ${ids.length - SHOWN_IDS} more` : "";
  return `[${ids.slice(0, SHOWN_IDS).join(", ")}${more}]`;
}
