// Calls take effect in the order that they are made. A fetch gives the oldest ready message. Ids rise. The history
// checker checks each answer against model/spec. The counts and the waits are checked here.
import { spec } from "../../model/index.js";
import { type EngineCall, isPending, type Waiter } from "./calls.js";
import { hasCode, requireCause } from "./faults.js";
import type { Goals, Observation, Trouble } from "./observation.js";
import { requireAtLeast, requireAtMost, requireEqual, Violation } from "./violation.js";

export const ORDER = {
  oldestFirst: "Order: a fetch gives the oldest ready message",
  batch: "Order: a batch is as large as its bounds allow, and no larger",
  ids: "Order: ids rise, and are never given twice",
  waiting: "Order: a wait ends with a message, an abort, a close or its timeout",
  turns: "Order: consumers that wait are served in the order that they came",
  counts: "Order: the counts of ready, unacked and purged messages are exact",
} as const;

export function checkCounts({ states, stats, trouble }: Observation): void {
  // Damage may hide which of the messages in a stretch of the log were still live.
  if (trouble.isDamaged) return;
  const counts = states.map(spec.countsOf);
  requireAtLeast(ORDER.counts, "ready messages", Math.min(...counts.map((one) => one.leastReady)), stats.ready);
  requireAtMost(ORDER.counts, "ready messages", Math.max(...counts.map((one) => one.mostReady)), stats.ready);
  requireEqual(ORDER.counts, "unacked messages", counts[0]?.unacked ?? 0, stats.unacked);
}

export interface IdleMoment {
  readonly nowMs: number;
  /** How long the disk has been idle. A wait's timeout may start after its call, but must have started by then. */
  readonly idleMs: number;
  readonly isClosed: boolean;
  readonly leastReady: number;
  readonly trouble: Trouble;
}

/** A wait has ended if and only if it had a reason to. */
export function checkWaiter(waiter: Waiter, { nowMs, idleMs, isClosed, leastReady, trouble }: IdleMoment): void {
  const isCalledOff = isClosed || waiter.controller.signal.aborted;
  if (waiter.error && !(isClosed && hasCode(waiter.error, "CLOSED"))) requireCause("a wait", waiter.error, trouble);
  if (waiter.cameShort && !isCalledOff && nowMs - waiter.startedMs < waiter.waitMs) {
    throw new Violation(ORDER.waiting, "it goes on waiting", `it ended after ${nowMs - waiter.startedMs} ms`);
  }
  if (!isPending(waiter)) return;
  const stillWaiting = (expected: string) => new Violation(ORDER.waiting, expected, "it is still waiting");
  if (isCalledOff) throw stillWaiting("an abort or a close ends the wait");
  if (idleMs >= waiter.waitMs) throw stillWaiting(`it ends in ${waiter.waitMs} ms`);
  if (leastReady > 0) throw stillWaiting(`it gets one of ${leastReady} ready messages`);
}

/** `takes` are in the order that they started. */
export function checkTurns(takes: readonly EngineCall[]): void {
  const first = takes.findIndex(isPending);
  const served = takes.findLast((call) => call.kind === "take" && call.value?.length);
  if (first >= 0 && served && takes.indexOf(served) > first) {
    throw new Violation(ORDER.turns, "the first to wait is served first", "it still waits, and a later one was served");
  }
}

export const ORDER_GOALS: Goals = {
  "a batch fetched": ({ calls }) => calls.some((call) => call.kind === "fetch" && (call.value?.length ?? 0) > 1),
  "a waiting fetch or consumer served": ({ taken }) => taken > 0,
  "calls in flight together": ({ calls }) => calls.length > 1,
};
