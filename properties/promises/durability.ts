// A confirmed message survives power loss. After a crash the queue holds a prefix of what it accepted, with every
// confirmed message in it, less the acked and purged. A second recovery does not undo the first. After each stop a copy
// of the disk is drained, and the history checker checks the result against model/spec/stop.ts.
import type { Recovery } from "../../impl/index.js";
import type { Delivered } from "./calls.js";
import { endsFlushed, type Goals, isSound, type Observation } from "./observation.js";
import { requireEqual } from "./violation.js";

export const DURABILITY = {
  survives: "Durability: a restart or crash leaves an outcome that the model allows",
  opens: "Durability: a queue opens unaided after a restart or crash",
  sameRecovery: "Durability: two recoveries of the same bytes agree",
  report: "Durability: an open says how the queue was left, and what it cut off",
  flush: "Durability: a flush leaves nothing to write",
} as const;

/** Once a queue has been idle this long, it must report damage to a confirmed message, not drop it as a torn write. */
export const PROOF_DELAY_MS = 200;

export function checkFlush(seen: Observation): void {
  if (!isSound(seen) || !endsFlushed(seen)) return;
  requireEqual(DURABILITY.flush, "pendingBytes", 0, seen.stats.pendingBytes);
}

export function checkSameRecovery(foundInCopy: readonly Delivered[], count: number): void {
  requireEqual(DURABILITY.sameRecovery, "messages recovered", foundInCopy.length, count);
}

/** For a queue that has met no fault or damage. It `mayBeTorn` if a crash cut a publish off since the last open. */
export function checkReport({ wasClosed, mended, cutOff }: Recovery, isAfterClose: boolean, mayBeTorn: boolean): void {
  if (!mayBeTorn) requireEqual(DURABILITY.report, "ids cut off", "[]", JSON.stringify(cutOff));
  if (!isAfterClose) return;
  requireEqual(DURABILITY.report, "wasClosed", true, wasClosed);
  requireEqual(DURABILITY.report, "what was mended", "[]", JSON.stringify(mended));
}

export const DURABILITY_GOALS: Goals = {
  "a file added": ({ before, stats }) => stats.files > before.files,
};
