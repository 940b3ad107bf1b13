import type { Waiter } from "../drivers/engine/client.js";
import { type Health, hasCode, requireCause } from "../drivers/engine/health.js";
import { isPending } from "../drivers/engine/history.js";
import { Violation } from "../drivers/engine/promises.js";

export interface Moment {
  readonly nowMs: number;
  /** How long the disk has been idle, but for timers. A timeout may start later than its call, but not later than this. */
  readonly idleMs: number;
  readonly isClosed: boolean;
  readonly readyCount: number;
  readonly health: Health;
}

/** At an idle moment, every wait has ended if and only if it had a reason to. Gives those still waiting. */
export function checkWaiters(waiters: readonly Waiter[], moment: Moment): Waiter[] {
  const { nowMs, idleMs, isClosed, readyCount, health } = moment;
  for (const waiter of waiters) {
    const isCalledOff = isClosed || waiter.controller.signal.aborted;
    if (waiter.error && !(isClosed && hasCode(waiter.error, "CLOSED"))) requireCause("a wait", waiter.error, health);
    if (waiter.cameShort && !isCalledOff && nowMs - waiter.startedMs < waiter.waitMs) {
      throw new Violation("waiting", "it goes on waiting", `it ended after ${nowMs - waiter.startedMs} ms`);
    }
    if (!isPending(waiter)) continue;
    if (isCalledOff) throw new Violation("waiting", "an abort or a close ends the wait", "it is still waiting");
    if (idleMs >= waiter.waitMs)
      throw new Violation("waiting", `it ends in ${waiter.waitMs} ms`, "it is still waiting");
    if (readyCount > 0)
      throw new Violation("waiting", `it gets one of ${readyCount} ready messages`, "it is still waiting");
  }
  return waiters.filter(isPending);
}
