// A call fails only when the disk has, and with the code for it. No failure hangs a promise or ends the process.
// full-disk.ts has what is owed on a full disk, and drivers/engine/harm.ts what is owed after damage.

import { QueueError, type QueueErrorCode } from "../../impl/index.js";
import { DiskError } from "../disk/errors.js";
import { type EngineCall, isPending, type PublishCall } from "./calls.js";
import { type Goals, isTroubled, messagesIn, type Observation, publishesIn, type Trouble } from "./observation.js";
import { listIds, requireAtMost, requireEqual, Violation } from "./violation.js";

export const FAULTS = {
  typedErrors: "Faults: a call fails only for a cause, and with the code for it",
  passes: "Faults: a failed read or a shortage fails no call once it is over",
  withdraws: "Faults: a publish that a shortage rejects is withdrawn, unless already delivered",
  rebuilds: "Faults: a damaged index is rebuilt, unless its log is damaged too",
  failedSync: "Faults: after a failed sync nothing is confirmed until reopening",
  fullDisk: "Faults: a queue on a full disk still opens and drains",
  destroysNothing: "Faults: an open that refuses damage destroys nothing",
  repairable: "Faults: a queue that one flipped bit keeps from opening can be repaired",
  oneBit: "Faults: one flipped bit brings no acked message back",
  noHang: "Faults: no promise hangs",
  noStarving: "Faults: no loop of awaited calls starves the event loop",
  letsExit: "Faults: an idle queue lets its process exit",
  noEscape: "Faults: no exception or rejection escapes",
} as const;

/** By then any work that an idle queue had is done, or has failed. */
const WINDING_DOWN_MS = 1000;

export function checkLetsExit({ idleMs, waiters, live, before, stats }: Observation): void {
  if (idleMs < WINDING_DOWN_MS || waiters > 0) return;
  // A due time or a deadline may have given it work at the last moment.
  if (stats.delayed < before.delayed || stats.expired > before.expired) return;
  requireEqual(FAULTS.letsExit, `timers that keep it alive after ${idleMs} ms`, 0, live.timersKeepingAlive);
}

/** A call may not fail once its fault is over. A flush is exempt, since it reports earlier background failures. */
export function checkFaultsPass({ calls, failures, harms, trouble }: Observation): void {
  for (const { kind, error } of calls) {
    // A CORRUPT error that names its messages is logged as their delivery, so it does not get here.
    if (kind === "fetch" && harms <= 1 && hasCode(error, "CORRUPT")) {
      throw new Violation(FAULTS.rebuilds, "the fetch succeeds, or names the damaged messages", describeError(error));
    }
    const isOwed = kind === "fetch" || kind === "browse" || (kind === "publish" && !trouble.hadNonReadIoError);
    if (isOwed && failures === 0 && hasCode(error, "IO")) {
      throw new Violation(FAULTS.passes, `the ${kind} succeeds, since no disk operation failed`, describeError(error));
    }
  }
}

/** The spec lets a failed call take effect or not, since a crash may bring it back. An open queue has no such choice. */
export function checkWithdrawn(seen: Observation): void {
  const { calls, before, stats, published, delivered, trouble, failures } = seen;
  const rejected = publishesIn(seen).reduce((sum, { error, messages }) => sum + (error ? messages.length : 0), 0);
  // A withdrawal that cannot open a file is put off. That takes a failure beside the one that rejected the publish.
  const mayBePutOff = trouble.hasFailed && (trouble.wasFull || failures > 1);
  if (rejected === 0 || trouble.hadIoError || trouble.isDamaged || mayBePutOff) return;
  const acked = calls.reduce((sum, call) => sum + (call.kind === "ack" && call.value ? call.ids.length : 0), 0);
  const most = messagesIn(before) + published.length + Math.min(rejected, delivered.length) - acked;
  requireAtMost(FAULTS.withdraws, `messages in the queue, with ${rejected} rejected`, most, messagesIn(stats));
}

/** The call may still be in flight. */
export function checkOutcome(call: EngineCall, trouble: Trouble): void {
  if (call.kind === "publish") checkPublish(call, trouble);
  else if (call.error && call.kind !== "take") requireCause(call.kind, call.error, trouble);
  if (call.kind === "fetch" && call.error && !trouble.hasFailed && !trouble.isDamaged) {
    throw new Violation(FAULTS.fullDisk, "the fetch succeeds", describeError(call.error));
  }
  const [first] = ((call.kind === "fetch" || call.kind === "take") && call.value) || [];
  if (first && first.body === undefined && !trouble.isDamaged) {
    throw new Violation(FAULTS.typedErrors, "the fetch succeeds", `CORRUPT for message ${first.id}`);
  }
}

function checkPublish(call: PublishCall, trouble: Trouble): void {
  const { error, value } = call;
  if (call.isTooLarge) {
    if (isPending(call) || hasCode(error, "TOO_LARGE") || (error && isTroubled(trouble))) return;
    throw new Violation(FAULTS.typedErrors, "publish fails with TOO_LARGE", error ? describeError(error) : "success");
  }
  // disk.ts checks whether `diskLimit` justified a FULL.
  if (error && !hasCode(error, "FULL")) requireCause("publish", error, trouble);
  if (value && call.afterFailedSync && call.messages[0]?.persistent) {
    throw new Violation(FAULTS.failedSync, "a rejection", `${listIds(value)} confirmed`);
  }
}

/** Throws unless the trouble explains the error. */
export function requireCause(what: string, error: unknown, trouble: Trouble): void {
  if (error instanceof Violation) throw error;
  const codes: QueueErrorCode[] = [];
  if (trouble.wasFull) codes.push("FULL");
  if (trouble.hasFailed) codes.push("IO");
  if (trouble.isDamaged) codes.push("CORRUPT");
  if (error instanceof QueueError) requireSentences(error);
  // A failing disk excuses the disk's own errors, and not a bug that is reported as one.
  if (hasCode(error, "IO") && error.cause instanceof Error && !(error.cause instanceof DiskError)) {
    throw new Violation(
      FAULTS.noEscape,
      "an IO error caused by the disk, not by a bug in the queue",
      describeError(error),
    );
  }
  if (hasCode(error, ...codes)) return;
  const expected = codes.length > 0 ? `${what} succeeds, or fails with ${codes.join(" or ")}` : `${what} succeeds`;
  throw new Violation(FAULTS.typedErrors, expected, describeError(error));
}

/** An error message gives the cause and the remedy, so no part of its template may have come out blank. */
export function requireSentences({ message }: QueueError): void {
  if (/^[^\s.,].*\.$/.test(message) && !/ {2}| [.,](?: |$)|undefined|NaN/.test(message)) return;
  throw new Violation(FAULTS.typedErrors, "a message in whole sentences", JSON.stringify(message));
}

export function hasCode(error: unknown, ...codes: readonly QueueErrorCode[]): error is QueueError {
  return error instanceof QueueError && codes.includes(error.code);
}

export function describeError(error: unknown): string {
  return error instanceof QueueError ? `${error.code}: ${error.message}` : String(error);
}

export const FAULTS_GOALS: Goals = {
  "a publish refused as TOO_LARGE": (seen) => publishesIn(seen).some(({ error }) => hasCode(error, "TOO_LARGE")),
};

export const WITHDRAWAL_GOALS: Goals = {
  "a publish confirmed, and one behind it rejected for a shortage": (seen) => {
    const [first, ...later] = publishesIn(seen);
    const isConfirmed = first?.value !== undefined && first.messages[0]?.persistent === true;
    return isConfirmed && seen.trouble.wasFull && later.some(({ error }) => hasCode(error, "FULL"));
  },
};
